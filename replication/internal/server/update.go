package server

import (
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

func bitsOf(items []item) (n int) {
	for i := range items {
		n += int(items[i].bits)
	}
	return n
}

func (w *worker) packDeltas(c *conn, deltas []item) {
	order, gapBits, total := gapOrder(deltas), -w.stepBits-bitsOf(w.items), len(deltas)
	queued := w.items // all but those in lockstep
	for len(deltas) > 0 {
		if _, n := wire.GapCode(deltas[0].slot, order); !w.fit(c, wire.MaxCountBits+int(n)+int(deltas[0].bits)) {
			w.drop(c, deltas)
			gapBits += bitsOf(deltas)
			break
		}
		count, size := w.run.join(deltas[:min(len(deltas), wire.MaxDeltas)], w.bodies, order, uint(w.free()-wire.MaxCountBits))
		wire.WriteCount(&w.out, count, order)
		if w.tracer == nil {
			w.out.WriteRun(w.run.bytes[:], size)
		} else {
			w.traceDeltas(c, deltas[:count], order)
		}
		w.below = deltas[count-1].slot + 1
		n := 0
		for n < len(queued) && queued[n].slot < w.below {
			n++
		}
		w.launch(c, queued[:n])
		w.lockstep, queued = w.lockstep+count-n, queued[n:]
		w.seal(c)
		deltas, gapBits = deltas[count:], gapBits+size
	}
	c.gapBits = min(gapBits/total+1, 16)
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
		w.out.WriteRun(w.bodies[it.code:], int(it.bits))
	}
}
