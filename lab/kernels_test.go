package lab_test

import (
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/replbench/replbench/lab"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/simd"
)

func withKernels(custom *simd.Custom) lab.Variant {
	return lab.Variant{Server: replication.ServerOptions{CustomKernels: custom}}
}

// nearsighted is a cull kernel that sees half as far as it should.
func nearsighted(mask []uint64, x, y, z, radiusSq []float32, eye [3]float32) {
	halved := make([]float32, len(x))
	for i := range halved {
		halved[i] = radiusSq[i] / 4
	}
	simd.Scalar.Cull(mask, x, y, z, halved, eye)
}

// coarse is a quantize kernel that drops the low eight bits.
func coarse(out []int32, in []float32, scale float32, lo, hi int32) int {
	clamped := simd.Scalar.Quantize(out, in, scale, lo, hi)
	for i := range in {
		out[i] = max(out[i]&^255, lo)
	}
	return clamped
}

func TestAServerCallsEveryCustomKernelWithoutAllocating(t *testing.T) {
	var calls [5]atomic.Int64
	counting := &simd.Custom{
		Cull: func(mask []uint64, x, y, z, radiusSq []float32, eye [3]float32) {
			calls[0].Add(1)
			simd.Scalar.Cull(mask, x, y, z, radiusSq, eye)
		},
		Sphere: func(out, x, y, z []float32, p *simd.Sphere) {
			calls[1].Add(1)
			simd.Scalar.Sphere(out, x, y, z, p)
		},
		View: func(out, x, y, z []float32, p *simd.View) {
			calls[2].Add(1)
			simd.Scalar.View(out, x, y, z, p)
		},
		Quantize: func(out []int32, in []float32, scale float32, lo, hi int32) int {
			calls[3].Add(1)
			return simd.Scalar.Quantize(out, in, scale, lo, hi)
		},
		Quaternion: func(out *[4][]int32, in *[4][]float32, bits int) {
			calls[4].Add(1)
			simd.Scalar.Quaternion(out, in, bits)
		},
	}
	variants := []lab.Variant{{}, withKernels(counting)}
	for i := range variants {
		variants[i].Server.Priorities = map[string]priority.Prioritizer{"Creature": priority.View{}}
	}
	// The check and the timing call the kernels too, so only what is added during a tick counts.
	var before, inTicks [5]int64
	variants[1].Server.OnStage = func(stage observe.Stage) {
		for i := range calls {
			if stage != observe.StageFilter {
				inTicks[i] += calls[i].Load() - before[i]
			}
			before[i] = calls[i].Load()
		}
	}
	// The run fails unless both variants send the same packets.
	result, err := lab.Run(t.Context(), smallRoyale(t), lab.Options{Warmup: 130, Ticks: 20, Count: 1}, variants...)
	if err != nil {
		t.Fatal(err)
	}
	if slices.Contains(inTicks[:], 0) {
		t.Errorf("the calls of each kernel in ticks: %v", inTicks)
	}
	if own, custom := result.Median(0, "allocs/op"), result.Median(1, "allocs/op"); custom > own+0.5 {
		t.Errorf("a tick allocates %v times with custom kernels, and %v without", custom, own)
	}
}

func TestKernelVariantsShowThreeGains(t *testing.T) {
	mine := &simd.Custom{Name: "mine", Quantize: simd.Scalar.Quantize}
	result, err := lab.Run(t.Context(), smallRoyale(t), lab.Options{Warmup: 10, Ticks: 20, Count: 2},
		lab.KernelVariants(mine)...)
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	result.Table(&table)
	for _, want := range []string{
		`custom-kernels=scalar +Quantize +4096 +\S+ ns +baseline`,
		`custom-kernels=mine +Quantize +4096 +\S+ ns( +[\d.]+x( \(\S+\))?){3}\n`,
	} {
		if !regexp.MustCompile(want).MatchString(table.String()) {
			t.Errorf("the table lacks %q:\n%s", want, &table)
		}
	}
}

func TestAKernelThatDiffersIsNamed(t *testing.T) {
	_, err := lab.Run(t.Context(), smallRoyale(t), short, withKernels(&simd.Custom{Name: "near", Cull: nearsighted}))
	for _, want := range []string{"custom-kernels=near", "Cull kernel, on a batch of", "from the scalar tier 1"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnApproximateKernelIsJudgedByQuality(t *testing.T) {
	const exact, near, rough, honest = 0, 1, 2, 3
	result, err := lab.Run(t.Context(), smallRoyale(t), lab.Options{Warmup: 150, Ticks: 20, Count: 1},
		lab.Variant{},
		withKernels(&simd.Custom{Name: "near", Approximate: true, Cull: nearsighted}),
		withKernels(&simd.Custom{Name: "rough", Approximate: true, Quantize: coarse}),
		withKernels(&simd.Custom{Name: "honest", Approximate: true, Cull: simd.Scalar.Cull}))
	if err != nil {
		t.Fatal(err)
	}
	missing := func(variant int) float64 { return result.Median(variant, "missing/client") }
	if missing(near) < missing(exact)+10 || missing(honest) > missing(exact)+0.5 {
		t.Errorf("missing objects: %v exact, %v nearsighted, %v honest", missing(exact), missing(near), missing(honest))
	}
	if got, want := result.Median(rough, "err-m"), result.Median(exact, "err-m"); got < want+0.5 {
		t.Errorf("the error is %v m with a coarse quantizer, and %v m with the exact one", got, want)
	}
}
