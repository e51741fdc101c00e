package server

import (
	"slices"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/observe"
)

// tracer accounts for the bits of one packet or message as they are written.
// The methods start, field and framing do nothing on a nil tracer.
type tracer struct {
	spans   []observe.Span
	at      int          // the first bit not accounted for
	subject observe.Span // what the next spans are about
}

// note is a span of a stream, which starts at a bit of it.
type note struct {
	at uint64
	observe.Span
}

func (t *tracer) start(at int) {
	if t != nil {
		t.spans, t.at, t.subject = t.spans[:0], at, observe.Span{}
	}
}

func (t *tracer) about(s *Server, c *conn, n uint32, cause observe.Cause) {
	t.subject = observe.Span{Cause: cause, Handle: c.details[n].handle, Class: s.classes[c.slots[n].class].Name}
}

// upTo accounts for the bits before end.
func (t *tracer) upTo(end int, kind observe.BitKind, field, value string) {
	if span := t.subject; end > t.at {
		span.Bits, span.Kind, span.Field, span.Value = end-t.at, kind, field, value
		t.spans, t.at = append(t.spans, span), end
	}
}

// field accounts for all that has been written.
func (t *tracer) field(out *bitstream.Writer, kind observe.BitKind, field, value string) {
	if t != nil {
		t.upTo(out.Len(), kind, field, value)
	}
}

// framing is field for bits that are about no object.
func (t *tracer) framing(out *bitstream.Writer, cause observe.Cause) {
	if t != nil {
		t.subject = observe.Span{Cause: cause}
		t.upTo(out.Len(), observe.BitsHeader, "", "")
	}
}

// keep moves the spans of a message to the stream that took it at an offset.
func (t *tracer) keep(message *bitstream.Writer, st *stream, offset uint64) {
	t.upTo(8*len(message.Bytes()), observe.BitsHeader, "", "")
	length := t.subject
	length.Bits = 8 * (int(st.End()-offset) - len(message.Bytes()))
	arrived := slices.IndexFunc(st.notes, func(n note) bool { return n.at+uint64(n.Bits) > 8*st.Acked })
	if arrived < 0 {
		arrived = len(st.notes)
	}
	st.notes = st.notes[arrived:]
	at := 8 * offset
	for _, span := range append([]observe.Span{length}, t.spans...) {
		st.notes, at = append(st.notes, note{at, span}), at+uint64(span.Bits)
	}
}

// segment accounts for a segment that has just been written.
func (t *tracer) segment(out *bitstream.Writer, st *stream, offset uint64, size int, again bool) {
	t.subject = observe.Span{}
	t.upTo(out.Len()-8*size, observe.BitsHeader, "", "")
	from, to := 8*offset, 8*(offset+uint64(size))
	for _, n := range st.notes {
		if lo, hi := max(n.at, from), min(n.at+uint64(n.Bits), to); lo < hi {
			if n.Bits = int(hi - lo); again {
				n.Cause = observe.CauseResend
			}
			t.spans = append(t.spans, n.Span)
		}
	}
	t.at = out.Len()
}

func cause(sl *slot, full bool) observe.Cause {
	switch {
	case sl.flags&resend != 0:
		return observe.CauseResend
	case sl.flags&spawned == 0:
		return observe.CauseSpawn
	case full:
		return observe.CauseNoBaseline
	}
	return observe.CauseDelta
}

// untraced runs an encoding whose bits are not yet in a packet.
func (w *worker) untraced(encode func()) {
	t := w.tracer
	w.tracer = nil
	encode()
	w.tracer = t
}

// traceFields makes the encoder account for each field of a row, until its OnField is cleared.
func (w *worker) traceFields(out *bitstream.Writer, row []uint32) {
	t := w.tracer
	if t == nil {
		return
	}
	w.encoder.OnField = func(f *layout.Field, start int, masked bool) {
		if masked {
			t.upTo(start+1, observe.BitsMask, f.Name, "")
		}
		if out.Len() > t.at {
			t.upTo(out.Len(), observe.BitsValue, f.Name, f.Format(w.encoder.Blocks.Value(f, row)))
		}
	}
}

// writeTraced encodes an update again, straight into the packet.
func (w *worker) writeTraced(c *conn, it *item) {
	s, sl := w.s, &c.slots[it.number()]
	if w.tracer.about(s, c, it.number(), cause(sl, it.full())); it.full() {
		w.writeFullEntry(&w.out, c, it.number())
		return
	}
	w.tracer.field(&w.out, observe.BitsID, "", "")
	row := s.states[sl.object].row
	w.traceFields(&w.out, s.rows.Get(row, s.classes[sl.class].Words))
	w.writeDelta(&w.out, sl.class, row, s.key(sl))
	w.encoder.OnField = nil
}
