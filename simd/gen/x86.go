package main

import (
	"bytes"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// predicates are the immediates of VCMPPS: ordered and quiet.
var predicates = map[relation]operand.U8{equal: 0x00, atMost: 0x12, atLeast: 0x1d, above: 0x1e}

// x86 is what AVX2 and AVX-512 share: the frame, the loops and the arithmetic. A loop
// ends with one masked vector, whose idle lanes touch no memory.
type x86 struct {
	*build.Context
	frame
	lanes int
	fresh func() reg.VecVirtual

	// firstLanes returns a mask of the given number of lanes, which is below lanes.
	firstLanes func(count reg.GPVirtual) mask
	// moveMask puts one bit a lane in a register.
	moveMask func(m mask, to operand.Op)

	i      reg.GPVirtual // the element at which this turn of the loop starts
	offset int           // the elements of this turn already emitted
	tail   mask          // the lanes in use, or nil for all
}

func (t *x86) begin(name, signature string) {
	t.frame = newFrame(signature)
	t.Function(name)
	t.Attributes(attr.NOSPLIT)
	t.Context.Signature(t.frame.Signature)
}

func (t *x86) end() {
	t.VZEROUPPER()
	t.RET()
}

func (t *x86) text() (string, error) {
	file, err := t.Result()
	if err != nil {
		return "", err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return "", err
	}
	text, err := printer.NewGoAsm(printer.Config{}).Print(file)
	_, functions, _ := bytes.Cut(text, []byte("textflag.h\"\n"))
	return string(functions), err
}

func (t *x86) pointer(arg string) pointer {
	p := t.GP64()
	t.MOVQ(t.param(arg), p)
	return p
}

func (t *x86) column(arg string, i int) pointer {
	p := t.pointer(arg)
	t.MOVQ(operand.Mem{Base: p.(reg.Register), Disp: sliceSize * i}, p)
	return p
}

func (t *x86) broadcast(from operand.Op) vector {
	v := t.fresh()
	t.VBROADCASTSS(from, v)
	return v
}

func (t *x86) argument(arg string) vector { return t.broadcast(t.param(arg)) }

func (t *x86) member(p pointer, symbol string, offset int) vector {
	return t.broadcast(operand.Mem{Symbol: operand.Symbol{Name: symbol}, Base: p.(reg.Register), Disp: offset})
}

func (t *x86) immediate(bits uint32) reg.GPVirtual {
	r := t.GP32()
	t.MOVL(operand.U32(bits), r)
	return r
}

// element addresses the current vector of a column.
func (t *x86) element(p pointer) operand.Mem {
	return operand.Mem{Base: p.(reg.Register), Index: t.i, Scale: 4, Disp: 4 * t.offset}
}

// register loads v if it is in memory. Only an instruction's last source may stay there.
func (t *x86) register(v vector) vector {
	if !operand.IsMem(v) {
		return v
	}
	r := t.fresh()
	t.VMOVUPS(v, r)
	return r
}

func (t *x86) do(op operation, v ...vector) vector {
	instruction := map[operation]func(...operand.Op){
		add: t.VADDPS, sub: t.VSUBPS, mul: t.VMULPS, div: t.VDIVPS, minNumber: t.VMINPS, sqrt: t.VSQRTPS,
		round: t.VCVTPS2DQ, and: t.VANDPS, xor: t.VXORPS, minInt: t.VPMINSD, maxInt: t.VPMAXSD,
	}[op]
	result := t.fresh()
	if len(v) == 1 {
		instruction(v[0], result)
	} else {
		instruction(v[1], t.register(v[0]), result)
	}
	return result
}

// start begins a walk at element 0, and returns n.
func (t *x86) start() reg.GPVirtual {
	n := t.GP64()
	t.MOVQ(t.param("n"), n)
	t.i = t.GP64()
	t.XORL(t.i.As32(), t.i.As32())
	return n
}

// loop emits turn once, in a loop that runs while size elements are left.
func (t *x86) loop(name string, n reg.GPVirtual, size int, turn func()) {
	limit := t.GP64()
	t.MOVQ(n, limit)
	t.ANDQ(operand.I8(-size), limit)
	t.CMPQ(t.i, limit)
	t.JGE(operand.LabelRef(name + "Done"))
	t.Label(name)
	turn()
	t.ADDQ(operand.U8(size), t.i)
	t.CMPQ(t.i, limit)
	t.JLT(operand.LabelRef(name))
	t.Label(name + "Done")
}

// rest runs body over the elements from i to n, a vector at a time.
func (t *x86) rest(n reg.GPVirtual, body func()) {
	t.loop("vector", n, t.lanes, body)
	left := t.GP64()
	t.MOVQ(n, left)
	t.SUBQ(t.i, left)
	t.JEQ(operand.LabelRef("tailDone"))
	t.tail = t.firstLanes(left)
	body()
	t.tail = nil
	t.Label("tailDone")
}

func (t *x86) each(unroll int, body func()) {
	n := t.start()
	if size := unroll * t.lanes; unroll > 1 {
		t.loop("block", n, size, func() {
			for ; t.offset < size; t.offset += t.lanes {
				body()
			}
			t.offset = 0
		})
	}
	t.rest(n, body)
}

// eachBit builds each word in a register: a caller that read it from several narrow
// stores would stall.
func (t *x86) eachBit(out pointer, body func() mask) {
	n, word, at := t.start(), t.GP64(), operand.Mem{Base: out.(reg.Register)}
	next := func() reg.GPVirtual {
		bits := t.GP64()
		t.moveMask(body(), bits.As32())
		return bits
	}
	t.loop("word", n, 64, func() {
		whole := next()
		for t.offset = t.lanes; t.offset < 64; t.offset += t.lanes {
			bits := next()
			t.SHLQ(operand.U8(t.offset), bits)
			t.ORQ(bits, whole)
		}
		t.offset = 0
		t.MOVQ(whole, at)
		t.ADDQ(operand.U8(8), out)
	})
	t.CMPQ(t.i, n)
	t.JEQ(operand.LabelRef("done"))
	t.XORL(word.As32(), word.As32())
	t.rest(n, func() {
		bits := next()
		t.MOVL(t.i.As32(), reg.ECX)
		t.SHLQ(reg.CL, bits) // by i modulo 64
		t.ORQ(bits, word)
	})
	t.MOVQ(word, at)
	t.Label("done")
}
