package server

import (
	"math"

	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/observe"
)

// pacing is what a connection remembers in order to share out its budget.
type pacing struct {
	meanBits int // of a recent update, with its id
	gapBits  int // of the id of a recent delta
	// caution halves the room for updates after a tick that chose more than its packets could hold.
	caution uint8
	// favour is who has the whole budget until it has sent something, and lastFavour who had it last.
	favour, lastFavour favour
	firstStream        uint8 // whose turn it is in packReliable
}

const firstGuessBits = 96

type favour uint8

const (
	favourNeither favour = iota
	favourUpdates
	favourStreams
)

// serialize writes each connection's packets.
func (s *Server) serialize() {
	for _, w := range s.workers {
		w.startTick()
	}
	s.each((*worker).serialize)
}

func (w *worker) startTick() {
	w.out.Reset()
	w.bodies, w.lags = w.bodies[:0], 0
	if w.packets = w.packets[:0]; len(w.shared) < w.s.stats.Changed {
		w.shared = make([]sharedBody, 2*w.s.stats.Changed)
	}
	clear(w.shared[:w.s.stats.Changed])
}

func (w *worker) serialize(c *conn) {
	w.prefetchDue()
	c.firstPacket = len(w.packets)
	if c.tokens += c.perTick; c.tokens > c.burst {
		c.tokens = c.burst
	}
	w.items, w.fulls, w.deltas, w.inBulk = w.items[:0], w.fulls[:0], nil, w.inBulk[:0]
	w.steady, w.below, w.stepBits = w.steady[:0], 0, 0
	w.relevant += c.inScope
	if c.greeted {
		w.fill(c)
	}
	c.droppedCalls, c.unreliable = c.droppedCalls+uint64(len(c.unreliable)), c.unreliable[:0]
	c.lastPacket = len(w.packets)
	c.link.withdrawRepeats()
	w.s.stepIn(c, w.steady)
}

// fill shares out a connection's budget. Updates and the rest each get half if they need it.
func (w *worker) fill(c *conn) {
	room, reliable, unreliable := c.room(), c.reliableBits(), 0
	for _, d := range c.unreliable {
		unreliable += wire.TagBits + w.s.callBits(d)
	}
	if c.favour == favourUpdates && c.dueCount == 0 || c.favour == favourStreams && reliable == 0 {
		c.favour = favourNeither
	}
	forUpdates := room - min(reliable+unreliable, room/2)
	switch c.favour {
	case favourUpdates:
		forUpdates = room
	case favourStreams:
		forUpdates = 0
	}
	due := c.dueCount
	rest := room - w.choose(c, forUpdates)
	due -= c.dueCount // those that went to the bulk stream, or wait for it
	updatesStarved := c.dueCount > 0 && w.chosen() == 0
	if updatesStarved && c.favour == favourUpdates {
		rest = 0
	}
	if due > 0 {
		reliable = c.reliableBits()
	}

	w.dropped = 0
	used := 0
	if c.favour != favourStreams {
		rest -= w.packCalls(c, rest-min(reliable, rest/2))
	}
	if reliable > 0 {
		used = w.packReliable(c, rest)
	}
	w.packUpdates(c)
	c.takeTurns(updatesStarved, reliable > 0 && used == 0)
	limited := w.chosen()-w.dropped < c.dueCount || used < reliable && c.reliableBits() > 0
	if limited {
		w.limited++
	}
	w.packLast(c, limited)
}

// takeTurns lets whichever side sent nothing save up the budget for its next item.
func (c *conn) takeTurns(updatesStarved, streamsStarved bool) {
	switch {
	case c.favour == favourUpdates && !updatesStarved, c.favour == favourStreams && !streamsStarved:
		c.lastFavour, c.favour = c.favour, favourNeither
	case c.favour != favourNeither:
	case updatesStarved && (!streamsStarved || c.lastFavour != favourUpdates):
		c.favour = favourUpdates
	case streamsStarved:
		c.favour = favourStreams
	}
}

// packetOverheadBits bounds what a packet spends on other than entries and deltas.
const packetOverheadBits = wire.MaxHeaderBits + wire.TrailerBits + wire.MaxCountBits

// capacity returns the bits of entries that any one packet can hold.
func (c *conn) capacity() int { return 8*c.size - packetOverheadBits }

// room returns the bits of entries that the budget and the window have room for.
func (c *conn) room() int {
	packets, cost := ack.Window-1-int(c.seq-c.known), c.size+wire.Overhead
	if c.tokens >= float64(packets*cost) {
		return packets * c.capacity()
	}
	tokens := int(c.tokens)
	return tokens/cost*c.capacity() + max(0, 8*(tokens%cost-wire.Overhead)-packetOverheadBits)
}

const removalBits = wire.TagBits + wire.ReasonBits

// controlLimit returns how far the control stream may be sent: not past a travel that the client has yet to confirm.
func (c *conn) controlLimit() uint64 {
	if len(c.gates) > 0 {
		return c.gates[0]
	}
	return c.control.End()
}

// reliableBits returns about how much waits that is neither an update nor an unreliable call.
func (c *conn) reliableBits() (n int) {
	if c.owesAck {
		n += wire.TagBits + ack.OffsetBits
	}
	if c.control.Backlog() > 0 {
		n += 8 * c.control.Waiting(c.controlLimit())
	}
	if c.ready() {
		if n += c.removals.Len() * (removalBits + 15); c.bulk.Backlog() > 0 {
			n += 8 * c.bulk.Waiting(c.bulk.End())
		}
	}
	return n
}

// packCalls writes the unreliable calls that fit in room bits, and returns the bits used.
func (w *worker) packCalls(c *conn, room int) (used int) {
	for _, d := range c.unreliable {
		if bits := wire.TagBits + w.s.callBits(d); used+bits <= room && w.fit(c, bits) {
			wire.WriteTag(&w.out, wire.TagCall)
			w.writeCall(&w.out, c, d)
			used += bits
		} else {
			c.droppedCalls++
		}
	}
	c.unreliable = c.unreliable[:0]
	return used
}

// packReliable writes removals and the streams in room bits, and returns the bits used.
func (w *worker) packReliable(c *conn, room int) int {
	left, first := room, uint32(c.firstStream)
	// The three take turns to go first, so that none of them can starve another.
	for turn := range uint32(3) {
		switch (first + turn) % 3 {
		case 0:
			left -= w.packStream(c, &c.control, wire.TagControl, c.controlLimit(), left)
		case 1:
			left -= w.packAck(c, left)
			left -= w.packRemovals(c, left)
		case 2:
			if c.ready() && c.bulk.Backlog() > 0 {
				left -= w.packStream(c, &c.bulk, wire.TagBulk, c.bulk.End(), c.bulkShare(left))
			}
		}
	}
	if left < room {
		c.firstStream = (c.firstStream + 1) % 3
	}
	return room - left
}

// bulkShare returns how much of room a large state may take. It leaves up to half
// for the calls and removals that wait, unless half would hold no segment.
func (c *conn) bulkShare(room int) int {
	if room < 4*ack.SegmentBits {
		return room
	}
	// Twice their size allows for a segment that is split between packets.
	return room - min(2*(c.reliableBits()-8*c.bulk.Waiting(c.bulk.End())), room/2)
}

func (w *worker) packAck(c *conn, room int) int {
	const bits = wire.TagBits + ack.OffsetBits
	if !c.owesAck || bits > room || !w.fit(c, bits) {
		return 0
	}
	wire.WriteTag(&w.out, wire.TagAck)
	w.out.WriteBits(c.upstream.Arrived(), ack.OffsetBits)
	w.tracer.framing(&w.out, observe.CauseCall)
	c.owesAck = false
	return bits
}

func (w *worker) packRemovals(c *conn, room int) (used int) {
	for c.removals.Len() > 0 && c.ready() {
		removal := *c.removals.At(0)
		n := removal >> removalShift
		bits := removalBits + wire.SlotBits(n)
		if used+bits > room || !w.fit(c, bits) {
			break
		}
		wire.WriteTag(&w.out, wire.TagRemove)
		wire.WriteSlot(&w.out, n)
		w.out.WriteBits(uint64(removal), wire.ReasonBits)
		if t := w.tracer; t != nil {
			t.about(w.s, c, n, observe.CauseRemoval)
			t.field(&w.out, observe.BitsID, "", "")
		}
		c.sends.Push(&w.s.memory.sends, send{slot: c.removals.Pop() | sentRemoval})
		used += bits
	}
	return used
}

func (w *worker) packStream(c *conn, st *stream, tag wire.Tag, limit uint64, room int) (used int) {
	const overhead = wire.TagBits + ack.SegmentBits
	for st.Backlog() > 0 && st.Waiting(limit) > 0 && room-used >= overhead+8 && w.fit(c, overhead+8) {
		offset, data, again := st.Take(&w.s.memory.streams, (min(room-used, w.free())-overhead)/8, limit, c.seq)
		wire.WriteTag(&w.out, tag)
		ack.WriteSegment(&w.out, offset, data)
		if t := w.tracer; t != nil {
			t.segment(&w.out, st, offset, len(data), again)
		}
		used += overhead + 8*len(data)
	}
	return used
}

// packLast ends the tick for a connection. One that has said nothing sends a bare
// header, which keeps its clock and brings the fate of earlier packets, unless it
// is saving up for something larger.
func (w *worker) packLast(c *conn, saving bool) {
	full := c.seq-c.known == ack.Window-1
	switch {
	case w.isOpen:
	case len(w.packets) > c.firstPacket:
		return
	case full:
		w.probe(c)
		return
	case saving && !math.IsInf(c.tokens, 1) && c.tokens < c.burst || !w.fit(c, 0):
		return
	}
	wire.WriteCount(&w.out, 0, 0)
	w.seal(c)
}
