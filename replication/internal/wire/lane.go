package wire

import (
	"errors"
	"math/bits"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/layout"
)

// escape is the run of zeros that starts a plain value in place of a Golomb code.
const escape = 12

// MaxLaneBits bounds the code of one lane.
const MaxLaneBits = escape + 32

var errRange = errors.New("a value is out of range")

// golomb returns the exponential Golomb code of u, or if that is too long the escape and then v.
func golomb(u uint32, order uint, lane *layout.Lane, v uint32) (code uint64, n uint) {
	m := uint64(u) + 1<<(order&63)
	top := uint(bits.Len64(m)) - 1
	zeros := top - order
	if zeros >= escape {
		return uint64(v-uint32(lane.Lo)) << escape, escape + uint(lane.Bits)
	}
	return (m&^(1<<(top&63))<<1 | 1) << (zeros & 63), zeros + 1 + top
}

// readGolomb returns u, or for an escape v.
func readGolomb(r *bitstream.Reader, order uint, lane *layout.Lane) (value uint32, escaped bool) {
	next := r.Peek()
	zeros := uint(bits.TrailingZeros64(next))
	if zeros >= escape {
		return uint32(r.ReadBits(escape+int(lane.Bits))>>escape) + uint32(lane.Lo), true
	}
	top := zeros + order
	return uint32(r.ReadBits(int(zeros+1+top))>>(zeros+1) + 1<<top - 1<<order), false
}

// laneCode codes a value with no baseline.
func laneCode(lane *layout.Lane, v uint32) (code uint64, n uint) {
	if lane.Code == layout.Small {
		return golomb(v, uint(lane.Order), lane, v)
	}
	return uint64(v - uint32(lane.Lo)), uint(lane.Bits)
}

func laneBits(lane *layout.Lane, v uint32) int {
	_, n := laneCode(lane, v)
	return int(n)
}

func writeLane(w *bitstream.Writer, lane *layout.Lane, v uint32) {
	code, n := laneCode(lane, v)
	w.WriteBits(code, int(n))
}

func readLane(r *bitstream.Reader, lane *layout.Lane) (v uint32) {
	if lane.Code == layout.Small {
		v, _ = readGolomb(r, uint(lane.Order), lane)
	} else {
		v = uint32(r.ReadBits(int(lane.Bits))) + uint32(lane.Lo)
	}
	return checked(r, lane, v)
}

func checked(r *bitstream.Reader, lane *layout.Lane, v uint32) uint32 {
	if v-uint32(lane.Lo) > lane.Span {
		r.Fail(errRange)
		return uint32(lane.Lo)
	}
	return v
}

// PredictTicks is how old the earlier of two baselines may be.
const PredictTicks = 60

// Slope returns the factor, in 256ths, that carries the change between the last
// two baselines forward to now. The newer is age ticks old and the other gap
// ticks older still. Zero means no prediction: gap is zero, or too short to trust.
func Slope(age, gap uint32) int32 {
	return int32(slopes[min(age, 63)][min(gap, 63)])
}

var slopes = func() (table [64][64]uint16) {
	for age := range table {
		for gap := 1; age+gap <= PredictTicks; gap++ {
			if age <= 16*gap {
				table[age][gap] = uint16((256*age + gap/2) / gap)
			}
		}
	}
	return table
}()

// predict returns the expected value of a lane, and the order of the code for the
// residual: the faster it moves, the less exact the guess.
func predict(lane *layout.Lane, base, older uint32, slope int32) (guess uint32, order uint) {
	if slope == 0 {
		return base, uint(lane.Order)
	}
	move := int32((int64(wrap(lane, base-older))*int64(slope) + 128) >> 8)
	return base + uint32(move), uint(min(bits.Len32(uint32(move^move>>31)>>3|1), 16))
}

// wrap reads a difference as signed, and for an angle the short way round.
func wrap(lane *layout.Lane, d uint32) int32 { return int32(d<<(lane.Wrap&31)) >> (lane.Wrap & 31) }

func readDelta(r *bitstream.Reader, lane *layout.Lane, base, older uint32, slope int32) uint32 {
	guess, order := predict(lane, base, older, slope)
	v, escaped := readGolomb(r, order, lane)
	if !escaped {
		v = (guess + (v>>1 ^ -(v & 1))) << lane.Wrap >> lane.Wrap
	}
	return checked(r, lane, v)
}
