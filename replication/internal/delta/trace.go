package delta

import (
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/trace"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/observe"
)

// About tells an account that its next spans are about the object in a slot.
func (c *Codec) About(spans *trace.Spans, t *slots.Table, n core.Slot, cause observe.Cause) {
	if spans != nil {
		s := t.Slot(n)
		spans.About(cause, s.Handle, c.classes[s.Class].layout.Name)
	}
}

// Cause returns why a slot is being sent an update.
func Cause(s *slots.Slot, resent, full bool) observe.Cause {
	switch {
	case resent:
		return observe.CauseResend
	case s.Life != slots.Live:
		return observe.CauseSpawn
	case full:
		return observe.CauseNoBaseline
	}
	return observe.CauseDelta
}

// resent reports whether the update of a slot in the batch is for one that was lost, or may be.
func (b *Batch) resent(n core.Slot) bool {
	return b.chosen.Slots[b.place(n)]&(slots.WasLost|slots.WasRepeat) != 0
}

// AccountFull adds the spans of a full state that has been packed. It encodes it again to find where each field ends.
func (e *Encoder) AccountFull(spans *trace.Spans, t *slots.Table, n core.Slot) {
	var own trace.Spans
	e.About(&own, t, n, Cause(t.Slot(n), e.batch.resent(n), true))
	e.scratch.Reset()
	e.writeFullEntry(&e.scratch, t, n, &own)
	for _, span := range own.List {
		spans.Add(span)
	}
}

// AccountDelta is AccountFull for a delta. The account starts with the gap that names its slot, which takes idBits.
func (e *Encoder) AccountDelta(spans *trace.Spans, t *slots.Table, n core.Slot, idBits int) {
	s, w := t.Slot(n), e.world
	o := &w.Objects[s.Object]
	l := e.classes[o.Class].layout
	base := t.Baseline(n, w)
	job := vec.Job{Row: o.Row, Base: base, Older: base, Mask: s.Mask}
	if acks := t.Acks(s); acks.Gap() != vec.Copied {
		_, older, slope := e.ticks(acks.Baseline(w.Tick))
		job.Older = w.RowAt(o, older)
		job.Slope = slope
	}
	var own trace.Spans
	e.About(&own, t, n, Cause(s, e.batch.resent(n), false))
	e.scratch.Reset()
	e.scratch.WriteBits(0, idBits)
	own.UpTo(idBits, observe.BitsID, "", "")
	e.traceFields(&e.scratch, w.Rows.Get(o.Row, l.Words), &own)
	e.writeDelta(&e.scratch, l, &job)
	e.generic.OnField = nil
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
