package capacity

import (
	"context"
	"errors"
	"testing"

	"github.com/replbench/replbench/internal/results"
)

// find searches a server whose time is its players and whose bytes are twice that.
func find(t *testing.T, r Range, time, bytes float64, most int) (c results.Capacity, ended error) {
	t.Helper()
	c.Limits = []results.Limit{{Name: "time", Max: time}, {Name: "bytes", Max: bytes}}
	tried := map[int]bool{}
	ended, err := Search(t.Context(), &c, r, func(_ context.Context, n int) ([]float64, error) {
		if tried[n] || n < 1 || n > r.Max {
			t.Fatalf("%d players were tried twice, or are out of range", n)
		}
		if tried[n] = true; n > most {
			return nil, ErrNoMore
		}
		return []float64{float64(n), 2 * float64(n)}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return c, ended
}

func TestSearchFindsEveryAnswer(t *testing.T) {
	for _, start := range []int{1, 7, 100, 500} {
		for want := range 300 {
			c, _ := find(t, Range{start, 300, 0}, float64(want), 1e9, 1e9)
			if c.Players != want || c.Breaks != "time" {
				t.Fatalf("from %d: %d players, and %q breaks; want %d", start, c.Players, c.Breaks, want)
			}
			c, _ = find(t, Range{start, 300, 0.05}, 1e9, float64(2*want), 1e9)
			if c.Players > want || float64(c.Players) < 0.95*float64(want) || c.Breaks != "bytes" {
				t.Fatalf("from %d: %d players, and %q breaks; want within 5%% of %d", start, c.Players, c.Breaks, want)
			}
		}
	}
}

func TestSearchNamesTheLimitThatBreaksFirst(t *testing.T) {
	if c, _ := find(t, Range{100, 1000, 0}, 130, 2*120, 1e9); c.Players != 120 || c.Breaks != "bytes" {
		t.Errorf("%d players, and %q breaks", c.Players, c.Breaks)
	}
}

func TestSearchMayEndWithEveryLimitMet(t *testing.T) {
	if c, ended := find(t, Range{100, 300, 0}, 1e9, 1e9, 1e9); c.Players != 300 || c.Breaks != "" || ended != nil {
		t.Errorf("at the end of the range: %+v, %v", c, ended)
	}
	if c, ended := find(t, Range{2, 300, 0}, 1e9, 1e9, 6); c.Players != 6 || c.Breaks != "" || !errors.Is(ended, ErrNoMore) {
		t.Errorf("at the end of the source: %+v, %v", c, ended)
	}
}
