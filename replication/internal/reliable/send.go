package reliable

import (
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/wire"
)

// This file is what package packet uses to fill a packet.

// Stream names one of a channel's two streams by the tag of its segments: wire.TagControl or wire.TagBulk.
type Stream = wire.Tag

func (c *Channel) stream(which Stream) (s *stream, limit uint64) {
	switch {
	case which == wire.TagBulk && c.Ready():
		return &c.fragments, c.fragments.End()
	case which == wire.TagBulk:
		return &c.fragments, 0
	case len(c.gates) > 0:
		// Nothing goes past a travel that the client has yet to confirm.
		return &c.control, c.gates[0]
	}
	return &c.control, c.control.End()
}

// Waiting returns about how many bits it would take to send all of a stream that may be sent now.
func (c *Channel) Waiting(which Stream) int {
	if !c.busy {
		return 0
	}
	s, limit := c.stream(which)
	if limit == 0 || s.Backlog() == 0 {
		return 0
	}
	return 8 * s.Waiting(limit)
}

// WriteSegment writes as much of a stream as fits in room bits, for the packet with a sequence number.
// It writes what was lost first.
func (c *Channel) WriteSegment(out *bitstream.Writer, which Stream, room int, seq uint32) {
	s, limit := c.stream(which)
	offset, data, _ := s.Take(&c.memory.Streams, (room-SegmentBits)/8, limit, seq)
	wire.WriteTag(out, which)
	ack.WriteSegment(out, offset, data)
}

// The sizes of entries.
const (
	// SegmentBits is what a segment takes beyond its data.
	SegmentBits = wire.TagBits + ack.SegmentBits
	AckBits     = wire.TagBits + ack.OffsetBits
)

// WriteAck writes how far the client's stream has arrived.
func (c *Channel) WriteAck(out *bitstream.Writer) {
	wire.WriteTag(out, wire.TagAck)
	out.WriteBits(c.Upstream.Arrived(), ack.OffsetBits)
	c.OwesAck = false
}

// Unreliable returns how many unreliable calls this tick has for the connection.
func (c *Channel) Unreliable() int { return len(c.unreliable) }

// CallBits bounds the size of the i'th unreliable call.
func (w *Writer) CallBits(c *Channel, i int) int { return wire.TagBits + w.calls.size(c.unreliable[i]) }

// WriteCall writes the i'th unreliable call, and returns the bit at which its arguments start.
func (w *Writer) WriteCall(out *bitstream.Writer, c *Channel, i int) (args int) {
	wire.WriteTag(out, wire.TagCall)
	return w.calls.write(out, c.unreliable[i], c.Version)
}

// FinishCalls forgets this tick's unreliable calls, of which so many were sent.
func (c *Channel) FinishCalls(sent int) {
	c.DroppedCalls += uint64(len(c.unreliable) - sent)
	c.unreliable = c.unreliable[:0]
}
