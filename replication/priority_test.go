package replication_test

import (
	"math"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/replicationtest"
)

type prioritizerFunc func(*priority.Batch)

func (f prioritizerFunc) Prioritize(b *priority.Batch) { f(b) }

// countUpdates changes every object in every tick, and returns how often each reached a player.
func countUpdates(actors kind[actor], p *player, ticks int, objects ...handle) []int {
	actors.w.Settle()
	counts := make([]int, len(objects))
	for range ticks {
		for _, h := range objects {
			actors.edit(h).N++
		}
		actors.w.Step()
		for i, h := range objects {
			if actors.on(p, h).N == actors.unmarked(h).N {
				counts[i]++
			}
		}
	}
	return counts
}

func TestPriorityIsARate(t *testing.T) {
	nan := float32(math.NaN())
	for name, c := range map[string]struct {
		prioritizer priority.Prioritizer
		at          vec3
		want        int // updates in 320 ticks
	}{
		"flat":                  {priority.Flat{}, east(far), 320},
		"flat tenth":            {priority.Flat{Priority: 0.1}, vec3{}, 32},
		"resets when sent":      {priority.Flat{Priority: 0.75}, vec3{}, 160},
		"floor":                 {priority.Flat{Priority: 1e-9}, vec3{}, 5},
		"floor under zero":      {prioritizerFunc(func(b *priority.Batch) { b.Priority[0] = -1 }), vec3{}, 5},
		"floor under NaN":       {prioritizerFunc(func(b *priority.Batch) { b.Priority[0] = nan }), vec3{}, 5},
		"sphere within 20":      {nil, east(20), 320},
		"sphere half way":       {nil, east(70), 160},
		"sphere at 100":         {nil, vec3{Y: 100}, 64},
		"sphere beyond":         {nil, east(101), 32},
		"view, inner sphere":    {priority.View{}, east(-15), 320},
		"view, outer sphere":    {priority.View{}, east(-45), 80},
		"view, cone":            {priority.View{}, vec3{X: 60, Y: 30}, 160},
		"view, line of sight":   {priority.View{}, vec3{X: 140, Y: 1}, 320},
		"view, behind":          {priority.View{}, east(-60), 32},
		"error, nothing moving": {priority.Error{Least: 0.1}, vec3{}, 32},
	} {
		t.Run(name, func(t *testing.T) {
			w, actors := oneClass[actor](t, classOpt{Filter: filter.Always{}, Priority: c.prioritizer}, servOpt{})
			equal(t, "updates", countUpdates(actors, w.join(0), 320, actors.spawn(actor{At: c.at})), []int{c.want})
		})
	}
}

func TestPriorityComesFromTheBestView(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{})
	equal(t, "updates", countUpdates(actors, w.join(0, 140), 20, actors.spawn(actor{}), actors.spawn(actor{At: east(140)})), []int{20, 20})
}

func TestPriorityAccumulatesOnlyWithSomethingToSend(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{Priority: priority.Flat{Priority: 0.25}}, servOpt{})
	p, h := w.join(), counters.spawn(counter{})
	w.Run(50)
	counters.edit(h).N = 1
	for _, sum := range []float32{0.25, 0.5, 0.75, 0} {
		counters.want(p, h, counter{})
		w.Step()
		equal(t, "the sum", must(w.Server.Explain(h, p.Conn)).Priority, sum)
	}
	counters.want(p, h, counter{1})
}

func TestOwnerBoost(t *testing.T) {
	for boost, want := range map[float32]int{0: 40, 0.4: 20, -1: 4} {
		w, actors := oneClass[actor](t, classOpt{OwnerBoost: boost}, servOpt{})
		p, v := w.join(0), actor{At: east(140)}
		equal(t, "updates of its own and another", countUpdates(actors, p, 40, actors.spawnWith(v, spawnOpt{Conn: p.Conn}), actors.spawn(v)), []int{want, 4})
	}
}

func TestCountLimitTakesTurns(t *testing.T) {
	for _, limit := range []priority.CountLimit{{Count: 2}, {Count: 2, RoundRobin: true}} {
		w, actors := oneClass[actor](t, classOpt{Priority: limit}, servOpt{})
		var all []handle
		for range 200 {
			all = append(all, actors.spawn(actor{}))
		}
		equal(t, "updates", countUpdates(actors, w.join(0), 200, all...), slices.Repeat([]int{2}, 200))
	}
}

func TestCountLimitOrders(t *testing.T) {
	for _, roundRobin := range []bool{false, true} {
		w, counters := oneClass[counter](t, classOpt{Priority: priority.CountLimit{Count: 1, RoundRobin: roundRobin}}, servOpt{})
		p := w.join()
		var h [3]handle
		for i := range h {
			h[i] = counters.spawn(counter{})
			w.Step()
		}
		check(counters.OnChange(p.Client, func(_ handle, _, cur *counter) { w.note("%d", cur.N) }))
		counters.edit(h[1]).N, counters.edit(h[2]).N = 1, 2
		w.Step()
		counters.edit(h[0]).N = 3 // sent longest ago, and the last to start waiting
		w.Run(2)
		w.wantLog(map[bool][]string{false: {"1", "3", "2"}, true: {"1", "2", "3"}}[roundRobin]...)
	}
}

func TestErrorPrioritySendsFastMoversMoreOften(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{Priority: priority.Error{Tolerance: 0.05, Least: 0.02}}, servOpt{})
	p, slow, fast := w.join(0), actors.spawn(actor{At: east(100)}), actors.spawn(actor{At: east(100)})
	updates := map[handle]int{}
	check(actors.OnChange(p.Client, func(h handle, _, _ *actor) { updates[h]++ }))
	for tick := range 100 {
		actors.edit(slow).At.Y, actors.edit(fast).At.Y = float32(tick)/8, float32(tick)
		w.Step()
	}
	between(t, "the ratio of updates at eight times the speed", float64(updates[fast])/float64(updates[slow]), 2, 4)
}

func TestCustomPrioritizerGetsBatches(t *testing.T) {
	var last priority.Batch
	w, actors := oneClass[actor](t, classOpt{OwnerBoost: -1, Priority: prioritizerFunc(func(b *priority.Batch) {
		for i := range b.Priority {
			b.Priority[i] = b.Z[i]
		}
		last = *b
	})}, servOpt{})
	p := w.join(5)
	a, b := actors.spawnWith(actor{At: vec3{X: 1, Z: 1}}, spawnOpt{Conn: p.Conn}), actors.spawn(actor{At: east(2)})
	actors.spawn(actor{})
	w.Run(2)
	p.Up.Fate = replicationtest.Drop
	actors.edit(a).At.X, actors.edit(b).At.X = 10, 20
	w.Step()
	actors.edit(a).At.X = 11
	w.Step()
	equal(t, "the batch of tick 4", last, priority.Batch{
		Tick: 4, Conn: p.Conn, Views: viewsAt(5), Kernels: last.Kernels, Handles: []handle{a, b},
		X: []float32{11, 20}, Y: []float32{0, 0}, Z: []float32{1, 0}, Owned: []bool{true, false},
		Waited: []uint32{0, 1}, Moved: []bool{true, true}, LastSent: []uint32{3, 1}, LastAcked: []uint32{1, 1},
		Sent: []vec3{{X: 10, Z: 1}, east(2)}, Acked: []vec3{{X: 1, Z: 1}, east(2)}, Priority: []float32{1, 0},
	})
	equal(t, "what the client has", []float32{actors.on(p, a).At.X, actors.on(p, b).At.X}, []float32{11, 2})
}

func TestHighestPrioritiesGetTheBudgetAndNoneStarves(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{Priority: priority.Sphere{Inner: 4, Outer: 1, Outside: 1}}, servOpt{})
	p := w.Join(joinOpt{Views: viewsAt(0), Conn: replication.ConnOptions{Bandwidth: 1800}})
	var all []handle
	for i := range 300 {
		all = append(all, actors.spawn(actor{At: east(float32(i%2) * 140)}))
	}
	var near, distant int
	for i, count := range countUpdates(actors, p, 600, all...) {
		between(t, "updates of one object", count, 1, 599)
		near, distant = near+count*(1-i%2), distant+count*(i%2)
	}
	between(t, "the ratio of updates at four times the priority", float64(near)/float64(distant), 3.2, 4.8)
}
