package server

import (
	"math/bits"
	"unsafe"
)

// stepEncoder is a worker's memory for the deltas of slots in lockstep.
type stepEncoder struct {
	// stepBodies has, for each lag, a table by track. A delta in lockstep depends on nothing else.
	stepBodies []stepBody
	lags       uint32 // the set of those whose table is of this tick
	merged     []item
}

// stepBody is an item's code and bits in one word, or zero if it is not yet encoded.
type stepBody uint64

const longBody = 0xFF

func packBody(code uint64, bits uint32) stepBody {
	if bits <= wordBits {
		return stepBody(code<<8 | uint64(bits))
	}
	return stepBody(code<<24 | uint64(bits)<<8 | longBody)
}

func (b stepBody) unpack() (code uint64, bits uint32) {
	if uint8(b) != longBody {
		return uint64(b >> 8), uint32(uint8(b))
	}
	return uint64(b >> 24), uint32(uint16(b >> 8))
}

// bodiesFrom returns the table of deltas whose baselines are of a tick.
func (w *worker) bodiesFrom(acked uint32) []stepBody {
	s := w.s
	lag, n := s.tick-acked, len(s.tracks)
	w.stepBodies = sized(w.stepBodies, trackTicks*n)
	table := w.stepBodies[int(lag)*n:][:n]
	if w.lags>>lag&1 == 0 {
		w.lags |= 1 << lag
		clear(table)
		// The rows of the tick before this one are still warm from quantize.
		for tick := acked - 1; tick <= acked && tick+1 < s.tick; tick++ {
			rows := s.rowsAt(tick)
			s.rows.Prefetch(unsafe.Slice((*uint32)(unsafe.SliceData(rows)), len(rows)), 6)
		}
	}
	return table
}

// addSteppers sets w.deltas to w.items and the deltas of the slots in lockstep, in order of slot. It returns the bits of the latter.
func (w *worker) addSteppers(c *conn) (bits int) {
	w.merged = sized(w.merged, len(w.items)+c.steppers)
	out, from := w.merged, uint32(0)
	for _, it := range w.items {
		count, n := w.encodeSteppers(c, from, it.slot, out)
		out[count] = it
		out, from, bits = out[count+1:], it.slot, bits+n
	}
	_, n := w.encodeSteppers(c, from, uint32(len(c.follows)), out)
	w.deltas = w.merged
	return bits + n
}

// encodeSteppers makes the items of the slots in lockstep in a range, and returns their number and their bits.
func (w *worker) encodeSteppers(c *conn, from, to uint32, out []item) (count, bits int) {
	s := w.s
	for to = min(to, uint32(len(c.follows))); from < to; {
		// The client may have acknowledged only the first packets of a tick.
		acked, end := c.ackedTick(from), min(to, from|63+1)
		if from < c.resolved.below {
			end = min(end, c.resolved.below)
		}
		page := from &^ 63
		word := c.inStep[from/64] >> (from - page) << (from - page) & (1<<(end-page) - 1)
		if from = end; word == 0 {
			continue
		}
		table, follows := w.bodiesFrom(acked), (*[64]uint32)(c.follows[page:])
		for word != 0 {
			var n, size int
			n, size, word = takeBodies(word, page, follows, table, out[count:])
			count, bits = count+n, bits+size
			for rest := word; rest != 0; rest &= rest - 1 {
				if k := follows[lowest(rest)]; table[k] == 0 {
					class := s.tracks[k].class
					sl := slot{base: s.rowsAt(acked)[k], older: s.rowsAt(acked - 1)[k], baseTick: acked, gap: 1, audience: s.classes[class].usual}
					table[k] = packBody(w.encodeDelta(class, s.rowsAt(s.tick)[k], s.key(&sl)))
				}
			}
		}
	}
	return count, bits
}

func lowest(word uint64) uint32 { return uint32(bits.TrailingZeros64(word)) & 63 }

// takeBodies makes items for some slots of one page, up to the first that is not yet
// encoded, and returns the slots that are left. It calls nothing, so it stays in registers.
func takeBodies(word uint64, page uint32, follows *[64]uint32, table []stepBody, out []item) (count, bits int, left uint64) {
	for ; word != 0; word &= word - 1 {
		bit := lowest(word)
		body := table[follows[bit]]
		if body == 0 {
			break
		}
		it := &out[count]
		it.code, it.bits = body.unpack()
		it.slot = page + bit
		count, bits = count+1, bits+int(it.bits)
	}
	return count, bits, word
}
