package replication_test

import (
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/replicationtest"
)

func TestPushModelLooksOnlyAtMarkedObjects(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	p, h := w.join(), counters.spawn(counter{1})
	w.Settle()
	counters.unmarked(h).N = 2
	w.Run(100)
	counters.want(p, h, counter{1})
	check(w.Server.MarkDirty(h))
	w.Step()
	counters.want(p, h, counter{2})
}

func TestPollingIsStaggeredAtTheClassRate(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{PollRate: 6}, servOpt{TickRate: 60})
	p := w.join()
	for range 100 {
		counters.spawn(counter{})
	}
	w.Settle()
	for _, c := range counters.All(w.Server) {
		c.N = 1
	}
	for tick := range int32(10) {
		w.Step()
		var seen int32
		for _, c := range counters.All(p.Client) {
			seen += c.N
		}
		equal(t, "objects up to date", seen, 10*(tick+1))
	}
}

func TestOnlyObjectsInSomeScopeArePolled(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{})
	p, h := w.join(0), actors.spawn(actor{At: east(far)})
	for range 3 {
		actors.edit(h).N++
		w.Step()
		equal(t, "changed and unseen", []int{w.Server.Stats().Changed, w.Server.Stats().Unseen}, []int{0, 1})
	}
	w.Run(5)
	check(w.Server.SetViews(p.Conn, viewsAt(far)...))
	w.Step()
	actors.want(p, h, actor{east(far), 3})
}

func TestPolledObjectIsPolledAsItEntersScope(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{PollRate: 0.1}, servOpt{Hysteresis: -1})
	p, h := w.join(0), actors.spawn(actor{})
	for _, x := range []float32{0, far, 0} {
		actors.unmarked(h).N++
		check(w.Server.SetViews(p.Conn, viewsAt(x)...))
		w.Step()
	}
	actors.want(p, h, actor{N: 3})
}

func TestPolledObjectMovesIntoScopeUnmarked(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{PollRate: 10}, servOpt{})
	p, h := w.join(0), actors.spawn(actor{At: east(far)})
	w.Settle()
	actors.unmarked(h).At = vec3{}
	w.Run(3)
	w.wantHeld(p, h)
}

func TestDormancyFlushAndWake(t *testing.T) {
	for _, rate := range []float64{0, 30} {
		w, counters := oneClass[counter](t, classOpt{Dormant: true, PollRate: rate}, servOpt{})
		p, h := w.join(), counters.spawn(counter{1})
		after := func(write int32, then func(handle) error, want int32) {
			t.Helper()
			counters.edit(h).N = write
			check(then(h))
			w.Run(10)
			counters.want(p, h, counter{want})
		}
		s := w.Server
		after(1, s.MarkDirty, 1)
		after(2, s.MarkDirty, 1)
		after(3, s.Flush, 3)
		after(4, s.MarkDirty, 3)
		after(5, s.Wake, 5)
		after(6, s.MarkDirty, 6)
		after(7, s.Sleep, 7)
		after(8, s.MarkDirty, 7)
	}
}

func TestDirtyStateGoesOutBeforeSleep(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{Priority: priority.Flat{Priority: 0.1}}, servOpt{})
	p, h := w.join(), counters.spawn(counter{})
	w.Settle()
	counters.edit(h).N = 1
	check(w.Server.Sleep(h))
	p.Down.Fate = replicationtest.Drop
	w.Run(30)
	p.Down.Fate = replicationtest.Deliver
	late := w.join()
	w.Settle()
	counters.want(p, h, counter{1})
	counters.want(late, h, counter{1})
}

func TestCheckDirtyNamesTheField(t *testing.T) {
	var reports []error
	w, actors := oneClass[actor](t, classOpt{}, servOpt{CheckDirty: true, OnError: func(_ replication.ConnID, err error) { reports = append(reports, err) }})
	p, careless, careful, asleep := w.join(0), actors.spawn(actor{}), actors.spawn(actor{}), actors.spawn(actor{})
	check(w.Server.Sleep(asleep))
	w.Settle()
	actors.unmarked(careless).N = 1
	actors.unmarked(careless).At.X = 0.01
	actors.edit(careful).N = 1
	actors.edit(asleep).N = 1
	w.Run(5)
	equal(t, "reports", len(reports), 1)
	wantError(t, reports[0], nil, "field N of actor", careless.String(), "MarkDirty")
	actors.want(p, careless, actor{})
}
