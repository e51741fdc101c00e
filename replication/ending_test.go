package replication_test

import (
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/replicationtest"
)

// departures are the ways in which an object leaves a client.
var departures = map[string]func(w *world, p *player, h handle) error{
	"destroy":           func(w *world, _ *player, h handle) error { return w.Server.Destroy(h) },
	"flush and destroy": func(w *world, _ *player, h handle) error { return w.Server.FlushAndDestroy(h) },
	"tear off":          func(w *world, _ *player, h handle) error { return w.Server.TearOff(h) },
	"leave scope":       func(w *world, p *player, h handle) error { return w.Server.SetHidden(h, p.Conn, true) },
}

// settleAfterLoss drops the packets of the next few ticks, and then settles.
func settleAfterLoss(w *world, p *player, ticks int) {
	w.t.Helper()
	p.Down.Fate = replicationtest.Drop
	w.Run(ticks)
	p.Down.Fate = replicationtest.Deliver
	w.Settle()
}

func TestClientIsToldWhyAnObjectLeft(t *testing.T) {
	for name, want := range map[string]string{
		"destroy":           "destroyed {1}",
		"flush and destroy": "destroyed {2}",
		"tear off":          "torn off {2}",
		"leave scope":       "out of scope {1}",
	} {
		t.Run(name, func(t *testing.T) {
			for _, lost := range []int{0, 5} {
				w, counters := oneClass[counter](t, classOpt{Priority: priority.Flat{Priority: 0.1}}, servOpt{})
				p, root := w.join(), counters.spawn(counter{1})
				sub := counters.spawnWith(counter{1}, spawnOpt{Root: root})
				counters.logRemovals(p)
				w.Settle()
				counters.edit(root).N, counters.edit(sub).N = 2, 2
				check(departures[name](w, p, root))
				settleAfterLoss(w, p, lost)
				w.wantLog(want, want)
				equal(t, "whether the client keeps them", p.Client.Len() == 2, name == "tear off")
			}
		})
	}
}

func TestFlushAndDestroyNotifiesOfTheLastStateFirst(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	p := w.join()
	check(counters.Notify(p.Client, "N", func(_ handle, v *counter) { w.note("notify %d", v.N) }))
	counters.logRemovals(p)
	w.Settle()
	check(w.Server.FlushAndDestroy(counters.spawn(counter{7})))
	settleAfterLoss(w, p, 3)
	w.wantLog("notify 7", "destroyed {7}")
}

func TestTornOffObjectBelongsToTheClient(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{})
	p, h := w.join(0), actors.spawn(actor{N: 1})
	w.Settle()
	wantError(t, p.Client.Release(h), nil, "still the server's")
	check(w.Server.TearOff(h))
	w.Settle()
	equal(t, "roles", []netid.Role{w.Server.Role(h), p.Client.Role(h)},
		[]netid.Role{netid.RoleNone, netid.RoleAuthority})

	actors.on(p, h).N = 50
	check(w.Server.SetViews(p.Conn, viewsAt(far)...))
	late, successor := w.join(0), actors.spawn(actor{At: east(far), N: 2})
	w.Settle()
	actors.want(p, h, actor{N: 50})
	w.wantHeld(late)
	check(p.Client.Release(h))
	w.wantHeld(p, successor)
}

func TestTemporaryObjectIsSentOnce(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{})
	near, distant := w.join(0), w.join(far)
	check(actors.OnSpawn(near.Client, func(_ handle, v *actor) { w.note("spawn %d", v.N) }))
	actors.logRemovals(near)
	w.Settle()
	h := actors.spawnWith(actor{N: 7}, spawnOpt{Temporary: true})
	settleAfterLoss(w, near, 3)
	w.wantLog("spawn 7", "torn off {{0 0 0} 7}")
	wantError(t, w.Server.MarkDirty(h), replication.ErrStale)
	check(w.Server.SetViews(distant.Conn, viewsAt(0)...))
	w.Settle()
	w.wantHeld(distant)
	between(t, "bytes afterwards", sentBytes(near), 0, bareHeader)
}

func TestObjectReturnsToScopeUnderItsHandle(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{})
	p, h := w.join(0), actors.spawn(actor{N: 1})
	check(actors.OnSpawn(p.Client, func(_ handle, v *actor) { w.note("spawn %d", v.N) }))
	for _, x := range []float32{0, far, 0} {
		*actors.edit(h) = actor{east(x), actors.unmarked(h).N + 1}
		w.Settle()
	}
	w.wantLog("spawn 2", "spawn 4")
	w.wantHeld(p, h)
}

func TestTornOffObjectMayBeReleasedAsItLeaves(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	p := w.join()
	check(counters.OnRemove(p.Client, func(h handle, _ *counter, _ replication.Reason) { check(p.Client.Release(h)) }))
	counters.logRemovals(p)
	for n := range int32(2) {
		counters.spawnWith(counter{n}, spawnOpt{Temporary: true})
	}
	w.Settle()
	w.wantLog("torn off {0}", "torn off {1}")
	w.wantHeld(p)
}
