package server

import (
	"math/bits"

	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/observe"
)

// A Data packet is a header, tagged entries, a count, and that many deltas in
// order of slot, each after the gap from the slot before. docs/wire.md has the rest.

// packer is the state of the packet that a worker is writing. Positions are bits of worker.out.
type packer struct {
	isOpen     bool
	start, end int // end leaves room for the trailer
	firstSend  int // the length of conn.sends when it opened
}

const maxGapOrder = 1<<wire.GapOrderBits - 1

// free returns the bits left in the open packet.
func (w *worker) free() int { return w.end - w.out.Len() }

// fit makes sure that a packet is open with room for an entry, if the budget and the window allow.
func (w *worker) fit(c *conn, need int) bool {
	if w.isOpen && need <= w.free() {
		return true
	}
	tokens := c.tokens - wire.Overhead
	if w.isOpen {
		tokens -= float64(wire.Overhead + (w.out.Len()-w.start+wire.TrailerBits+7)/8)
	}
	size := c.size
	if tokens < float64(size) {
		size = int(tokens)
	}
	header := wire.Header{Seq: uint16(c.seq + 1), Unknown: c.seq - c.known, Ticks: w.s.tick - c.deliveredTick, Plain: w.s.opt.PlainDeltas}
	first, n, second, m := header.Code()
	if c.seq-c.known >= ack.Window-1 || int(n+m)+need+wire.TrailerBits > 8*size {
		return false
	}
	if w.isOpen {
		wire.WriteCount(&w.out, 0, 0)
		w.seal(c)
	}
	c.seq++
	w.packer = packer{true, w.out.Len(), w.out.Len() + 8*size - wire.TrailerBits, c.sends.Len()}
	w.tracer.start(w.start)
	w.out.WriteBits(first, int(n))
	w.out.WriteBits(second, int(m))
	w.tracer.framing(&w.out, observe.CausePacket)
	return true
}

// seal ends the open packet.
func (w *worker) seal(c *conn) {
	c.flights.Push(&w.s.memory.flights, flight{w.s.tick, uint32(c.sends.Len() - w.firstSend)})
	w.isOpen = false
	w.emit(c, c.seq)
}

func (w *worker) emit(c *conn, seq uint32) {
	w.out.Align()
	from, to := w.start/8, w.out.Len()/8
	w.packets = append(w.packets, pair{uint32(from), uint32(to)})
	c.tokens -= float64(to - from + wire.Overhead)
	c.bytes, c.packets = c.bytes+uint64(to-from), c.packets+1
	if t := w.tracer; t != nil {
		t.framing(&w.out, observe.CausePacket)
		w.s.opt.OnPacket(&observe.PacketTrace{Conn: c.id, Tick: w.s.tick, Seq: seq, Data: w.out.Bytes()[from:to], Spans: t.spans})
	}
}

// probe asks a client for the fates of a full window.
func (w *worker) probe(c *conn) {
	code, n, _, _ := wire.Header{Kind: wire.Probe, Seq: uint16(c.seq), Unknown: c.seq - 1 - c.known}.Code()
	if c.tokens >= float64(wire.Overhead+(n+7)/8) {
		w.start = w.out.Len()
		w.tracer.start(w.start)
		w.out.WriteBits(code, int(n))
		w.emit(c, 0)
	}
}

// packUpdates writes the chosen updates: the full ones as entries, and then the deltas.
func (w *worker) packUpdates(c *conn) {
	deltas, next, widths := w.items[:0], uint32(0), 0
	for i := range w.items {
		if it := &w.items[i]; !it.full {
			widths += bits.Len32(it.slot - next)
			deltas, next = append(deltas, *it), it.slot+1
		} else if w.fit(c, int(it.bits)) {
			w.writeItem(c, it)
			c.sends.Push(&w.s.memory.sends, send{it.slot | sentFull, w.markSent(c, it.slot)})
		} else {
			w.drop(c, w.items[i:i+1])
		}
	}
	if len(deltas) > 0 {
		// A code's order is best a little below the usual width of what it codes.
		w.packDeltas(c, deltas, uint(min(max(0, (2*widths-len(deltas))/(2*len(deltas))), maxGapOrder)))
	}
	for _, n := range w.inBulk {
		c.due.Set(n)
	}
	if w.dropped > 0 {
		c.caution = min(c.caution+1, 32)
	} else if len(w.items) > 0 {
		c.caution = 0
	}
}

func (w *worker) drop(c *conn, items []item) {
	for i := range items {
		c.due.Clear(items[i].slot)
	}
	w.dropped += len(items)
}

func (w *worker) packDeltas(c *conn, deltas []item, order uint) {
	gapBits, total := 0, len(deltas)
	for len(deltas) > 0 {
		if _, n := wire.GapCode(deltas[0].slot, order); !w.fit(c, wire.MaxCountBits+int(n)+int(deltas[0].bits)) {
			w.drop(c, deltas)
			break
		}
		count, next := 0, uint32(0)
		for room := w.free() - wire.MaxCountBits; count < min(len(deltas), wire.MaxDeltas); count++ {
			_, n := wire.GapCode(deltas[count].slot-next, order)
			if room -= int(n) + int(deltas[count].bits); room < 0 {
				break
			}
			next, gapBits = deltas[count].slot+1, gapBits+int(n)
		}
		wire.WriteCount(&w.out, count, order)
		w.tracer.framing(&w.out, observe.CausePacket)
		w.writeDeltas(c, deltas[:count], order)
		w.seal(c)
		deltas = deltas[count:]
	}
	c.gapBits = min(gapBits/total+1, 16)
}

func (w *worker) writeDeltas(c *conn, deltas []item, order uint) {
	c.sends.Reserve(&w.s.memory.sends, len(deltas))
	next := uint32(0)
	for i := range deltas {
		it := &deltas[i]
		gap, n := wire.GapCode(it.slot-next, order)
		if size := n + uint(it.bits); size <= wordBits && w.tracer == nil {
			w.out.WriteBits(gap|it.code<<(n&63), int(size))
		} else {
			w.out.WriteBits(gap, int(n))
			w.writeItem(c, it)
		}
		c.sends.Put(send{it.slot, w.markSent(c, it.slot)})
		next = it.slot + 1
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
