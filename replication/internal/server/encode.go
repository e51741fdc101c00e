package server

import (
	"encoding/binary"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/observe"
)

// item is one encoded update. A full one includes its tag and its slot.
type item struct {
	// code is the bits themselves if they are at most wordBits, and else where they start in worker.bodies.
	code uint64
	bits uint32
	slot uint32 // with sentFull for a full update
}

func (it *item) full() bool { return it.slot&sentFull != 0 }

func (it *item) number() uint32 { return it.slot &^ sentFull }

const wordBits = 56

// deltaKey is all that the bits of a delta depend on, besides its object and the
// tick. It is packed in two words, which compare in registers.
type deltaKey struct{ rows, coding uint64 }

func (k deltaKey) base() store.Row  { return store.Row(k.rows) }
func (k deltaKey) older() store.Row { return store.Row(k.rows >> 32) }
func (k deltaKey) audience() uint32 { return uint32(k.coding) }
func (k deltaKey) slope() int32     { return int32(k.coding >> 32) }

// sharedBody is the delta last encoded for an object that changed in this tick.
// Connections with the same baselines and audience share it.
type sharedBody struct {
	deltaKey
	bits uint32
	code uint64
}

// needsFull reports whether a slot has no baseline that both sides can use.
func (s *Server) needsFull(sl *slot) bool {
	return sl.flags&needFull != 0 || s.tick-sl.fresh > s.rows.Keep
}

func newKey(base, older store.Row, slope int32, audience uint32) deltaKey {
	if slope == 0 {
		older = base
	}
	return deltaKey{uint64(base) | uint64(older)<<32, uint64(audience) | uint64(slope)<<32}
}

func (s *Server) slope(baseTick uint32, gap uint8) int32 {
	return wire.Slope(s.tick-baseTick, uint32(gap&s.gapMask))
}

// key returns what a slot's next delta depends on.
func (s *Server) key(sl *slot) deltaKey {
	return newKey(sl.base, sl.older, s.slope(sl.baseTick, sl.gap), sl.audience)
}

// takeShared is encode for the slots at the start of a list whose deltas are short
// and already encoded. It returns their number and their bits. It calls nothing, so it stays in registers.
func (w *worker) takeShared(c *conn, list []uint32, items []item) (count, bits int) {
	s := w.s
	slots, states, shared, items := c.slots, s.states, w.shared, items[:len(list)]
	for j, n := range list {
		sl := &slots[n]
		st := &states[sl.object]
		if st.changed != s.tick || s.needsFull(sl) {
			return j, bits
		}
		body := &shared[st.ordinal]
		if key := s.key(sl); body.rows != key.rows || body.coding != key.coding || body.bits > wordBits {
			return j, bits
		}
		it := &items[j]
		it.code, it.bits, it.slot = body.code, body.bits, n
		bits += int(body.bits)
	}
	return len(list), bits
}

// encode fills in the update for a slot. If no packet could hold that, it hands
// the slot to the bulk stream instead, and returns false.
func (w *worker) encode(c *conn, n uint32, it *item) bool {
	s, sl := w.s, &c.slots[n]
	st := &s.states[sl.object]
	it.slot = n
	switch key := s.key(sl); {
	case s.needsFull(sl):
		it.slot |= sentFull
		w.scratch.Reset()
		w.untraced(func() { w.writeFullEntry(&w.scratch, c, n) })
		it.code, it.bits = w.stash()
	case st.changed != s.tick || s.rival != nil && !s.rival.sharesBits:
		it.code, it.bits = w.encodeDelta(sl.class, st.row, key)
	default:
		shared := &w.shared[st.ordinal]
		if shared.deltaKey != key {
			shared.deltaKey = key
			shared.code, shared.bits = w.encodeDelta(sl.class, st.row, key)
		}
		it.code, it.bits = shared.code, shared.bits
	}
	if it.bits <= wordBits || int(it.bits)+it.idBits() <= c.capacity() {
		return true
	}
	c.due.Clear(n)
	c.dueCount--
	w.sendInBulk(c, n)
	return false
}

func (w *worker) encodeDelta(class uint16, row store.Row, key deltaKey) (code uint64, bits uint32) {
	w.encoded++
	c, rows := &w.s.classes[class], w.s.rows
	if c.plan == nil {
		w.scratch.Reset()
		w.writeDelta(&w.scratch, class, row, key)
		return w.stash()
	}
	var n int
	w.bodies, n = c.plan.Delta(w.bodies, rows.Get(row, 0), rows.Get(key.base(), 0), rows.Get(key.older(), 0), key.slope(), key.audience())
	return w.keep(n)
}

func (w *worker) writeDelta(out *bitstream.Writer, class uint16, row store.Row, key deltaKey) {
	l, rows := w.s.set.Classes[class], w.s.rows
	w.encoder.Delta(out, l, rows.Get(row, l.Words), rows.Get(key.base(), l.Words), rows.Get(key.older(), l.Words), key.slope(), key.audience())
}

// stash is keep for what is in scratch.
func (w *worker) stash() (code uint64, bits uint32) {
	at, data := len(w.bodies), w.scratch.Bytes()
	w.bodies = binary.LittleEndian.AppendUint64(append(w.bodies, data[:min(len(data), wire.MaxPacket)]...), 0)[:at]
	return w.keep(w.scratch.Len())
}

// keep holds until the end of the tick the n bits that have been written after the end of w.bodies, and padded with zeros.
func (w *worker) keep(n int) (code uint64, bits uint32) {
	switch at := len(w.bodies); {
	case n <= wordBits:
		code = binary.LittleEndian.Uint64(w.bodies[at : at+8])
	case n <= 8*wire.MaxPacket:
		code, w.bodies = uint64(at), w.bodies[:at+(n+7)/8]
	}
	return code, uint32(n)
}

func (w *worker) writeFullEntry(out *bitstream.Writer, c *conn, n uint32) {
	wire.WriteTag(out, wire.TagFull)
	wire.WriteSlot(out, n)
	sl := &c.slots[n]
	out.WriteBool(sl.flags&spawned == 0)
	w.writeFull(out, c, n, w.s.states[sl.object].row, sl.flags&spawned == 0)
}

// writeFull writes a row with no baseline but the class's defaults or the level.
func (w *worker) writeFull(out *bitstream.Writer, c *conn, n uint32, row store.Row, withIdentity bool) {
	s, sl := w.s, &c.slots[n]
	o, l := &s.objects[sl.object], s.set.Classes[sl.class]
	if withIdentity {
		wire.Identity{Handle: o.handle, Root: s.objects[o.root()].handle, Class: l.ID}.Write(out, len(s.classes))
	}
	w.tracer.field(out, observe.BitsID, "", "")
	standing := wire.Standing{Owned: sl.flags&owned != 0, Autonomous: sl.flags&predicted != 0, Audience: sl.audience}
	if sl.flags&(spawned|loaded) == 0 && len(l.Sections) > 1 {
		standing.Initial = s.standing(c, o).Initial &^ sl.audience
	}
	standing.Write(out, l)
	w.tracer.field(out, observe.BitsMask, "", "")
	base, words := l.Defaults, s.rows.Get(row, l.Words)
	if o.level != 0 {
		base = s.rows.Get(o.level, l.Words)
	}
	w.traceFields(out, words)
	w.encoder.Full(out, l, words, base, standing.Audience|standing.Initial)
	w.encoder.OnField = nil
}
