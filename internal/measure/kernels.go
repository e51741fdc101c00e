package measure

import (
	"fmt"
	"slices"
	"time"

	"github.com/replbench/replbench/internal/quality"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/sample"
	"github.com/replbench/replbench/simd"
)

// CustomKernels is the key of the label that names a variant's own kernels.
const CustomKernels = "custom-kernels"

// A kernel is timed alone in kernelTurns turns of kernelTurnObjects objects, at each size of batch.
// The smaller batch is typical of a cell or of one connection, and the larger shows the loop at its best.
const (
	kernelTurns       = 30
	kernelTurnObjects = 1 << 17
)

var kernelBatches = []int{64, 4096}

// kernelStages is indexed by sample.Kernel.
var kernelStages = []string{"filter", "prioritize", "prioritize", "quantize", "quantize"}

// CheckKernels tests the kernels of the user's own in each variant against the scalar tier.
func (j *Job) CheckKernels() error {
	for i := range j.Variants {
		if err := j.Variants[i].Server.CustomKernels.Check(); err != nil {
			return fmt.Errorf("%s: %w", j.Variants[i].Labels.Short(), err)
		}
	}
	return nil
}

// approximate reports whether the variant has kernels of its own that need not match the scalar tier.
func (v *Variant) approximate() bool {
	return v.Server.CustomKernels != nil && v.Server.CustomKernels.Approximate
}

func (v *Variant) approximation() quality.Approximation {
	if !v.approximate() {
		return quality.Approximation{}
	}
	c := v.Server.CustomKernels
	return quality.Approximation{Scopes: c.Cull != nil, Values: c.Quantize != nil || c.Quaternion != nil}
}

// addKernels gives a series that has the user's own kernels their times alone, and a run its notes on them.
func (s *Series) addKernels(run *results.Run) {
	s.job.timeKernels(s.variants)
	for _, v := range s.job.Variants {
		if v.approximate() {
			run.Notef(results.Warning, "The kernels named %s are approximate, so they send other packets: "+
				"read their speed-up beside their bytes, error and missing objects.", v.Labels.Get(CustomKernels))
		}
	}
}

// timeKernels times, alone and in every variant, each kernel that some variant replaces.
func (j *Job) timeKernels(into []results.Variant) {
	for i := range sample.Names {
		k := sample.Kernel(i)
		if !slices.ContainsFunc(j.Variants, func(v Variant) bool { return k.In(v.Server.CustomKernels) }) {
			continue
		}
		for _, batch := range kernelBatches {
			seconds := j.takeKernelTurns(k, sample.New(batch))
			for v := range into {
				speedup, _ := results.PairedRatio(seconds[0], seconds[v])
				into[v].Kernels = append(into[v].Kernels, results.KernelTime{
					Kernel:  sample.Names[k],
					Stage:   kernelStages[k],
					Batch:   batch,
					Seconds: results.Median(seconds[v]).Center / kernelTurnObjects,
					Speedup: speedup,
				})
			}
		}
	}
}

// takeKernelTurns returns the seconds of each turn of each variant.
func (j *Job) takeKernelTurns(k sample.Kernel, data *sample.Data) [][]float64 {
	seconds := make([][]float64, len(j.Variants))
	calls := kernelTurnObjects / data.N
	for turn := range kernelTurns {
		for n := range j.Variants {
			i := (turn + n) % len(j.Variants)
			o := &j.Variants[i].Server
			tier := map[string]simd.Tier{
				"filter": o.Kernels.Filter, "prioritize": o.Kernels.Priority, "quantize": o.Kernels.Quantize,
			}[kernelStages[k]]
			start := time.Now()
			if k.In(o.CustomKernels) {
				data.RunCustom(k, o.CustomKernels, calls)
			} else {
				data.Run(k, tier, calls)
			}
			seconds[i] = append(seconds[i], time.Since(start).Seconds())
		}
	}
	return seconds
}
