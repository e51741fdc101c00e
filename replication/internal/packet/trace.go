package packet

import (
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/delta"
	"github.com/replbench/replbench/replication/internal/trace"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/observe"
)

// Tracer accounts for every bit of the packets that a Writer has written. It reads the finished packets beside the
// lists from which they were made, so tracing changes nothing in how they are written.
type Tracer struct {
	Writer  *Writer
	Encoder *delta.Encoder

	spans  trace.Spans
	reader bitstream.Reader
	bits   int // This is the size of the packet.
	// These are what has yet to be found in the connection's packets.
	fulls, deltas []core.Update
	calls         []int
}

// Trace passes to a hook an account of each packet of the last Write, which must not yet have been committed.
// It fills in all of the account but the connection.
func (t *Tracer) Trace(written Result, hook func(observe.PacketTrace)) {
	w := t.Writer
	t.fulls = w.batch.Fulls
	t.deltas = w.batch.Deltas
	t.calls = w.calls
	for i := written.First; i < written.Last; i++ {
		data := w.Packet(i)
		t.reader.Reset(data)
		t.bits = 8 * len(data)
		t.spans.Start()
		var seq uint32
		kind := wire.Kind(t.reader.ReadBits(wire.KindBits))
		wire.ReadHeader(&t.reader, kind)
		if kind == wire.Data {
			if w.link.deliveredTick == 0 {
				wire.ReadTickRate(&t.reader)
			}
			seq = w.link.seq - uint32(written.Last-1-i)
			t.spans.Framing(t.position(), observe.CausePacket)
			t.entries()
			t.deltasOfPacket()
		}
		t.spans.Framing(t.bits, observe.CausePacket)
		hook(observe.PacketTrace{Tick: uint32(w.tick), Seq: seq, Data: data, Spans: t.spans.List})
	}
}

func (t *Tracer) position() int { return t.bits - t.reader.Len() }

// skip moves the reader past all that has been accounted for.
func (t *Tracer) skip() {
	for t.position() < t.spans.End() {
		t.reader.ReadBits(min(t.spans.End()-t.position(), core.InlineBits))
	}
}

func (t *Tracer) entries() {
	w, r, spans := t.Writer, &t.reader, &t.spans
	for tag := wire.ReadTag(r); tag != wire.TagEnd; tag = wire.ReadTag(r) {
		switch tag {
		case wire.TagFull:
			t.Encoder.AccountFull(spans, w.table, t.fulls[0].Slot)
			t.fulls = t.fulls[1:]
		case wire.TagCall:
			w.messages.AccountCall(spans, w.channel, w.table, t.calls[0])
			t.calls = t.calls[1:]
		case wire.TagRemove:
			t.Encoder.About(spans, w.table, core.Slot(wire.ReadSlot(r)), observe.CauseRemoval)
			spans.UpTo(t.position()+wire.ReasonBits, observe.BitsID, "", "")
		case wire.TagAck:
			spans.Framing(t.position()+ack.OffsetBits, observe.CauseCall)
		default:
			offset := r.ReadBits(ack.OffsetBits)
			bytes := r.ReadBits(ack.SegmentBits - ack.OffsetBits)
			spans.Framing(t.position(), observe.CausePacket)
			w.channel.AccountSegment(spans, tag, offset, int(bytes))
		}
		t.skip()
	}
}

func (t *Tracer) deltasOfPacket() {
	count, order := wire.ReadCount(&t.reader)
	if count > 0 {
		t.spans.Framing(t.position(), observe.CausePacket)
	}
	for i := range count {
		wire.ReadGap(&t.reader, order)
		t.Encoder.AccountDelta(&t.spans, t.Writer.table, t.deltas[i].Slot, t.position()-t.spans.End())
		t.skip()
	}
	t.deltas = t.deltas[count:]
}
