package source

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

const (
	at = iota
	count
	heat
	turn
	label
	friend
	bag
)

// rig is a server with one class and one call, and a tick to play into it.
type rig struct {
	*testing.T
	*replicationtest.Harness
	applier *Applier
	schema  *Schema
	tick    Tick
}

func newRig(t *testing.T, o replication.ServerOptions) *rig {
	s, err := Register([]Class{{Filter: filter.Grid{}, Class: schema.Class{Name: "Thing", Fields: []schema.Field{
		at:     {Name: "at", Kind: schema.Vec3, Position: true},
		count:  {Name: "count", Kind: schema.Int, Bits: 64},
		heat:   {Name: "heat", Kind: schema.Float, Condition: schema.Dynamic},
		turn:   {Name: "turn", Kind: schema.Quaternion},
		label:  {Name: "label", Kind: schema.String},
		friend: {Name: "friend", Kind: schema.Ref},
		bag: {
			Name: "bag",
			Kind: schema.Array,
			Item: []schema.Field{{Name: "n", Kind: schema.Int, Max: 9}, {Name: "of", Kind: schema.Ref}},
		},
	}}}}, []schema.Call{
		{Name: "Bang", Direction: schema.Multicast, Args: []schema.Field{{Name: "n", Kind: schema.Int, Max: 9}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	h := replicationtest.New(t, s.Registry, o)
	return &rig{T: t, Harness: h, applier: NewApplier(s, h.Server), schema: s}
}

func (r *rig) apply() {
	r.Helper()
	if err := r.applier.Apply(&r.tick); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) get(o Object) replication.Record {
	r.Helper()
	record, err := r.Server.Get(r.applier.Handle(o))
	if err != nil {
		r.Fatal(err)
	}
	return record
}

func (r *rig) fill() {
	t := &r.tick
	t.SetVec3(at, netid.Vec3{X: 1, Y: 2, Z: 3})
	t.SetInt(count, -1<<40)
	t.SetFloat(heat, 0.5)
	t.SetQuat(turn, netid.Quat{Y: 1})
	t.SetText(label, []byte("crate"))
	t.SetRef(friend, 1)
	t.SetWords(bag, []uint32{2, 4, 1, 0, 5, 0, 0}, []uint32{2, 5})
	t.SetInt(0, 6)
	t.InItem(bag, 1)
}

func checkFilled(t *testing.T, r replication.Record, first netid.Handle) {
	t.Helper()
	if r.Vec(at) != (netid.Vec3{X: 1, Y: 2, Z: 3}) || r.Int(count) != -1<<40 || r.Float(heat) != 0.5 ||
		r.Quat(turn) != (netid.Quat{Y: 1}) ||
		r.Text(label) != "crate" || r.Ref(friend) != first {
		t.Errorf("fields: %v %v %v %v %q %v",
			r.Vec(at), r.Int(count), r.Float(heat), r.Quat(turn), r.Text(label), r.Ref(friend))
	}
	if a, b := r.Item(bag, 0), r.Item(bag, 1); a.Int(0) != 4 || a.Ref(1) != first || b.Int(0) != 6 || b.Ref(1) != 0 {
		t.Errorf("items: %v %v, %v %v", a.Int(0), a.Ref(1), b.Int(0), b.Ref(1))
	}
}

func TestEveryFormOfWrite(t *testing.T) {
	r := newRig(t, replication.ServerOptions{})
	r.tick.Add(Op{Code: observe.OpSpawn, Object: 1})
	r.tick.Add(Op{Code: observe.OpSpawn, Object: 2})
	r.apply()
	r.tick.Reset()
	r.tick.Add(Op{Code: observe.OpWrite, Object: 2})
	r.fill()
	r.apply()
	checkFilled(t, r.get(2), r.applier.Handle(1))
}

func TestOverridesReachTheServer(t *testing.T) {
	var got []netid.Overrides
	r := newRig(t, replication.ServerOptions{OnEvent: func(e *observe.Event) {
		if e.Op == observe.OpOverrides {
			got = append(got, e.Overrides)
		}
	}})
	want := []netid.Overrides{{AlwaysRelevant: true, PriorityScale: 2}, {OwnerOnly: true, PollRate: -1}}
	r.tick.Add(Op{Code: observe.OpSpawn, Object: 1})
	r.tick.SetOverrides(1, want[0])
	r.tick.SetOverrides(1, want[1])
	r.apply()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEveryOperationReachesTheJournal(t *testing.T) {
	var got []observe.Op
	r := newRig(t, replication.ServerOptions{OnEvent: func(e *observe.Event) {
		if e.Op != observe.OpWrite {
			got = append(got, e.Op)
		}
	}})
	for o := range Object(6) {
		r.tick.Add(Op{Code: observe.OpSpawn, Object: o + 1})
	}
	r.apply()
	for _, c := range []struct {
		op   Op
		want observe.Op
	}{
		{Op{Code: observe.OpConnect, Player: 1}, observe.OpConnect},
		{Op{Code: observe.OpViews, Player: 1}, observe.OpViews},
		{Op{Code: observe.OpDormant, Object: 1, On: true}, observe.OpDormant},
		{Op{Code: observe.OpOwner, Object: 1, Player: 1}, observe.OpOwner},
		{Op{Code: observe.OpOwner, Object: 2, Other: 1}, observe.OpOwner},
		{Op{Code: observe.OpAutonomous, Object: 1, On: true}, observe.OpAutonomous},
		{Op{Code: observe.OpPhysics, Object: 1, On: true}, observe.OpPhysics},
		{Op{Code: observe.OpCondition, Object: 1, Index: heat, Arg: uint32(schema.Never)}, observe.OpCondition},
		{Op{Code: observe.OpCullDistance, Object: 1, Arg: math.Float32bits(9)}, observe.OpCullDistance},
		{Op{Code: observe.OpHidden, Object: 3, Player: 1, On: true}, observe.OpHidden},
		{Op{Code: observe.OpDependent, Object: 1, Other: 3, On: true}, observe.OpDependent},
		{Op{Code: observe.OpNewGroup, Arg: 1}, observe.OpNewGroup},
		{Op{Code: observe.OpMember, Arg: 1, Object: 1, On: true}, observe.OpMember},
		{Op{Code: observe.OpAllow, Arg: 1, Player: 1, On: true}, observe.OpAllow},
		{Op{Code: observe.OpDeleteGroup, Arg: 1}, observe.OpDeleteGroup},
		{Op{Code: observe.OpCall, Object: 1}, observe.OpCall},
		{Op{Code: observe.OpDestroy, Object: 4}, observe.OpDestroy},
		{Op{Code: observe.OpFlushDestroy, Object: 5}, observe.OpFlushDestroy},
		{Op{Code: observe.OpTearOff, Object: 6}, observe.OpTearOff},
		{Op{Code: observe.OpDisconnect, Player: 1}, observe.OpDisconnect},
	} {
		got = nil
		r.tick.Reset()
		r.tick.Add(c.op)
		if r.apply(); !slices.Contains(got, c.want) {
			t.Errorf("%+v gave the events %v, want %v", c.op, got, c.want)
		}
	}
	r.tick.Reset()
	r.tick.Travel("next", []Object{1})
	r.tick.Add(Op{Code: observe.OpWrite, Object: 1})
	r.apply()
	r.tick.Reset()
	r.tick.Add(Op{Code: observe.OpWrite, Object: 2})
	if err := r.applier.Apply(&r.tick); !errors.Is(err, replication.ErrStale) {
		t.Errorf("a write to an object that did not travel gave %v", err)
	}
}

func TestLateClientLoadsTheLevel(t *testing.T) {
	r := newRig(t, replication.ServerOptions{})
	var level Level
	r.tick.Add(Op{Code: observe.OpSpawn, On: true, Object: 1, Arg: 70})
	r.tick.Add(Op{Code: observe.OpSpawn, On: true, Object: 2, Arg: 71})
	r.fill()
	r.apply()
	level.Update(&r.tick)
	checkFilled(t, r.get(2), netid.Placed(70))
	r.tick.Reset()
	r.tick.Travel("spoils the buffer", []Object{9, 9, 9})

	client := replication.NewClient(r.schema.Registry, replication.ClientOptions{})
	if next, err := level.Load(client, 0); next != 2 || err != nil {
		t.Fatal(next, err)
	}
	loaded, err := client.Get(netid.Placed(71))
	if err != nil {
		t.Fatal(err)
	}
	checkFilled(t, loaded, netid.Placed(70))
}

func TestLateClientGetsALevelThatWasLoadedAgain(t *testing.T) {
	for _, travels := range []bool{false, true} {
		r := newRig(t, replication.ServerOptions{})
		var level Level
		play := func() {
			r.apply()
			level.Update(&r.tick)
			r.tick.Reset()
			r.Step()
		}
		place := func() {
			r.tick.Add(Op{Code: observe.OpSpawn, On: true, Object: 1, Arg: 70})
			r.tick.Add(Op{Code: observe.OpSpawn, On: true, Object: 2, Arg: 71})
			r.fill()
			play()
		}
		place()
		if travels {
			r.tick.Travel("next", nil)
		} else {
			r.tick.Add(Op{Code: observe.OpDestroy, Object: 1})
			r.tick.Add(Op{Code: observe.OpDestroy, Object: 2})
		}
		play()
		place()

		client := r.Join(replicationtest.JoinOptions{Views: []netid.View{{}}}).Client
		r.Harness.Run(5)
		client.WorldLoaded()
		if next, err := level.Load(client, 0); next != 2 || err != nil {
			t.Fatal(travels, next, err)
		}
		r.Settle()
		loaded, err := client.Get(r.Server.Placed(71))
		if err != nil {
			t.Fatal(travels, err)
		}
		checkFilled(t, loaded, r.Server.Placed(70))
	}
}

func TestSteadyTickAllocatesNothing(t *testing.T) {
	r := newRig(t, replication.ServerOptions{})
	r.tick.Add(Op{Code: observe.OpConnect, Player: 1})
	r.tick.Add(Op{Code: observe.OpSpawn, Object: 1})
	r.apply()
	r.tick.Reset()
	r.tick.Add(Op{Code: observe.OpWrite, Object: 1, On: true})
	r.fill()
	r.tick.SetViews(1, netid.View{})
	r.tick.Add(Op{Code: observe.OpSpawn, Object: 2})
	r.tick.Add(Op{Code: observe.OpCall, Object: 2})
	r.tick.Add(Op{Code: observe.OpDestroy, Object: 2})
	step := func() {
		for range 100 {
			r.apply()
			r.Server.Tick()
		}
	}
	if n := testing.AllocsPerRun(1, step); n != 0 {
		t.Errorf("%v allocations in 100 ticks", n)
	}
}

func TestNumbersWaitATick(t *testing.T) {
	var n Numbers
	n.Release(n.Take())
	same := n.Take()
	n.NextTick()
	if next := n.Take(); same != 2 || next != 1 {
		t.Errorf("took %d in the same tick and %d in the next, want 2 and 1", same, next)
	}
}
