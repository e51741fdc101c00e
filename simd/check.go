package simd

import (
	"fmt"
	"maps"
	"math"
	"runtime/debug"
	"slices"
)

// Check runs each kernel of c beside the scalar tier, on the inputs that test the
// built-in tiers: every length up to 130 and a few longer, any alignment, output that
// overlaps input, ties, NaN, infinities and denormals. Its error names the kernel and
// the first input on which they differ. It also finds a panic, a changed input, and a
// write just outside a slice.
//
// If c is Approximate, results may differ but must be valid. A nil c passes.
func (c *Custom) Check() error {
	if c == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(trials)) {
		if err := c.checkOn(trials[name]); err != nil {
			return err
		}
	}
	return nil
}

// checkOn tries the shortest batches first, so that an error shows the simplest case.
func (c *Custom) checkOn(t trial) error {
	for _, n := range slices.Sorted(slices.Values(lengths())) {
		for seed := range checkSeeds {
			r := referee{custom: c}
			r.run(t, seed, n)
			switch {
			case r.kernel == "":
				return nil // The trial is for a kernel that c lacks.
			case r.fault != "":
				return fmt.Errorf("the custom %s kernel, on a batch of %d: %s", r.kernel, n, r.fault)
			}
		}
	}
	return nil
}

const (
	checkSeeds = 8
	// Each slice has at least margin words of canary on both sides.
	canary = 0xdeadbeef
	margin = 16
)

// referee takes the calls of a trial, and makes each on the scalar tier and on the user's kernel.
type referee struct {
	custom  *Custom
	margins [][]uint32
	kernel  string // It names the kernel that was called.
	fault   string // It is the first thing that the kernel did wrong.
}

func (r *referee) run(t trial, seed, n int) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			r.faultf("it panics: %v", cause)
		}
	}()
	fenced := func(words int) []uint32 {
		// An even start keeps a mask aligned, and a mask always has an even number of words.
		start := margin + (seed+3*len(r.margins))%margin
		if words%2 == 0 {
			start &^= 1
		}
		all := slices.Repeat([]uint32{canary}, start+words+margin)
		r.margins = append(r.margins, all[:start], all[start+words:])
		return all[start : start+words]
	}
	t(r, seeded(seed, n, fenced), n)
	if slices.ContainsFunc(slices.Concat(r.margins...), func(word uint32) bool { return word != canary }) {
		r.faultf("it writes outside a slice")
	}
}

func (r *referee) faultf(format string, args ...any) {
	if r.fault == "" {
		r.fault = fmt.Sprintf(format, args...)
	}
}

// call runs a user's kernel, and returns its inputs as they were. It may change only those that are also outputs.
func (r *referee) call(name string, inputs, outputs [][]float32, kernel func()) (before [][]float32) {
	r.kernel = name
	for _, column := range inputs {
		before = append(before, slices.Clone(column))
	}
	kernel()
	for i, column := range inputs {
		isOutput := slices.ContainsFunc(outputs, func(out []float32) bool { return first(out) == first(column) })
		if !isOutput && !slices.Equal(cast[uint32](column), cast[uint32](before[i])) {
			r.faultf("it changes its input")
		}
	}
	return before
}

// element returns the values that the columns hold at an index. A nil column is left out.
func element[T any](columns [][]T, i int) (values []T) {
	for _, column := range columns {
		if column != nil {
			values = append(values, column[i])
		}
	}
	return values
}

func (r *referee) Cull(mask []uint64, x, y, z, radiusSq []float32, eye [3]float32) {
	if r.custom.Cull == nil {
		return
	}
	want := make([]uint64, len(mask))
	Scalar.Cull(want, x, y, z, radiusSq, eye)
	in := r.call("Cull", [][]float32{x, y, z, radiusSq}, nil, func() { r.custom.Cull(mask, x, y, z, radiusSq, eye) })
	for i := range 64 * len(mask) {
		got := mask[i/64] >> (i % 64) & 1
		switch {
		case got == want[i/64]>>(i%64)&1:
		case i >= len(x):
			r.faultf("it leaves bit %d of the mask set, which is past the last point", i)
			return
		case !r.custom.Approximate:
			r.faultf("point %d, at %v with radiusSq %v and the eye at %v, gets %d, and from the scalar tier %d",
				i, element(in[:3], i), in[3][i], eye, got, 1-got)
			return
		}
	}
}

func (r *referee) Sphere(out, x, y, z []float32, p *Sphere) {
	if r.custom.Sphere == nil {
		return
	}
	want := make([]float32, len(x))
	Scalar.Sphere(want, x, y, z, p)
	in := r.call("Sphere", [][]float32{x, y, z}, [][]float32{out}, func() { r.custom.Sphere(out, x, y, z, p) })
	r.comparePriorities(out, want, in, fmt.Sprintf("%+v", *p))
}

func (r *referee) View(out, x, y, z []float32, p *View) {
	if r.custom.View == nil {
		return
	}
	want := make([]float32, len(x))
	Scalar.View(want, x, y, z, p)
	in := r.call("View", [][]float32{x, y, z}, [][]float32{out}, func() { r.custom.View(out, x, y, z, p) })
	r.comparePriorities(out, want, in, fmt.Sprintf("%+v", *p))
}

// comparePriorities takes any priority for valid, since a server clamps them.
func (r *referee) comparePriorities(got, want []float32, in [][]float32, shape string) {
	for i := range want {
		if math.Float32bits(got[i]) != math.Float32bits(want[i]) && !r.custom.Approximate {
			r.faultf("point %d, at %v in %s, gets %v, and from the scalar tier %v",
				i, element(in, i), shape, got[i], want[i])
			return
		}
	}
}

func (r *referee) Quantize(out []int32, in []float32, scale float32, lo, hi int32) (clamped int) {
	if r.custom.Quantize == nil {
		return 0
	}
	want := make([]int32, len(in))
	wantClamped := Scalar.Quantize(want, in, scale, lo, hi)
	values := r.call("Quantize", [][]float32{in}, [][]float32{cast[float32](out)}, func() {
		clamped = r.custom.Quantize(out, in, scale, lo, hi)
	})[0]
	for i, got := range out {
		if got < lo || got > hi || got != want[i] && !r.custom.Approximate {
			r.faultf("value %d, %v at a scale of %v within [%d, %d], gets %d, and from the scalar tier %d",
				i, values[i], scale, lo, hi, got, want[i])
			return clamped
		}
	}
	if clamped < 0 || clamped > len(in) || clamped != wantClamped && !r.custom.Approximate {
		r.faultf("of %v at a scale of %v within [%d, %d], it counts %d as clamped, and the scalar tier %d",
			values, scale, lo, hi, clamped, wantClamped)
	}
	return clamped
}

func (r *referee) Quaternion(out *[4][]int32, in *[4][]float32, bits int) {
	if r.custom.Quaternion == nil {
		return
	}
	var want [4][]int32
	var outputs [][]float32
	for i := range want {
		want[i] = make([]int32, len(in[0]))
		outputs = append(outputs, cast[float32](out[i]))
	}
	Scalar.Quaternion(&want, in, bits)
	rotations := r.call("Quaternion", in[:], outputs, func() { r.custom.Quaternion(out, in, bits) })
	limit := int32(1)<<(bits-1) - 1
	for i := range want[0] {
		got := element(out[:], i)
		valid := got[0] >= 0 && got[0] <= 3 && slices.Min(got[1:]) >= -limit && slices.Max(got[1:]) <= limit
		if !valid || !slices.Equal(got, element(want[:], i)) && !r.custom.Approximate {
			r.faultf("rotation %d, %v in %d bits, gets %v, and from the scalar tier %v",
				i, element(rotations, i), bits, got, element(want[:], i))
			return
		}
	}
}
