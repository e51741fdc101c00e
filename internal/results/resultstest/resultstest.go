// Package resultstest makes up runs whose true ratios are known, for the tests of
// whatever reads results.
package resultstest

import (
	"math/rand/v2"

	"github.com/replbench/replbench/internal/results"
)

// Variant returns six samples of a variant with the labels of name, such as
// "workload=w/kernels=avx2". Its ticks take about the given seconds, on a machine
// whose speed swings threefold between slices in the same way for every variant.
func Variant(name string, seconds, payload, errM float64) results.Variant {
	_, labels, _ := results.ParseName("Tick/" + name)
	v := results.Variant{Labels: labels, Connections: 10, PacketHash: results.Number(payload) + "-" + results.Number(errM)}
	machine, own := rand.New(rand.NewPCG(1, 1)), rand.New(rand.NewPCG(2, uint64(seconds*1e9)))
	const ticks, warmup = 12, 2
	for sample := range results.MinSamples {
		values := map[string]float64{
			results.AllocBytes: 0, results.Allocs: 0, results.Heap: 1 << 20, results.Payload: payload, results.Error: errM,
			results.Changes: 100, results.Updates: 500, results.Relevant: 50, results.Stale: 1, results.Missing: 0,
		}
		for n := range warmup + ticks {
			t := results.Tick{Sample: sample, Slice: n + 1, Tick: n, Warmup: n < warmup, Payload: payload, Limited: 1}
			cost := seconds * (1 + 2*machine.Float64()) / 2 * (0.98 + 0.04*own.Float64())
			for i, stage := range results.Stages {
				if t.Stages[i] = cost / float64(len(t.Stages)); !t.Warmup {
					values[results.StageUnit(stage)] += t.Stages[i] / ticks
					values[results.Time] += t.Stages[i] / ticks
				}
			}
			v.Ticks = append(v.Ticks, t)
		}
		v.Steady = append(v.Steady, results.Sample{Iters: ticks, Values: values})
		v.Join = append(v.Join, results.Sample{Iters: warmup, Values: map[string]float64{results.Time: 3 * values[results.Time]}})
	}
	return v
}

// Run returns an analyzed run of the variants, whose workload must be one.
func Run(variants ...results.Variant) *results.Run {
	r := &results.Run{
		Machine:   results.Machine{CPU: "Made-up CPU", OS: "linux", Arch: "amd64"},
		Method:    results.Method{Count: results.MinSamples, SliceTicks: 1},
		Workloads: []results.Workload{{Name: variants[0].Labels.Get("workload"), Hash: "abc", Synthetic: true, TickRate: 30, Warmup: 2, Ticks: 12}},
		Variants:  variants,
	}
	r.Analyze()
	return r
}

// Tiers returns a run in which avx2 is twice as fast as scalar.
func Tiers() *results.Run {
	return Run(Variant("workload=w/engine=pipeline/kernels=scalar", 2e-3, 300, 0.1), Variant("workload=w/engine=pipeline/kernels=avx2", 1e-3, 300, 0.1))
}
