package capacity

import (
	"testing"

	"github.com/replbench/replbench/internal/results"
)

// edge searches for a number that is known, and refuses a trial that is out of range or a repeat.
func edge(t *testing.T, b bounds, last int) (before, after int) {
	t.Helper()
	tried := map[int]bool{}
	before, after, err := bisect(b, func(n int) (bool, error) {
		if tried[n] || n < 1 || n > b.most {
			t.Fatalf("%d was tried twice, or is out of range", n)
		}
		tried[n] = true
		return n > last, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return before, after
}

func TestBisectFindsEveryEdge(t *testing.T) {
	for _, start := range []int{0, 1, 7, 100, 500} {
		for want := range 301 {
			before, after := edge(t, bounds{start, 300, 1.25, 0}, want)
			if before != want || after != want+1 {
				t.Fatalf("from %d: between %d and %d, want %d", start, before, after, want)
			}
			before, after = edge(t, bounds{start, 300, 2, 0.05}, want)
			if before > want || after <= want || float64(before) < 0.95*float64(want) {
				t.Fatalf("from %d: between %d and %d, want within 5%% of %d", start, before, after, want)
			}
		}
	}
}

func TestTheWorstLimitIsTheFurthestFromItsBound(t *testing.T) {
	c := &results.Capacity{Limits: []results.Limit{
		{Name: "time", Max: 10},
		{Name: "none missing", Max: 0, Requirement: true},
		{Name: "enough in scope", Max: 100, Requirement: true, AtLeast: true},
	}}
	for want, p := range map[string]results.CapacityPoint{
		"":                {Values: []float64{10, 0, 100}},
		"time":            {Values: []float64{30, 0, 50}, Failed: []int{2}},
		"enough in scope": {Values: []float64{15, 0, 50}, Failed: []int{2}},
		"none missing":    {Values: []float64{0, 0, 100}, Failed: []int{1}},
	} {
		if got := worst(c, p); got != want {
			t.Errorf("%+v: %q breaks first, want %q", p, got, want)
		}
	}
}
