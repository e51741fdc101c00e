package main

import (
	"regexp"

	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
)

type (
	vector  = operand.Op // 32-bit lanes, of floats or of integers
	mask    = operand.Op // one truth value a lane
	pointer = operand.Op
)

// operation is a lane-wise function of one or two vectors.
type operation int

const (
	add operation = iota
	sub
	mul
	div
	minNumber // b where a is NaN
	sqrt
	round // to int32, half to even. Defined below 2^31; the least int32 for anything under it
	and
	xor
	minInt
	maxInt
)

// relation is a lane-wise test of two vectors. Those on floats fail for a NaN.
type relation int

const (
	atMost relation = iota
	atLeast
	above
	equal
	equalInt
	aboveInt
)

// target emits the code of one tier. Every kernel has an argument n, its number of elements.
type target interface {
	begin(name, signature string)
	end()
	// text returns the assembly of all the functions.
	text() (string, error)

	// pointer loads an argument, and column the data of slice i in the array that an argument points to.
	pointer(arg string) pointer
	column(arg string, i int) pointer
	// argument, member and constant fill a vector with one value. A member's offset may use go_asm.h.
	argument(arg string) vector
	member(p pointer, symbol string, offset int) vector
	constant(bits uint32) vector
	// spill lets a target that is short of registers keep v in memory.
	spill(v vector) vector

	// each runs body over the n elements, unroll vectors at a time if that helps.
	// A body loads or stores each pointer once, and touches no memory past n.
	each(unroll int, body func())
	// eachBit is like each, and packs the masks into the words at out.
	eachBit(out pointer, body func() mask)
	// eachCount is like each, and returns for how many elements the mask held, modulo 2^32.
	eachCount(unroll int, result string, body func() mask)
	load(p pointer) vector
	store(p pointer, v vector)

	do(op operation, operands ...vector) vector
	test(a vector, r relation, b vector) mask
	// narrow is m and test(a, r, b).
	narrow(m mask, a vector, r relation, b vector) mask
	either(a, b mask) mask
	choose(m mask, yes, no vector) vector
	// keep is v where m holds, and 0 elsewhere.
	keep(m mask, v vector) vector
	// raise is maxInt(best, v) where m holds, for a best that is not negative. It may overwrite best.
	raise(best vector, m mask, v vector) vector
}

// frame locates the arguments of a function.
type frame struct{ *gotypes.Signature }

var pointerType = regexp.MustCompile(`\*[\w\[\]]+`)

func newFrame(signature string) frame {
	// Only sizes matter, and the types of package simd are unknown here.
	return frame{must(gotypes.ParseSignature("func" + pointerType.ReplaceAllString(signature, "*byte")))}
}

func (f frame) param(name string) operand.Mem  { return must(f.Params().Lookup(name).Resolve()).Addr }
func (f frame) result(name string) operand.Mem { return must(f.Results().Lookup(name).Resolve()).Addr }

// sliceSize is the size of a slice header, in bytes.
const sliceSize = 24

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
