package reliable

import (
	"slices"

	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/trace"
	"github.com/replbench/replbench/replication/observe"
)

// account holds the spans of a stream's messages until they have arrived.
type account struct {
	notes []note
	sent  uint64 // This is the first byte that no traced packet has carried.
}

// note is a span of a stream, and the bit at which it starts.
type note struct {
	observe.Span
	start uint64
}

func (n *note) end() uint64 { return n.start + uint64(n.Bits) }

// keepAccount keeps the spans of a message of so many bytes, which the stream has taken at an offset.
func (s *stream) keepAccount(spans *trace.Spans, offset uint64, bytes int) {
	spans.UpTo(8*bytes, observe.BitsHeader, "", "")
	length := spans.Subject()
	length.Bits = 8 * (int(s.End()-offset) - bytes)
	a := &s.account
	for len(a.notes) > 0 && a.notes[0].end() <= 8*s.Acked {
		a.notes = a.notes[1:]
	}
	a.notes = append(a.notes, note{length, 8 * offset})
	for _, span := range spans.List {
		a.notes = append(a.notes, note{span, a.notes[len(a.notes)-1].end()})
	}
}

// AccountSegment adds the spans of a segment's data. The segment has the low bits of its offset.
func (c *Channel) AccountSegment(spans *trace.Spans, which Stream, low uint64, bytes int) {
	s, _ := c.stream(which)
	a := &s.account
	offset := s.Acked + uint64(ack.Distance(low, s.Acked))
	again := offset < a.sent
	a.sent = max(a.sent, offset+uint64(bytes))
	from, to := 8*offset, 8*(offset+uint64(bytes))
	first, _ := slices.BinarySearchFunc(a.notes, from, func(n note, bit uint64) int {
		if n.end() <= bit {
			return -1
		}
		return 1
	})
	for _, n := range a.notes[first:] {
		if n.start >= to {
			break
		}
		n.Bits = int(min(n.end(), to) - max(n.start, from))
		if again {
			n.Cause = observe.CauseResend
		}
		spans.Add(n.Span)
	}
}

// AccountCall adds the spans of the i'th unreliable call, which has been packed.
func (w *Writer) AccountCall(spans *trace.Spans, c *Channel, t *slots.Table, i int) {
	w.message.Reset()
	args := w.WriteCall(&w.message, c, i)
	w.accountCall(spans, t, c.unreliable[i], spans.End()+args, spans.End()+w.message.Len())
}

// accountCall accounts for a call whose arguments are between two bits.
func (w *Writer) accountCall(spans *trace.Spans, t *slots.Table, d delivery, args, end int) {
	if spans == nil {
		return
	}
	call := &w.calls.queued[d.call]
	w.encoder.About(spans, t, d.slot, observe.CauseCall)
	spans.UpTo(args, observe.BitsID, call.Name, "")
	spans.UpTo(end, observe.BitsValue, call.Name, call.Format(w.calls.words[call.words:]))
}
