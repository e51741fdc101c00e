package viewer

import (
	"encoding/binary"
	"math"
)

// point is a position in thousandths of the game's unit, which is finer than a map can show.
type point [3]int64

const pointsPerUnit = 1000

// farthest keeps every point and difference exact in a JavaScript number.
const farthest = 1e12

// pointAt reports false for a position that is not a number or is too far out to draw.
func pointAt(position [3]float64) (point, bool) {
	var p point
	for axis, v := range position {
		if !(math.Abs(v) <= farthest) {
			return p, false
		}
		p[axis] = int64(math.Round(v * pointsPerUnit))
	}
	return p, true
}

// path is where one thing is over time, as a list of steps. A step is a varint of twice the ticks since
// the step before, plus 1 if the thing is present. A present thing's move follows, as three zigzag varints.
type path struct {
	// from is the first tick of interest. Of the steps up to it, only the newest is kept.
	from uint32

	steps []byte
	count int

	// These describe the newest step.
	tick    uint32
	at      point
	present bool
}

// set says that from a tick on the thing is at a point, or else is absent.
func (p *path) set(tick uint32, at point, present bool) {
	if present == p.present && (!present || at == p.at) {
		return
	}
	if tick <= p.from {
		*p = path{from: p.from, steps: p.steps[:0]}
		if !present {
			return
		}
	}
	// Only a capture that was made by hand goes back in time.
	tick = max(tick, p.tick)
	head := 2 * uint64(tick-p.tick)
	p.count++
	p.tick = tick
	p.present = present
	if !present {
		p.steps = binary.AppendUvarint(p.steps, head)
		return
	}
	p.steps = binary.AppendUvarint(p.steps, head+1)
	for axis := range at {
		p.steps = binary.AppendVarint(p.steps, at[axis]-p.at[axis])
	}
	p.at = at
}

// appendTo appends the object's number, the count of steps and the steps, unless there are none.
func (p *path) appendTo(dst []byte, object int) []byte {
	if p.count == 0 {
		return dst
	}
	dst = binary.AppendUvarint(dst, uint64(object))
	dst = binary.AppendUvarint(dst, uint64(p.count))
	return append(dst, p.steps...)
}
