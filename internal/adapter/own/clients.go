package own

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// clientSet is the clients, and the level that they load for themselves.
type clientSet struct {
	clients   []*client // in order of player
	level     source.Level
	travelled bool
	loadErr   error
}

type client struct {
	*replication.Client
	player source.Player
	hello  []byte
	// loaded counts the level's objects that it has, or is stale while it is in an older world.
	loaded  int
	tornOff []netid.Handle
	// What the reports have said so far.
	scope, held map[netid.Handle]sighting
	reports     int
}

const stale = -1

// sighting is an object in a report.
type sighting struct {
	at netid.Vec3
	// stateTick is the server's tick of the state that the client holds.
	stateTick uint32
	report    int
}

func (a *clientSet) client(player source.Player) *client {
	i, found := slices.BinarySearchFunc(a.clients, player, func(c *client, want source.Player) int {
		return cmp.Compare(c.player, want)
	})
	if !found {
		return nil
	}
	return a.clients[i]
}

// comeAndGo drops the clients of the players who leave, and makes those of the players who join.
func (e *Engine) comeAndGo() error {
	t := &e.tick
	e.level.Update(t)
	if slices.ContainsFunc(t.Ops, func(op source.Op) bool { return op.Code == observe.OpTravel }) {
		e.travelled = true
		for _, c := range e.clients {
			c.loaded = stale
		}
	}
	e.clients = slices.DeleteFunc(e.clients, func(c *client) bool { return slices.Contains(t.Left, c.player) })
	staying := len(e.clients)
	for _, player := range t.Joined {
		if !slices.Contains(t.Left, player) {
			e.clients = append(e.clients, e.newClient(player))
		}
	}
	for _, c := range e.clients {
		e.loadLevel(c)
	}
	e.joining = e.clients[staying:]
	for _, c := range e.joining {
		c.hello = slices.Clone(c.Packet())
	}
	return e.loadErr
}

func (e *Engine) newClient(player source.Player) *client {
	c := &client{player: player, scope: map[netid.Handle]sighting{}, held: map[netid.Handle]sighting{}}
	if e.travelled {
		c.loaded = stale
	}
	c.Client = replication.NewClient(e.schema.Registry, replication.ClientOptions{
		OnCall: func(replication.CallInfo, replication.Record) { e.calls++ },
		OnRemove: func(h netid.Handle, _ replication.Record, why netid.Reason) {
			if why == netid.TornOff {
				c.tornOff = append(c.tornOff, h)
			}
		},
		OnTravel: func(string) bool {
			c.loaded = 0
			e.loadLevel(c)
			return true
		},
	})
	return c
}

func (a *clientSet) loadLevel(c *client) {
	if c.loaded != stale && a.loadErr == nil {
		c.loaded, a.loadErr = a.level.Load(c.Client, c.loaded)
	}
}

func (e *Engine) deliver(request *adapter.Request, reply *adapter.Reply) error {
	began := time.Now()
	for _, p := range request.Packets {
		if err := e.client(p.Player).Receive(p.Data); err != nil {
			return fmt.Errorf("player %d: %w", p.Player, err)
		}
	}
	for _, c := range e.clients {
		c.Apply()
		for _, h := range c.tornOff {
			_ = c.Release(h) // One that is still held fails the convergence check.
		}
		c.tornOff = c.tornOff[:0]
	}
	reply.Seconds = new(time.Since(began).Seconds())
	reply.Calls, e.calls = e.calls, 0

	if err := e.readOps(request.Uplink); err != nil {
		return err
	}
	for i := range e.tick.Uplink {
		op := &e.tick.Uplink[i]
		if c := e.client(op.Player); c != nil {
			if err := e.applier.Send(c.Client, &e.tick, op); err != nil {
				return fmt.Errorf("player %d: %w", c.player, err)
			}
		}
	}
	for _, c := range e.clients {
		reply.Packets = append(reply.Packets, adapter.Packet{Player: c.player, Data: slices.Clone(c.Packet())})
	}
	return e.loadErr
}

func (e *Engine) report(reply *adapter.Reply) (err error) {
	var scope []netid.Handle
	var updates []observe.Update
	for _, c := range e.clients {
		c.reports++
		r := adapter.ClientReport{Player: c.player}
		conn := e.applier.Conn(c.player)
		if scope, err = e.server.AppendScope(scope[:0], conn); err != nil {
			return err
		}
		for _, h := range scope {
			if c.sight(c.scope, h, sighting{}) {
				r.Entered = append(r.Entered, e.ids[h])
			}
		}
		r.Left = e.sweep(c, c.scope)
		e.addReceived(c, &r)
		r.Gone = e.sweep(c, c.held)
		if updates, err = e.server.AppendUpdates(updates[:0], conn); err != nil {
			return err
		}
		for _, u := range updates {
			r.Waits = append(r.Waits, uint32(e.ids[u.Handle]), uint32(u.Waited))
		}
		reply.Clients = append(reply.Clients, r)
	}
	return nil
}

// addReceived fills in the "held" and the "ages" of a report.
func (e *Engine) addReceived(c *client, r *adapter.ClientReport) {
	now := e.server.Stats().Tick
	for id, class := range e.game.Classes {
		position := slices.IndexFunc(class.Fields, func(f adapter.Field) bool { return f.Position })
		for h, values := range c.Objects(netid.ClassID(id)) {
			var at netid.Vec3
			if position >= 0 {
				at = values.Vec(position)
			}
			stateTick := c.StateTick(h)
			if !c.sight(c.held, h, sighting{at: at, stateTick: stateTick}) {
				continue
			}
			r.Held = append(r.Held, float64(e.ids[h]), float64(at.X), float64(at.Y), float64(at.Z))
			r.Ages = append(r.Ages, uint32(e.ids[h]), now-stateTick)
		}
	}
}

// sight marks an object as part of this report, and says whether it is new or has changed.
func (c *client) sight(known map[netid.Handle]sighting, h netid.Handle, now sighting) bool {
	last, seen := known[h]
	now.report = c.reports
	known[h] = now
	return !seen || last.at != now.at || last.stateTick != now.stateTick
}

// sweep forgets the objects that are not part of this report, and returns them.
func (e *Engine) sweep(c *client, known map[netid.Handle]sighting) (ids []adapter.ID) {
	for h, last := range known {
		if last.report != c.reports {
			ids = append(ids, e.ids[h])
			delete(known, h)
		}
	}
	slices.Sort(ids)
	return ids
}

func (e *Engine) state(player source.Player) (objects []adapter.ObjectState) {
	idOf := func(h netid.Handle) adapter.ID { return e.ids[h] }
	for id, class := range e.game.Classes {
		for h, record := range e.client(player).Objects(netid.ClassID(id)) {
			values := make([]json.RawMessage, len(class.Fields))
			for i := range values {
				values[i] = adapter.AppendValue(nil, record, i, &class.Fields[i], idOf)
			}
			objects = append(objects, adapter.ObjectState{ID: e.ids[h], Values: values})
		}
	}
	return objects
}
