package results

import (
	"fmt"
	"slices"
)

// KernelTime is one kernel of a variant, timed alone. A run has them only if some
// variant has kernels of the user's own, and then for those kernels in every variant.
type KernelTime struct {
	Kernel string `json:"kernel"` // Cull, Sphere, View, Quantize or Quaternion
	Stage  string `json:"stage"`  // the one of Stages that calls it
	Batch  int    `json:"batch"`  // objects in each call
	// Seconds is the time for one object.
	Seconds float64 `json:"seconds"`
	// Speedup is over the same kernel in the first variant of the group, from paired turns.
	Speedup Interval `json:"speedup"`
}

// KernelGains sets the gain of each timed kernel beside that of its stage and of the whole tick.
func (r *Run) KernelGains() Grid {
	g := Grid{
		Title:  "Speed-up from the kernel to the whole tick",
		Header: []string{"", "kernel", "batch", "time/object", "alone", "in its stage", "in the tick"},
	}
	name := r.Namer()
	for _, v := range slices.Concat(r.Groups()...) {
		for _, k := range v.Kernels {
			row := []string{name(v.Labels), k.Kernel, fmt.Sprint(k.Batch), Show(k.Seconds, Time)}
			if v == r.Baseline(v) {
				row = append(row, "baseline")
			} else {
				row = append(row, k.Speedup.Times(), r.gainCell(v, StageUnit(k.Stage)), r.gainCell(v, Time))
			}
			g.Rows = append(g.Rows, row)
		}
	}
	return g
}

// gainCell shows a ratio only where nothing but kernels can have caused it.
func (r *Run) gainCell(v *Variant, unit string) string {
	ratio, ok := r.Speedup(v, unit)
	if !ok || !r.OnlyKernelsDiffer(v) {
		return "-"
	}
	return ratio.Speedup.Times()
}
