package delta

import (
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/trace"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/observe"
)

// State names a full state to write.
type State struct {
	Slot core.Slot
	Row  core.Row
	// Identity says that it starts with the object's handle, class and root.
	Identity bool
}

// writeFullEntry writes a full update as an entry of a packet.
func (e *Encoder) writeFullEntry(out *bitstream.Writer, t *slots.Table, n core.Slot, spans *trace.Spans) {
	s := t.Slot(n)
	state := State{Slot: n, Row: e.world.Objects[s.Object].Row, Identity: s.Life != slots.Live}
	wire.WriteTag(out, wire.TagFull)
	wire.WriteSlot(out, uint32(n))
	out.WriteBool(state.Identity)
	e.WriteFull(out, t, state, spans)
}

// WriteFull writes a row with no baseline but the defaults of its class, or what the level holds.
func (e *Encoder) WriteFull(out *bitstream.Writer, t *slots.Table, state State, spans *trace.Spans) {
	w := e.world
	s := t.Slot(state.Slot)
	o := &w.Objects[s.Object]
	class := &e.classes[o.Class]
	l := class.layout
	known := &t.Version.Classes[o.Class]
	if state.Identity {
		root := w.Objects[e.relations.Root(s.Object)].Handle
		wire.Identity{Handle: o.Handle, Root: root, Class: known.Index}.Write(out, t.Version.ClassCount)
	}
	spans.UpTo(out.Len(), observe.BitsID, "", "")

	standing := wire.Standing{Owned: s.Is(slots.Owned), Autonomous: s.Is(slots.Autonomous), Audience: uint32(s.Mask)}
	if s.Life != slots.Live && !s.Is(slots.Loaded) {
		standing.Initial = uint32(s.Initial &^ s.Mask)
	}
	standing.Write(out, known.Groups)
	spans.UpTo(out.Len(), observe.BitsMask, "", "")

	mask := standing.Audience | standing.Initial
	row, base := w.Rows.Get(state.Row, l.Words), class.defaults
	if o.Level != 0 {
		base = w.Rows.Get(o.Level, l.Words)
	}
	if class.full != nil && spans == nil {
		e.fields = mem.Sized(e.fields, class.full.MaxBytes())
		out.WriteRun(e.fields, class.full.Encode(e.fields, row, base, base, 0, core.Mask(mask)))
		return
	}
	e.traceFields(out, row, spans)
	e.generic.Full(out, l, row, base, mask)
	e.generic.OnField = nil
}
