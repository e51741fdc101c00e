package simd

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

func eachTier(t *testing.T, check func(t *testing.T, tier Tier)) {
	for _, tier := range Tiers() {
		t.Run(tier.String(), func(t *testing.T) { check(t, tier) })
	}
}

func panics(f func()) (why string) {
	defer func() {
		if r := recover(); r != nil {
			why = fmt.Sprint(r)
		}
	}()
	f()
	return ""
}

func same[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCullEdges(t *testing.T) {
	eachTier(t, func(t *testing.T, tier Tier) {
		x, y := []float32{3, 3, 0, 0, nan, 1e30, 0}, []float32{4, 4, 0, 0, 0, 0, 0}
		z, radiusSq := []float32{0, 0, 0, 0, 0, 0, 2}, []float32{25, 24.999998, -1, nan, inf, inf, 0}
		mask := []uint64{math.MaxUint64, 7}
		tier.Cull(mask, x, y, z, radiusSq, [3]float32{})
		same(t, mask, 0b0100001, 7)
		tier.Cull(mask, x, y, nil, radiusSq, [3]float32{2: nan})
		same(t, mask, 0b1100001, 7)
	})
}

func TestSphereEdges(t *testing.T) {
	eachTier(t, func(t *testing.T, tier Tier) {
		x, zero, out := []float32{0, 4, 6, 8, 8.000001, inf, nan}, make([]float32, 7), make([]float32, 7)
		p := Sphere{InnerRadius: 4, OuterRadius: 8, Inner: 2, Outer: 1, Outside: 9}
		tier.Sphere(out, x, zero, zero, &p)
		same(t, out, 2, 2, 1.5, 1, 9, 9, 9)
		for _, p.OuterRadius = range []float32{4, 1} {
			tier.Sphere(out, x, zero, zero, &p)
			same(t, out, 2, 2, 9, 9, 9, 9, 9)
		}
	})
}

func TestViewEdges(t *testing.T) {
	eachTier(t, func(t *testing.T, tier Tier) {
		// The eye, behind it three times, in the cone, in sight, past the end, NaN.
		x, y := []float32{0, -2, -4, -5, 4, 16, 17, nan}, []float32{0, 0, 0, 0, 3, 0, 0, 0}
		p := View{
			Forward: [3]float32{1, 0, 0}, InnerRadius: 2, OuterRadius: 4, ConeCos: 0.75, ConeLength: 16, SightRadius: 1,
			Inner: 5, Outer: 2, ConeNear: 17, ConeFar: 1, Sight: 3, Outside: 99,
		}
		out := make([]float32, 8)
		tier.View(out, x, y, make([]float32, 8), &p)
		same(t, out, 17, 5, 2, 99, 12, 3, 99, 99)
		p.ConeLength, p.Outer = 0, -1
		tier.View(out, x, y, make([]float32, 8), &p)
		same(t, out, 17, 5, 0, 99, 99, 99, 99, 99)
	})
}

func TestQuantizeEdges(t *testing.T) {
	eachTier(t, func(t *testing.T, tier Tier) {
		in, out := []float32{0.5, 1.5, 2.5, -2.5, 1e-40, nan, inf, -inf, 1 << 30, -1e30}, make([]int32, 10)
		const m = 1<<30 - 1 // not a float32
		clamped := []int{tier.Quantize(out, in, 1, -m, m)}
		same(t, out, 0, 2, 2, -2, 0, 0, m, -m, m, -m)
		clamped = append(clamped, tier.Quantize(out, in, 1, 1, 2))
		same(t, out, 1, 2, 2, 1, 1, 1, 2, 1, 2, 1)
		same(t, clamped, 5, 8)
	})
}

func TestQuaternionEdges(t *testing.T) {
	identity := [4]int32{3, 0, 0, 0}
	eachTier(t, func(t *testing.T, tier Tier) {
		for _, c := range []struct {
			in   [4]float32
			want [4]int32
		}{
			{[4]float32{}, identity},
			{[4]float32{1e-40, 0, 0, 0}, identity},
			{[4]float32{1, nan, 0, 0}, identity},
			{[4]float32{0, 0, -inf, 1}, identity},
			{[4]float32{0, 0, 0, -1}, identity},
			{[4]float32{0, -1, 1, 0}, [4]int32{1, 0, -511, 0}},
			{[4]float32{-3e38, 3e38, 3e38, -3e38}, [4]int32{0, -361, -361, 361}},
			{[4]float32{3e-30, 0, 4e-30, 0}, [4]int32{2, 434, 0, 0}},
		} {
			var out [4]int32
			tier.Quaternion(&[4][]int32{out[:1], out[1:2], out[2:3], out[3:]}, &[4][]float32{c.in[:1], c.in[1:2], c.in[2:3], c.in[3:]}, 10)
			same(t, out[:], c.want[:]...)
		}
	})
}

func TestMisusePanics(t *testing.T) {
	f, q, mask := make([]float32, 65), make([]int32, 65), make([]uint64, 2)
	short := f[:64]
	for i, call := range []func(){
		func() { Auto.Cull(mask[:1], f, f, f, f, [3]float32{}) },
		func() { Auto.Cull(mask, f, short, f, f, [3]float32{}) },
		func() { Auto.Cull(mask, f, f, f[:0], f, [3]float32{}) },
		func() { Auto.Cull(mask, f, f, f, short, [3]float32{}) },
		func() { Auto.Sphere(short, f, f, f, &Sphere{}) },
		func() { Auto.Sphere(f, f, f, nil, &Sphere{}) },
		func() { Auto.View(f, f, short, f, &View{}) },
		func() { Auto.Quantize(q[:64], f, 1, 0, 1) },
		func() { Auto.Quantize(q, f, 1, 1, 0) },
		func() { Auto.Quantize(q, f, 1, 0, 1<<30+1) },
		func() { Auto.Quaternion(&[4][]int32{q, q, q, q[:64]}, &[4][]float32{f, f, f, f}, 10) },
		func() { Auto.Quaternion(&[4][]int32{q, q, q, q}, &[4][]float32{f, f, short, f}, 10) },
		func() { Auto.Quaternion(&[4][]int32{}, &[4][]float32{}, 32) },
	} {
		if why := panics(call); !strings.HasPrefix(why, "simd: ") {
			t.Errorf("call %d: panic is %q", i, why)
		}
	}
}

// The arguments are local, so one that escaped would count as an allocation.
func TestNothingAllocatesOrEscapes(t *testing.T) {
	eachTier(t, func(t *testing.T, tier Tier) {
		allocs := testing.AllocsPerRun(1, func() {
			f, q, mask := make([]float32, 20), make([]int32, 20), make([]uint64, 1)
			tier.Cull(mask, f, f, f, f, [3]float32{})
			tier.Sphere(f, f, f, f, &Sphere{})
			tier.View(f, f, f, f, &View{})
			tier.Quantize(q, f, 1, 0, 1)
			tier.Quaternion(&[4][]int32{q, q, q, q}, &[4][]float32{f, f, f, f}, 10)
		})
		if allocs != 0 {
			t.Errorf("%v allocations", allocs)
		}
	})
}
