package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"unsafe"
)

var (
	nan = float32(math.NaN())
	inf = float32(math.Inf(1))
)

// awkward holds the values on which instruction sets disagree, or that sit on an edge.
var awkward = []float32{
	0, math.Float32frombits(signBit), nan, math.Float32frombits(0xffc00001), math.Float32frombits(0x7f800001),
	inf, -inf, math.MaxFloat32, -math.MaxFloat32, math.SmallestNonzeroFloat32, -1e-39, 0x1p-126, 1e-20, 1e20,
	0.5, -0.5, 1.5, 2.5, -2.5, 1, -1, 1 << 30, -1 << 30, 1<<30 + 128, 3 << 29, 1 << 31, -1 << 31, 1 << 32,
	1 << 51, -3 << 51, -1 << 53, 1 << 63,
}

// source makes seeded inputs in the memory that alloc gives.
type source struct {
	*rand.Rand
	alloc func(words int) []uint32
}

func cast[To, From int32 | uint32 | uint64 | float32](s []From) []To {
	size := len(s) * int(unsafe.Sizeof(From(0))) / int(unsafe.Sizeof(To(0)))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), size)
}

// finite is often a small integer, so that ties and points on a surface are common.
func (s source) finite() float32 {
	if s.IntN(2) == 0 {
		return float32(s.IntN(13) - 4)
	}
	return float32(s.Float32()*12) - 4
}

func (s source) float() float32 {
	switch s.IntN(16) {
	case 0:
		return awkward[s.IntN(len(awkward))]
	case 1:
		return math.Float32frombits(s.Uint32())
	}
	return s.finite()
}

func (s source) floats(n int) []float32 {
	v := cast[float32](s.alloc(n))
	for i := range v {
		v[i] = s.float()
	}
	return v
}

func (s source) point() [3]float32 { return [3]float32{s.finite(), s.finite(), s.finite()} }

// output returns a column full of rubbish, or now and then the input itself.
func (s source) output(in []float32) []float32 {
	if s.IntN(4) == 0 {
		return in
	}
	return s.floats(len(in))
}

func (s source) cull(t kernels, n int, z []float32) []uint32 {
	mask := s.floats((n + 63) / 64 * 2)
	radiusSq := s.floats(n)
	for i := range radiusSq {
		radiusSq[i] *= 8
	}
	t.Cull(cast[uint64](mask), s.floats(n), s.floats(n), z, radiusSq, s.point())
	return cast[uint32](mask)
}

// kernels is what a trial calls: a Tier, or the referee of a Custom.
type kernels interface {
	Cull(mask []uint64, x, y, z, radiusSq []float32, eye [3]float32)
	Sphere(out, x, y, z []float32, p *Sphere)
	View(out, x, y, z []float32, p *View)
	Quantize(out []int32, in []float32, scale float32, lo, hi int32) (clamped int)
	Quaternion(out *[4][]int32, in *[4][]float32, bits int)
}

// trial runs one kernel on n random elements, and returns all that it produced.
type trial func(t kernels, s source, n int) []uint32

// trials are the inputs on which our own tiers are tested, and on which Custom.Check tests a user's kernels.
var trials = map[string]trial{
	"Cull2D": func(t kernels, s source, n int) []uint32 { return s.cull(t, n, nil) },
	"Cull3D": func(t kernels, s source, n int) []uint32 { return s.cull(t, n, s.floats(n)) },
	"Sphere": func(t kernels, s source, n int) []uint32 {
		x, f := s.floats(n), s.finite
		out := s.output(x)
		t.Sphere(out, x, s.floats(n), s.floats(n), &Sphere{s.point(), f(), f() + 4, f(), f(), f()})
		return cast[uint32](out)
	},
	"View": func(t kernels, s source, n int) []uint32 {
		x, f := s.floats(n), s.finite
		out, forward := s.output(x), [][3]float32{{1, 0, 0}, {0, 0, -1}, {0.36, 0.48, 0.8}, {}}[s.IntN(4)]
		y, z := s.floats(n), s.floats(n)
		t.View(out, x, y, z, &View{s.point(), forward, f(), f(), f() / 8, f() + 4, f(), f(), f(), f(), f(), f(), f()})
		return cast[uint32](out)
	},
	"Quantize": func(t kernels, s source, n int) []uint32 {
		in := s.floats(n)
		out, scale := s.output(in), []float32{1, 0.5, 100, 1 << 28, s.float()}[s.IntN(5)]
		bounds := []int32{-1 << 30, 1 - 1<<30, -200, -2, 0, 3, 500, 1<<24 + 1, 1<<30 - 1, 1 << 30}
		a, b := bounds[s.IntN(len(bounds))], bounds[s.IntN(len(bounds))]
		clamped := t.Quantize(cast[int32](out), in, scale, min(a, b), max(a, b))
		return append([]uint32{uint32(clamped)}, cast[uint32](out)...)
	},
	"Quaternion": func(t kernels, s source, n int) []uint32 {
		in := [4][]float32{s.floats(n), s.floats(n), s.floats(n), s.floats(n)}
		for i := range n {
			length := []float32{1, 1, 1, 1, 0, 1e-39, 1e-30, 1e30}[s.IntN(8)]
			for _, column := range in {
				column[i] *= length
			}
		}
		var out [4][]int32
		for i, from := range s.Perm(4) {
			out[i] = cast[int32](s.output(in[from]))
		}
		t.Quaternion(&out, &in, 2+s.IntN(30))
		return cast[uint32](slices.Concat(out[:]...))
	},
}

// lengths cover every tail of a vector loop, and several blocks of a mask.
func lengths() []int {
	all := []int{255, 256, 1000, 4096, 4099}
	for n := range 131 {
		all = append(all, n)
	}
	return all
}

func seeded(seed, n int, alloc func(int) []uint32) source {
	return source{rand.New(rand.NewPCG(uint64(seed), uint64(n))), alloc}
}

func plain(words int) []uint32 { return make([]uint32, words) }
