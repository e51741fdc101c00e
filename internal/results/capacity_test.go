package results

import (
	"slices"
	"testing"
)

func TestAMonthOfTraffic(t *testing.T) {
	// 10 kB/s is 0.036 GB an hour, and 50 players for 730 hours make 1,314 GB.
	traffic := Traffic{ClientRate: 10_000, Seats: 100, Occupancy: 0.5, Price: 0.1}
	rows := traffic.Grid().Rows
	if !slices.Equal(rows[0][1:], []string{"0.0360 GB", "0.00360"}) ||
		!slices.Equal(rows[1][1:], []string{"1314 GB", "131"}) {
		t.Errorf("got %q", rows)
	}
}

func TestASearchOfTheFirstReleaseIsForPlayers(t *testing.T) {
	c := Capacity{
		Players: 4,
		Breaks:  "staleness",
		Limits:  []Limit{{Name: "staleness", Unit: Stale, Max: 5}},
		Points:  []CapacityPoint{{Players: 8, Values: []float64{6}}, {Players: 4, Values: []float64{5}}},
	}
	if got := c.Finding(); got != "4 players fit; staleness breaks first" {
		t.Errorf("got %q", got)
	}
	if rows := c.Grid().Rows; rows[1][1] != "5 ticks" || rows[2][1] != "6 ticks (over)" {
		t.Errorf("got %q", rows)
	}
}
