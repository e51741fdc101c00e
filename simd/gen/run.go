package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// runKernels encode a run of sixteen deltas, one in each lane of a vector. AVX2 takes the run in two parts.
// Package vec defines their result, as Plan.Encode.
var runKernels = []vecKernel{
	{"transpose", "(dst *[16]uint32, words *uint32, rows, next *rowColumn)", (*sweep).transpose},
	{"encodeRun", "(out *Codes, run *Run, columns *column, n int)", (*sweep).encodeRun},
}

const (
	runLen = 16
	// columnBytes is the size of one word of every delta of a run.
	columnBytes = 4 * runLen
)

// transpose writes eight columns, of which the k'th holds word k of each of the rows.
func (s *sweep) transpose() {
	c := s.cpu
	dst, words := s.address("dst"), s.address("words")
	rows, next := s.address("rows"), s.address("next")
	row := func(list reg.Register, i, offset int) operand.Mem {
		index := c.GP64()
		c.MOVL(operand.Mem{Base: list, Disp: 4 * i}, index.As32())
		return operand.Mem{Base: words, Index: index, Scale: 4, Disp: offset}
	}
	for i := range runLen {
		at := row(next, i, 0)
		c.PREFETCHT0(at)
		c.PREFETCHT0(at.Offset(28))
	}
	for s.part = range runLen / c.lanes {
		for half := range 2 {
			words := s.loadQuads(func(lane int) operand.Mem { return row(rows, s.part*c.lanes+lane, 16*half) })
			for k, v := range words {
				c.VMOVUPS(v, s.of(dst, "").Offset(columnBytes*(4*half+k)))
			}
		}
	}
}

// runEncoder is the state of encodeRun.
type runEncoder struct {
	*sweep
	// lane points into the columns of Codes, and column at the plan's account of that lane.
	lane, column     reg.Register
	zero, one, slope vector
	// words holds the bits so far, and size their number.
	words [4]vector
	size  vector
	// constants are those that a target short of registers has put in memory.
	constants map[uint32]vector
}

func (e *runEncoder) constant(bits uint32) vector {
	if v, ok := e.constants[bits]; ok {
		return v
	}
	return e.sweep.constant(bits)
}

// label returns a name for a place in the code of the present part.
func (e *runEncoder) label(name string) string {
	if e.part == 0 {
		return name
	}
	return fmt.Sprint(name, e.part)
}

func (e *runEncoder) jumpTo(name string) operand.LabelRef { return operand.LabelRef(e.label(name)) }

func (e *runEncoder) property(name string) vector { return e.member(e.column, "column_"+name, 0) }

func (e *runEncoder) is(member string) mask { return e.test(e.zero, aboveInt, e.property(member)) }

func symbol(base reg.Register, name string) operand.Mem {
	return operand.Mem{Symbol: operand.Symbol{Name: name}, Base: base}
}

func (s *sweep) encodeRun() {
	e := &runEncoder{sweep: s, constants: map[uint32]vector{}}
	if s.cpu.lanes < runLen {
		for _, bits := range []uint32{0, 1, escape, 32, 127, 128, 255, 1<<16 - 1, 1 << 30} {
			e.constants[bits] = s.kept(bits)
		}
	}
	for s.part = range runLen / s.cpu.lanes {
		e.encodePart()
	}
}

func (e *runEncoder) encodePart() {
	c := e.cpu
	out, run, left := e.address("out"), e.address("run"), e.address("n")
	e.lane = e.address("out")
	e.column = e.address("columns")
	e.zero = e.constant(0)
	e.one = e.constant(1)
	e.slope = e.spill(c.register(e.of(run, "Run_Slope")))
	e.size = e.sweep.constant(0)
	for k := range e.words {
		e.words[k] = e.sweep.constant(0)
	}
	conditions := e.spill(c.register(e.of(run, "Run_Mask")))

	c.Label(e.label("field"))
	lanes := c.GP64()
	c.MOVL(symbol(e.column, "column_lanes"), lanes.As32())
	c.SUBQ(lanes, left)
	c.Comment("A field goes out if it is in the condition mask, and differs or has no mask bit.")
	masked := e.property("masked")
	differs := e.without(e.one, masked)
	at, count := c.GP64(), c.GP64()
	c.MOVQ(e.lane, at)
	c.MOVQ(lanes, count)
	c.Label(e.label("compare"))
	c.VORPS(e.do(xor, e.of(at, "Codes_row"), e.of(at, "Codes_base")), differs, differs)
	c.ADDQ(operand.U8(columnBytes), at)
	c.DECQ(count)
	c.JNE(e.jumpTo("compare"))
	visible := e.least(e.do(and, conditions, e.property("section")), e.one)
	sent := e.least(differs, visible)
	e.put(e.do(and, sent, masked), e.size)
	c.VPADDD(e.do(and, visible, masked), e.size, e.size)
	goesOut := e.test(sent, equalInt, e.one)

	c.Label(e.label("lane"))
	if c.lanes == runLen {
		c.KORTESTW(goesOut, goesOut)
	} else {
		c.VPTEST(goesOut, goesOut)
	}
	c.JEQ(e.jumpTo("next"))
	value, zeros, size := e.code()
	e.put(e.keep(goesOut, value), e.plus(e.size, zeros))
	c.VPADDD(e.keep(goesOut, size), e.size, e.size)
	c.Label(e.label("next"))
	c.ADDQ(operand.U8(columnBytes), e.lane)
	c.LEAQ(symbol(e.column, "column__size"), e.column)
	c.DECQ(lanes)
	c.JNE(e.jumpTo("lane"))
	c.TESTQ(left, left)
	c.JNE(e.jumpTo("field"))

	for k, word := range e.words {
		c.VMOVUPS(word, e.of(out, "Codes_words").Offset(columnBytes*k))
	}
	c.VMOVUPS(e.size, e.of(out, "Codes_Bits"))
}

// put adds a value at a position. A shift by a negative count, or by 32 or more, gives zero.
func (e *runEncoder) put(value, position vector) {
	c, step := e.cpu, e.constant(32)
	for _, word := range e.words {
		c.VORPS(e.op(c.VPSLLVD, position, value), word, word)
		c.VORPS(e.op(c.VPSRLVD, e.minus(e.zero, position), value), word, word)
		position = e.minus(position, step)
	}
}

// code returns the code of the present lane as a value that follows some zeros, and the size of the two together.
// It has the arithmetic of the method of the same name in delta.go.
func (e *runEncoder) code() (value, zeros, size vector) {
	c := e.cpu
	row, base := c.register(e.of(e.lane, "Codes_row")), c.register(e.of(e.lane, "Codes_base"))
	unused := e.property("wrap")
	wrap := func(v vector) vector { return e.op(c.VPSRAVD, unused, e.op(c.VPSLLVD, unused, v)) }
	sign := func(v vector) vector { return e.op(c.VPSRAD, operand.U8(31), v) }
	log2 := func(v vector) vector { return e.minus(e.right(e.op(c.VCVTDQ2PS, v), 23), e.constant(127)) }

	last := wrap(e.minus(base, e.of(e.lane, "Codes_older")))
	fraction := e.plus(e.op(c.VPMULLD, e.slope, e.do(and, last, e.constant(255))), e.constant(128))
	move := e.plus(e.op(c.VPMULLD, e.slope, e.op(c.VPSRAD, operand.U8(8), last)), e.right(fraction, 8))
	speed := e.least(e.or(e.right(e.do(xor, move, sign(move)), 3), e.one), e.constant(1<<16-1))
	isDelta := e.is("isDelta")
	order := e.choose(e.narrow(isDelta, e.slope, aboveInt, e.zero), e.plus(log2(speed), e.one), e.property("order"))

	miss := wrap(e.minus(e.minus(row, base), move))
	small := e.choose(isDelta, e.do(xor, e.plus(miss, miss), sign(miss)), row)
	m := e.plus(e.least(small, e.constant(1<<30)), e.op(c.VPSLLVD, order, c.register(e.one)))
	top := log2(e.without(m, e.right(m, 8)))
	run := e.minus(top, order)
	rest := e.do(xor, m, e.op(c.VPSLLVD, top, c.register(e.one)))

	isCoded, longest := e.is("isCoded"), e.constant(escape)
	golomb := e.narrow(isCoded, longest, aboveInt, run)
	zeros = e.keep(isCoded, e.least(run, longest))
	value = e.choose(golomb, e.or(e.plus(rest, rest), e.one), e.minus(row, e.property("lo")))
	return value, zeros, e.plus(zeros, e.choose(golomb, e.plus(top, e.one), e.property("bits")))
}
