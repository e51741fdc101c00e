package main

import (
	"fmt"
	"regexp"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// avx2 holds a mask as a vector of all ones or all zeros a lane.
type avx2 struct {
	x86
	spills  reg.GPVirtual // points into the frame, aligned so that no spill straddles a cache line
	spilled int
}

func newAVX2() *avx2 {
	t := &avx2{x86: x86{Context: build.NewContext(), lanes: 8}}
	t.fresh = t.YMM
	t.firstLanes = func(count reg.GPVirtual) mask {
		packed, lane := t.GP64(), t.YMM()
		t.MOVQ(operand.U64(0x0706050403020100), packed)
		t.VMOVQ(packed, lane.AsX())
		t.VPMOVZXBD(lane.AsX(), lane)
		return t.test(t.spread(count.As32()), aboveInt, lane)
	}
	t.moveMask = func(m mask, to operand.Op) { t.VMOVMSKPS(t.inUse(m), to) }
	return t
}

func (t *avx2) begin(name, signature string) {
	t.x86.begin(name, signature)
	t.spilled = 0
}

// text refuses the registers past 15, which avo hands out and only AVX-512 has.
func (t *avx2) text() (string, error) {
	text, err := t.x86.text()
	if high := regexp.MustCompile(`\b[XY](1[6-9]|[23]\d)\b`).FindString(text); high != "" {
		return "", fmt.Errorf("a kernel uses %s: spill more of its constants", high)
	}
	return text, err
}

func (t *avx2) spread(r operand.Op) vector {
	v := t.XMM()
	t.VMOVD(r, v)
	return t.broadcast(v)
}

func (t *avx2) constant(bits uint32) vector { return t.spread(t.immediate(bits)) }

func (t *avx2) spill(v vector) vector {
	const size = 32
	if t.spilled == 0 {
		t.spills = t.GP64()
		t.LEAQ(t.AllocLocal(size).Offset(size-1), t.spills)
		t.ANDQ(operand.I8(-size), t.spills)
	}
	t.AllocLocal(size)
	slot := operand.Mem{Base: t.spills, Disp: size * t.spilled}
	t.spilled++
	t.VMOVAPS(v, slot)
	return slot
}

// inUse clears the lanes of m that are past n.
func (t *avx2) inUse(m mask) mask {
	if t.tail == nil {
		return m
	}
	return t.keep(t.tail, m)
}

func (t *avx2) eachCount(unroll int, result string, body func() mask) {
	count, other := t.YMM(), t.XMM()
	t.VPXOR(count, count, count)
	t.each(unroll, func() { t.VPSUBD(t.inUse(body()), count, count) })
	sum := count.AsX()
	t.VEXTRACTI128(operand.U8(1), count, other)
	t.VPADDD(other, sum, sum)
	for _, swap := range []operand.U8{0b01_00_11_10, 0b10_11_00_01} {
		t.VPSHUFD(swap, sum, other)
		t.VPADDD(other, sum, sum)
	}
	t.VMOVSS(sum, t.result(result))
}

func (t *avx2) load(p pointer) vector {
	if t.tail == nil {
		return t.register(t.element(p))
	}
	v := t.YMM()
	t.VMASKMOVPS(t.element(p), t.tail, v)
	return v
}

func (t *avx2) store(p pointer, v vector) {
	if t.tail == nil {
		t.VMOVUPS(v, t.element(p))
	} else {
		t.VMASKMOVPS(v, t.tail, t.element(p))
	}
}

func (t *avx2) test(a vector, r relation, b vector) mask {
	m := t.YMM()
	switch a = t.register(a); r {
	case equalInt:
		t.VPCMPEQD(b, a, m)
	case aboveInt:
		t.VPCMPGTD(b, a, m)
	default:
		t.VCMPPS(predicates[r], b, a, m)
	}
	return m
}

func (t *avx2) narrow(m mask, a vector, r relation, b vector) mask {
	return t.keep(m, t.test(a, r, b))
}

func (t *avx2) either(a, b mask) mask {
	m := t.YMM()
	t.VORPS(b, a, m)
	return m
}

func (t *avx2) choose(m mask, yes, no vector) vector {
	v := t.YMM()
	t.VBLENDVPS(m, yes, t.register(no), v)
	return v
}

func (t *avx2) keep(m mask, v vector) vector { return t.do(and, m, v) }

func (t *avx2) raise(best vector, m mask, v vector) vector { return t.do(maxInt, best, t.keep(m, v)) }
