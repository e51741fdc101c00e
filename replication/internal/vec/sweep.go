package vec

import (
	"math"
	"math/bits"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/netid"
)

// ChunkLen is the number of entries in a Chunk.
const ChunkLen = 16

// Chunk is a piece of a send queue, in columns. An entry stands for one slot. That of object 0 is free.
type Chunk struct {
	Object [ChunkLen]core.Object
	// Mask is the condition mask of the slot.
	Mask [ChunkLen]core.Mask
	// Since is the tick of the oldest change not yet sent, or zero if nothing is pending.
	Since [ChunkLen]core.Tick
	// Priority is the accumulator, which is zero if nothing is pending.
	Priority [ChunkLen]float32
	// Slot holds the slot's Number, and the flags Owned and Irregular.
	Slot [ChunkLen]core.Slot

	// The rest are the columns of Acks, which only an entry that is being sent needs.
	Sent, Base, Fresh [ChunkLen]core.Tick
	Flight            [ChunkLen]uint32
}

// The parts of Chunk.Slot.
const (
	// Owned says that the connection owns the object.
	Owned core.Slot = 1 << 31
	// Irregular says that the entry may need more than a delta, may have to leave its queue once it is sent, or
	// may be held or a subobject. Without it, the entry is all that ranking and sending need.
	Irregular core.Slot = 1 << 30
	// Number leaves some bits below those for package slots.
	Number core.Slot = 1<<28 - 1
)

// Spot is all that a sweep reads of an object.
type Spot struct {
	Position netid.Vec3
	// Changed holds the condition groups in which the object changed in this tick.
	Changed core.Mask
}

// Strip is the most chunks that one call of a kernel takes. A strip and its Columns fit in the L1 cache.
const Strip = 32

// Columns is what the kernels work out for the entries of a strip.
type Columns struct {
	X, Y, Z  [Strip * ChunkLen]float32
	Priority [Strip * ChunkLen]float32
	// Flagged has a bit for each entry.
	Flagged [Strip]uint16
}

// RenewTicks is how often the baseline of a slot that keeps waiting is looked at. It is a power of two.
const RenewTicks = 64

// Eligible is the least accumulator that counts as 1. It allows for rounding in the additions.
const Eligible float32 = 1 - 255.0/(1<<24)

// Gains bounds what a pending entry adds to its accumulator in a tick, and gives what an owner adds to that.
type Gains struct {
	Floor, Ceiling, OwnerBoost float32
}

// Clamp moves a priority within the bounds. NaN counts as the floor.
func (g *Gains) Clamp(priority float32) float32 {
	if !(priority >= g.Floor) {
		return g.Floor
	}
	if priority > g.Ceiling {
		return g.Ceiling
	}
	return priority
}

// The functions below define the kernels, and are the scalar tier. They select with masks and not with branches,
// since the outcomes have no pattern.

// nonzero returns all ones unless v is zero.
func nonzero(v uint32) uint32 { return uint32(-int64(v) >> 63) }

func gatherScalar(chunks []Chunk, spots []Spot, now core.Tick, out *Columns) (flagged bool) {
	var all uint32
	for k := range chunks[:min(len(chunks), Strip)] {
		chunk := &chunks[k]
		x := (*[ChunkLen]float32)(out.X[k*ChunkLen:])
		y := (*[ChunkLen]float32)(out.Y[k*ChunkLen:])
		z := (*[ChunkLen]float32)(out.Z[k*ChunkLen:])
		var flags uint32
		for i := range ChunkLen {
			spot := &spots[chunk.Object[i]]
			x[i] = spot.Position.X
			y[i] = spot.Position.Y
			z[i] = spot.Position.Z
			since := chunk.Since[i]
			fresh := now & core.Tick(nonzero(uint32(spot.Changed&chunk.Mask[i])))
			if since == 0 {
				since = fresh
			}
			chunk.Since[i] = since
			if (now+1-since)%RenewTicks == 0 && since != 0 {
				flags |= 1 << i
			}
		}
		out.Flagged[k] = uint16(flags)
		all |= flags
	}
	return all != 0
}

func accumulateScalar(chunks []Chunk, priorities *[Strip * ChunkLen]float32, gains *Gains) (eligible int) {
	boost := math.Float32bits(gains.OwnerBoost)
	limit := math.Float32bits(Eligible) - 1
	for k := range chunks[:min(len(chunks), Strip)] {
		chunk := &chunks[k]
		priority := (*[ChunkLen]float32)(priorities[k*ChunkLen:])
		for i := range ChunkLen {
			owned := uint32(int32(chunk.Slot[i]) >> 31)
			gain := gains.Clamp(priority[i]) + math.Float32frombits(boost&owned)
			sum := math.Float32bits(chunk.Priority[i]+gain) & nonzero(uint32(chunk.Since[i]))
			chunk.Priority[i] = math.Float32frombits(sum)
			eligible += int((limit - sum) >> 31)
		}
	}
	return eligible
}

func selectScalar(chunks []Chunk, least float32, chosen []uint16) (count int) {
	// Floats that are not negative are in the same order as their bits.
	limit := math.Float32bits(least) - 1
	for k := range chunks[:min(len(chunks), Strip)] {
		p := &chunks[k].Priority
		var flags uint32
		for i := ChunkLen - 4; i >= 0; i -= 4 {
			flags = flags<<4 |
				(limit-math.Float32bits(p[i+3]))>>31<<3 |
				(limit-math.Float32bits(p[i+2]))>>31<<2 |
				(limit-math.Float32bits(p[i+1]))>>31<<1 |
				(limit-math.Float32bits(p[i]))>>31
		}
		chosen[k] = uint16(flags)
		count += bits.OnesCount32(flags)
	}
	return count
}
