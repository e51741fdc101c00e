package main

import (
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	isa "github.com/mmcloughlin/avo/x86"
)

// avx512 holds a mask in a K register.
type avx512 struct{ x86 }

func newAVX512() *avx512 {
	t := &avx512{x86{Context: build.NewContext(), lanes: 16}}
	t.fresh = t.ZMM
	t.firstLanes = func(count reg.GPVirtual) mask {
		bits, m := t.immediate(0), t.K()
		t.BTSL(count.As32(), bits)
		t.DECL(bits)
		t.KMOVW(bits, m)
		return m
	}
	t.moveMask = func(m mask, to operand.Op) { t.KMOVW(t.inUse(m), to) }
	return t
}

func (t *avx512) constant(bits uint32) vector {
	v := t.ZMM()
	t.VPBROADCASTD(t.immediate(bits), v)
	return v
}

func (t *avx512) spill(v vector) vector { return v }

// overwrite emits an instruction that sets all of its result. avo takes any masked
// instruction to read its result too, and would keep the register from the function's start.
func (t *avx512) overwrite(i *ir.Instruction) {
	i.Inputs = slices.DeleteFunc(i.Inputs, func(o operand.Op) bool { return o == i.Outputs[0] })
	t.Instruction(i)
}

// inUse clears the lanes of m that are past n.
func (t *avx512) inUse(m mask) mask {
	if t.tail != nil {
		t.KANDW(t.tail, m, m)
	}
	return m
}

func (t *avx512) eachCount(unroll int, result string, body func() mask) {
	count, one, other := t.constant(0).(reg.VecVirtual), t.constant(1), t.ZMM()
	t.each(unroll, func() { t.VPADDD(one, count, t.inUse(body()), count) })
	for lanes := operand.U8(8); lanes > 0; lanes /= 2 {
		t.VALIGND(lanes, count, count, other)
		t.VPADDD(other, count, count)
	}
	t.VMOVSS(count.AsX(), t.result(result))
}

func (t *avx512) load(p pointer) vector {
	if t.tail == nil {
		return t.register(t.element(p))
	}
	return t.keep(t.tail, t.element(p))
}

func (t *avx512) store(p pointer, v vector) {
	if t.tail == nil {
		t.VMOVUPS(v, t.element(p))
	} else {
		t.VMOVUPS(v, t.tail, t.element(p))
	}
}

func (t *avx512) test(a vector, r relation, b vector) mask { return t.compare(r, b, a) }

func (t *avx512) narrow(m mask, a vector, r relation, b vector) mask { return t.compare(r, b, a, m) }

func (t *avx512) compare(r relation, operands ...operand.Op) mask {
	m := t.K()
	switch operands = append(operands, m); r {
	case equalInt:
		t.VPCMPEQD(operands...)
	case aboveInt:
		t.VPCMPGTD(operands...)
	default:
		t.overwrite(must(isa.VCMPPS(append([]operand.Op{predicates[r]}, operands...)...)))
	}
	return m
}

func (t *avx512) either(a, b mask) mask {
	m := t.K()
	t.KORW(a, b, m)
	return m
}

func (t *avx512) choose(m mask, yes, no vector) vector {
	v := t.ZMM()
	t.overwrite(must(isa.VBLENDMPS(yes, no, m, v)))
	return v
}

func (t *avx512) keep(m mask, v vector) vector {
	kept := t.ZMM()
	t.VMOVUPS_Z(v, m, kept)
	return kept
}

func (t *avx512) raise(best vector, m mask, v vector) vector {
	t.VPMAXSD(v, best, m, best)
	return best
}
