// Package vec holds the kernels that only the engine needs: three that sweep a send queue, and one that encodes a row.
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
// It flags the pending entries whose wait, with this tick, is a multiple of RenewTicks, and reports whether there are any.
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

// Select flags the entries whose accumulator is at least least, which must be positive.
func (s Sweeper) Select(strip []Chunk, least float32, out *Columns) {
	switch s.tier(strip) {
	case simd.AVX512:
		selectAVX512(&strip[0], len(strip), least, out)
	case simd.AVX2:
		selectAVX2(&strip[0], len(strip), least, out)
	default:
		selectScalar(strip, least, out)
	}
}
