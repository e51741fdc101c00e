package server

import (
	"cmp"
	"iter"
	"slices"

	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/netid"
)

// Link is a connection as a design sees it. A nil Link is the pipeline's, and does nothing.
type Link struct {
	s    *Server
	c    *conn
	w    *worker
	peer Peer

	views   []netid.View // as of the last tick
	moved   uint32
	repeats []uint32 // slots
}

func (l *Link) filter(w *worker) {
	s, c := l.s, l.c
	l.w, w.conn = w, c
	if !slices.EqualFunc(l.views, c.viewer.Views, func(a, b netid.View) bool { return a.Position == b.Position }) {
		l.views, l.moved = append(l.views[:0], c.viewer.Views...), s.tick
	}
	w.asked = w.asked[:0]
	for id := range s.classes {
		if s.classes[id].custom == nil {
			continue
		}
		if len(w.asked) == 0 {
			w.asked = sized(w.asked, len(s.objects)/64+1)
			clear(w.asked)
		}
		w.runCustomFilter(int32(id), w.asked)
	}
	l.peer.Gather(l)
	w.filter(c) // Its viewer watches no cell, so this judges only what is to be reconsidered.
}

// Worker returns the index of the goroutine that serves the connection in this tick.
func (l *Link) Worker() int { return l.w.index }

// Views returns the connection's views.
func (l *Link) Views() []netid.View { return l.views }

// Moved returns the last tick in which a view moved, or else the connection's first.
func (l *Link) Moved() uint32 { return l.moved }

// Reconsider has the server open or close the slots of some objects, if the filters call for that.
func (l *Link) Reconsider(objects ...uint32) {
	for _, i := range objects {
		l.c.recheck = l.s.memory.words.Append(l.c.recheck, i)
	}
}

// Passes runs the dynamic filter of one object, during Gather. Its arithmetic is that of the cull kernel.
func (l *Link) Passes(i uint32) bool {
	o := &l.s.objects[i]
	switch class := &l.s.classes[o.class]; class.visibility {
	case byCustom:
		return l.w.asked.Has(i)
	case byGrid:
		at, r := &l.s.states[i].at, cmp.Or(o.distance, class.distance)
		for j := range l.views {
			eye := &l.views[j].Position
			dx, dy, dz := at.X-eye.X, at.Y-eye.Y, at.Z-eye.Z
			d := float32(dx*dx) + float32(dy*dy)
			if class.shape == scope.Ball {
				d += float32(dz * dz)
			}
			if d <= r*r {
				return true
			}
		}
		return false
	default:
		return class.visibility == always
	}
}

// decides returns the verdict of an object's dynamic filter in this tick.
func (l *Link) decides(i uint32) bool {
	if l.visibility(i) == byGrid && !l.peer.Tests(i) {
		return l.Holds(i)
	}
	return l.Passes(i)
}

// explains is decides between ticks.
func (l *Link) explains(i uint32) bool { return l.visibility(i) == always || l.Holds(i) }

func (l *Link) visibility(i uint32) visibility { return l.s.classes[l.s.objects[i].class].visibility }

// Holds reports whether an object is in scope because it passed its dynamic filter.
func (l *Link) Holds(object uint32) bool {
	n, ok := l.c.byObject.Get(object)
	return ok && l.c.slots[n].flags&(open|passed) == open|passed
}

// Find keeps those of some objects that have an open slot, and returns them and
// their slots, which last until the next Find. Its cache misses overlap.
func (l *Link) Find(objects []uint32) (kept, slots []uint32) {
	c, n := l.c, 0
	for _, i := range objects {
		c.byObject.Prefetch(i)
	}
	slots = sized(l.w.hints, len(objects))
	for _, i := range objects {
		if slot, ok := c.byObject.Get(i); ok {
			objects[n], slots[n] = i, slot
			n++
		}
	}
	mem.PrefetchAt(c.slots, slots[:n], 1)
	kept, l.w.hints = objects[:0], slots[:0]
	for j, slot := range slots[:n] {
		if c.slots[slot].flags&open != 0 {
			kept, l.w.hints = append(kept, objects[j]), append(l.w.hints, slot)
		}
	}
	return kept, l.w.hints
}

// Slots bounds the numbers of slots. It is a multiple of 64.
func (l *Link) Slots() int { return len(l.c.slots) }

// Entered yields each slot that opened in this tick, and its object.
func (l *Link) Entered() iter.Seq2[uint32, uint32] {
	return func(yield func(slot, object uint32) bool) {
		for _, n := range l.c.entering {
			if !yield(n, l.c.slots[n].object) {
				return
			}
		}
	}
}

// Tied yields each open slot that the connection does not hold by its dynamic
// filter, and its object: it is owned, included, a dependent, a subobject or on its way out.
func (l *Link) Tied() iter.Seq2[uint32, uint32] {
	return func(yield func(slot, object uint32) bool) {
		for _, p := range l.c.pinned {
			if !yield(p.a, p.b) {
				return
			}
		}
	}
}

// Send says that the objects in some open slots changed in this tick.
func (l *Link) Send(slots ...uint32) { l.w.changed = append(l.w.changed, slots...) }

// compare finds a connection's changed and special slots. A call or an ending is
// offered to every connection, from whichever side has fewer.
func (l *Link) compare(w *worker) {
	s, c := l.s, l.c
	l.w, w.changed, w.special = w, w.changed[:0], w.special[:0]
	l.peer.Compare(l)
	if len(s.rival.special) < len(c.slots)/4 {
		w.special = append(w.special, s.rival.special...)
		_, slots := l.Find(w.special)
		w.special = append(w.special[:0], slots...)
		return
	}
	for n := range c.slots {
		if sl := &c.slots[n]; s.special.Has(sl.object) && sl.flags&open != 0 {
			w.special = append(w.special, uint32(n))
		}
	}
}

// Sent returns the slots that the tick before this one sent, repeats aside. It is valid during Compare.
func (l *Link) Sent() mem.Bits { return l.c.due }

// Prefetch asks for what Repeat will read of some slots.
func (l *Link) Prefetch(slots []uint32) { mem.PrefetchAt(l.c.slots, slots, 1) }

// Repeat offers a slot's state again, unless the client has acknowledged what was
// sent in a tick or later, or the server knows that to be lost. It reports whether it did.
func (l *Link) Repeat(slot, tick uint32) bool {
	sl := &l.c.slots[slot]
	if sl.flags&(open|inFlight|inBulk) != open|inFlight || sl.baseTick >= tick {
		return false
	}
	l.repeats = l.s.memory.words.Append(l.repeats, slot)
	return true
}

// offerRepeats makes pending, for this tick alone, the repeats that are still open and have no news.
func (l *Link) offerRepeats() {
	if l == nil {
		return
	}
	c, kept := l.c, l.repeats[:0]
	for _, n := range l.repeats {
		if sl := &c.slots[n]; sl.flags&open != 0 && !c.pending.Has(n) {
			c.pending.Set(n)
			sl.flags, sl.since, kept = sl.flags|resend, l.s.tick, append(kept, n)
		}
	}
	l.repeats = kept
}

// withdrawRepeats keeps repeats, sent or not, out of the backlog and of the measure of how long changes wait.
func (l *Link) withdrawRepeats() {
	if l == nil {
		return
	}
	for _, n := range l.repeats {
		l.c.pending.Clear(n)
		l.c.due.Clear(n)
		l.c.slots[n].flags &^= resend
	}
	l.repeats = l.repeats[:0]
}

func (l *Link) close() {
	if l != nil {
		l.peer.Leave()
		l.s.memory.words.Free(l.repeats)
	}
}
