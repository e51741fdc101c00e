package simd

import (
	"strings"
	"testing"
	"unsafe"
)

func TestCheckPassesEveryTier(t *testing.T) {
	for _, tier := range Tiers() {
		c := &Custom{Cull: tier.Cull, Sphere: tier.Sphere, View: tier.View}
		c.Quantize, c.Quaternion = tier.Quantize, tier.Quaternion
		if err := c.Check(); err != nil {
			t.Errorf("%s: %v", tier, err)
		}
	}
}

// cullThen is the scalar cull with an afterthought.
func cullThen(spoil func(mask []uint64, x []float32)) Custom {
	return Custom{Cull: func(mask []uint64, x, y, z, radiusSq []float32, eye [3]float32) {
		Scalar.Cull(mask, x, y, z, radiusSq, eye)
		spoil(mask, x)
	}}
}

// quantizeThen is the scalar quantizer with an afterthought.
func quantizeThen(spoil func(out []int32, lo int32, clamped *int)) Custom {
	return Custom{Quantize: func(out []int32, in []float32, scale float32, lo, hi int32) int {
		clamped := Scalar.Quantize(out, in, scale, lo, hi)
		spoil(out, lo, &clamped)
		return clamped
	}}
}

func TestCheckNamesTheFirstFault(t *testing.T) {
	for name, c := range map[string]struct {
		custom Custom
		want   string
		// valid says that the kernel passes once it is declared approximate.
		valid bool
	}{
		"NaN is in range": {cullThen(func(mask []uint64, x []float32) {
			for i, v := range x {
				mask[i/64] |= bit(v != v) << (i % 64)
			}
		}), "at [NaN ", true},
		"dirty tail": {cullThen(func(mask []uint64, _ []float32) {
			for i := range mask {
				mask[i] |= 1 << 63
			}
		}), "Cull kernel, on a batch of 1: it leaves bit 63", false},
		"changed input": {cullThen(func(_ []uint64, x []float32) { clear(x) }), "changes its input", false},
		"panic":         {cullThen(func(_ []uint64, x []float32) { _ = x[0] }), "batch of 0: it panics", false},
		"overrun": {quantizeThen(func(out []int32, _ int32, _ *int) {
			if len(out) > 0 {
				unsafe.Slice(&out[0], len(out)+1)[len(out)] = 0
			}
		}), "writes outside", false},
		"no count": {quantizeThen(func(_ []int32, _ int32, clamped *int) { *clamped = 0 }),
			"counts 0 as clamped", true},
		"out of bounds": {quantizeThen(func(out []int32, lo int32, _ *int) {
			if len(out) > 8 {
				out[8] = lo - 1
			}
		}), "batch of 9: value 8", false},
		"sphere": {Custom{Sphere: func(out, _, _, _ []float32, _ *Sphere) { clear(out) }}, "Sphere kernel", true},
		"view":   {Custom{View: func(out, _, _, _ []float32, _ *View) { clear(out) }}, "View kernel", true},
		"coarse rotation": {Custom{Quaternion: func(out *[4][]int32, in *[4][]float32, _ int) {
			Scalar.Quaternion(out, in, 2)
		}}, "rotation 0", true},
		"wide rotation": {Custom{Quaternion: func(out *[4][]int32, in *[4][]float32, _ int) {
			Scalar.Quaternion(out, in, 31)
		}}, "rotation 0", false},
	} {
		if err := c.custom.Check(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		c.custom.Approximate = true
		if err := c.custom.Check(); (err == nil) != c.valid {
			t.Errorf("%s, declared approximate: got %v", name, err)
		}
	}
}
