package delta

import (
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/trace"
	"github.com/replbench/replbench/replication/observe"
)

// About tells an account that its next spans are about the object in a slot.
func (c *Codec) About(spans *trace.Spans, t *slots.Table, n core.Slot, cause observe.Cause) {
	if spans != nil {
		d := t.Detail(n)
		spans.About(cause, d.Handle, c.classes[d.Class].layout.Name)
	}
}

// Cause returns why a slot is being sent an update, which has not yet been recorded as sent.
func Cause(s *slots.Slot, full bool) observe.Cause {
	switch {
	case s.Is(slots.Lost | slots.Repeat):
		return observe.CauseResend
	case s.Life != slots.Live:
		return observe.CauseSpawn
	case full:
		return observe.CauseNoBaseline
	}
	return observe.CauseDelta
}

// Account adds the spans of an update that has been packed. It encodes the update again to find where each field ends.
// A delta's account starts with the gap that names its slot, which takes idBits.
func (e *Encoder) Account(spans *trace.Spans, t *slots.Table, u *core.Update, idBits int) {
	s := t.Slot(u.Slot)
	var own trace.Spans
	e.About(&own, t, u.Slot, Cause(s, u.Full))
	e.scratch.Reset()
	if u.Full {
		e.writeFullEntry(&e.scratch, t, u, &own)
	} else {
		l := e.classes[t.Detail(u.Slot).Class].layout
		e.scratch.WriteBits(0, idBits)
		own.UpTo(idBits, observe.BitsID, "", "")
		e.traceFields(&e.scratch, e.world.Rows.Get(u.Row, l.Words), &own)
		e.writeDelta(&e.scratch, l, u.Row, e.key(s))
		e.generic.OnField = nil
	}
	for _, span := range own.List {
		spans.Add(span)
	}
}

// traceFields makes the generic encoder account for each field of a row, until its OnField is cleared.
func (e *Encoder) traceFields(out *bitstream.Writer, row []uint32, spans *trace.Spans) {
	if spans == nil {
		return
	}
	e.generic.OnField = func(f *layout.Field, start int, masked bool) {
		if masked {
			spans.UpTo(start+1, observe.BitsMask, f.Name, "")
		}
		if out.Len() > spans.End() {
			spans.UpTo(out.Len(), observe.BitsValue, f.Name, f.Format(e.generic.Blocks.Value(f, row)))
		}
	}
}
