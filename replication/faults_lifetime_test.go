package replication_test

import (
	"fmt"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/replicationtest"
)

func TestFaultLostDestroyOfAMotionlessObject(t *testing.T) {
	w, h := faultStart(t)
	w.ok(w.Server.Destroy(h))
	w.step(faultDrop)
	w.Run(200)
	w.wantEvents("destroyed %v", h)
	w.want("the objects held", w.player.Client.Len(), 0)
}

func TestFaultReusedIDGetsNoPacketOfItsOldLife(t *testing.T) {
	w, old := faultStart(t)
	w.edit(old).A = 666
	w.ok(w.ping.Send(w.Server, old, faultPing{666}))
	w.step(faultHold)
	w.ok(w.Server.Destroy(old))
	w.Settle()
	// Among these, one has the old object's index, and one its number on the connection.
	var handles []replication.Handle
	for range 4 {
		handles = append(handles, w.spawn(faultThing{A: 5}))
	}
	w.Settle()
	w.events = nil
	w.player.Down.Release()
	w.Settle()
	for _, h := range handles {
		w.want("a new handle is the old one", h == old, false)
		w.want("A", w.seen(h).A, int32(5))
	}
	w.wantEvents("")
}

func TestFaultSpawnAndDestroyInOneTick(t *testing.T) {
	w, _ := faultStart(t)
	for _, end := range []func(replication.Handle) error{w.Server.Destroy, w.Server.FlushAndDestroy} {
		w.events = nil
		h := w.spawn(faultThing{A: 2})
		w.ok(end(h))
		if w.Settle(); len(w.events) > 0 {
			w.wantEvents("spawn %v destroyed %[1]v", h)
		}
		w.want("the objects held", w.player.Client.Len(), 1)
	}
}

func TestFaultReturnToScopeBeforeTheRemovalIsAcked(t *testing.T) {
	for lost := range 4 {
		w, h := faultStart(t)
		w.player.Up.Delay = 6
		for i, x := range []float32{500, 0} {
			w.edit(h).At.X = x
			w.step([]replicationtest.Fate{faultDeliver, faultDrop}[lost>>i&1])
		}
		w.Settle()
		w.edit(h).A = 9
		w.Step()
		w.want(fmt.Sprintf("with the packets %02b lost, the objects held", lost), w.player.Client.Len(), 1)
		w.want("A", w.seen(h).A, int32(9))
	}
}

func TestFaultShowOneAndHideAnotherInOneTick(t *testing.T) {
	w, hidden := faultStart(t)
	shown := w.spawn(faultThing{A: 2})
	w.ok(w.Server.SetHidden(shown, w.player.Conn, true))
	w.Settle()
	w.ok(w.Server.SetHidden(shown, w.player.Conn, false))
	w.ok(w.Server.SetHidden(hidden, w.player.Conn, true))
	w.Step()
	w.want("the objects held", w.player.Client.Len(), 1)
	w.want("A", w.seen(shown).A, int32(2))
}

func TestFaultListGrowsWhileHidden(t *testing.T) {
	w := newFaultWorld(t, replication.ConnOptions{}, priority.Flat{})
	handles := []replication.Handle{w.spawn(faultThing{}), w.place(1, faultThing{})}
	for key := range uint16(2) {
		for _, h := range handles {
			w.ok(w.Server.SetHidden(h, w.player.Conn, key == 1))
			thing := w.edit(h)
			thing.List, thing.Items = append(thing.List, faultItem{key + 1, 5}), append(thing.Items, faultItem{key + 1, 5})
		}
		w.Settle()
	}
	for _, h := range handles {
		w.ok(w.Server.SetHidden(h, w.player.Conn, false))
		w.Settle()
		w.want("the list", w.seen(h).List, []faultItem{{1, 5}, {2, 5}})
		w.want("the fast array", w.seen(h).Items, []faultItem{{1, 5}, {2, 5}})
	}
}

func TestFaultDestroyOfAnObjectNeverSeenSendsNothing(t *testing.T) {
	var sent [2][][]byte
	for run := range sent {
		w, _ := faultStart(t)
		for tick, far := 0, replication.Handle(0); tick < 20; tick++ {
			if run == 1 && tick == 2 {
				far = w.spawn(faultThing{At: replication.Vec3{X: 900}})
			} else if run == 1 && tick == 9 {
				w.ok(w.Server.Destroy(far))
			}
			w.Step()
			sent[run] = append(sent[run], w.player.Down.Sent...)
		}
		if run == 1 {
			w.want("the packets, against those with no such object", sent[1], sent[0])
		}
	}
}

func TestFaultPlacedObjectDestroyedBeforeTheJoin(t *testing.T) {
	w := newFaultWorld(t, replication.ConnOptions{}, priority.Flat{})
	level := faultThing{At: replication.Vec3{X: 900}}
	h := w.place(3, level)
	w.ok(w.Server.Destroy(h))
	w.Settle()
	w.events = nil
	late := w.join(replication.ConnOptions{})
	_, err := w.things.Load(late.Client, 3, level)
	w.ok(err)
	w.Settle()
	w.wantEvents("destroyed %v", h)
	w.want("the objects held", late.Client.Len(), 0)
}

func TestFaultJoinBetweenAnyTwoOperations(t *testing.T) {
	var w *faultWorld
	var a, b, c replication.Handle
	script := []func(){
		func() { a = w.spawn(faultThing{A: 1}) },
		func() { w.Step() },
		func() { b = w.spawn(faultThing{Target: a}) },
		func() { w.edit(a).Items = []faultItem{{4, 4}} },
		func() { w.ok(w.Server.Sleep(a)) },
		func() { w.Step() },
		func() { c = w.spawn(faultThing{A: 3}) },
		func() { w.edit(a).A = 2 },
		func() { w.ok(w.Server.Flush(a)) },
		func() { w.Step() },
		func() { w.ok(w.Server.FlushAndDestroy(c)) },
		func() { w.edit(b).B = 4 },
		func() { w.Step() },
		func() {},
	}
	for joinAt := range script {
		w = newFaultWorld(t, replication.ConnOptions{}, priority.Flat{})
		for i, op := range script {
			if i == joinAt {
				w.player = w.join(replication.ConnOptions{})
			}
			op()
		}
		w.Settle()
		w.want(fmt.Sprint("the view of a player who joined before operation ", joinAt),
			[]any{w.player.Client.Len(), w.seen(a).A, w.seen(a).Items, w.seen(b).Target, w.seen(b).B},
			[]any{2, int32(2), []faultItem{{4, 4}}, a, int32(4)})
	}
}

func TestFaultReferenceArrivesBeforeItsTarget(t *testing.T) {
	w, h := faultStart(t)
	var resolved []bool
	w.ok(w.things.Notify(w.player.Client, "Target", func(_ replication.Handle, v *faultThing) {
		_, err := w.things.Get(w.player.Client, v.Target)
		resolved = append(resolved, err == nil)
	}))
	target := w.spawn(faultThing{At: replication.Vec3{X: 900}})
	w.edit(h).Target = target
	w.Settle()
	w.edit(target).At.X = 0
	w.Settle()
	w.want("whether the target was there at each notify", resolved, []bool{false, true})
}

// Both worlds have a placed object with one id, so a packet from the first would fit the second.
func TestFaultNoPacketFromBeforeATravelTouchesTheNewWorld(t *testing.T) {
	hostile, err := netsim.Preset("hostile")
	if err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(100) {
		w := newFaultWorld(t, replication.ConnOptions{}, priority.Flat{})
		travelled := false
		var p *replicationtest.Player
		check := func(what string, n int32) {
			w.want(what+" is from the world that the client is in", n >= 1000, travelled)
		}
		p = w.Join(replicationtest.JoinOptions{Link: hostile, Seed: seed, Views: []replication.View{{}}, Client: replication.ClientOptions{
			OnTravel: func(string) bool {
				travelled = true
				_, err := w.things.Load(p.Client, 1, faultThing{A: 1000})
				return err == nil
			}}})
		w.ok(w.ping.Handle(p.Client, func(_ replication.CallInfo, args *faultPing) { check("a call", args.N) }))
		_, err := w.things.Load(p.Client, 1, faultThing{})
		w.ok(err)
		play := func(door replication.Handle, from int32) {
			for n := from; n < from+40; n++ {
				w.edit(door).A = n
				w.spawn(faultThing{A: n})
				w.ok(w.ping.Send(w.Server, door, faultPing{n}))
				w.Step()
				for _, thing := range w.things.All(p.Client) {
					check("an object", thing.A)
				}
			}
		}
		p.Down.Rule = func(packet []byte) replicationtest.Fate {
			p.Down.Held = append(p.Down.Held, packet)
			return faultDeliver
		}
		play(w.place(1, faultThing{}), 0)
		w.ok(w.Server.Travel("next"))
		old := p.Down.Held
		door, err := w.things.Place(w.Server, 1, faultThing{A: 1000}, replication.SpawnOptions{})
		w.ok(err)
		w.ok(w.Server.Disconnect(w.player.Conn, "it has no level to load"))
		play(door, 1000)
		w.Settle()
		p.Down.Held = old
		p.Down.Release()
		play(door, 2000)
		w.Settle()
		w.want("the objects held", []any{travelled, p.Client.Len()}, []any{true, 81})
	}
}
