package simd

import "math"

// The scalar tier defines the results: the assembly does the same operations in the
// same order. Each product is wrapped in float32(), which forbids the fused
// multiply-add that Go would use on arm64 and at GOAMD64=v3. Each `if` on the data
// chooses between integers, so that it compiles to a conditional move.

const (
	signBit      = 0x80000000
	exponentBits = 0x7f800000

	// Adding rounder to a float64 below 2^51 rounds it half to even, and leaves the
	// integer in the low bits of the sum. Past that the bits still order as the values do.
	rounder     = 3 << 51
	rounderBits = 0x4338000000000000
)

func sqrt(v float32) float32 { return float32(math.Sqrt(float64(v))) }

func dot(ax, ay, az, bx, by, bz float32) float32 {
	return float32(ax*bx) + float32(ay*by) + float32(az*bz)
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// rounded returns rounderBits plus the integer nearest to v.
func rounded(v float32) int64 { return int64(math.Float64bits(float64(v) + rounder)) }

func cullScalar(mask []uint64, x, y, z, radiusSq []float32, eye *[3]float32) {
	for i := 0; i < len(x); i += 64 {
		j := min(i+64, len(x))
		if z == nil {
			mask[i/64] = cullWord2D(x[i:j], y[i:], radiusSq[i:], eye)
		} else {
			mask[i/64] = cullWord3D(x[i:j], y[i:], z[i:], radiusSq[i:], eye)
		}
	}
}

func cullWord2D(x, y, radiusSq []float32, eye *[3]float32) (word uint64) {
	ex, ey := eye[0], eye[1]
	y, radiusSq = y[:len(x)], radiusSq[:len(x)]
	for i := len(x) - 1; i >= 0; i-- {
		dx, dy := x[i]-ex, y[i]-ey
		word = 2*word + bit(float32(dx*dx)+float32(dy*dy) <= radiusSq[i])
	}
	return word
}

func cullWord3D(x, y, z, radiusSq []float32, eye *[3]float32) (word uint64) {
	ex, ey, ez := eye[0], eye[1], eye[2]
	y, z, radiusSq = y[:len(x)], z[:len(x)], radiusSq[:len(x)]
	for i := len(x) - 1; i >= 0; i-- {
		dx, dy, dz := x[i]-ex, y[i]-ey, z[i]-ez
		word = 2*word + bit(dot(dx, dy, dz, dx, dy, dz) <= radiusSq[i])
	}
	return word
}

func sphereScalar(out, x, y, z []float32, p *Sphere, slope float32) {
	ex, ey, ez := p.Eye[0], p.Eye[1], p.Eye[2]
	innerRadius, outerRadius, inner := p.InnerRadius, p.OuterRadius, p.Inner
	innerBits, outsideBits := math.Float32bits(inner), math.Float32bits(p.Outside)
	out, y, z = out[:len(x)], y[:len(x)], z[:len(x)]
	for i := range x {
		dx, dy, dz := x[i]-ex, y[i]-ey, z[i]-ez
		d := sqrt(dot(dx, dy, dz, dx, dy, dz))
		ramp := math.Float32bits(float32((d-innerRadius)*slope) + inner)
		result := outsideBits
		if d <= outerRadius {
			result = ramp
		}
		if d <= innerRadius {
			result = innerBits
		}
		out[i] = math.Float32frombits(result)
	}
}

// ordered returns bits that order as v does among values that are not negative.
func ordered(v float32) int32 { return int32(math.Float32bits(v)) }

func viewScalar(out, x, y, z []float32, p *View, slope float32) {
	const none = -1 // below every shape's priority
	ex, ey, ez := p.Eye[0], p.Eye[1], p.Eye[2]
	fx, fy, fz := p.Forward[0], p.Forward[1], p.Forward[2]
	sightSq := p.SightRadius * p.SightRadius
	inner, outer, sight := max(ordered(p.Inner), 0), max(ordered(p.Outer), 0), max(ordered(p.Sight), 0)
	outside := ordered(p.Outside)
	out, y, z = out[:len(x)], y[:len(x)], z[:len(x)]
	for i := range x {
		dx, dy, dz := x[i]-ex, y[i]-ey, z[i]-ez
		dSq, along := dot(dx, dy, dz, dx, dy, dz), dot(dx, dy, dz, fx, fy, fz)
		d := sqrt(dSq)
		cone := max(ordered(float32(d*slope)+p.ConeNear), 0)
		best := pick(dSq-float32(along*along) <= sightSq, sight, none)
		best = pick(0 <= along, best, none)
		best = max(best, pick(d*p.ConeCos <= along, cone, none))
		best = pick(d <= p.ConeLength, best, none)
		best = max(best, pick(d <= p.InnerRadius, inner, none), pick(d <= p.OuterRadius, outer, none))
		out[i] = math.Float32frombits(uint32(pick(best < 0, outside, best)))
	}
}

func pick[T int32 | uint32 | int64](first bool, a, b T) T {
	if first {
		b = a
	}
	return b
}

func quantizeScalar(out []int32, in []float32, scale float32, lo, hi int32) int {
	least, most := rounderBits+int64(lo), rounderBits+int64(hi)
	out = out[:len(in)]
	var clamped uint64
	for i, v := range in {
		v = float32(v * scale)
		exact := rounded(v)
		q := min(max(pick(v >= float32(math.Inf(-1)), exact, rounderBits), least), most)
		clamped += bit(q != exact)
		out[i] = int32(q)
	}
	return int(clamped)
}

func quaternionScalar(out *[4][]int32, in *[4][]float32, scale float32, limit int32) {
	n := len(in[0])
	xs, ys, zs, ws := in[0], in[1][:n], in[2][:n], in[3][:n]
	index, as, bs, cs := out[0][:n], out[1][:n], out[2][:n], out[3][:n]
	for i := range xs {
		x, y, z, w := math.Float32bits(xs[i]), math.Float32bits(ys[i]), math.Float32bits(zs[i]), math.Float32bits(ws[i])
		// Shifting out the sign orders by magnitude, with NaN above all.
		top := max(x<<1, y<<1, z<<1, w<<1)
		at := pick(x<<1 == top, 0, pick(y<<1 == top, 1, pick[int32](z<<1 == top, 2, 3)))
		largest := pick(at == 0, x, pick(at == 1, y, pick(at == 2, z, w)))
		// unit is the power of two that takes the largest to [2, 4), so no square
		// overflows. Where there is none, the sum of the squares is not finite.
		unit := math.Float32frombits(largest&(signBit|exponentBits) ^ exponentBits)
		l := math.Float32frombits(largest) * unit
		a := math.Float32frombits(pick(at < 1, y, x)) * unit
		b := math.Float32frombits(pick(at < 2, z, y)) * unit
		c := math.Float32frombits(pick(at < 3, w, z)) * unit
		sum := dot(a, b, c, a, b, c) + float32(l*l)
		k := scale / sqrt(sum)
		valid := sum <= math.MaxFloat32
		m := pick(valid, limit, 0)
		index[i] = pick(valid, at, 3)
		as[i] = min(max(int32(rounded(float32(a*k))), -m), m)
		bs[i] = min(max(int32(rounded(float32(b*k))), -m), m)
		cs[i] = min(max(int32(rounded(float32(c*k))), -m), m)
	}
}
