// Package vec holds the kernels that only the engine needs: those that walk a send queue, and those that encode rows.
// Each is defined by its plain Go, which is the scalar tier. The assembly is written by simd/gen.
package vec

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/simd"
)

// Sweeper runs the kernels of a tier on a strip, which is from 1 to Strip chunks.
type Sweeper struct{ Tier simd.Tier }

// tier returns the tier to run, once it has checked that the assembly would stay within its columns.
func (s Sweeper) tier(strip []Chunk) simd.Tier {
	if len(strip) > Strip {
		panic("vec: a strip is too long")
	}
	return s.Tier
}

// Gather marks as pending each entry whose object changed in this tick in a way that its mask lets through,
// and copies the positions of all the entries to out. Every entry's object must have a spot.
//
// It flags the pending entries whose wait, with this tick, is a multiple of RenewTicks, and reports whether there
// are any.
func (s Sweeper) Gather(strip []Chunk, spots []Spot, now core.Tick, out *Columns) (flagged bool) {
	switch s.tier(strip) {
	case simd.AVX512:
		return gatherAVX512(&strip[0], len(strip), &spots[0], uint32(now), out) != 0
	case simd.AVX2:
		return gatherAVX2(&strip[0], len(strip), &spots[0], uint32(now), out) != 0
	default:
		return gatherScalar(strip, spots, now, out)
	}
}

// Accumulate adds to the accumulator of each pending entry its clamped priority, and the boost if it is owned.
// It returns how many accumulators are then at least Eligible.
func (s Sweeper) Accumulate(strip []Chunk, priorities *[Strip * ChunkLen]float32, gains *Gains) (eligible int) {
	switch s.tier(strip) {
	case simd.AVX512:
		return int(accumulateAVX512(&strip[0], len(strip), &priorities[0], gains))
	case simd.AVX2:
		return int(accumulateAVX2(&strip[0], len(strip), &priorities[0], gains))
	default:
		return accumulateScalar(strip, priorities, gains)
	}
}

// Select sets chosen, which has a word for each chunk, to the entries whose accumulator is at least least.
// That must be positive. It returns their number.
func (s Sweeper) Select(strip []Chunk, least float32, chosen []uint16) (count int) {
	chosen = chosen[:len(strip)]
	switch s.tier(strip) {
	case simd.AVX512:
		return selectAVX512(&strip[0], len(strip), least, &chosen[0])
	case simd.AVX2:
		return selectAVX2(&strip[0], len(strip), least, &chosen[0])
	default:
		return selectScalar(strip, least, chosen)
	}
}

// Take copies to out the pending entries that are chosen, which has a word for each chunk, and returns their number.
// It first folds their Acks up to the tick known, and refreshes them. It leaves the entries as sent.
func (s Sweeper) Take(strip []Chunk, chosen []uint16, now, known core.Tick, out *Taken) (count int) {
	chosen = chosen[:len(strip)]
	switch s.tier(strip) {
	case simd.AVX512:
		return takeAVX512(&strip[0], len(strip), &chosen[0], uint32(now), uint32(known), out, &packing)
	case simd.AVX2:
		return takeAVX2(&strip[0], len(strip), &chosen[0], uint32(now), uint32(known), out, &packing)
	default:
		return takeScalar(strip, chosen, now, known, out)
	}
}
