package slots_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/server/stagetest"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/world"
	. "github.com/replbench/replbench/replication/internal/world/worldtest"
	"github.com/replbench/replbench/replication/netid"
)

// sentPacket is what one tick sent, with the state of each update.
type sentPacket struct {
	stagetest.Packet
	states  map[core.Slot]replica
	arrives bool
}

// replica is what the model of a client has in one slot.
type replica struct {
	object core.Object
	row    core.Row
}

// game is a table, and a client at the end of a lossy link.
type game struct {
	*stagetest.Scene
	t      *testing.T
	flying []sentPacket
	client map[core.Slot]replica
}

func (g *game) close(n core.Slot) {
	known := g.Table.Slot(n).Life != slots.Entered
	g.Holders.RemoveAll([]slots.Holder{{Slot: n}})
	g.Table.Close(n)
	if known {
		g.Table.Remove(n, netid.OutOfScope)
	} else {
		g.Table.Finish(n)
	}
}

// send sends all that waits. With repeats it also sends again what a lossy link would.
func (g *game) send(arrives, repeats bool) {
	t := g.Table
	t.Repeat(10, g.Tick)
	var removals []core.Slot
	for n, _, ok := t.NextRemoval(); ok; n, _, ok = t.NextRemoval() {
		t.RemovalSent(g.Tick)
		removals = append(removals, n)
	}
	p := sentPacket{g.Send(), map[core.Slot]replica{}, arrives}
	p.Removals = removals
	for _, u := range slices.Concat(p.Fulls, p.Deltas) {
		object := t.Slot(u.Slot).Object
		p.states[u.Slot] = replica{object, g.Objects[object].Row}
	}
	if repeats {
		t.PlanRepeats(p.Fulls, len(p.Removals), g.Tick)
	}
	g.flying = append(g.flying, p)
}

// resolve gives the oldest packet to the client, or loses it, and tells the table.
func (g *game) resolve() {
	p := g.flying[0]
	g.flying = g.flying[1:]
	g.Resolve(p.Packet, p.arrives)
	for n := range p.states {
		if g.Table.Slot(n).Life.Open() {
			Equal(g.t, "whether the update is the baseline", g.Acks(n).Base == p.Tick, p.arrives)
		}
	}
	if p.arrives {
		g.apply(p)
	}
}

func (g *game) apply(p sentPacket) {
	for _, n := range p.Removals {
		delete(g.client, n)
	}
	for _, u := range p.Deltas {
		Equal(g.t, "the object under a delta", g.client[u.Slot].object, p.states[u.Slot].object)
	}
	for n, state := range p.states {
		for other, had := range g.client {
			if (had.object == state.object) != (other == n) {
				g.t.Fatalf("tick %d put object %d in slot %d, and the client has %d in %d",
					p.Tick, state.object, n, had.object, other)
			}
		}
		g.client[n] = state
	}
}

func TestClientEndsWithTheScopeThroughAnyLoss(t *testing.T) {
	Seeds(t, 30, func(t *testing.T, r *rand.Rand) {
		g := &game{Scene: stagetest.New(), t: t, client: map[core.Slot]replica{}}
		var objects []core.Object
		for range Pick(r, 3, 20, 150) {
			objects = append(objects, g.Spawn(0))
		}
		roundTrip, repeats := Pick(r, 0, 2, 12, 22, 23, 30), r.IntN(2) == 0
		for tick := range 500 {
			var entering []core.Object
			busy := tick < 200
			if busy {
				for range r.IntN(len(objects)) {
					g.Write(Pick(r, objects...)).N++
				}
				object := Pick(r, objects...)
				if n, open := g.Table.Find(object); open {
					g.close(n)
				} else {
					entering = append(entering, object)
				}
			}
			g.Enter(entering...)
			for len(g.flying) > roundTrip {
				g.resolve()
			}
			g.Table.Compact(&g.Table.Queues[slots.General])
			g.send(!busy || r.IntN(3) > 0, repeats)
			OK(t, g.Leave())
		}
		want := map[core.Slot]replica{}
		for _, object := range objects {
			if n, open := g.Table.Find(object); open {
				want[n] = replica{object, g.Objects[object].Row}
			}
		}
		Equal(t, "the client", g.client, want)
		Equal(t, "slots closing, updates in flight and entries",
			[]int{g.Table.Closing, g.Table.Unresolved(), int(g.Table.Queues[slots.General].Len)}, []int{0, 0, 0})
	})
}

// known returns a scene whose client has acknowledged one object, in slot 0.
func known(t *testing.T) (*stagetest.Scene, core.Object) {
	s := stagetest.New()
	object := s.Spawn(0)
	s.Enter(object)
	s.Deliver()
	OK(t, s.Leave())
	return s, object
}

func TestChangeOutsideTheMaskIsNotPending(t *testing.T) {
	s, object := known(t)
	s.Write(object).Secret++
	s.Enter()
	Equal(t, "slots that wait", s.Table.Backlog(), 0)
}

func TestOnlyAStateSentUnderTheNewRoleAllowsDeltas(t *testing.T) {
	s, object := known(t)
	var sent []stagetest.Packet
	for _, owner := range []netid.ConnID{stagetest.Conn, 0} {
		OK(t, s.Relations.SetOwner(object, 0, owner))
		s.Enter()
		s.Table.SetRole(0, s.Relations.Role(object, stagetest.Conn, false), slots.General, s.Tick)
		sent = append(sent, s.Send())
		Equal(t, "full states", len(sent[len(sent)-1].Fulls), 1)
		OK(t, s.Leave())
	}
	s.Resolve(sent[0], true)
	Equal(t, "whether it needs a full state after the first", s.Table.Slot(0).Is(slots.NeedsFull), true)
	s.Resolve(sent[1], true)
	Equal(t, "whether it needs one after the second", s.Table.Slot(0).Is(slots.NeedsFull), false)
}

func TestLossIsIgnoredOnceSomethingNewerIsSent(t *testing.T) {
	s, object := known(t)
	var sent []stagetest.Packet
	for range 2 {
		s.Write(object).N++
		s.Enter()
		sent = append(sent, s.Send())
		OK(t, s.Leave())
	}
	s.Resolve(sent[0], false)
	Equal(t, "slots that wait after the first loss", s.Table.Backlog(), 0)
	s.Resolve(sent[1], false)
	Equal(t, "slots that wait after the second", s.Table.Backlog(), 1)
}

func TestBaselineLastsOnlyAsLongAsTheStoreOrItsCopy(t *testing.T) {
	for _, renews := range []bool{false, true} {
		s, object := known(t)
		words := s.Set.Classes[0].Words
		base := slices.Clone(s.Rows.Get(s.Objects[object].Row, words))
		for range 3 * s.Rows.Keep {
			s.Write(object).N++
			s.Enter()
			if renews {
				slots.Waiter{Table: s.Table}.Renew(s.World.World)
			}
			OK(t, s.Leave())
		}
		row := s.Table.Baseline(0, s.World.World)
		Equal(t, "whether it has a baseline", row != 0, renews)
		if renews {
			Equal(t, "the baseline", s.Rows.Get(row, words), base)
		}
	}
}

func TestDormantAndAwakeObjectsGetPagesOfTheirOwn(t *testing.T) {
	s := stagetest.Join(New(
		world.ClassOptions{Filter: world.Always},
		world.ClassOptions{Filter: world.Always, Dormant: true},
	))
	Equal(t, "the slots", s.Enter(s.Spawn(0), s.Spawn(1), s.Spawn(0), s.Spawn(1)), []core.Slot{0, 64, 1, 65})
	s.Drop(0)
	OK(t, s.Leave())
	Equal(t, "the next slots", s.Enter(s.Spawn(1), s.Spawn(0)), []core.Slot{66, 0})
}

func TestRepeatsKeepToTheirRoom(t *testing.T) {
	s := stagetest.New()
	s.Enter(s.Spawn(0), s.Spawn(0), s.Spawn(0))
	s.Table.PlanRepeats(s.Send().Fulls, 0, s.Tick)
	for s.Tick < 100 && !s.Table.RepeatsDue(s.Tick) {
		OK(t, s.Leave())
		s.Enter()
	}
	Equal(t, "slots made eligible", s.Table.Repeat(2, s.Tick), 2)
	Equal(t, "states sent again", len(s.Send().Fulls), 2)
}
