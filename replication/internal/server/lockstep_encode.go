package server

import (
	"math"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/mem"
)

// stepEncoder is a worker's memory for the deltas of slots in lockstep.
type stepEncoder struct {
	// stepBodies has a table by track for each lag, since a delta in lockstep depends
	// on nothing else. An item of no bits is not yet encoded.
	stepBodies []item
	lags       uint32 // the set of those whose table is of this tick
	merged     []item
}

// bodiesFrom returns the table of deltas whose baselines are of a tick.
func (w *worker) bodiesFrom(acked uint32) []item {
	s := w.s
	lag, n := s.tick-acked, len(s.tracks)
	w.stepBodies = sized(w.stepBodies, trackTicks*n)
	table := w.stepBodies[int(lag)*n:][:n]
	if w.lags>>lag&1 == 0 {
		w.lags |= 1 << lag
		clear(table)
		mem.Prefetch(s.rowsAt(acked))
		// The rows of the tick before this one are still warm from quantize.
		for tick := acked - 1; tick <= acked && tick+1 < s.tick; tick++ {
			s.rows.Prefetch(unsafe.Slice((*uint32)(unsafe.SliceData(s.rowsAt(tick))), len(s.rowsAt(tick))), usualRow)
		}
	}
	return table
}

// addSteppers sets w.deltas to w.items and the deltas of the slots in lockstep, in order of slot. It returns the bits of the latter.
func (w *worker) addSteppers(c *conn) (bits int) {
	c.tidySteppers()
	w.merged = sized(w.merged, len(w.items)+len(c.steppers))
	w.deltas = w.merged
	out, others := w.merged, w.items
	// The client may have acknowledged only the first packets of a tick, which makes two lags.
	split := stepperAt(c.steppers, c.resolved.below)
	for _, steppers := range [...][]stepper{c.steppers[:split], c.steppers[split:]} {
		if len(steppers) == 0 {
			continue
		}
		acked := c.ackedTick(steppers[0].slot)
		table := w.bodiesFrom(acked)
		for len(steppers) > 0 {
			below := uint32(math.MaxUint32)
			if len(others) > 0 {
				below = others[0].slot
			}
			count, n := takeBodies(steppers, below, table, out)
			switch steppers, out, bits = steppers[count:], out[count:], bits+n; {
			case len(steppers) == 0:
			case steppers[0].slot > below:
				out[0] = others[0]
				out, others = out[1:], others[1:]
			default:
				w.encodeTracks(steppers, acked, table)
			}
		}
	}
	copy(out, others)
	return bits
}

// encodeTracks encodes the deltas of the first steppers, up to one that is already in the table.
func (w *worker) encodeTracks(steppers []stepper, acked uint32, table []item) {
	s := w.s
	rows, bases, olders, slope := s.rowsAt(s.tick), s.rowsAt(acked), s.rowsAt(acked-1), s.slope(acked, 1)
	for _, p := range steppers {
		body, class := &table[p.track], s.tracks[p.track].class
		if body.bits != 0 {
			return
		}
		body.code, body.bits = w.encodeDelta(class, rows[p.track], newKey(bases[p.track], olders[p.track], slope, s.classes[class].usual))
	}
}

// takeBodies makes items for the first steppers, while they are below a slot and already
// encoded. It returns their number and their bits. It calls nothing, so it stays in registers.
func takeBodies(steppers []stepper, below uint32, table, out []item) (count, bits int) {
	out = out[:len(steppers)]
	for j, p := range steppers {
		body := &table[p.track]
		if p.slot > below || body.bits == 0 {
			return j, bits
		}
		out[j] = item{body.code, body.bits, p.slot}
		bits += int(body.bits)
	}
	return len(steppers), bits
}
