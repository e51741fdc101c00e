package priority_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/simd"
)

// batch puts objects at the given places, each last sent from the origin.
func batch(views []netid.View, places ...netid.Vec3) *priority.Batch {
	b := &priority.Batch{Views: views, Moved: make([]bool, len(places)), Sent: make([]netid.Vec3, len(places)), Priority: make([]float32, len(places))}
	for _, at := range places {
		b.X, b.Y, b.Z = append(b.X, at.X), append(b.Y, at.Y), append(b.Z, at.Z)
	}
	return b
}

func TestBuiltInsAtKnownPlaces(t *testing.T) {
	east := []netid.View{{Forward: netid.Vec3{X: 1}}}
	aside := []netid.View{{Position: netid.Vec3{X: 1, Y: 100}}}
	byError := priority.Error{Tolerance: 0.002, Near: 10, Least: 0.1}
	type at = netid.Vec3
	for name, c := range map[string]struct {
		priority.Prioritizer
		views []netid.View
		at    netid.Vec3
		want  float64
	}{
		"flat":                   {priority.Flat{}, nil, at{}, 1},
		"flat, set":              {priority.Flat{Priority: 3}, nil, at{}, 3},
		"sphere, inner":          {priority.Sphere{}, east, at{Z: 20}, 1},
		"sphere, half way":       {priority.Sphere{}, east, at{X: -60}, 0.6},
		"sphere, outer":          {priority.Sphere{}, east, at{Y: 100}, 0.2},
		"sphere, outside":        {priority.Sphere{}, east, at{Y: 101}, 0.1},
		"sphere, set":            {priority.Sphere{InnerRadius: 1, OuterRadius: 3, Inner: 8, Outer: 4}, east, at{X: 2}, 6},
		"sphere, no view":        {priority.Sphere{}, nil, at{}, 0.1},
		"view, inner":            {priority.View{}, east, at{X: -19}, 1},
		"view, outer":            {priority.View{}, east, at{X: -49}, 0.3},
		"view, behind":           {priority.View{}, east, at{X: -75}, 0.1},
		"view, cone":             {priority.View{}, east, at{X: 60, Y: 45}, 0.6},
		"view, beside the cone":  {priority.View{}, east, at{X: 45, Y: 60}, 0.1},
		"view, wide cone":        {priority.View{ConeAngle: 120}, east, at{X: 45, Y: 60}, 0.6},
		"view, line of sight":    {priority.View{}, east, at{X: 140, Z: 1.9}, 1},
		"view, past the cone":    {priority.View{}, east, at{X: 151}, 0.1},
		"view, no view":          {priority.View{}, nil, at{}, 0.1},
		"error, still":           {byError, aside, at{}, 0.1},
		"error, 1 m at 100 m":    {byError, aside, at{X: 1}, 5},
		"error, closer than 10m": {byError, east, at{X: 0.02}, 1},
	} {
		b := batch(c.views, c.at)
		if c.Prioritize(b); !(math.Abs(float64(b.Priority[0])-c.want) < 1e-4) {
			t.Errorf("%s: got %v, want %v", name, b.Priority[0], c.want)
		}
	}
}

func TestErrorRanksWhatTheClientLacks(t *testing.T) {
	b := batch([]netid.View{{}}, netid.Vec3{X: 128}, netid.Vec3{X: 128})
	nan := float32(math.NaN())
	b.Sent[0].X, b.Sent[1].X, b.Moved[0] = nan, nan, true
	priority.Error{Tolerance: 1.0 / 64, Missing: 4}.Prioritize(b)
	if want := []float32{2, 20}; !slices.Equal(b.Priority, want) {
		t.Fatalf("a moving and a still object got %v, want %v", b.Priority, want)
	}
}

func TestSeveralViewsGiveTheHighestOnEveryTier(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	places := make([]netid.Vec3, 301)
	for i := range places {
		places[i] = netid.Vec3{X: 300 * r.Float32(), Y: 300 * r.Float32(), Z: r.Float32()}
	}
	views := []netid.View{{Forward: netid.Vec3{X: 1}}, {Position: places[0], Forward: netid.Vec3{Y: -1}}, {Position: places[300], Forward: netid.Vec3{Z: 1}}}
	for _, p := range []priority.Prioritizer{priority.Sphere{}, priority.View{}, priority.Error{}} {
		want := make([]float32, len(places))
		for v := range views {
			b := batch(views[v:v+1], places...)
			b.Kernels = simd.Scalar
			p.Prioritize(b)
			for i := range want {
				want[i] = max(want[i], b.Priority[i])
			}
		}
		for _, tier := range simd.Tiers() {
			b := batch(views, places...)
			b.Kernels = tier
			if p.Prioritize(b); !slices.Equal(b.Priority, want) {
				t.Errorf("%T on %v differs from the highest of each view", p, tier)
			}
		}
	}
}

func TestCountLimitPicksTheOldest(t *testing.T) {
	for limit, want := range map[priority.CountLimit][]float32{
		{}: {0, 1, 0, 1}, {RoundRobin: true}: {1, 0, 1, 0}, {Count: 1}: {0, 0, 0, 1}, {Count: 9}: {1, 1, 1, 1},
	} {
		b := priority.Batch{Tick: 10, LastSent: []uint32{5, 2, 6, 0}, Waited: []uint32{4, 1, 3, 0}, Priority: make([]float32, 4)}
		if limit.Prioritize(&b); !slices.Equal(b.Priority, want) {
			t.Errorf("%+v: got %v, want %v", limit, b.Priority, want)
		}
	}
}
