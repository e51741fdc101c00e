// Package sample is the work on which the kernels are timed, by their benchmarks, by the lab and
// against a C compiler's.
package sample

import (
	"math/rand/v2"
	"unsafe"

	"github.com/replbench/replbench/simd"
)

// Kernel is an index into Names.
type Kernel int

// The five kernels.
const (
	Cull Kernel = iota
	Sphere
	View
	Quantize
	Quaternion
)

// Names are those of the kernels' benchmarks.
var Names = []string{"Cull", "Sphere", "View", "Quantize", "Quaternion"}

// The parameters leave every test in a kernel unpredictable for points in a 200 m cube.
const (
	Scale  = 100
	Lo, Hi = -7500, 7500
	Bits   = 10
)

// The shapes that points are ranked by. Cull uses the same eye.
var (
	SphereShape = simd.Sphere{
		Eye:         [3]float32{1, 2, 3},
		InnerRadius: 70,
		OuterRadius: 110,
		Inner:       1,
		Outer:       0.2,
		Outside:     0.1,
	}
	ViewShape = simd.View{
		Eye: SphereShape.Eye, Forward: [3]float32{0.36, 0.48, 0.8},
		InnerRadius: 60, OuterRadius: 90, ConeCos: 0.5, ConeLength: 120, SightRadius: 40,
		Inner: 0.9, Outer: 0.3, ConeNear: 1, ConeFar: 0.2, Sight: 0.8, Outside: 0.1,
	}
)

// Data is a pool of input that calls walk through N elements at a time, because a
// repeated input would train the branch predictor. Up to N = 4,096 it fits a 512 KiB cache.
type Data struct {
	N        int
	In       [4][]float32 // x, y, z and w, from -100 to 100
	RadiusSq []float32

	Mask     []uint64
	Priority []float32
	Out      [4][]int32
	Clamped  int
}

// column returns memory that starts on a cache line, each index at another place in a
// page, so that columns do not compete for cache sets.
func column[T float32 | int32](n, index int) []T {
	const page = 1024 // in elements
	s := make([]T, n+2*page)
	start := int(-uintptr(unsafe.Pointer(&s[0]))/4%page) + 96*index
	return s[start : start+n]
}

// New returns the same random input every time.
func New(n int) *Data {
	r, pool := rand.New(rand.NewPCG(1, 2)), max(2*n, 16384)
	random := func(index int, lo, hi float32) []float32 {
		s := column[float32](pool, index)
		for i := range s {
			s[i] = lo + (hi-lo)*r.Float32()
		}
		return s
	}
	d := &Data{N: n, RadiusSq: random(4, 0, 2e4), Mask: make([]uint64, (n+63)/64), Priority: column[float32](n, 5)}
	for i := range 4 {
		d.In[i], d.Out[i] = random(i, -100, 100), column[int32](n, 6+i)
	}
	return d
}

// Run calls a kernel the given number of times, each on the next N elements.
func (d *Data) Run(k Kernel, t simd.Tier, calls int) {
	x, y, z, w := d.In[0], d.In[1], d.In[2], d.In[3]
	i := 0
	for range calls {
		if i+d.N > len(x) {
			i = 0
		}
		j := i + d.N
		switch k {
		case Cull:
			t.Cull(d.Mask, x[i:j], y[i:j], z[i:j], d.RadiusSq[i:j], SphereShape.Eye)
		case Sphere:
			t.Sphere(d.Priority, x[i:j], y[i:j], z[i:j], &SphereShape)
		case View:
			t.View(d.Priority, x[i:j], y[i:j], z[i:j], &ViewShape)
		case Quantize:
			d.Clamped = t.Quantize(d.Out[0], x[i:j], Scale, Lo, Hi)
		case Quaternion:
			t.Quaternion(&d.Out, &[4][]float32{x[i:j], y[i:j], z[i:j], w[i:j]}, Bits)
		}
		i = j
	}
}

// In reports whether a user's kernels include k.
func (k Kernel) In(c *simd.Custom) bool {
	return c != nil && []bool{c.Cull != nil, c.Sphere != nil, c.View != nil, c.Quantize != nil, c.Quaternion != nil}[k]
}

// RunCustom is Run for a user's kernel. The two are apart so that each calls its kernel as a server does.
func (d *Data) RunCustom(k Kernel, c *simd.Custom, calls int) {
	var in [4][]float32
	i := 0
	for range calls {
		if i+d.N > len(d.RadiusSq) {
			i = 0
		}
		j := i + d.N
		x, y := d.In[0][i:j], d.In[1][i:j]
		z := d.In[2][i:j]
		switch k {
		case Cull:
			c.Cull(d.Mask, x, y, z, d.RadiusSq[i:j], SphereShape.Eye)
		case Sphere:
			c.Sphere(d.Priority, x, y, z, &SphereShape)
		case View:
			c.View(d.Priority, x, y, z, &ViewShape)
		case Quantize:
			d.Clamped = c.Quantize(d.Out[0], x, Scale, Lo, Hi)
		case Quaternion:
			in = [4][]float32{x, y, z, d.In[3][i:j]}
			c.Quaternion(&d.Out, &in, Bits)
		}
		i = j
	}
}
