package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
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

func (s source) cull(t Tier, n int, z []float32) []uint32 {
	mask := s.floats((n + 63) / 64 * 2)
	radiusSq := s.floats(n)
	for i := range radiusSq {
		radiusSq[i] *= 8
	}
	t.Cull(cast[uint64](mask), s.floats(n), s.floats(n), z, radiusSq, s.point())
	return cast[uint32](mask)
}

// trials run one kernel on n random elements, and return all that it produced.
var trials = map[string]func(t Tier, s source, n int) []uint32{
	"Cull2D": func(t Tier, s source, n int) []uint32 { return s.cull(t, n, nil) },
	"Cull3D": func(t Tier, s source, n int) []uint32 { return s.cull(t, n, s.floats(n)) },
	"Sphere": func(t Tier, s source, n int) []uint32 {
		x, f := s.floats(n), s.finite
		out := s.output(x)
		t.Sphere(out, x, s.floats(n), s.floats(n), &Sphere{s.point(), f(), f() + 4, f(), f(), f()})
		return cast[uint32](out)
	},
	"View": func(t Tier, s source, n int) []uint32 {
		x, f := s.floats(n), s.finite
		out, forward := s.output(x), [][3]float32{{1, 0, 0}, {0, 0, -1}, {0.36, 0.48, 0.8}, {}}[s.IntN(4)]
		t.View(out, x, s.floats(n), s.floats(n), &View{s.point(), forward, f(), f(), f() / 8, f() + 4, f(), f(), f(), f(), f(), f(), f()})
		return cast[uint32](out)
	},
	"Quantize": func(t Tier, s source, n int) []uint32 {
		in := s.floats(n)
		out, scale := s.output(in), []float32{1, 0.5, 100, 1 << 28, s.float()}[s.IntN(5)]
		bounds := []int32{-1 << 30, 1 - 1<<30, -200, -2, 0, 3, 500, 1<<24 + 1, 1<<30 - 1, 1 << 30}
		a, b := bounds[s.IntN(len(bounds))], bounds[s.IntN(len(bounds))]
		clamped := t.Quantize(cast[int32](out), in, scale, min(a, b), max(a, b))
		return append([]uint32{uint32(clamped)}, cast[uint32](out)...)
	},
	"Quaternion": func(t Tier, s source, n int) []uint32 {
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

// eachTrial runs check as a subtest for every kernel on every tier.
func eachTrial(t *testing.T, check func(t *testing.T, tier Tier, trial func(Tier, source, int) []uint32)) {
	for name, trial := range trials {
		for _, tier := range Tiers() {
			t.Run(fmt.Sprintf("%s/%s", name, tier), func(t *testing.T) { check(t, tier, trial) })
		}
	}
}

func requireEqual(t *testing.T, n int, got, want []uint32) {
	t.Helper()
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("n=%d: word %d is %#x, and scalar gives %#x", n, i, got[i], want[i])
		}
	}
}

// Each slice sits at a random place between canaries, which a kernel must not change.
func TestEqualBitsAtAnyAlignment(t *testing.T) {
	const canary, margin = 0xdeadbeef, 16
	eachTrial(t, func(t *testing.T, tier Tier, trial func(Tier, source, int) []uint32) {
		shifts := rand.New(rand.NewPCG(1, 2))
		for seed := range 8 {
			for _, n := range lengths() {
				var margins [][]uint32
				fenced := func(words int) []uint32 {
					start := margin + shifts.IntN(16)
					all := slices.Repeat([]uint32{canary}, start+words+margin)
					margins = append(margins, all[:start], all[start+words:])
					return all[start : start+words]
				}
				requireEqual(t, n, trial(tier, seeded(seed, n, fenced), n), trial(Scalar, seeded(seed, n, plain), n))
				if slices.ContainsFunc(slices.Concat(margins...), func(v uint32) bool { return v != canary }) {
					t.Fatalf("n=%d: wrote outside a slice", n)
				}
			}
		}
	})
}

// The hashes pin the bits across architectures and GOAMD64 levels, which no
// comparison inside one process can. Packets depend on them.
func TestSameBitsOnEveryMachine(t *testing.T) {
	want := map[string]uint64{
		"Cull2D":     0x0860a99088e6847c,
		"Cull3D":     0xff70d79336c0927a,
		"Quantize":   0xcb0ea1efd1517a9a,
		"Quaternion": 0x634f8c9591f98268,
		"Sphere":     0x1193f0a89c963544,
		"View":       0xd93276717c5b52ee,
	}
	for name, trial := range trials {
		for _, tier := range Tiers() {
			var hash uint64
			for _, n := range append(lengths(), 65536) {
				for _, word := range trial(tier, seeded(0, n, plain), n) {
					hash = (hash ^ uint64(word)) * 0x100000001b3
				}
			}
			if hash != want[name] {
				t.Errorf("%s on %s: hash %#016x, want %#016x", name, tier, hash, want[name])
			}
		}
	}
}
