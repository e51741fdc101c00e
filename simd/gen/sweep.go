package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These are the constants of package vec, whose sweep.go defines the kernels of this file.
const (
	chunkLen   = 16
	renewTicks = 64
	eligible   = 1 - 255.0/(1<<24)
)

// vecKernel is a kernel of package vec.
type vecKernel struct {
	name, signature string
	emit            func(*sweep)
}

var sweepKernels = []vecKernel{
	{"gather", "(chunks *Chunk, n int, spots *Spot, now uint32, out *Columns) (flags uint32)", (*sweep).gather},
	{"accumulate", "(chunks *Chunk, n int, priorities *float32, gains *Gains) (count uint32)", (*sweep).accumulate},
	{"select", "(chunks *Chunk, n int, least float32, chosen *uint16) (count int)", (*sweep).selectAtLeast},
	{
		"take", "(chunks *Chunk, n int, chosen *uint16, now, known uint32, out *Taken, packing *[256][8]uint8) (count int)",
		(*sweep).take,
	},
	{"cross", "(mask *uint64, x, y, radiusSq, oldX, oldY, oldRadiusSq *float32, n int, eyes *Eyes)", (*sweep).cross},
}

// sweep emits the kernels that walk a send queue. A chunk is a whole number of vectors, so no loop has a tail.
type sweep struct {
	target
	cpu   *x86
	chunk reg.Register
	part  int // This is which vector of the chunk is being emitted.
}

// generateVec writes some of one tier's kernels, to files whose names start with a prefix.
func generateVec(dir, prefix, tier string, kernels []vecKernel, t target, cpu *x86) error {
	present := header + "//go:build !purego\n\n"
	declarations := present + "package vec\n"
	stubs := header + "//go:build !amd64 || purego\n\npackage vec\n"
	for _, k := range kernels {
		t.begin(k.name+tier, k.signature)
		k.emit(&sweep{target: t, cpu: cpu})
		t.end()
		function := k.name + tier + k.signature
		declarations += fmt.Sprintf("\n//go:noescape\nfunc %s\n", function)
		stubs += fmt.Sprintf("\nfunc %s {\n\tpanic(\"vec: this build has no %s\")\n}\n", function, tier)
	}
	text, err := t.text()
	write := func(suffix, content string) error {
		return os.WriteFile(filepath.Join(dir, prefix+"_"+strings.ToLower(tier)+suffix), []byte(content), 0o644)
	}
	return errors.Join(err,
		write("_amd64.s", present+"#include \"go_asm.h\"\n#include \"textflag.h\"\n"+text),
		write("_amd64.go", declarations),
		write("_other.go", stubs),
	)
}

func (s *sweep) address(arg string) reg.Register { return s.pointer(arg).(reg.Register) }

// cursor is a pointer that moves on by so many bytes for each chunk.
type cursor struct {
	at   reg.Register
	step int
}

// eachVector runs body over every vector of the n chunks, n being at least 1.
func (s *sweep) eachVector(body func(), cursors ...cursor) {
	s.chunk = s.address("chunks")
	n := s.address("n")
	s.cpu.Label("chunk")
	for s.part = range chunkLen / s.cpu.lanes {
		body()
	}
	s.cpu.LEAQ(operand.Mem{Symbol: operand.Symbol{Name: "Chunk__size"}, Base: s.chunk}, s.chunk)
	for _, c := range cursors {
		s.cpu.ADDQ(operand.U8(c.step), c.at)
	}
	s.cpu.DECQ(n)
	s.cpu.JNE(operand.LabelRef("chunk"))
}

// of addresses the present vector of a column that starts at a symbol of go_asm.h, or with none at base itself.
func (s *sweep) of(base reg.Register, symbol string) operand.Mem {
	return operand.Mem{Symbol: operand.Symbol{Name: symbol}, Base: base, Disp: 4 * s.cpu.lanes * s.part}
}

func (s *sweep) read(column string) vector { return s.cpu.register(s.of(s.chunk, "Chunk_"+column)) }

// op emits an instruction into a new vector. Operands are in Go's order, the last source first.
func (s *sweep) op(instruction func(...operand.Op), operands ...operand.Op) vector {
	v := s.cpu.fresh()
	instruction(append(operands, v)...)
	return v
}

// storeFlags writes a mask to its bits of the chunk's word, and returns them.
func (s *sweep) storeFlags(m mask, word operand.Mem) reg.GPVirtual {
	bits := s.cpu.GP32()
	s.cpu.moveMask(m, bits)
	at := word.Offset(s.part)
	if s.cpu.lanes == chunkLen {
		s.cpu.MOVW(bits.As16(), at)
	} else {
		s.cpu.MOVB(bits.As8(), at)
	}
	return bits
}

// loadSpots returns the four members of the spots of the present vector's objects.
func (s *sweep) loadSpots(spots reg.Register) (x, y, z, changed vector) {
	c := s.cpu
	columns := s.loadQuads(func(lane int) operand.Mem {
		index := c.GP64()
		c.MOVL(s.of(s.chunk, "Chunk_Object").Offset(4*lane), index.As32())
		c.ADDL(index.As32(), index.As32())
		return operand.Mem{Base: spots, Index: index, Scale: 8}
	})
	return columns[0], columns[1], columns[2], columns[3]
}

// loadQuads returns four vectors, of which the k'th holds for each lane the k'th word at that lane's address.
// One load for each lane and a transposition are faster than four gather instructions.
func (s *sweep) loadQuads(address func(lane int) operand.Mem) [4]vector {
	c := s.cpu
	var rows [4]reg.VecVirtual
	for i := range rows {
		rows[i] = c.fresh()
		for quarter := range c.lanes / 4 {
			quad := address(4*quarter + i)
			switch {
			case quarter == 0 && c.lanes == chunkLen:
				c.VBROADCASTF32X4(quad, rows[i])
			case quarter == 0:
				c.VBROADCASTF128(quad, rows[i])
			case c.lanes == chunkLen:
				c.VINSERTF32X4(operand.U8(quarter), quad, rows[i], rows[i])
			default:
				c.VINSERTF128(operand.U8(quarter), quad, rows[i], rows[i])
			}
		}
	}
	return s.transposeQuads(rows)
}

// transposeQuads transposes, within each group of four lanes, the square that four vectors make.
func (s *sweep) transposeQuads(rows [4]reg.VecVirtual) [4]vector {
	c := s.cpu
	xy01, xy23 := s.op(c.VUNPCKLPS, rows[1], rows[0]), s.op(c.VUNPCKLPS, rows[3], rows[2])
	zc01, zc23 := s.op(c.VUNPCKHPS, rows[1], rows[0]), s.op(c.VUNPCKHPS, rows[3], rows[2])
	return [4]vector{
		s.op(c.VUNPCKLPD, xy23, xy01),
		s.op(c.VUNPCKHPD, xy23, xy01),
		s.op(c.VUNPCKLPD, zc23, zc01),
		s.op(c.VUNPCKHPD, zc23, zc01),
	}
}

func (s *sweep) gather() {
	c := s.cpu
	spots := s.address("spots")
	out, flagged := s.address("out"), s.address("out")
	zero, now := s.constant(0), s.argument("now")
	period := s.constant(renewTicks - 1)
	// A wait is a multiple of the period if it began in a tick that is congruent to the next one.
	phase := s.do(and, s.op(c.VPADDD, s.constant(1), now), period)
	all := c.immediate(0)
	s.eachVector(func() {
		x, y, z, changed := s.loadSpots(spots)
		c.VMOVUPS(x, s.of(out, "Columns_X"))
		c.VMOVUPS(y, s.of(out, "Columns_Y"))
		c.VMOVUPS(z, s.of(out, "Columns_Z"))
		unseen := s.test(s.do(and, changed, s.read("Mask")), equalInt, zero)
		since := s.read("Since")
		since = s.choose(s.test(since, equalInt, zero), s.choose(unseen, zero, now), since)
		c.VMOVUPS(since, s.of(s.chunk, "Chunk_Since"))
		// An idle entry is given a phase that never matches.
		own := s.choose(s.test(since, equalInt, zero), s.op(c.VPADDD, period, period), s.do(and, since, period))
		word := operand.Mem{Symbol: operand.Symbol{Name: "Columns_Flagged"}, Base: flagged}
		c.ORL(s.storeFlags(s.test(own, equalInt, phase), word), all)
	}, cursor{out, 4 * chunkLen}, cursor{flagged, 2})
	c.MOVL(all, c.result("flags"))
}

func (s *sweep) accumulate() {
	c := s.cpu
	priorities, gains := s.address("priorities"), s.pointer("gains")
	floor, ceiling := s.member(gains, "Gains_Floor", 0), s.member(gains, "Gains_Ceiling", 0)
	boost := s.member(gains, "Gains_OwnerBoost", 0)
	zero, one := s.constant(0), s.constant(1)
	least := s.constant(math.Float32bits(eligible))
	count := s.constant(0)
	s.eachVector(func() {
		gain := c.register(s.of(priorities, ""))
		gain = s.do(minNumber, s.choose(s.test(gain, atLeast, floor), gain, floor), ceiling)
		gain = s.do(add, gain, s.keep(s.test(zero, aboveInt, s.read("Slot")), boost))
		sum := s.choose(s.test(s.read("Since"), equalInt, zero), zero, s.do(add, s.read("Priority"), gain))
		c.VMOVUPS(sum, s.of(s.chunk, "Chunk_Priority"))
		c.VPADDD(s.keep(s.test(sum, atLeast, least), one), count, count)
	}, cursor{priorities, 4 * chunkLen})

	lanes := c.AllocLocal(4 * c.lanes)
	c.VMOVUPS(count, lanes)
	total := c.immediate(0)
	for i := range c.lanes {
		c.ADDL(lanes.Offset(4*i), total)
	}
	c.MOVL(total, c.result("count"))
}

func (s *sweep) selectAtLeast() {
	c := s.cpu
	chosen, least := s.address("chosen"), s.argument("least")
	count := c.GP64()
	c.XORL(count.As32(), count.As32())
	s.eachVector(func() {
		flags := s.storeFlags(s.test(s.read("Priority"), atLeast, least), operand.Mem{Base: chosen})
		c.POPCNTL(flags, flags)
		c.ADDL(flags, count.As32())
	}, cursor{chosen, 2})
	c.MOVQ(count, c.result("count"))
}

func (s *sweep) cross() {
	c := s.cpu
	eyes := s.address("eyes")
	inRange := func(x, y, radiusSq string, eye int) func() mask {
		xs, ys, radii := s.pointer(x), s.pointer(y), s.pointer(radiusSq)
		eyeX, eyeY := c.broadcast(operand.Mem{Base: eyes, Disp: eye}), c.broadcast(operand.Mem{Base: eyes, Disp: eye + 4})
		return func() mask {
			dx, dy := s.do(sub, s.load(xs), eyeX), s.do(sub, s.load(ys), eyeY)
			return s.test(s.do(add, s.do(mul, dx, dx), s.do(mul, dy, dy)), atMost, s.load(radii))
		}
	}
	now, was := inRange("x", "y", "radiusSq", 0), inRange("oldX", "oldY", "oldRadiusSq", 8)
	s.eachBit(s.pointer("mask"), func() mask {
		a, b := now(), was()
		if c.lanes != chunkLen {
			return s.do(xor, a, b)
		}
		differs := c.K()
		c.KXORW(a, b, differs)
		return differs
	})
}
