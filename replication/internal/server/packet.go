package server

import (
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
	c.flights.Push(&w.s.memory.flights, flight{w.s.tick, uint32(c.sends.Len() - w.firstSend), w.below})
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
