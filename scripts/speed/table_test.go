package main

import (
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/results"
)

func TestTheTableDividesTheBaselineByTheSubject(t *testing.T) {
	chosen, err := choose([]string{"join"})
	if err != nil {
		t.Fatal(err)
	}
	join := chosen[0]
	// In each of two rounds the slowest tick is in another slice on each side.
	recordOf := func(slowest float64, slowSlice int, payload float64) *record {
		r := new(record)
		perRound := join.schedule.timed / sliceTicks
		for i := range 2 * perRound {
			slice := figures{results.Max: 0.001, results.Payload: payload}
			if i%perRound == slowSlice {
				slice[results.Max] = slowest
			}
			r.slices = append(r.slices, slice)
		}
		return r
	}
	sides := map[side]*record{join.baseline: recordOf(0.09, 0, 200), join.subject: recordOf(0.03, 5, 202)}
	var table strings.Builder
	printTable(&table, "v1", chosen, map[schedule]map[side]*record{join.schedule: sides})
	for _, want := range []string{"v1 → tree", "90.0 ms → 30.0 ms", "3.00x", "(+1.0%)"} {
		if !strings.Contains(table.String(), want) {
			t.Errorf("the table lacks %q:\n%s", want, &table)
		}
	}
}

func TestAnUnknownRowListsTheRows(t *testing.T) {
	if _, err := choose([]string{"royal"}); err == nil || !strings.Contains(err.Error(), "royale endgame") {
		t.Errorf("got %v", err)
	}
}
