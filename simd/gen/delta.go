package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const deltaSignature = "(dst *byte, groups *group, n int, " +
	"row, base, older *uint32, slope int32, mask uint32) (bits int)"

// escape is that of package wire: the run of zeros that starts a plain value.
const escape = 12

// generateDelta writes the kernel of package vec. It is integer code with
// shuffles, so it is written for AVX2 alone and not against a target.
func generateDelta(dir string) error {
	d := &delta{x86: &newAVX2().x86, constants: map[uint64]operand.Mem{}}
	d.emit()
	text, err := d.text()
	write := func(name, content string) error {
		return os.WriteFile(filepath.Join(dir, name), []byte(header+content), 0o644)
	}
	return errors.Join(err,
		write("delta_amd64.s", "//go:build !purego\n\n#include \"go_asm.h\"\n#include \"textflag.h\"\n"+text),
		write("delta_amd64.go", "//go:build !purego\n\npackage vec\n\n//go:noescape\nfunc deltaAVX2"+deltaSignature+"\n"),
		write("delta_other.go", "//go:build !amd64 || purego\n\npackage vec\n\nfunc deltaAVX2"+deltaSignature+" {\n\tpanic(\"vec: this build has no AVX2\")\n}\n"),
	)
}

type delta struct {
	*x86
	group     reg.Register
	constants map[uint64]operand.Mem
}

// op emits an instruction into a new vector. Operands are in Go's order, the last source first.
func (d *delta) op(instruction func(...operand.Op), operands ...operand.Op) reg.VecVirtual {
	v := d.YMM()
	instruction(append(operands, v)...)
	return v
}

func two(f func(a, b operand.Op)) func(...operand.Op) {
	return func(o ...operand.Op) { f(o[0], o[1]) }
}

func three(f func(a, b, c operand.Op)) func(...operand.Op) {
	return func(o ...operand.Op) { f(o[0], o[1], o[2]) }
}

// quads returns a vector in memory with v in each 64-bit lane.
func (d *delta) quads(v uint64) operand.Mem {
	if _, ok := d.constants[v]; !ok {
		d.constants[v] = d.StaticGlobal(fmt.Sprintf("all%016x", v))
		d.DataAttributes(attr.RODATA | attr.NOPTR)
		for range 4 {
			d.AppendDatum(operand.U64(v))
		}
	}
	return d.constants[v]
}

func (d *delta) each(v uint32) operand.Mem { return d.quads(uint64(v)<<32 | uint64(v)) }

func (d *delta) of(member string) operand.Mem {
	return operand.Mem{Symbol: operand.Symbol{Name: "group_" + member}, Base: d.group}
}

func (d *delta) and(a, b operand.Op) reg.VecVirtual { return d.op(three(d.VPAND), a, b) }
func (d *delta) or(a, b operand.Op) reg.VecVirtual  { return d.op(three(d.VPOR), a, b) }
func (d *delta) xor(a, b operand.Op) reg.VecVirtual { return d.op(three(d.VPXOR), a, b) }
func (d *delta) add(a, b operand.Op) reg.VecVirtual { return d.op(d.VPADDD, a, b) }

// less returns a - b.
func (d *delta) less(a, b operand.Op) reg.VecVirtual { return d.op(d.VPSUBD, b, a) }

// pick returns yes where a mask is set, and no elsewhere.
func (d *delta) pick(mask, yes, no operand.Op) reg.VecVirtual {
	v := d.YMM()
	d.VPBLENDVB(mask, yes, no, v)
	return v
}

// wrap reads a difference as signed, and for an angle the short way round.
func (d *delta) wrap(v operand.Op) reg.VecVirtual {
	return d.op(d.VPSRAVD, d.of("wrap"), d.op(d.VPSLLVD, d.of("wrap"), v))
}

// log2 returns bias plus the index of the top bit of each lane, which must be positive and convert to a float
// without rounding up to a power of two.
func (d *delta) log2(v operand.Op, bias uint32) reg.VecVirtual {
	return d.less(d.op(d.VPSRLD, operand.U8(23), d.op(d.VCVTDQ2PS, v)), d.each(127-bias))
}

func (d *delta) emit() {
	d.begin("deltaAVX2", deltaSignature)
	load := func(arg string) reg.Register { return d.pointer(arg).(reg.Register) }
	out, n, rows := load("dst"), load("n"), []reg.Register{load("row"), load("base"), load("older")}
	d.group = load("groups")
	slope, conditions := d.argument("slope"), d.argument("mask")
	zero := d.YMM()
	d.VPXOR(zero, zero, zero)
	// partial holds the used bits of the word at out.
	partial, used := d.GP64(), d.GP64()
	d.XORL(partial.As32(), partial.As32())
	d.XORL(used.As32(), used.As32())

	d.Label("group")
	offset := d.GP64()
	d.MOVQ(d.of("offset"), offset)
	var v [3]operand.Op
	for i, p := range rows {
		v[i] = d.op(two(d.VMOVDQU), operand.Mem{Base: p, Index: offset, Scale: 1})
	}
	value, zeros, size := d.code(v[0], v[1], v[2], slope, zero)

	d.Comment("A lane goes out if its field differs and is in the condition mask. A mask bit needs only the latter.")
	changed := d.GP32()
	d.VMOVMSKPS(d.op(d.VPCMPEQD, v[0], v[1]), changed)
	d.NOTL(changed)
	same := d.op(d.VPCMPEQD, zero, d.and(d.of("field"), d.spread(changed)))
	hidden := d.op(d.VPCMPEQD, zero, d.and(d.of("section"), conditions))
	silent, masked := d.or(same, hidden), d.op(three(d.VPANDN), d.of("masked"), hidden)
	value, size = d.op(three(d.VPANDN), value, silent), d.add(masked, d.op(three(d.VPANDN), size, silent))
	d.pack(value, d.add(zeros, masked), d.op(three(d.VPANDN), masked, same), size, zero, out, partial, used)

	d.LEAQ(d.of("_size"), d.group)
	d.DECQ(n)
	d.JNE(operand.LabelRef("group"))
	d.SUBQ(d.param("dst"), out)
	d.LEAQ(operand.Mem{Base: used, Index: out, Scale: 8}, used)
	d.MOVQ(used, d.result("bits"))
	d.end()
}

func (d *delta) spread(r reg.Register) reg.VecVirtual {
	x := d.XMM()
	d.VMOVD(r, x)
	return d.op(d.VPBROADCASTD, x)
}

// code returns the code of each lane as a value that follows some zeros, and the size of the two together.
func (d *delta) code(row, base, older, slope, zero operand.Op) (value, zeros, size operand.Op) {
	d.Comment("The predicted move is (last*slope + 128) >> 8, in two halves so that no bit is lost.")
	last := d.wrap(d.less(base, older))
	move := d.add(d.op(d.VPMULLD, slope, d.op(d.VPSRAD, operand.U8(8), last)),
		d.op(d.VPSRLD, operand.U8(8), d.add(d.each(128), d.op(d.VPMULLD, slope, d.and(d.each(255), last)))))
	speed := d.op(d.VPSRLD, operand.U8(3), d.xor(move, d.op(d.VPSRAD, operand.U8(31), move)))
	predicts := d.op(three(d.VPANDN), d.of("isDelta"), d.op(d.VPCMPEQD, zero, slope))
	speed = d.op(d.VPMINUD, d.each(1<<16-1), d.or(d.each(1), speed))
	order := d.pick(predicts, d.log2(speed, 1), d.op(two(d.VMOVDQU), d.of("order")))

	d.Comment("The Golomb code of the residual, or in a Small lane of the value. Past 2^30 all escape alike.")
	miss := d.wrap(d.less(d.less(row, base), move))
	u := d.pick(d.op(two(d.VMOVDQU), d.of("isDelta")), d.xor(d.add(miss, miss), d.op(d.VPSRAD, operand.U8(31), miss)), row)
	one := d.op(two(d.VMOVDQU), d.each(1))
	m := d.add(d.op(d.VPMINUD, d.each(1<<30), u), d.op(d.VPSLLVD, order, one))
	top := d.log2(d.op(three(d.VPANDN), m, d.op(d.VPSRLD, operand.U8(8), m)), 0)
	run := d.less(top, order)
	rest := d.xor(m, d.op(d.VPSLLVD, top, one))

	d.Comment("A Fixed lane has its plain value, and so has an escape.")
	golomb := d.and(d.of("isCoded"), d.op(d.VPCMPGTD, run, d.op(two(d.VMOVDQU), d.each(escape))))
	zeros = d.and(d.of("isCoded"), d.op(d.VPMINUD, d.each(escape), run))
	value = d.pick(golomb, d.or(one, d.add(rest, rest)), d.less(row, d.of("lo")))
	return value, zeros, d.add(zeros, d.pick(golomb, d.add(one, top), d.op(two(d.VMOVDQU), d.of("bits"))))
}

// pack appends value<<shift|low of each lane, in its size. It makes a whole word of output at a time.
func (d *delta) pack(value, shift, low, size, zero operand.Op, out reg.Register, partial, used reg.GPVirtual) {
	d.Comment("Each code starts at the sum of the sizes before it.")
	start := d.less(d.spread(used.As32()), size)
	sum := d.add(size, d.op(three(d.VPSLLDQ), operand.U8(4), size))
	sum = d.add(sum, d.op(three(d.VPSLLDQ), operand.U8(8), sum))
	carry, halves := d.YMM(), d.op(d.VPSHUFD, operand.U8(0xFF), sum)
	d.VPERM2I128(operand.U8(0x08), halves, halves, carry)
	start = d.add(start, d.add(sum, carry))
	total, upper := d.GP64(), d.XMM()
	d.VEXTRACTI128(operand.U8(1), halves, upper)
	d.VPADDD(halves.AsX(), upper, upper)
	d.VMOVD(upper, total.As32())
	d.ADDQ(total, used)

	var codes, starts []operand.Op
	for _, widen := range []func(operand.Op) operand.Op{
		func(v operand.Op) operand.Op { return d.and(d.quads(1<<32-1), v) },
		func(v operand.Op) operand.Op { return d.op(d.VPSRLQ, operand.U8(32), v) },
	} {
		codes = append(codes, d.or(widen(low), d.op(d.VPSLLVQ, widen(shift), widen(value))))
		starts = append(starts, widen(start))
	}

	d.Label("word")
	d.Comment("A shift by a negative count, or by 64 or more, gives zero.")
	var parts []operand.Op
	for i, code := range codes {
		parts = append(parts, d.or(d.op(d.VPSLLVQ, starts[i], code), d.op(d.VPSRLVQ, d.op(d.VPSUBQ, starts[i], zero), code)))
	}
	all, a, b, word := d.or(parts[0], parts[1]), d.XMM(), d.XMM(), d.GP64()
	d.VEXTRACTI128(operand.U8(1), all, a)
	d.VPOR(all.AsX(), a, a)
	d.VPSRLDQ(operand.U8(8), a, b)
	d.VPOR(a, b, a)
	d.VMOVQ(a, word)
	d.ORQ(word, partial)
	d.MOVQ(partial, operand.Mem{Base: out})
	d.CMPQ(used, operand.U8(64))
	d.JB(operand.LabelRef("packed"))
	d.XORL(partial.As32(), partial.As32())
	d.SUBQ(operand.U8(64), used)
	d.ADDQ(operand.U8(8), out)
	for _, start := range starts {
		d.VPSUBQ(d.quads(64), start, start)
	}
	d.JMP(operand.LabelRef("word"))
	d.Label("packed")
}
