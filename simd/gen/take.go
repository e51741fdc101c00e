package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These are the constants of package vec, whose take.go and acks.go define the kernels of this file.
const (
	gapBits     = 8
	gapMask     = 1<<gapBits - 1
	flightTicks = 32 - gapBits
	owned       = 1 << 31
)

// The functions below are the integer arithmetic of vectors, with the operands in their usual order.

func (s *sweep) plus(a, b vector) vector     { return s.op(s.cpu.VPADDD, b, s.cpu.register(a)) }
func (s *sweep) minus(a, b vector) vector    { return s.op(s.cpu.VPSUBD, b, s.cpu.register(a)) }
func (s *sweep) least(a, b vector) vector    { return s.op(s.cpu.VPMINUD, b, s.cpu.register(a)) }
func (s *sweep) greatest(a, b vector) vector { return s.op(s.cpu.VPMAXUD, b, s.cpu.register(a)) }
func (s *sweep) or(a, b vector) vector       { return s.op(s.cpu.VORPS, b, s.cpu.register(a)) }
func (s *sweep) without(a, b vector) vector  { return s.op(s.cpu.VANDNPS, a, s.cpu.register(b)) }

func (s *sweep) left(a vector, n int) vector  { return s.op(s.cpu.VPSLLD, operand.U8(n), a) }
func (s *sweep) right(a vector, n int) vector { return s.op(s.cpu.VPSRLD, operand.U8(n), a) }

// kept returns a constant that a target short of registers may hold in memory.
func (s *sweep) kept(bits uint32) vector { return s.spill(s.constant(bits)) }

func (s *sweep) write(column string, v vector) { s.cpu.VMOVUPS(v, s.of(s.chunk, "Chunk_"+column)) }

// eachChosen runs body over the vectors that have a chosen entry. It is given their flags, as bits and as a mask.
func (s *sweep) eachChosen(body func(flags reg.GPVirtual, chosen mask)) {
	c := s.cpu
	words := s.address("chosen")
	var laneBits vector
	if c.lanes != chunkLen {
		packed, x := c.GP64(), c.YMM()
		c.MOVQ(operand.U64(0x8040201008040201), packed)
		c.VMOVQ(packed, x.AsX())
		c.VPMOVZXBD(x.AsX(), x)
		laneBits = s.spill(x)
	}
	s.eachVector(func() {
		flags := c.GP64()
		if laneBits == nil {
			c.MOVWLZX(operand.Mem{Base: words}, flags.As32())
		} else {
			c.MOVBLZX(operand.Mem{Base: words, Disp: s.part}, flags.As32())
		}
		skip := fmt.Sprint("none", s.part)
		c.TESTL(flags.As32(), flags.As32())
		c.JEQ(operand.LabelRef(skip))
		if laneBits == nil {
			chosen := c.K()
			c.KMOVW(flags.As32(), chosen)
			body(flags, chosen)
		} else {
			x := c.XMM()
			c.VMOVD(flags.As32(), x)
			body(flags, s.test(s.do(and, c.broadcast(x), laneBits), equalInt, laneBits))
		}
		c.Label(skip)
	}, cursor{words, 2})
}

// packer returns a function that moves the chosen lanes of a vector to its start.
func (s *sweep) packer(flags reg.GPVirtual, chosen mask, table reg.Register) func(vector) vector {
	c := s.cpu
	if c.lanes == chunkLen {
		return func(v vector) vector {
			packed := c.register(v)
			c.VPCOMPRESSD(packed, chosen, packed)
			return packed
		}
	}
	places := s.op(c.VPMOVZXBD, operand.Mem{Base: table, Index: flags, Scale: 8})
	return func(v vector) vector { return s.op(c.VPERMD, v, places) }
}

func (s *sweep) take() {
	c := s.cpu
	out, table := s.address("out"), s.address("packing")
	now, known := s.spill(s.argument("now")), s.spill(s.argument("known"))
	zero, one, lowByte := s.constant(0), s.kept(1), s.kept(gapMask)
	span, bias, longestGap := s.kept(flightTicks), s.kept(127), s.kept(gapMask-1)
	lowHalf, notOwned := s.kept(1<<16-1), s.kept(owned-1)
	sentNow := s.kept(1 << gapBits)
	// sentAt returns the tick of the lowest of some bits of a flight, which is the exponent of that bit as a float.
	sentAt := func(sent, bits vector) vector {
		lowest := s.do(and, bits, s.minus(zero, bits))
		return s.minus(s.plus(sent, bias), s.right(s.op(c.VCVTDQ2PS, lowest), 23))
	}
	count := c.GP64()
	c.XORL(count.As32(), count.As32())
	s.eachChosen(func(flags reg.GPVirtual, chosen mask) {
		c.Comment("This is Acks.Fold.")
		sent, flight, base := s.read("Sent"), s.read("Flight"), s.read("Base")
		unknown := s.least(s.minus(s.greatest(sent, known), known), span)
		arrived := s.keep(chosen, s.op(c.VPSLLVD, unknown, s.op(c.VPSRLVD, unknown, s.right(flight, gapBits))))
		earlier := s.do(and, arrived, s.minus(arrived, one))
		before := s.choose(s.test(earlier, equalInt, zero), base, sentAt(sent, earlier))
		newest := sentAt(sent, arrived)
		folded := s.without(s.do(xor, flight, s.left(arrived, gapBits)), lowByte)
		folded = s.or(folded, s.least(s.minus(newest, before), longestGap))
		none := s.test(arrived, equalInt, zero)
		flight = s.choose(none, flight, folded)
		base = s.choose(none, base, newest)
		fresh := s.choose(none, s.read("Fresh"), newest)

		c.Comment("This is Acks.Refresh.")
		acknowledged := s.narrow(chosen, sent, equalInt, base)
		fresh = s.greatest(fresh, s.keep(acknowledged, s.minus(s.read("Since"), one)))
		s.write("Base", base)
		s.write("Fresh", fresh)

		c.Comment("This is Acks.Baseline.")
		baseline := s.or(s.left(s.least(s.minus(now, fresh), lowHalf), 16), s.do(and, flight, lowByte))
		baseline = s.or(baseline, s.left(s.least(s.minus(now, base), lowByte), 8))

		pack := s.packer(flags, chosen, table)
		put := func(column string, v vector) {
			at := operand.Mem{Symbol: operand.Symbol{Name: "Taken_" + column}, Base: out}
			c.VMOVUPS(pack(v), at)
		}
		put("Baseline", baseline)
		put("Slot", s.do(and, s.read("Slot"), notOwned))
		for _, column := range []string{"Object", "Mask", "Since", "Priority", "Sent"} {
			put(column, s.read(column))
		}

		c.Comment("This is Acks.Send.")
		aged := s.op(c.VPSLLVD, s.minus(now, sent), s.without(flight, lowByte))
		s.write("Flight", s.choose(chosen, s.or(s.or(aged, sentNow), s.do(and, flight, lowByte)), flight))
		s.write("Sent", s.choose(chosen, now, sent))
		s.write("Since", s.choose(chosen, zero, s.read("Since")))
		s.write("Priority", s.choose(chosen, zero, s.read("Priority")))
		c.POPCNTL(flags.As32(), flags.As32())
		c.ADDQ(flags, count)
		c.LEAQ(operand.Mem{Base: out, Index: flags, Scale: 4}, out)
	})
	c.MOVQ(count, c.result("count"))
}
