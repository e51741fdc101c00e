package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
)

// neon writes arm64 assembly, which avo does not. It holds a mask as a vector of all
// ones or all zeros a lane. A loop ends one element at a time, copied to every lane.
//
// R0 counts the elements left, R1 to R4 are scratch, and pointers start at R5. A load
// or store advances its pointer.
type neon struct {
	frame
	listing
	pointers int
	single   bool // whether the body being emitted handles one element
}

// opcode is an instruction on four lanes with its registers left zero. Go's assembler
// names few of these, so all are emitted as words, with Arm's syntax beside them.
type opcode struct {
	name, lanes string
	word        uint32
}

var (
	neonOperations = map[operation]opcode{
		add: {"fadd", "4s", 0x4e20d400}, sub: {"fsub", "4s", 0x4ea0d400},
		mul: {"fmul", "4s", 0x6e20dc00}, div: {"fdiv", "4s", 0x6e20fc00},
		minNumber: {"fminnm", "4s", 0x4ea0c400}, sqrt: {"fsqrt", "4s", 0x6ea1f800}, round: {"fcvtns", "4s", 0x4e21a800},
		and: {"and", "16b", 0x4e201c00}, xor: {"eor", "16b", 0x6e201c00},
		minInt: {"smin", "4s", 0x4ea06c00}, maxInt: {"smax", "4s", 0x4ea06400},
	}
	neonRelations = map[relation]opcode{
		atLeast: {"fcmge", "4s", 0x6e20e400}, above: {"fcmgt", "4s", 0x6ea0e400}, equal: {"fcmeq", "4s", 0x4e20e400},
		equalInt: {"cmeq", "4s", 0x6ea08c00}, aboveInt: {"cmgt", "4s", 0x4ea03400},
	}
)

func (t *neon) begin(name, signature string) {
	t.frame, t.pointers = newFrame(signature), 0
	t.emit(fmt.Sprintf("\n// func %s%s\nTEXT ·%[1]s(SB), NOSPLIT, $0-%[3]d", name, signature, t.Bytes()))
}

func (t *neon) end() {
	t.emit("\tRET")
	t.flush()
}

func (t *neon) pointer(arg string) pointer {
	p := operand.LabelRef(fmt.Sprintf("R%d", 5+t.pointers))
	t.pointers++
	t.emit("\tMOVD %s, %s", t.param(arg), p)
	return p
}

func (t *neon) column(arg string, i int) pointer {
	p := t.pointer(arg)
	t.emit(fmt.Sprintf("\tMOVD %d(%%s), %%[1]s", sliceSize*i), p)
	return p
}

// spread fills a vector with the low 32 bits of what an instruction loads.
func (t *neon) spread(load string) vector {
	v := t.fresh()
	t.emit("\t" + load + ", R1")
	t.emit("\tVDUP R1, %s.S4", v)
	return v
}

func (t *neon) argument(arg string) vector { return t.spread("MOVWU " + t.param(arg).Asm()) }

func (t *neon) member(p pointer, symbol string, offset int) vector {
	return t.spread(fmt.Sprintf("MOVWU (%s+%d)(%s)", symbol, offset, p.Asm()))
}

func (t *neon) constant(bits uint32) vector { return t.spread(fmt.Sprintf("MOVD $%#x", bits)) }

func (t *neon) spill(v vector) vector { return v }

// walk runs body over as many elements as the register left says, and counts it down to 0.
func (t *neon) walk(left string, body func()) {
	t.pin()
	t.emit("\tSUBS $4, " + left + "\n\tBLT vectorDone\n\nvector:")
	body()
	t.emit("\tSUBS $4, " + left + "\n\tBGE vector\n\nvectorDone:\n\tADDS $4, " + left + "\n\tBEQ tailDone\n\ntail:")
	t.single = true
	body()
	t.single = false
	t.emit("\tSUBS $1, " + left + "\n\tBNE tail\n\ntailDone:")
}

func (t *neon) each(_ int, body func()) {
	t.emit("\tMOVD %s, R0", t.param("n"))
	t.walk("R0", body)
}

// eachBit keeps the elements left of this word in R2, the word in R3 and its next bit's number in R4.
func (t *neon) eachBit(out pointer, body func() mask) {
	weights := t.fresh()
	t.emit("\tVMOVQ $0x200000001, $0x800000004, %s", weights)
	t.emit("\tMOVD %s, R0\n\tCBZ R0, done\n\nword:", t.param("n"))
	t.emit("\tMOVD $64, R2\n\tCMP R2, R0\n\tCSEL LT, R0, R2, R2\n\tSUB R2, R0\n\tMOVD ZR, R3\n\tMOVD ZR, R4")
	t.walk("R2", func() {
		bits, step := t.keep(body(), weights), "$1"
		if !t.single {
			t.emit("\tVADDV %s.S4, %[1]s", bits)
			step = "$4"
		}
		t.emit("\tVMOV %s.S[0], R1\n\tLSL R4, R1\n\tORR R1, R3\n\tADD "+step+", R4", bits)
	})
	t.emit("\tMOVD.P R3, 8(%s)\n\tCBNZ R0, word\n\ndone:", out)
}

// eachCount counts whole vectors by lane, and single elements in R2.
func (t *neon) eachCount(unroll int, result string, body func() mask) {
	count := t.constant(0)
	t.emit("\tMOVD ZR, R2")
	t.each(unroll, func() {
		if m := body(); t.single {
			t.emit("\tVMOV %s.S[0], R1\n\tSUBW R1, R2", m)
		} else {
			t.emit("\tVSUB %s.S4, %s.S4, %[2]s.S4", m, count)
		}
	})
	t.emit("\tVADDV %s.S4, %[1]s\n\tVMOV %[1]s.S[0], R1\n\tADDW R1, R2\n\tMOVW R2, %s", count, t.result(result))
}

func (t *neon) load(p pointer) vector {
	v := t.fresh()
	if t.single {
		t.emit("\tVLD1R.P 4(%s), [%s.S4]", p, v)
	} else {
		t.emit("\tVLD1.P 16(%s), [%s.S4]", p, v)
	}
	return v
}

func (t *neon) store(p pointer, v vector) {
	if t.single {
		t.emit("\tVST1.P %s.S[0], 4(%s)", v, p)
	} else {
		t.emit("\tVST1.P [%s.S4], 16(%s)", v, p)
	}
}

func (t *neon) encode(op opcode, sources ...vector) vector {
	operands := append([]vector{t.fresh()}, sources...)
	t.add(operands, func() string {
		word, syntax := op.word, ""
		for i, v := range operands {
			number := v.(*virtual).number
			word |= uint32(number) << []int{0, 5, 16}[i]
			syntax += fmt.Sprintf(", v%d.%s", number, op.lanes)
		}
		return fmt.Sprintf("\tWORD $0x%08x // %s%s", word, op.name, syntax[1:])
	})
	return operands[0]
}

func (t *neon) do(op operation, v ...vector) vector { return t.encode(neonOperations[op], v...) }

func (t *neon) test(a vector, r relation, b vector) mask {
	if r == atMost {
		return t.test(b, atLeast, a)
	}
	return t.encode(neonRelations[r], a, b)
}

func (t *neon) narrow(m mask, a vector, r relation, b vector) mask {
	return t.keep(m, t.test(a, r, b))
}

func (t *neon) either(a, b mask) mask { return t.encode(opcode{"orr", "16b", 0x4ea01c00}, a, b) }

func (t *neon) choose(m mask, yes, no vector) vector {
	v := t.fresh()
	t.emit("\tVMOV %s.B16, %s.B16\n\tVBSL %s.B16, %s.B16, %[2]s.B16", m, v, no, yes)
	return v
}

func (t *neon) keep(m mask, v vector) vector { return t.do(and, m, v) }

func (t *neon) raise(best vector, m mask, v vector) vector { return t.do(maxInt, best, t.keep(m, v)) }
