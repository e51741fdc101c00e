package replication_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/observe"
)

type filterFunc func(*filter.Batch)

func (f filterFunc) Filter(b *filter.Batch) { f(b) }

func TestStaticFilters(t *testing.T) {
	w := newWorld(t)
	always := addClass[actor](w, classOpt{Name: "always", Filter: filter.Always{}})
	never := addClass[actor](w, classOpt{Name: "never", Filter: filter.Never{}})
	private := addClass[actor](w, classOpt{Name: "private", Filter: filter.OwnerOnly{}})
	w.start(servOpt{})
	owner, other := w.join(0), w.join()
	v, mine := actor{At: east(far)}, spawnOpt{Conn: owner.Conn}
	a, n, o := always.spawn(v), never.spawnWith(actor{}, mine), private.spawnWith(v, mine)
	w.Step()
	w.wantHeld(owner, a, o)
	w.wantHeld(other, a)
	w.wantVerdict(other, a, observe.Always)
	w.wantVerdict(owner, n, observe.Never)
	w.wantVerdict(other, o, observe.NotOwner)

	check(w.Server.SetOwnerConn(o, other.Conn))
	check(w.Server.SetHidden(a, owner.Conn, true))
	w.Step()
	w.wantHeld(owner)
	w.wantHeld(other, a, o)
	w.wantVerdict(owner, a, observe.Hidden)

	check(w.Server.SetHidden(a, owner.Conn, false))
	w.Step()
	w.wantHeld(owner, a)
}

func TestNothingOverridesAStaticFilter(t *testing.T) {
	for name, c := range map[string]struct {
		filter  filter.Filter
		verdict observe.Verdict
	}{
		"never":              {filter.Never{}, observe.Never},
		"a pointer to never": {&filter.Never{}, observe.Never},
		"owner only":         {filter.OwnerOnly{}, observe.NotOwner},
		"hidden":             {nil, observe.Hidden},
		"excluded":           {nil, observe.Excluded},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			actors, parents := addClass[actor](w, classOpt{Filter: c.filter}), addClass[counter](w, classOpt{})
			w.start(servOpt{})
			s, p, h, parent := w.Server, w.join(0), actors.spawn(actor{}), parents.spawn(counter{})
			switch c.verdict {
			case observe.Hidden:
				check(s.SetHidden(h, p.Conn, true))
			case observe.Excluded:
				check(s.NewGroup(observe.Exclusion).Add(h))
			}
			if c.verdict != observe.NotOwner {
				check(s.SetOwnerConn(h, p.Conn))
			}
			newGroup(w, observe.Inclusion, p, h)
			check(s.AddDependent(parent, h))
			w.Settle()
			w.wantHeld(p, parent)
			w.wantVerdict(p, h, c.verdict)
		})
	}
}

func TestGridTestsTheExactDistance(t *testing.T) {
	w := newWorld(t)
	flat := addClass[actor](w, classOpt{})
	solid := addClass[actor](w, classOpt{Name: "solid", Filter: filter.Grid{Distance: 50, ThreeD: true}})
	w.start(servOpt{})
	p, blind := w.join(0), w.join()
	edge, high := flat.spawn(actor{At: vec3{X: 90, Y: -120}}), flat.spawn(actor{At: vec3{Z: far}})
	beyond := flat.spawn(actor{At: vec3{X: 90, Y: -120.25}})
	ball := solid.spawn(actor{At: vec3{X: 30, Z: 40}})
	solid.spawn(actor{At: vec3{X: 30, Z: 40.25}})
	w.Step()
	w.wantHeld(p, edge, high, ball)
	w.wantHeld(blind)
	w.wantVerdict(p, edge, observe.Passed)
	w.wantVerdict(p, beyond, observe.Filtered)
}

func TestCullDistanceOfOneObject(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{Hysteresis: -1})
	p := w.join(0)
	tower := actors.spawnWith(actor{At: east(far)}, spawnOpt{CullDistance: far})
	pebble := actors.spawn(actor{At: east(20)})
	check(w.Server.SetCullDistance(pebble, 10))
	w.Step()
	w.wantHeld(p, tower)
	check(w.Server.SetCullDistance(tower, 0))
	check(w.Server.SetCullDistance(pebble, 0))
	w.Step()
	w.wantHeld(p, pebble)
	wantError(t, w.Server.SetCullDistance(pebble, -1), nil, "cull distance")
}

func TestSeveralViews(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{Hysteresis: -1})
	p := w.join(0, far)
	here, there := actors.spawn(actor{}), actors.spawn(actor{At: east(far)})
	actors.spawn(actor{At: east(far / 2)})
	w.Step()
	w.wantHeld(p, here, there)
	check(w.Server.SetViews(p.Conn, viewsAt(far)...))
	w.Step()
	w.wantHeld(p, there)
}

func TestScopeMatchesBruteForceAsAllMoves(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{Hysteresis: -1})
	r, p := rand.New(rand.NewPCG(4, 4)), w.join()
	anywhere := func() vec3 { return vec3{X: float32(r.IntN(1000) - 500), Y: float32(r.IntN(1000) - 500)} }
	var all []handle
	reach := map[handle]float32{}
	for range 300 {
		distance := float32(10 + r.IntN(400))
		h := actors.spawnWith(actor{At: anywhere()}, spawnOpt{CullDistance: distance})
		all, reach[h] = append(all, h), distance
	}
	var views []replication.View
	for tick := range 200 {
		if tick%3 == 0 {
			views = []replication.View{{Position: anywhere()}, {Position: anywhere()}}[:r.IntN(3)]
			check(w.Server.SetViews(p.Conn, views...))
		}
		for range 20 {
			actors.edit(all[r.IntN(len(all))]).At = anywhere()
		}
		w.Step()
		w.wantHeld(p, slices.DeleteFunc(slices.Clone(all), func(h handle) bool {
			return !slices.ContainsFunc(views, func(v replication.View) bool {
				dx, dy := actors.unmarked(h).At.X-v.Position.X, actors.unmarked(h).At.Y-v.Position.Y
				return dx*dx+dy*dy <= reach[h]*reach[h]
			})
		})...)
	}
}

func TestHysteresisKeepsAnObjectForAFewTicks(t *testing.T) {
	for option, want := range map[int]int{0: 6, 2: 2, -1: 0} {
		w, actors := oneClass[actor](t, classOpt{}, servOpt{Hysteresis: option})
		p, h := w.join(0), actors.spawn(actor{})
		actors.logRemovals(p)
		w.Settle()
		check(w.Server.SetViews(p.Conn, viewsAt(far)...))
		for range want {
			w.Step()
			w.wantVerdict(p, h, observe.Hysteresis)
		}
		w.wantLog()
		w.Step()
		w.wantLog("out of scope {{0 0 0} 0}")
	}
}

func TestHysteresisStopsFlickerAtTheEdge(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{})
	p, h := w.join(0), actors.spawn(actor{At: east(149)})
	actors.logRemovals(p)
	for tick := range 60 {
		actors.edit(h).At.X = []float32{149, 151, 151, 151, 151}[tick%5]
		w.Step()
	}
	w.wantLog()
	w.wantHeld(p, h)
}

func TestHysteresisNeverExtendsAStaticFilter(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{Hysteresis: 100})
	p, hidden, excluded := w.join(0), actors.spawn(actor{}), actors.spawn(actor{})
	w.Settle()
	check(w.Server.SetViews(p.Conn, viewsAt(far)...))
	w.Step()
	check(w.Server.SetHidden(hidden, p.Conn, true))
	check(w.Server.NewGroup(observe.Exclusion).Add(excluded))
	w.Step()
	w.wantHeld(p)
}

func TestOwnerHasItsObjectAtAnyDistance(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{})
	p := w.join(0)
	h := actors.spawnWith(actor{At: east(far)}, spawnOpt{Conn: p.Conn})
	w.Step()
	w.wantVerdict(p, h, observe.Owned)
	actors.edit(h).N = 1
	w.Step()
	actors.want(p, h, actor{east(far), 1})
}

func TestCustomFilterGetsBatches(t *testing.T) {
	var batches []filter.Batch
	w, actors := oneClass[actor](t, classOpt{Filter: filterFunc(func(b *filter.Batch) {
		batches = append(batches, *b)
		for i := range b.Handles {
			b.Relevant[i] = b.X[i] > b.Views[0].Position.X
		}
	})}, servOpt{Hysteresis: 2})
	west, middle := w.join(-far), w.join(0)
	a := actors.spawnWith(actor{At: vec3{X: -1, Y: 2, Z: 3}}, spawnOpt{Conn: west.Conn})
	b := actors.spawn(actor{At: east(far)})
	check(w.Server.SetCullDistance(b, 35))
	w.Step()
	w.wantHeld(west, a, b)
	w.wantHeld(middle, b)
	equal(t, "batches in a tick", len(batches), 2)
	batches[1].Relevant = nil
	equal(t, "the second batch", batches[1], filter.Batch{
		Tick:          1,
		Conn:          middle.Conn,
		Views:         viewsAt(0),
		Handles:       []handle{a, b},
		X:             []float32{-1, far},
		Y:             []float32{2, 0},
		Z:             []float32{3, 0},
		Owners:        []replication.ConnID{west.Conn, 0},
		CullDistances: []float32{0, 35},
	})

	newGroup(w, observe.Inclusion, middle, a)
	actors.edit(b).At.X = -1
	w.Step()
	w.wantVerdict(middle, b, observe.Hysteresis)
	w.Run(2)
	w.wantHeld(middle, a)
}

func TestServerOptionsReplaceAClassFilter(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{Filters: map[string]filter.Filter{"actor": filter.Always{}}})
	p, h := w.join(), actors.spawn(actor{})
	w.Step()
	w.wantHeld(p, h)
	wantError(t, errorOf(replication.NewServer(w.reg, servOpt{Filters: map[string]filter.Filter{"acter": nil}})),
		nil, "acter")
}
