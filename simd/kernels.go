package simd

import (
	"math"
	"unsafe"
)

//go:generate go run -C gen . -dir ..

const tooShort = "simd: a slice is too short for the number of elements in the first input"

// Cull sets bit i%64 of mask[i/64] if the square of the distance from eye to point
// i is at most radiusSq[i], and clears it otherwise. A NaN anywhere or a negative
// radiusSq clears it. With a nil z, distance is measured in x and y alone.
//
// Cull writes (len(x)+63)/64 whole words, and the bits past the last point are zero.
func (t Tier) Cull(mask []uint64, x, y, z, radiusSq []float32, eye [3]float32) {
	n := len(x)
	if len(mask)*64 < n || len(y) < n || len(radiusSq) < n || len(z) < n && z != nil {
		panic(tooShort)
	}
	switch runs[t] {
	case AVX2:
		if z == nil {
			cull2DAVX2(first(mask), first(x), first(y), first(radiusSq), n, &eye)
		} else {
			cull3DAVX2(first(mask), first(x), first(y), first(z), first(radiusSq), n, &eye)
		}
	case AVX512:
		if z == nil {
			cull2DAVX512(first(mask), first(x), first(y), first(radiusSq), n, &eye)
		} else {
			cull3DAVX512(first(mask), first(x), first(y), first(z), first(radiusSq), n, &eye)
		}
	case NEON:
		if z == nil {
			cull2DNEON(first(mask), first(x), first(y), first(radiusSq), n, &eye)
		} else {
			cull3DNEON(first(mask), first(x), first(y), first(z), first(radiusSq), n, &eye)
		}
	case Scalar:
		cullScalar(mask, x, y, z, radiusSq, &eye)
	default:
		panic(t.Check())
	}
}

// Sphere describes a priority that falls off with distance. Its members must be finite.
type Sphere struct {
	Eye         [3]float32
	InnerRadius float32 // Inner applies up to and at this distance
	OuterRadius float32 // from InnerRadius the priority runs linearly to Outer at this distance
	Inner       float32
	Outer       float32
	Outside     float32 // beyond both radii, and for a point with a NaN
}

// Sphere sets out[i] to the priority of point i. out may be x, y or z itself.
func (t Tier) Sphere(out, x, y, z []float32, p *Sphere) {
	n := len(x)
	if len(out) < n || len(y) < n || len(z) < n {
		panic(tooShort)
	}
	// With no room between the radii this is not finite, and no point uses it.
	slope := (p.Outer - p.Inner) / (p.OuterRadius - p.InnerRadius)
	switch runs[t] {
	case AVX2:
		sphereAVX2(first(out), first(x), first(y), first(z), n, p, slope)
	case AVX512:
		sphereAVX512(first(out), first(x), first(y), first(z), n, p, slope)
	case NEON:
		sphereNEON(first(out), first(x), first(y), first(z), n, p, slope)
	case Scalar:
		sphereScalar(out, x, y, z, p, slope)
	default:
		panic(t.Check())
	}
}

// View describes four shapes around an eye: two spheres, a cone and a line of
// sight. Its members must be finite. A shape holds the points on its surface, and a
// negative priority for a shape counts as 0.
type View struct {
	Eye         [3]float32
	Forward     [3]float32 // the axis of the cone and the line of sight, of length 1
	InnerRadius float32    // of the sphere that gives Inner
	OuterRadius float32    // of the sphere that gives Outer
	ConeCos     float32    // the cosine of the angle between the cone's axis and its side
	ConeLength  float32    // the cone and the line of sight end at this distance from Eye
	SightRadius float32    // of the cylinder in front of Eye that gives Sight
	Inner       float32
	Outer       float32
	ConeNear    float32 // in the cone at Eye, running linearly with distance to ConeFar
	ConeFar     float32 // in the cone at ConeLength
	Sight       float32
	Outside     float32 // in none of the shapes, and for a point with a NaN
}

// View sets out[i] to the highest priority of the shapes that hold point i. out may
// be x, y or z itself.
func (t Tier) View(out, x, y, z []float32, p *View) {
	n := len(x)
	if len(out) < n || len(y) < n || len(z) < n {
		panic(tooShort)
	}
	var slope float32
	if p.ConeLength > 0 {
		slope = (p.ConeFar - p.ConeNear) / p.ConeLength
	}
	switch runs[t] {
	case AVX2:
		viewAVX2(first(out), first(x), first(y), first(z), n, p, slope)
	case AVX512:
		viewAVX512(first(out), first(x), first(y), first(z), n, p, slope)
	case NEON:
		viewNEON(first(out), first(x), first(y), first(z), n, p, slope)
	case Scalar:
		viewScalar(out, x, y, z, p, slope)
	default:
		panic(t.Check())
	}
}

// Quantize sets out[i] to the float32 product in[i]*scale, rounded half to even and
// then clamped to [lo, hi]. A NaN counts as 0. It returns how many products were NaN
// or were changed by the clamp, for an in of fewer than 2^32 elements. out may be the
// same memory as in.
//
// It panics unless -2^30 <= lo <= hi <= 2^30.
func (t Tier) Quantize(out []int32, in []float32, scale float32, lo, hi int32) (clamped int) {
	n := len(in)
	if len(out) < n {
		panic(tooShort)
	}
	if lo < -1<<30 || lo > hi || hi > 1<<30 {
		panic("simd: Quantize needs -2^30 <= lo <= hi <= 2^30")
	}
	switch runs[t] {
	case AVX2:
		return int(uint32(n) - quantizeAVX2(first(out), first(in), n, scale, lo, hi))
	case AVX512:
		return int(uint32(n) - quantizeAVX512(first(out), first(in), n, scale, lo, hi))
	case NEON:
		return int(uint32(n) - quantizeNEON(first(out), first(in), n, scale, lo, hi))
	case Scalar:
		return quantizeScalar(out, in, scale, lo, hi)
	default:
		panic(t.Check())
	}
}

// Quaternion packs rotations in smallest-three form. in has the columns x, y, z and
// w, and the quaternions may have any length. out[0] gets the index of the component
// of largest magnitude, the first in a tie. out[1] to out[3] get the other three in
// order, of the unit quaternion whose largest is positive, each as round(c*sqrt2*m)
// clamped to ±m, where m = 2^(bits-1)-1. The arithmetic is in float32, so bits past
// 24 add no precision.
//
// A quaternion with a NaN or an infinity, or with only zeros and denormals, gives the
// identity: index 3 and zeros. A column of out may be the same memory as any column of in.
//
// It panics unless 2 <= bits <= 31.
func (t Tier) Quaternion(out *[4][]int32, in *[4][]float32, bits int) {
	n := len(in[0])
	if min(len(in[1]), len(in[2]), len(in[3]), len(out[0]), len(out[1]), len(out[2]), len(out[3])) < n {
		panic(tooShort)
	}
	if bits < 2 || bits > 31 {
		panic("simd: Quaternion needs 2 to 31 bits")
	}
	limit := int32(1)<<(bits-1) - 1
	scale := float32(math.Sqrt2 * float64(limit))
	switch runs[t] {
	case AVX2:
		quaternionAVX2(out, in, n, scale, -limit, limit)
	case AVX512:
		quaternionAVX512(out, in, n, scale, -limit, limit)
	case NEON:
		quaternionNEON(out, in, n, scale, -limit, limit)
	case Scalar:
		quaternionScalar(out, in, scale, limit)
	default:
		panic(t.Check())
	}
}

// first is how the assembly takes a slice: one word to pass rather than three.
func first[T any](s []T) *T { return unsafe.SliceData(s) }
