package adapter

import (
	"fmt"
	"iter"
	"math"

	"github.com/replbench/replbench/internal/quality"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// picture is what the adapter's reports have said of one player.
type picture struct {
	scope   set
	held    []set // by class
	updates []observe.Update
	viewer  *quality.Viewer
}

func (p *picture) heldOf(class netid.ClassID) *set {
	for int(class) >= len(p.held) {
		p.held = append(p.held, set{})
	}
	return &p.held[class]
}

// set is objects and their positions. Unlike a map, it has the same order in every run.
type set struct {
	ids   []ID
	state []heldState
	index map[ID]int
}

// heldState is what the reports have said of an object on a client.
type heldState struct {
	at netid.Vec3
	// sent is the tick in which the server sent the state, if dated says that a report has given it.
	// Ticks count from 1, so 0 is the state with which the level was loaded.
	sent  int
	dated bool
}

func (s *set) has(id ID) bool {
	_, ok := s.index[id]
	return ok
}

func (s *set) put(id ID, at netid.Vec3) {
	if i, ok := s.index[id]; ok {
		s.state[i].at = at
		return
	}
	if s.index == nil {
		s.index = map[ID]int{}
	}
	s.index[id] = len(s.ids)
	s.ids = append(s.ids, id)
	s.state = append(s.state, heldState{at: at})
}

func (s *set) remove(id ID) {
	i, ok := s.index[id]
	if !ok {
		return
	}
	last := len(s.ids) - 1
	s.ids[i] = s.ids[last]
	s.state[i] = s.state[last]
	s.index[s.ids[i]] = i
	delete(s.index, id)
	s.ids = s.ids[:last]
	s.state = s.state[:last]
}

// Report asks what the last tick changed, and returns the objects in scope, summed over the players.
// An audit calls it after every tick.
func (s *Session) Report() (relevant int, err error) {
	reply, err := s.process.ask(Request{Do: DoReport})
	if err != nil {
		return 0, err
	}
	for _, p := range s.players {
		p.updates = p.updates[:0]
	}
	for i := range reply.Clients {
		if err := s.takeIn(&reply.Clients[i]); err != nil {
			return 0, err
		}
	}
	for _, p := range s.players {
		relevant += len(p.scope.ids)
	}
	return relevant, nil
}

func (s *Session) takeIn(r *ClientReport) error {
	p := s.find(r.Player)
	if p == nil {
		return fmt.Errorf(`its reply to "report" has player %d, who is not connected`, r.Player)
	}
	if len(r.Held)%4 != 0 || len(r.Waits)%2 != 0 {
		return fmt.Errorf(`its reply to "report" needs 4 numbers an object in "held" and 2 in "waits", `+
			`not %d and %d in all`,
			len(r.Held), len(r.Waits))
	}
	for _, ids := range [][]ID{r.Left, r.Entered, r.Gone} {
		for _, id := range ids {
			if err := s.checkID(DoReport, float64(id)); err != nil {
				return err
			}
		}
	}
	for _, id := range r.Left {
		p.scope.remove(id)
	}
	for _, id := range r.Entered {
		p.scope.put(id, netid.Vec3{})
	}
	for _, id := range r.Gone {
		p.heldOf(s.Script.spawned[id].class).remove(id)
	}
	for v := r.Held; len(v) > 0; v = v[4:] {
		if err := s.checkID(DoReport, v[0]); err != nil {
			return err
		}
		id, at := ID(v[0]), netid.Vec3{X: float32(v[1]), Y: float32(v[2]), Z: float32(v[3])}
		if max(math.Abs(v[1]), math.Abs(v[2]), math.Abs(v[3])) > 1e18 {
			return fmt.Errorf(`its reply to "report" has %s at %v, which is no position`, s.name(id), v[1:4])
		}
		p.heldOf(s.Script.spawned[id].class).put(id, at)
	}
	for v := r.Waits; len(v) > 0; v = v[2:] {
		if err := s.checkID(DoReport, float64(v[0])); err != nil {
			return err
		}
		if int(v[1]) > s.tick {
			return fmt.Errorf(`its reply to "report" has a wait of %d ticks, which is longer than the run`, v[1])
		}
		class := s.Script.spawned[v[0]].class
		update := observe.Update{Handle: s.Script.handle(ID(v[0])), Class: class, Waited: int(v[1])}
		p.updates = append(p.updates, update)
	}
	return s.takeAges(p, r.Ages)
}

// takeAges notes when the server sent the states that have just reached a player's client.
func (s *Session) takeAges(p *player, ages []uint32) error {
	if len(ages)%2 != 0 {
		return fmt.Errorf(`its reply to "report" needs 2 numbers an object in "ages", not %d in all`, len(ages))
	}
	for v := ages; len(v) > 0; v = v[2:] {
		if err := s.checkID(DoReport, float64(v[0])); err != nil {
			return err
		}
		id := ID(v[0])
		held := p.heldOf(s.Script.spawned[id].class)
		if !held.has(id) {
			return fmt.Errorf(`its reply to "report" has %s in "ages", but no report has it in "held"`, s.name(id))
		}
		if int64(v[1]) > int64(s.tick) {
			return fmt.Errorf(`its reply to "report" has an age of %d ticks, which is longer than the run`, v[1])
		}
		state := &held.state[held.index[id]]
		state.sent = s.tick - int(v[1])
		state.dated = true
	}
	return nil
}

func (s *Session) checkID(do string, id float64) error {
	if id < 1 || id >= float64(len(s.Script.spawned)) || id != math.Trunc(id) {
		return fmt.Errorf("its reply to %q names the object %v, which has never been spawned", do, id)
	}
	return nil
}

// Viewers returns the connected players as package quality takes them. A player's number is also its ConnID.
func (s *Session) Viewers() []*quality.Viewer {
	viewers := make([]*quality.Viewer, len(s.players))
	for i, p := range s.players {
		if p.viewer == nil {
			p.viewer = &quality.Viewer{Player: p.number, Conn: netid.ConnID(p.number), Remote: s.replicas(p)}
		}
		viewers[i] = p.viewer
	}
	return viewers
}

// replicas returns the Remote of a player's viewer.
func (s *Session) replicas(p *player) func(netid.ClassID) iter.Seq2[netid.Handle, quality.Replica] {
	return func(class netid.ClassID) iter.Seq2[netid.Handle, quality.Replica] {
		return func(yield func(netid.Handle, quality.Replica) bool) {
			held := p.heldOf(class)
			for i, id := range held.ids {
				state := held.state[i]
				replica := quality.Replica{At: state.at, Age: int32(s.tick - state.sent), Dated: state.dated}
				if !yield(s.Script.handle(id), replica) {
					return
				}
			}
		}
	}
}

// AppendScope is replication.Server.AppendScope for the connection of one of the Viewers.
func (s *Session) AppendScope(dst []netid.Handle, conn netid.ConnID) ([]netid.Handle, error) {
	for _, id := range s.find(source.Player(conn)).scope.ids {
		dst = append(dst, s.Script.handle(id))
	}
	return dst, nil
}

// AppendUpdates is replication.Server.AppendUpdates for the connection of one of the Viewers.
func (s *Session) AppendUpdates(dst []observe.Update, conn netid.ConnID) ([]observe.Update, error) {
	return append(dst, s.find(source.Player(conn)).updates...), nil
}
