package packet

import (
	"math"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/delta"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/reliable"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/wire"
)

// Writer is one goroutine's means to write packets. It keeps all of a tick's in one buffer.
type Writer struct {
	messages *reliable.Writer
	plain    bool
	tick     core.Tick

	out     bitstream.Writer
	packets []bounds

	// These are the present connection's.
	link     *Link
	table    *slots.Table
	channel  *reliable.Channel
	batch    *delta.Batch
	calls    []int // These are the unreliable calls that it has been sent.
	removals int
	open     openPacket

	large []core.Slot
	costs []cost
	run   run
}

// bounds is where a packet is in the buffer, in bytes.
type bounds struct{ from, to uint32 }

// openPacket is the packet being written. Its positions are bits of the buffer.
type openPacket struct {
	Record
	isOpen     bool
	start, end int // The end leaves room for the trailer.
}

// Result is what was written for one connection.
type Result struct {
	// First and Last bound its packets among those of the writer.
	First, Last int
	Updates     int
	// Limited says that the budget held something back.
	Limited bool
}

// NewWriter returns a writer. The flag plain says that deltas use no prediction.
func NewWriter(messages *reliable.Writer, plain bool) *Writer {
	return &Writer{messages: messages, plain: plain}
}

// Begin starts a tick.
func (w *Writer) Begin(tick core.Tick) {
	w.tick = tick
	w.out.Reset()
	w.packets = w.packets[:0]
}

// Reserve sets memory aside for busier ticks.
func (w *Writer) Reserve() {
	w.out.Grow(w.out.Len()/16 + 16<<10)
	w.packets = mem.Spare(w.packets)
	w.calls = mem.Spare(w.calls)
	w.costs = mem.Room(w.costs, 1024)
}

// Packet returns the i'th packet of the tick, which lasts until the next Begin.
func (w *Writer) Packet(i int) []byte {
	p := w.packets[i]
	return w.out.Bytes()[p.from:p.to:p.to]
}

// Write writes a connection's packets, with as much of a batch as the budget allows. It leaves in the batch
// only the updates that it has sent. Commit must follow.
func (w *Writer) Write(l *Link, t *slots.Table, c *reliable.Channel, batch *delta.Batch) Result {
	w.link = l
	w.table = t
	w.channel = c
	w.batch = batch
	w.calls = w.calls[:0]
	w.removals = 0
	result := Result{First: len(w.packets)}
	if c.Greeted {
		result.Updates = w.divertLarge()
		result.Limited = w.fill(l.eligible - result.Updates)
		l.limited = result.Limited
		w.finishTick(result.Limited, len(w.packets) > result.First)
	}
	result.Last = len(w.packets)
	result.Updates += len(batch.Fulls) + len(batch.Deltas)
	return result
}

// Commit tells the table and the channel what Write has sent.
func (w *Writer) Commit() {
	w.table.Sent(w.batch.Fulls, w.batch.Deltas)
	if w.link.lossy() {
		w.table.PlanRepeats(w.batch.Fulls, w.removals, w.tick)
	}
	w.channel.FinishCalls(len(w.calls))
}

// fill writes all that the plan has room for, and reports whether it held something back.
func (w *Writer) fill(eligible int) (limited bool) {
	l, batch := w.link, w.batch
	rest := l.room - w.trim()
	updatesStarved := eligible > 0 && len(batch.Fulls)+len(batch.Deltas) == 0
	if updatesStarved && l.turn == turnUpdates {
		rest = 0
	}
	waiting, used := reliableBits(w.table, w.channel), 0
	if l.turn != turnStreams {
		rest -= w.writeCalls(rest - min(waiting, rest/2))
	}
	if waiting > 0 {
		used = w.writeReliable(rest)
	}
	w.writeUpdates()
	l.takeTurns(updatesStarved, waiting > 0 && used == 0)
	return len(batch.Fulls)+len(batch.Deltas) < eligible || used < waiting && reliableBits(w.table, w.channel) > 0
}

// finishTick seals the last packet. A connection that has said nothing sends a bare header, which keeps the client's
// clock and brings the delivery status of earlier packets. It does not while it is saving up for something larger.
func (w *Writer) finishTick(saving, spoke bool) {
	l := w.link
	switch {
	case w.open.isOpen:
	case spoke:
		return
	case l.windowFull():
		w.probe()
		return
	case saving && !math.IsInf(l.tokens, 1) && l.tokens < l.burst || !w.fit(0):
		return
	}
	wire.WriteCount(&w.out, 0, 0)
	w.seal()
}

// free returns the bits left in the open packet.
func (w *Writer) free() int { return w.open.end - w.out.Len() }

// fit makes sure that a packet is open with room for so many bits, if the budget and the window allow.
func (w *Writer) fit(need int) bool {
	return w.open.isOpen && need <= w.free() || w.next(need)
}

// next starts a packet with room for so many bits, and seals the one that is open. If it cannot, it changes nothing.
func (w *Writer) next(need int) bool {
	l := w.link
	tokens := l.tokens - wire.Overhead
	if w.open.isOpen {
		tokens -= float64(wire.Overhead + (w.out.Len()-w.open.start+wire.TrailerBits+7)/8)
	}
	size := l.size
	if tokens < float64(size) {
		size = int(tokens)
	}
	header := l.header(w.tick, w.plain)
	if l.windowFull() || header.Bits()+need+wire.TrailerBits > 8*size {
		return false
	}
	if w.open.isOpen {
		wire.WriteCount(&w.out, 0, 0)
		w.seal()
	}
	l.seq++
	start := w.out.Len()
	w.open = openPacket{Record: Record{tick: w.tick}, isOpen: true, start: start, end: start + 8*size - wire.TrailerBits}
	header.Write(&w.out)
	return true
}

// seal ends the open packet, which has its count of deltas.
func (w *Writer) seal() {
	w.link.records.Push(w.link.memory, w.open.Record)
	w.open.isOpen = false
	w.emit(w.open.start)
}

// emit makes a packet of the bits from start on, and pays for it.
func (w *Writer) emit(start int) {
	l := w.link
	w.out.Align()
	from, to := start/8, w.out.Len()/8
	w.packets = append(w.packets, bounds{uint32(from), uint32(to)})
	l.tokens -= float64(to - from + wire.Overhead)
	l.Stats.Bytes += uint64(to - from)
	l.Stats.Packets++
}

// probe asks the client for the delivery status of a full window.
func (w *Writer) probe() {
	l := w.link
	header := wire.Header{Kind: wire.Probe, Seq: l.seq, Unknown: l.seq - 1 - l.known}
	if l.tokens >= float64(wire.Overhead+(header.Bits()+7)/8) {
		start := w.out.Len()
		header.Write(&w.out)
		w.emit(start)
	}
}
