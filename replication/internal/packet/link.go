// Package packet writes a connection's packets within its budget, and keeps a record of each until the client has said
// whether it arrived.
//
// A data packet has this layout, of which docs/wire.md gives the bits:
//
//	header     its sequence number, the newest packet whose delivery the server knows, and the tick
//	entries    each with a tag: unreliable calls, segments of the streams, removals, full states
//	count      the number of deltas
//	deltas     in order of slot, each after the gap from the slot before
//
// For each connection in a tick, Link.Plan shares out the budget and says how many updates to choose.
// Writer.Write then writes the packets.
package packet

import (
	"cmp"
	"fmt"
	"math"

	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/reliable"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/wire"
)

// Memory is what the links of one server grow from.
type Memory = mem.Arena[Record]

// Link is the packets of one connection: their size, their budget, and those in flight.
type Link struct {
	// seq is the newest packet sent, and known the newest whose delivery status is known.
	seq, known uint32
	// deliveredTick is the tick of the newest packet that is known to have arrived.
	deliveredTick core.Tick
	// records holds the packets in flight, after so many that are resolved and have yet to be applied.
	records  mem.Queue[Record]
	resolved int
	memory   *Memory

	tickRate float64
	size     int // This bounds a packet, in bytes.
	// The budget is a token bucket of bytes, which counts IP and UDP headers.
	perTick, tokens, burst float64
	pacing

	Stats Stats
}

// Record is a packet that was sent. It carried the next so many updates and removals of its table's log.
type Record struct {
	tick core.Tick
	slots.Load
	delivered bool
}

// Stats counts what a link has sent.
type Stats struct {
	Bytes, Packets, Lost uint64
	// RoundTrip is smoothed, and in ticks.
	RoundTrip float64
	// Loss is the share lost of about the last hundred packets.
	Loss float64
}

// Init prepares a link. SetSize and SetBandwidth must follow.
func (l *Link) Init(m *Memory, tickRate float64) {
	*l = Link{memory: m, tickRate: tickRate, tokens: math.Inf(1), pacing: pacing{meanBits: firstGuessBits}}
}

// Free returns the link's memory.
func (l *Link) Free() { l.records.Free(l.memory) }

// SetSize bounds a packet. Zero means the default.
func (l *Link) SetSize(bytes int) error {
	bytes = cmp.Or(bytes, wire.DefaultPacket)
	if bytes < wire.MinPacket || bytes > wire.MaxPacket {
		return fmt.Errorf("a packet size of %d bytes: use %d to the limit of %d", bytes, wire.MinPacket, wire.MaxPacket)
	}
	l.size = bytes
	l.setBurst()
	return nil
}

// SetBandwidth sets the budget. Zero means no limit.
func (l *Link) SetBandwidth(bytesPerSecond int) error {
	if bytesPerSecond < 0 {
		return fmt.Errorf("a bandwidth of %d bytes a second: use 0 for no limit, or more", bytesPerSecond)
	}
	l.perTick = float64(bytesPerSecond) / l.tickRate
	if bytesPerSecond == 0 {
		l.perTick = math.Inf(1)
	}
	l.setBurst()
	return nil
}

func (l *Link) setBurst() { l.burst = max(float64(l.size+wire.Overhead), 2*l.perTick) }

// Window returns the newest packet whose delivery status is known, and the newest sent.
func (l *Link) Window() (known, sent uint32) { return l.known, l.seq }

// header returns the header of the next data packet.
func (l *Link) header(now core.Tick, plain bool) wire.Header {
	h := wire.Header{Seq: l.seq + 1, Unknown: l.seq - l.known, Ticks: uint32(now - l.deliveredTick), Plain: plain}
	if l.deliveredTick == 0 {
		h.TickRate = l.tickRate
	}
	return h
}

// overheadBits bounds what any packet of this tick spends on other than entries and deltas.
func (l *Link) overheadBits() int {
	return wire.MaxHeaderBits(l.known+ack.Window, l.deliveredTick == 0) + wire.TrailerBits + wire.MaxCountBits
}

// windowFull reports whether no more packets may be sent until the client reports on some.
func (l *Link) windowFull() bool { return l.seq-l.known >= ack.Window-1 }

// Resolve takes the delivery status of the packet after the known one. What that means for slots waits for Apply.
func (l *Link) Resolve(delivered bool, c *reliable.Channel) {
	l.known++
	record := l.records.At(l.resolved)
	record.delivered = delivered
	l.resolved++
	l.Stats.Loss *= 0.99
	if delivered {
		l.deliveredTick = record.tick
	} else {
		l.Stats.Lost++
		l.Stats.Loss += 0.01
	}
	c.Resolve(l.known, delivered)
}

// MeasureRoundTrip is told that the packet just resolved is the newest that the client has, and that it arrived.
func (l *Link) MeasureRoundTrip(now core.Tick) {
	ticks := float64(now - l.deliveredTick)
	if l.Stats.RoundTrip == 0 {
		l.Stats.RoundTrip = ticks
	}
	l.Stats.RoundTrip += (ticks - l.Stats.RoundTrip) / 8
}

// Resolved returns how many full states and removals the next Apply will deal with.
func (l *Link) Resolved() (fulls, removals int) {
	for i := range l.resolved {
		fulls += int(l.records.At(i).Fulls)
		removals += int(l.records.At(i).Removals)
	}
	return fulls, removals
}

// Apply tells a table of the packets that have been resolved, oldest first.
//
// It runs in the prioritize stage and not as acknowledgements come in. The slots are then fetched once for both,
// and the workers share the cost.
func (l *Link) Apply(t *slots.Table, c *reliable.Channel, now core.Tick) {
	// The oldest packet that stays in flight may belong to a tick of which others are resolved.
	unfinished := now
	if l.resolved < l.records.Len() {
		unfinished = l.records.At(l.resolved).tick
	}
	for ; l.resolved > 0; l.resolved-- {
		record := l.records.Pop()
		t.Resolved(record.tick - 1)
		if record.delivered {
			t.Delivered(record.tick, record.Load, record.tick < unfinished, now)
		} else {
			t.Lost(record.tick, record.Load, now)
		}
	}
	t.Resolved(unfinished - 1)
	c.Settle(t)
}

// ForgetSlots makes the packets in flight count as having carried no update or removal.
func (l *Link) ForgetSlots() {
	for i := range l.records.Len() {
		l.records.At(i).Load = slots.Load{}
	}
}

// FetchRecords asks for the memory that Resolve and Apply read.
func (l *Link) FetchRecords() {
	mem.FetchSlice(l.records.Run(0, min(l.records.Len()+1, 8)))
}

// Check returns an error unless the records agree with the window and with a table's log. It is for tests.
func (l *Link) Check(t *slots.Table) error {
	updates := 0
	for i := range l.records.Len() {
		updates += int(l.records.At(i).Fulls + l.records.At(i).Deltas)
	}
	if l.records.Len() != int(l.seq-l.known)+l.resolved || updates != t.Unresolved() || l.tokens < 0 {
		return fmt.Errorf("packets %d to %d have %d records of %d updates, the log has %d, "+
			"and %v bytes of budget are left",
			l.known+1, l.seq, l.records.Len(), updates, t.Unresolved(), l.tokens)
	}
	return nil
}
