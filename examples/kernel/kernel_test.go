package main

import (
	"math/rand/v2"
	"testing"

	"github.com/replbench/replbench/lab"
	"github.com/replbench/replbench/simd"
	"github.com/replbench/replbench/workloads"
)

func TestKernelsMatchTheScalarTier(t *testing.T) {
	for _, custom := range kernels() {
		if err := custom.Check(); err != nil {
			t.Errorf("%s: %v", custom.Name, err)
		}
	}
}

// BenchmarkCull times each kernel alone. About half of the points are in range, and
// the calls walk through more of them than a branch predictor can learn.
func BenchmarkCull(b *testing.B) {
	const batch, pool = 256, 1 << 16
	random := rand.New(rand.NewPCG(1, 2))
	column := func(most float32) []float32 {
		values := make([]float32, pool)
		for i := range values {
			values[i] = most * random.Float32()
		}
		return values
	}
	x, y := column(100), column(100)
	radiusSq := column(13000)
	mask := make([]uint64, batch/64)

	var all []*simd.Custom
	for _, tier := range simd.Tiers() {
		all = append(all, &simd.Custom{Name: tier.String(), Cull: tier.Cull})
	}
	for _, custom := range append(all, kernels()...) {
		b.Run("kernel="+custom.Name, func(b *testing.B) {
			for i := 0; b.Loop(); i = (i + batch) % pool {
				custom.Cull(mask, x[i:i+batch], y[i:], nil, radiusSq[i:], [3]float32{})
			}
		})
	}
}

// BenchmarkTick times the whole tick and each stage, with the kernels taking turns.
func BenchmarkTick(b *testing.B) {
	royale, err := workloads.Open("royale", workloads.Options{Scale: 0.25})
	if err != nil {
		b.Fatal(err)
	}
	lab.Benchmark(b, royale, lab.Options{}, lab.KernelVariants(kernels()...)...)
}
