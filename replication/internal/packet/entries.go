package packet

import (
	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/reliable"
	"github.com/replbench/replbench/replication/internal/wire"
)

// Each method here writes one kind of entry in at most room bits, and returns the bits that it used.

// writeCalls writes the unreliable calls.
func (w *Writer) writeCalls(room int) (used int) {
	for i := range w.channel.Unreliable() {
		bits := w.messages.CallBits(w.channel, i)
		if used+bits <= room && w.fit(bits) {
			w.messages.WriteCall(&w.out, w.channel, i)
			w.calls = append(w.calls, i)
			used += bits
		}
	}
	return used
}

// writeReliable writes the removals and the two streams. They take turns to go first, so none can starve another.
func (w *Writer) writeReliable(room int) (used int) {
	const kinds = 3
	l := w.link
	for i := range uint8(kinds) {
		switch (l.firstReliable + i) % kinds {
		case 0:
			used += w.writeStream(wire.TagControl, room-used)
		case 1:
			used += w.writeAck(room - used)
			used += w.writeRemovals(room - used)
		case 2:
			if w.channel.Waiting(wire.TagBulk) > 0 {
				used += w.writeStream(wire.TagBulk, w.largeShare(room-used))
			}
		}
	}
	if used > 0 {
		l.firstReliable = (l.firstReliable + 1) % kinds
	}
	return used
}

// largeShare returns how much of room the fragmented states may take.
// It leaves up to half for the calls and removals that wait, unless half would hold no segment.
func (w *Writer) largeShare(room int) int {
	if room < 4*ack.SegmentBits {
		return room
	}
	// Twice their size allows for a segment that is split between packets.
	others := reliableBits(w.table, w.channel) - w.channel.Waiting(wire.TagBulk)
	return room - min(2*others, room/2)
}

func (w *Writer) writeAck(room int) (used int) {
	if !w.channel.OwesAck || reliable.AckBits > room || !w.fit(reliable.AckBits) {
		return 0
	}
	w.channel.WriteAck(&w.out)
	return reliable.AckBits
}

func (w *Writer) writeRemovals(room int) (used int) {
	for w.channel.Ready() {
		n, reason, ok := w.table.NextRemoval()
		if !ok {
			break
		}
		bits := removalBits + wire.SlotBits(uint32(n))
		if used+bits > room || !w.fit(bits) {
			break
		}
		wire.WriteTag(&w.out, wire.TagRemove)
		wire.WriteSlot(&w.out, uint32(n))
		w.out.WriteBits(uint64(reason), wire.ReasonBits)
		w.table.RemovalSent(w.tick)
		w.open.Removals++
		w.removals++
		used += bits
	}
	return used
}

func (w *Writer) writeStream(stream reliable.Stream, room int) (used int) {
	const least = reliable.SegmentBits + 8
	for w.channel.Waiting(stream) > 0 && room-used >= least && w.fit(least) {
		start := w.out.Len()
		w.channel.WriteSegment(&w.out, stream, min(room-used, w.free()), w.link.seq)
		used += w.out.Len() - start
	}
	return used
}
