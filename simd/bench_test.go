package simd_test

import (
	"fmt"
	"testing"

	"github.com/replbench/replbench/internal/sample"
	"github.com/replbench/replbench/simd"
)

func measure(b *testing.B, k sample.Kernel, t simd.Tier, d *sample.Data) {
	b.ResetTimer()
	d.Run(k, t, b.N)
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(d.N), "ns/object")
}

// benchmark times the tiers next to each other at each size. 13 is mostly tail and call.
func benchmark(b *testing.B, k sample.Kernel) {
	for _, n := range []int{13, 64, 4096, 65536} {
		for _, t := range simd.Tiers() {
			b.Run(fmt.Sprintf("kernels=%s/n=%d", t, n), func(b *testing.B) { measure(b, k, t, sample.New(n)) })
		}
	}
}

func BenchmarkCull(b *testing.B)       { benchmark(b, sample.Cull) }
func BenchmarkSphere(b *testing.B)     { benchmark(b, sample.Sphere) }
func BenchmarkView(b *testing.B)       { benchmark(b, sample.View) }
func BenchmarkQuantize(b *testing.B)   { benchmark(b, sample.Quantize) }
func BenchmarkQuaternion(b *testing.B) { benchmark(b, sample.Quaternion) }

// BenchmarkScalarInput shows that the scalar tier is a fair baseline. With a branch on
// the data, random input would be several times slower than constant input.
func BenchmarkScalarInput(b *testing.B) {
	const n = 65536 // more than any branch predictor remembers
	random, constant := sample.New(n), sample.New(n)
	for _, column := range append(constant.In[:], constant.RadiusSq) {
		for i := range column {
			column[i] = column[0]
		}
	}
	for k, name := range sample.Names {
		for i, d := range []*sample.Data{constant, random} {
			b.Run(fmt.Sprintf("of=%s/input=%s/kernels=scalar", name, []string{"constant", "random"}[i]), func(b *testing.B) {
				measure(b, sample.Kernel(k), simd.Scalar, d)
			})
		}
	}
}
