package server

import (
	"encoding/binary"
	"math/bits"

	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/observe"
)

const maxGapOrder = 1<<wire.GapOrderBits - 1

// packUpdates writes the chosen updates: the full ones as entries, and then the deltas.
func (w *worker) packUpdates(c *conn) {
	for i := range w.fulls {
		if it := &w.fulls[i]; w.fit(c, int(it.bits)) {
			w.writeItem(c, it)
			w.launch(c, w.fulls[i:i+1])
		} else {
			w.drop(c, w.fulls[i:i+1])
		}
	}
	if len(w.deltas) > 0 {
		w.packDeltas(c, w.deltas)
	}
	for _, n := range w.inBulk {
		c.due.Set(n)
	}
	if w.dropped > 0 {
		c.caution = min(c.caution+1, 32)
	} else if w.chosen() > 0 {
		c.caution = 0
	}
}

func (w *worker) drop(c *conn, items []item) {
	w.list = w.list[:0]
	for i := range items {
		if n := items[i].number(); c.inStep.Has(n) {
			w.list = append(w.list, n)
		}
	}
	w.s.stepOutDue(c, w.list)
	for i := range items {
		c.due.Clear(items[i].number())
	}
	w.dropped += len(items)
}

// gapOrder returns the order of code that suits the gaps between slots: a little below their usual width, in a sample.
func gapOrder(deltas []item) uint {
	widths, count := 0, 0
	for i, step := 1, len(deltas)/32+1; i < len(deltas); i += step {
		widths, count = widths+bits.Len32(deltas[i].slot-deltas[i-1].slot-1), count+1
	}
	if count == 0 {
		widths, count = bits.Len32(deltas[0].slot), 1
	}
	return uint(min(max(0, (2*widths-count)/(2*count)), maxGapOrder))
}

func (w *worker) packDeltas(c *conn, deltas []item) {
	order, gapBits, total := gapOrder(deltas), 0, len(deltas)
	queued := w.items // all but those in lockstep
	for len(deltas) > 0 {
		if _, n := wire.GapCode(deltas[0].slot, order); !w.fit(c, wire.MaxCountBits+int(n)+int(deltas[0].bits)) {
			w.drop(c, deltas)
			break
		}
		count, size, bodies := w.join(deltas[:min(len(deltas), wire.MaxDeltas)], order, uint(w.free()-wire.MaxCountBits))
		wire.WriteCount(&w.out, count, order)
		if w.tracer == nil {
			w.out.WriteRun(w.run[:], size)
		} else {
			w.traceDeltas(c, deltas[:count], order)
		}
		w.below = deltas[count-1].slot + 1
		n := 0
		for n < len(queued) && queued[n].slot < w.below {
			n++
		}
		w.launch(c, queued[:n])
		w.updates, queued = w.updates+count-n, queued[n:]
		w.seal(c)
		deltas, gapBits = deltas[count:], gapBits+size-bodies
	}
	c.gapBits = min(gapBits/total+1, 16)
}

// shortGaps holds the codes of the usual gaps, by order.
var shortGaps = func() (table [maxGapOrder + 1][32]struct{ code, bits uint16 }) {
	for order := range table {
		for gap := range table[order] {
			code, n := wire.GapCode(uint32(gap), uint(order))
			table[order][gap].code, table[order][gap].bits = uint16(code), uint16(n)
		}
	}
	return table
}()

// join writes to w.run as many deltas as fit in room bits, each after its gap. It
// returns their number, the bits written and those of the bodies alone.
func (w *worker) join(deltas []item, order, room uint) (count, size, bodies int) {
	var partial uint64 // the bits of the last byte
	var at uint
	put := func(code uint64, n uint) {
		partial |= code << (at & 7)
		binary.LittleEndian.PutUint64(w.run[at>>3:], partial)
		partial, at = partial>>((at&7+n)&56), at+n
	}
	long, short, next := w.bodies.Bytes(), &shortGaps[order], uint32(0)
	for ; count < len(deltas); count++ {
		it := &deltas[count]
		var gap uint64
		var n uint
		if skipped := it.slot - next; skipped < uint32(len(short)) {
			gap, n = uint64(short[skipped].code), uint(short[skipped].bits)
		} else {
			gap, n = wire.GapCode(skipped, order)
		}
		left := uint(it.bits)
		if at+n+left > room {
			break
		}
		next, bodies = it.slot+1, bodies+int(left)
		if n+left <= wordBits {
			put(gap|it.code<<(n&63), n+left)
			continue
		}
		if put(gap, n); left <= wordBits {
			put(it.code, left)
			continue
		}
		for from := it.code; left > 0; from += wordBits / 8 {
			n = min(left, wordBits)
			put(binary.LittleEndian.Uint64(long[from:from+8])&(1<<(n&63)-1), n) // A Writer has 8 bytes to spare.
			left -= n
		}
	}
	return count, int(at), bodies
}

func (w *worker) traceDeltas(c *conn, deltas []item, order uint) {
	w.tracer.framing(&w.out, observe.CausePacket)
	next := uint32(0)
	for i := range deltas {
		gap, n := wire.GapCode(deltas[i].slot-next, order)
		w.out.WriteBits(gap, int(n))
		w.writeTraced(c, &deltas[i])
		next = deltas[i].slot + 1
	}
}

func (w *worker) writeItem(c *conn, it *item) {
	switch {
	case w.tracer != nil:
		w.writeTraced(c, it)
	case it.bits <= wordBits:
		w.out.WriteBits(it.code, int(it.bits))
	default:
		w.out.WriteRun(w.bodies.Bytes()[it.code:], int(it.bits))
	}
}
