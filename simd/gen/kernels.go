package main

import "math"

// kernels follow ../scalar.go operation for operation: floats round at every step, so
// the order is part of the result.
var kernels = []struct {
	name, signature string
	emit            func(target)
}{
	{"cull2D", "(mask *uint64, x, y, radiusSq *float32, n int, eye *[3]float32)", func(t target) { cull(t, "x", "y") }},
	{"cull3D", "(mask *uint64, x, y, z, radiusSq *float32, n int, eye *[3]float32)", func(t target) { cull(t, "x", "y", "z") }},
	{"sphere", "(out, x, y, z *float32, n int, p *Sphere, slope float32)", sphere},
	{"view", "(out, x, y, z *float32, n int, p *View, slope float32)", view},
	{"quantize", "(out *int32, in *float32, n int, scale float32, lo, hi int32) (unchanged uint32)", quantize},
	{"quaternion", "(out *[4][]int32, in *[4][]float32, n int, scale float32, least, most int32)", quaternion},
}

func members(t target, p pointer, symbol string, n int) []vector {
	v := make([]vector, n)
	for i := range v {
		v[i] = t.member(p, symbol, 4*i)
	}
	return v
}

// offsets returns a function that loads points and subtracts the eye from them.
func offsets(t target, eye []vector, axes ...string) func() []vector {
	columns := make([]pointer, len(axes))
	for i, axis := range axes {
		columns[i] = t.pointer(axis)
	}
	return func() []vector {
		d := make([]vector, len(axes))
		for i := range d {
			d[i] = t.do(sub, t.load(columns[i]), eye[i])
		}
		return d
	}
}

func dot(t target, a, b []vector) vector {
	sum := t.do(mul, a[0], b[0])
	for i := 1; i < len(a); i++ {
		sum = t.do(add, sum, t.do(mul, a[i], b[i]))
	}
	return sum
}

func clamp(t target, v, lo, hi vector) vector { return t.do(minInt, t.do(maxInt, v, lo), hi) }

func cull(t target, axes ...string) {
	next := offsets(t, members(t, t.pointer("eye"), "", len(axes)), axes...)
	radiusSq := t.pointer("radiusSq")
	t.eachBit(t.pointer("mask"), func() mask {
		d := next()
		return t.test(dot(t, d, d), atMost, t.load(radiusSq))
	})
}

func sphere(t target) {
	p, out, slope := t.pointer("p"), t.pointer("out"), t.argument("slope")
	get := func(name string) vector { return t.member(p, "Sphere_"+name, 0) }
	next := offsets(t, members(t, p, "Sphere_Eye", 3), "x", "y", "z")
	innerRadius, outerRadius, inner, outside := get("InnerRadius"), get("OuterRadius"), get("Inner"), get("Outside")
	t.each(1, func() {
		offset := next()
		d := t.do(sqrt, dot(t, offset, offset))
		ramp := t.do(add, t.do(mul, t.do(sub, d, innerRadius), slope), inner)
		result := t.choose(t.test(d, atMost, outerRadius), ramp, outside)
		t.store(out, t.choose(t.test(d, atMost, innerRadius), inner, result))
	})
}

func view(t target) {
	p, out := t.pointer("p"), t.pointer("out")
	get := func(name string) vector { return t.member(p, "View_"+name, 0) }
	cold := func(name string) vector { return t.spill(get(name)) }
	zero, sightRadius := t.constant(0), get("SightRadius")
	sightSq := t.spill(t.do(mul, sightRadius, sightRadius))
	inner := t.spill(t.do(maxInt, get("Inner"), zero))
	outer, sight, outside, coneNear := cold("Outer"), cold("Sight"), cold("Outside"), cold("ConeNear")
	innerRadius, outerRadius := cold("InnerRadius"), cold("OuterRadius")
	length, cos, slope := get("ConeLength"), cold("ConeCos"), t.argument("slope")
	next, forward := offsets(t, members(t, p, "View_Eye", 3), "x", "y", "z"), members(t, p, "View_Forward", 3)
	t.each(1, func() {
		offset := next()
		dSq := dot(t, offset, offset)
		along := dot(t, offset, forward)
		d := t.do(sqrt, dSq)
		inSight := t.narrow(t.test(along, atLeast, zero), t.do(sub, dSq, t.do(mul, along, along)), atMost, sightSq)

		held := t.test(d, atMost, innerRadius)
		best := t.keep(held, inner)
		shape := func(holds mask, priority vector) {
			best, held = t.raise(best, holds, priority), t.either(held, holds)
		}
		shape(t.test(d, atMost, outerRadius), outer)
		shape(t.narrow(inSight, d, atMost, length), sight)
		inCone := t.narrow(t.test(t.do(mul, d, cos), atMost, along), d, atMost, length)
		shape(inCone, t.do(add, t.do(mul, d, slope), coneNear))
		t.store(out, t.choose(held, best, outside))
	})
}

func quantize(t target) {
	out, in := t.pointer("out"), t.pointer("in")
	scale, lo, hi := t.argument("scale"), t.argument("lo"), t.argument("hi")
	// Past any hi, and still an int32. A NaN becomes this too, so it never counts as unchanged.
	tooHigh := t.constant(math.Float32bits(3 << 29))
	t.eachCount(4, "unchanged", func() mask {
		v := t.do(mul, t.load(in), scale)
		exact := t.do(round, t.do(minNumber, v, tooHigh))
		q := clamp(t, t.keep(t.test(v, equal, v), exact), lo, hi)
		t.store(out, q)
		return t.test(q, equalInt, exact)
	})
}

func quaternion(t target) {
	var out, in [4]pointer
	for i := range 4 {
		out[i], in[i] = t.column("out", i), t.column("in", i)
	}
	cold := func(bits uint32) vector { return t.spill(t.constant(bits)) }
	one, two, signAndExponent := cold(1), cold(2), cold(0xff800000)
	magnitude, infinity, three := t.constant(0x7fffffff), t.constant(0x7f800000), t.constant(3)
	scale, least, most := t.argument("scale"), t.argument("least"), t.argument("most")
	t.each(1, func() {
		x, y, z, w := t.load(in[0]), t.load(in[1]), t.load(in[2]), t.load(in[3])
		// past0 holds where the largest comes after component 0, and so on.
		ax, ay, az, aw := t.do(and, x, magnitude), t.do(and, y, magnitude), t.do(and, z, magnitude), t.do(and, w, magnitude)
		front, back := t.do(maxInt, ax, ay), t.do(maxInt, az, aw)
		past0 := t.test(t.do(maxInt, ay, back), aboveInt, ax)
		past2 := t.test(aw, aboveInt, t.do(maxInt, front, az))
		past1 := t.test(back, aboveInt, front)
		largest := t.choose(past1, t.choose(past2, w, z), t.choose(past0, y, x))
		parts := []vector{t.choose(past0, x, y), t.choose(past1, y, z), t.choose(past2, z, w), largest}
		index := t.raise(t.raise(t.keep(past0, one), past1, two), past2, three)

		unit := t.do(xor, t.do(and, largest, signAndExponent), infinity)
		for i := range parts {
			parts[i] = t.do(mul, parts[i], unit)
		}
		sum := dot(t, parts, parts)
		k := t.do(div, scale, t.do(sqrt, sum))
		valid := t.test(infinity, above, sum)
		t.store(out[0], t.choose(valid, index, three))
		for i, part := range parts[:3] {
			t.store(out[1+i], t.keep(valid, clamp(t, t.do(round, t.do(mul, part, k)), least, most)))
		}
	})
}
