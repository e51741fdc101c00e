package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// runKernels encode sixteen deltas at once, one in each lane. Package vec defines their result, as Plan.Encode.
var runKernels = []vecKernel{
	{"transpose", "(dst *[16]uint32, words *uint32, rows, next *rowColumn)", (*sweep).transpose},
	{"encodeRun", "(out *Codes, run *Run, columns *column, n int)", (*sweep).encodeRun},
}

const vectorBytes = 64

// transpose writes eight vectors, of which the k'th holds word k of each of the rows.
func (s *sweep) transpose() {
	c := s.cpu
	dst, words := s.address("dst"), s.address("words")
	rows, next := s.address("rows"), s.address("next")
	row := func(list reg.Register, i, offset int) operand.Mem {
		index := c.GP64()
		c.MOVL(operand.Mem{Base: list, Disp: 4 * i}, index.As32())
		return operand.Mem{Base: words, Index: index, Scale: 4, Disp: offset}
	}
	for i := range 16 {
		at := row(next, i, 0)
		c.PREFETCHT0(at)
		c.PREFETCHT0(at.Offset(28))
	}
	for half := range 2 {
		var quads [4]reg.VecVirtual
		for i := range quads {
			quads[i] = c.fresh()
			c.VBROADCASTF32X4(row(rows, i, 16*half), quads[i])
			for quarter := 1; quarter < 4; quarter++ {
				c.VINSERTF32X4(operand.U8(quarter), row(rows, 4*quarter+i, 16*half), quads[i], quads[i])
			}
		}
		for k, v := range s.transposeQuads(quads) {
			c.VMOVUPS(v, operand.Mem{Base: dst, Disp: vectorBytes * (4*half + k)})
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
}

func (e *runEncoder) of(member string) vector { return e.member(e.column, "column_"+member, 0) }

func (e *runEncoder) is(member string) mask { return e.test(e.zero, aboveInt, e.of(member)) }

func symbol(base reg.Register, name string) operand.Mem {
	return operand.Mem{Symbol: operand.Symbol{Name: name}, Base: base}
}

func (s *sweep) encodeRun() {
	c := s.cpu
	out, run, left := s.address("out"), s.address("run"), s.address("n")
	e := &runEncoder{sweep: s, lane: s.address("out"), column: s.address("columns")}
	e.zero = s.constant(0)
	e.one = s.constant(1)
	e.slope = c.register(symbol(run, "Run_Slope"))
	e.size = s.constant(0)
	for k := range e.words {
		e.words[k] = s.constant(0)
	}
	conditions := c.register(symbol(run, "Run_Mask"))

	c.Label("field")
	lanes := c.GP64()
	c.MOVL(symbol(e.column, "column_lanes"), lanes.As32())
	c.SUBQ(lanes, left)
	c.Comment("A field goes out if it is in the condition mask, and differs or has no mask bit.")
	masked := e.of("masked")
	differs := s.without(e.one, masked)
	at, count := c.GP64(), c.GP64()
	c.MOVQ(e.lane, at)
	c.MOVQ(lanes, count)
	c.Label("compare")
	c.VORPS(s.do(xor, symbol(at, "Codes_row"), symbol(at, "Codes_base")), differs, differs)
	c.ADDQ(operand.U8(vectorBytes), at)
	c.DECQ(count)
	c.JNE(operand.LabelRef("compare"))
	visible := s.least(s.do(and, conditions, e.of("section")), e.one)
	sent := s.least(differs, visible)
	e.put(s.do(and, sent, masked), e.size)
	c.VPADDD(s.do(and, visible, masked), e.size, e.size)
	goesOut := s.test(sent, equalInt, e.one)

	c.Label("lane")
	c.KORTESTW(goesOut, goesOut)
	c.JEQ(operand.LabelRef("next"))
	value, zeros, size := e.code()
	e.put(s.keep(goesOut, value), s.plus(e.size, zeros))
	c.VPADDD(s.keep(goesOut, size), e.size, e.size)
	c.Label("next")
	c.ADDQ(operand.U8(vectorBytes), e.lane)
	c.LEAQ(symbol(e.column, "column__size"), e.column)
	c.DECQ(lanes)
	c.JNE(operand.LabelRef("lane"))
	c.TESTQ(left, left)
	c.JNE(operand.LabelRef("field"))

	for k, word := range e.words {
		c.VMOVUPS(word, symbol(out, "Codes_words").Offset(vectorBytes*k))
	}
	c.VMOVUPS(e.size, symbol(out, "Codes_Bits"))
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
	row, base := c.register(symbol(e.lane, "Codes_row")), c.register(symbol(e.lane, "Codes_base"))
	unused := e.of("wrap")
	wrap := func(v vector) vector { return e.op(c.VPSRAVD, unused, e.op(c.VPSLLVD, unused, v)) }
	sign := func(v vector) vector { return e.op(c.VPSRAD, operand.U8(31), v) }
	log2 := func(v vector) vector { return e.minus(e.right(e.op(c.VCVTDQ2PS, v), 23), e.constant(127)) }

	last := wrap(e.minus(base, symbol(e.lane, "Codes_older")))
	fraction := e.plus(e.op(c.VPMULLD, e.slope, e.do(and, last, e.constant(255))), e.constant(128))
	move := e.plus(e.op(c.VPMULLD, e.slope, e.op(c.VPSRAD, operand.U8(8), last)), e.right(fraction, 8))
	speed := e.least(e.or(e.right(e.do(xor, move, sign(move)), 3), e.one), e.constant(1<<16-1))
	isDelta := e.is("isDelta")
	order := e.choose(e.narrow(isDelta, e.slope, aboveInt, e.zero), e.plus(log2(speed), e.one), e.of("order"))

	miss := wrap(e.minus(e.minus(row, base), move))
	small := e.choose(isDelta, e.do(xor, e.plus(miss, miss), sign(miss)), row)
	m := e.plus(e.least(small, e.constant(1<<30)), e.op(c.VPSLLVD, order, e.one))
	top := log2(e.without(m, e.right(m, 8)))
	run := e.minus(top, order)
	rest := e.do(xor, m, e.op(c.VPSLLVD, top, e.one))

	isCoded, longest := e.is("isCoded"), e.constant(escape)
	golomb := e.narrow(isCoded, longest, aboveInt, run)
	zeros = e.keep(isCoded, e.least(run, longest))
	value = e.choose(golomb, e.or(e.plus(rest, rest), e.one), e.minus(row, e.of("lo")))
	return value, zeros, e.plus(zeros, e.choose(golomb, e.plus(top, e.one), e.of("bits")))
}
