//go:build ignore

// Command clang checks that the C kernels give the same bits as ours, and times both
// in the Go benchmark format. scripts/peers/clang.sh builds and runs it.
package main

// #include "kernels.h"
import "C"

import (
	"flag"
	"fmt"
	"log"
	"math"
	"reflect"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/klauspost/cpuid/v2"

	"github.com/replbench/replbench/internal/sample"
	"github.com/replbench/replbench/simd"
)

type runner struct {
	name string
	run  func(d *sample.Data, k sample.Kernel, calls int)
}

func clang(d *sample.Data, k sample.Kernel, calls int) {
	data := C.data{
		n: C.size_t(d.N), pool: C.size_t(len(d.RadiusSq)),
		radius_sq: (*C.float)(&d.RadiusSq[0]), mask: (*C.uint32_t)(unsafe.Pointer(&d.Mask[0])), priority: (*C.float)(&d.Priority[0]),
		sphere: (*C.sphere_shape)(unsafe.Pointer(&sample.SphereShape)), view: (*C.view_shape)(unsafe.Pointer(&sample.ViewShape)),
		scale: sample.Scale, lo: sample.Lo, hi: sample.Hi, bits: sample.Bits,
	}
	for i := range 4 {
		data.in[i], data.out[i] = (*C.float)(&d.In[i][0]), (*C.int32_t)(&d.Out[i][0])
	}
	d.Clamped = int(C.run(C.int(k), C.size_t(calls), data))
}

// results runs a kernel on input with awkward values mixed in, and returns only its output.
func results(r runner, k sample.Kernel, n int) *sample.Data {
	awkward := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, 1e-40, -1e30, 1e30, 0.125, -0.375}
	d := sample.New(n)
	for c, column := range append(d.In[:], d.RadiusSq) {
		for i := c; i < n; i += 7 + c {
			column[i] = float32(awkward[i%len(awkward)])
		}
	}
	r.run(d, k, 1)
	d.In, d.RadiusSq = [4][]float32{}, nil
	return d
}

// measure takes one sample of each runner. They take turns of a fraction of a
// millisecond, and each gets the median of its turns, so that neither drift nor an
// interruption favours one.
func measure(runners []runner, k sample.Kernel, d *sample.Data) {
	const turns = 31
	calls := 1 << 19 / d.N
	times := make([][]time.Duration, len(runners))
	for turn := range turns {
		for i := range runners {
			i = (i + turn) % len(runners)
			start := time.Now()
			runners[i].run(d, k, calls)
			times[i] = append(times[i], time.Since(start))
		}
	}
	for i, r := range runners {
		slices.Sort(times[i])
		fmt.Printf("Benchmark%s/kernels=%s/n=%d\t%d\t%.2f ns/op\n",
			sample.Names[k], r.name, d.N, turns*calls, float64(times[i][turns/2])/float64(calls))
	}
}

func main() {
	count := flag.Int("count", 6, "samples of each benchmark")
	flag.Parse()
	runners := []runner{{"clang", clang}}
	for _, t := range simd.Tiers() {
		runners = append(runners, runner{t.String(), func(d *sample.Data, k sample.Kernel, calls int) { d.Run(k, t, calls) }})
	}
	for k, name := range sample.Names {
		for _, n := range []int{1, 13, 64, 97, 4096, 4099} {
			want := results(runners[0], sample.Kernel(k), n)
			for _, r := range runners[1:] {
				if !reflect.DeepEqual(results(r, sample.Kernel(k), n), want) {
					log.Fatalf("%s: clang and %s give different results for %d elements", name, r.name, n)
				}
			}
		}
	}
	fmt.Printf("goos: %s\ngoarch: %s\ncpu: %s\n", runtime.GOOS, runtime.GOARCH, cpuid.CPU.BrandName)
	for range *count {
		for _, n := range []int{64, 4096, 65536} {
			d := sample.New(n)
			for k := range sample.Names {
				measure(runners, sample.Kernel(k), d)
			}
		}
	}
}
