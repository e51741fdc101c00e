package quality

import (
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/internal/require"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

func (g *game) watch(m *Meter) func(*source.Tick) {
	return func(tick *source.Tick) { g.must(m.Observe(tick, g.server, g.viewers)) }
}

func TestHistogramRoundsUpByUnderOnePercent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var h histogram
	var all []float64
	for range 5000 {
		metres := math.Exp(2 * random.NormFloat64())
		h.add(metres)
		all = append(all, metres)
	}
	for _, p := range []float64{1, 50, 95, 99.9, 100} {
		got, _ := h.percentile(p)
		if want := results.Percentile(all, p); got < want || got > want*1.008 || p == 100 && got != want {
			t.Errorf("percentile %v is %v, want %v", p, got, want)
		}
	}
}

func TestInterpolationHidesAGapButNotASilence(t *testing.T) {
	// The object goes 1 m a tick, and is sent every other tick. Clients draw 3 ticks back.
	g := newGame(t, 0.5)
	m := NewMeter(g.world, 0)
	x := float32(0)
	g.put(observe.OpSpawn, 1, x)
	walk := func(ticks int) *Findings {
		for range ticks {
			g.step(g.watch(m))
			x++
			g.put(observe.OpWrite, 1, x)
		}
		return m.Take()
	}
	walk(10)
	steady := walk(20).Rows[0].Values
	g.wantFigure(steady, results.ErrorMax, 1)
	if drawn, measured := steady[results.DrawnP95]; drawn != 0 || !measured {
		t.Errorf("between two states the error is %v", steady)
	}
	g.deaf = true
	silent := walk(10).Rows[0].Values
	g.wantFigure(silent, results.DrawnP95, silent[results.ErrorMax]-3)
}

func TestSpawnDelayCountsArrivalsAndThoseOverdue(t *testing.T) {
	g := newGame(t, 1)
	m := NewMeter(g.world, 0)
	g.put(observe.OpSpawn, 1, 0)
	g.step(g.watch(m))
	g.step(g.watch(m))
	if delay, measured := m.Take().Total[results.Spawn]; delay != 0 || !measured {
		t.Errorf("a spawn in its own tick has a delay of %v", delay)
	}

	g.deaf = true
	g.put(observe.OpSpawn, 2, 0)
	for range 6 {
		g.step(g.watch(m))
	}
	g.wantFigure(m.Take().Total, results.Spawn, 5)

	g.deaf = false
	waited := 5.0
	for g.viewers[0].Client.Len() < 2 {
		g.step(g.watch(m))
		waited++
	}
	g.wantFigure(m.Take().Total, results.Spawn, waited)
	g.step(g.watch(m))
	if _, measured := m.Take().Total[results.Spawn]; measured {
		t.Error("a spawn counts again after it has arrived")
	}
}

func TestNothingToMeasureGivesNoFigure(t *testing.T) {
	g := newGame(t, 1)
	m := NewMeter(g.world, 0)
	wantUnits := func(when string, units ...string) {
		t.Helper()
		g.step(g.watch(m))
		total := m.Take().Total
		delete(total, results.Spawn)
		slices.Sort(units)
		if got := slices.Sorted(maps.Keys(total)); !slices.Equal(got, units) {
			t.Errorf("%s, the figures are %v, want %v", when, total, units)
		}
	}
	g.put(observe.OpSpawn, 1, 500)
	wantUnits("with nothing in scope")

	g.put(observe.OpSpawn, 2, 1)
	wantUnits("with a still object", results.Error, results.Missing, results.Stale)

	g.deaf = true
	g.put(observe.OpSpawn, 3, 1)
	g.step(g.watch(m))
	g.put(observe.OpWrite, 3, 2)
	wantUnits("with the only moving object missing", results.Missing, results.Stale)
}

// foreign is another engine, whose clients all have every object in scope.
type foreign []netid.Handle

func (f foreign) AppendScope(dst []netid.Handle, _ netid.ConnID) ([]netid.Handle, error) {
	return append(dst, f...), nil
}

func (foreign) AppendUpdates(dst []observe.Update, _ netid.ConnID) ([]observe.Update, error) {
	return dst, nil
}

// measureForeign has objects stand at 10, 20 and 40 m from all the players, after one move.
// Player p, from 1, holds object o, from 1, off to the side by wrong(p, o) metres.
func measureForeign(
	t *testing.T, players, ticks int, wrong func(p, o int) float32, figures ...require.Figure,
) *Findings {
	world := newGame(t, 1).world
	m := NewMeter(world, 0, figures...)
	places := []float32{1: 10, 2: 20, 3: 40}
	var tick source.Tick
	var viewers []*Viewer
	for p := 1; p <= players; p++ {
		tick.SetViews(source.Player(p), netid.View{})
		held := func(yield func(netid.Handle, Replica) bool) {
			for o := 1; o < len(places); o++ {
				yield(netid.Handle(o), Replica{At: netid.Vec3{X: places[o], Y: wrong(p, o)}})
			}
		}
		remote := func(netid.ClassID) iter.Seq2[netid.Handle, Replica] { return held }
		viewers = append(viewers, &Viewer{Player: source.Player(p), Remote: remote})
	}
	for n := range 1 + ticks {
		for o := 1; o < len(places); o++ {
			op, at := source.Op{Code: observe.OpWrite, Object: source.Object(o)}, places[o]
			if n == 0 {
				op.Code, at = observe.OpSpawn, 0
			}
			tick.Add(op)
			tick.Moved(netid.Vec3{X: at})
		}
		world.Update(&tick, func(o source.Object) netid.Handle { return netid.Handle(o) })
		if err := m.Observe(&tick, foreign{1, 2, 3}, viewers); err != nil {
			t.Fatal(err)
		}
		tick.Reset()
	}
	return m.Take()
}

func TestFiguresSelectByClassDistancePercentileAndClient(t *testing.T) {
	const unmeasured = -1
	want := map[require.Figure]float64{
		{Unit: results.Error, Within: 15}:                                    1.5,
		{Unit: results.Error, Within: 15, WorstClient: true}:                 2,
		{Unit: results.Error, Class: "Unit", Within: 30, Percentile: 100}:    4,
		{Unit: results.Error, Within: 30, Percentile: 25}:                    1 + 1.0/128,
		{Unit: results.Error, Within: 30, Percentile: 25, WorstClient: true}: 2 + 1.0/64,
		{Unit: results.Error, Percentile: 100}:                               6,
		{Unit: results.Error, Within: 5}:                                     unmeasured,
		{Unit: results.Error, Class: "Other"}:                                unmeasured,
		{Unit: results.Missing, Within: 30}:                                  0,
		{Unit: results.Drawn}:                                                unmeasured,
		{Unit: require.Stale, Percentile: 99}:                                unmeasured,
	}
	for figure, value := range want {
		found := measureForeign(t, 2, 3, func(p, o int) float32 { return float32(p * o) }, figure)
		got, ok := found.Value(figure)
		if ok != (value != unmeasured) || ok && math.Abs(got-value) > 1e-9 {
			t.Errorf("%+v is %v, %t; want %v", figure, got, ok, value)
		}
		first, second := found.Clients[0], found.Clients[1]
		if second.Values[results.Error] != 2*first.Values[results.Error] {
			t.Errorf("the clients are %v", found.Clients)
		}
	}
}

func TestClientsPastMaxLooksTakeTurns(t *testing.T) {
	const players = 2*MaxLooks + 1
	found := measureForeign(t, players, 3, func(p, _ int) float32 { return float32(p) })
	if len(found.Clients) != players || math.Abs(found.Total[results.ErrorWorst]-players) > 1e-9 {
		t.Errorf("%d clients, with %v", len(found.Clients), found.Total)
	}
}

func TestAnEndedObjectCountsForOneDelayEvenIfItsIndexIsTaken(t *testing.T) {
	const lag = 6
	g := newGame(t, 1)
	m := NewMeter(g.world, lag)
	g.put(observe.OpSpawn, 1, 0)
	g.step(g.watch(m))
	g.deaf = true
	g.put(observe.OpWrite, 1, 5)
	for range lag + 1 {
		g.step(g.watch(m))
	}
	old := g.applier.Handle(1)
	g.tick.Add(source.Op{Code: observe.OpDestroy, Object: 1})
	for n := range lag + 3 {
		m.Take()
		g.step(g.watch(m))
		if n == 2 { // Another object takes the index, in the model alone.
			g.put(observe.OpSpawn, 2, 500)
			g.world.spawn(&g.tick.Ops[0], old+1<<32)
			g.tick.Reset()
		}
		want := 5.0
		if n >= lag {
			want = 0
		}
		g.wantFigure(m.Take().Total, results.Error, want)
	}
}
