package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/stat"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/simd"
)

// auditUnits are the columns that come from the audit.
var auditUnits = []string{results.Error, results.Stale, results.Missing, results.Heap, results.Allocs}

func printTable(out io.Writer, revisionName string, chosen []row, records map[schedule]map[side]*record) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "row\tsides\ttime\tspeed-up\tpayload/client\terror\tp99 stale\tmissing\theap\tallocs")
	for _, r := range chosen {
		baseline := records[r.schedule][r.baseline]
		subject := records[r.schedule][r.subject]
		before, after := r.times(baseline), r.times(subject)
		speedup, _ := results.PairedRatio(before, after)
		bytesBefore := stat.Mean(baseline.column(results.Payload), nil)
		bytesAfter := stat.Mean(subject.column(results.Payload), nil)
		cells := []string{
			r.name,
			r.sides(revisionName),
			pair(stat.Mean(before, nil), stat.Mean(after, nil), r.unit),
			speedup.Times(),
			fmt.Sprintf("%s (%+.1f%%)", pair(bytesBefore, bytesAfter, results.Payload), 100*(bytesAfter/bytesBefore-1)),
		}
		for _, unit := range auditUnits {
			cell := "-"
			if baseline.audit != nil {
				cell = pair(baseline.audit[unit], subject.audit[unit], unit)
			}
			cells = append(cells, cell)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush()
	fmt.Fprintf(out, `
Kernels are %s unless a side says otherwise. A speed-up is from paired turns of %d ticks, with its 95%% interval.
Time is the server's mean tick, but in join its slowest tick, and in decode one client's tick.
Quality, heap and allocations are from further ticks, after which every client converged.
`, simd.Best(), sliceTicks)
}

// sides names what differs between the two sides of a row.
func (r row) sides(revisionName string) string {
	switch {
	case r.baseline.program != r.subject.program:
		return revisionName + " → " + tree
	case r.baseline.source != r.subject.source:
		return r.baseline.source + " → " + r.subject.source
	}
	return cmp.Or(r.baseline.value, "default") + " → " + cmp.Or(r.subject.value, "default")
}

// times returns the observations that a row pairs: one a slice, or for the slowest tick one a round.
func (r row) times(of *record) []float64 {
	values := of.column(r.unit)
	if r.unit != results.Max {
		return values
	}
	var slowest []float64
	for round := range slices.Chunk(values, r.schedule.timed/sliceTicks) {
		slowest = append(slowest, slices.Max(round))
	}
	return slowest
}

func (r *record) column(unit string) []float64 {
	var values []float64
	for _, slice := range r.slices {
		values = append(values, slice[unit])
	}
	return values
}

func pair(before, after float64, unit string) string {
	return results.Show(before, unit) + " → " + results.Show(after, unit)
}
