package server

import (
	"cmp"
	"slices"

	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/netid"
)

// collect finds what this tick gives a connection to send: changes, spawns, calls and endings.
func (w *worker) collect(c *conn) {
	s := w.s
	if c.link == nil {
		s.keepStep(c)
		w.changed, w.special = s.grid.Marked(&c.viewer, w.changed, w.special)
		w.collectPinned(c)
	} else {
		c.link.compare(w)
	}
	fresh := 0
	for _, n := range w.changed {
		w.changed[fresh] = n
		fresh += int(^c.pending[n/64] >> (n % 64) & 1)
	}
	if fresh <= fewUpdates || c.dueCount <= fewUpdates {
		mem.PrefetchAt(c.slots, w.changed[:fresh], 1)
	}
	w.prefetchPending()
	s.pend(c, w.changed[:fresh])
	for _, n := range c.entering {
		if sl := &c.slots[n]; s.pristine(c, sl) {
			sl.flags |= loaded
		} else {
			c.urge(n, s.tick)
		}
	}
	c.entering = c.entering[:0]
	if len(w.special)+len(c.leaving) > 0 || c.travels != s.travels {
		w.collectSpecial(c)
	}
	w.tellGone(c)
}

// pend gives slots whose objects have just changed something to send, if the connection may see the change.
func (s *Server) pend(c *conn, changed []uint32) {
	slots, pending, states, tick := c.slots, c.pending, s.states, s.tick
	for _, n := range changed {
		sl := &slots[n]
		st := &states[sl.object]
		if st.sections&sl.audience == 0 {
			continue
		}
		pending.Set(n)
		sl.since = tick
		// A client that is up to date holds all that it may see of the row just
		// replaced, which the store keeps however old its real baseline is.
		if sl.flags&(inFlight|needFull) == 0 {
			sl.base, sl.fresh = st.prev, tick-1
		}
	}
}

// collectPinned finds the marked objects that the grid does not report, from whichever side has fewer.
func (w *worker) collectPinned(c *conn) {
	s := w.s
	if len(c.pinned) <= 8*len(s.marked) {
		for _, p := range c.pinned {
			if s.marks.Has(p.b) {
				w.noteMarked(c, p.a, p.b)
			}
		}
		return
	}
	for _, i := range s.marked {
		if n, ok := c.byObject.Get(i); ok && c.details[n].pin != 0 {
			w.noteMarked(c, n, i)
		}
	}
}

func (w *worker) noteMarked(c *conn, n, i uint32) {
	if w.s.states[i].changed == w.s.tick && !c.inStep.Has(n) {
		w.changed = append(w.changed, n)
	}
	if w.s.special.Has(i) {
		w.special = append(w.special, n)
	}
}

// pristine reports whether a slot holds a placed object that is, as far as c may know, as the level has it.
func (s *Server) pristine(c *conn, sl *slot) bool {
	o := &s.objects[sl.object]
	return o.level != 0 && sl.flags&(owned|subobject) == 0 && o.touched&(sl.audience|s.standing(c, o).Initial) == 0
}

// collectSpecial queues calls, and then closes slots. What belongs to a world that
// the server has left goes before the news of the travel, and the rest after it.
func (w *worker) collectSpecial(c *conn) {
	s := w.s
	w.special = append(w.special, c.leaving...)
	c.leaving = c.leaving[:0]
	slices.Sort(w.special)
	w.special = slices.Compact(w.special)
	if c.travels != s.travels {
		w.callAndClose(c, oldWorld)
		w.tellTravel(c)
	}
	w.callAndClose(c, 0)
}

func (w *worker) callAndClose(c *conn, world objectFlags) {
	s := w.s
	w.deliveries = w.deliveries[:0]
	for _, n := range w.special {
		sl := &c.slots[n]
		// A slot that opened and left within this filter stage was never in scope.
		if s.objects[sl.object].flags&oldWorld == world && (sl.flags&leaving == 0 || c.details[n].entered != s.tick) {
			w.deliveries = s.calls.appendFor(w.deliveries, c, n)
		}
	}
	slices.SortFunc(w.deliveries, func(a, b delivery) int { return cmp.Compare(a.call, b.call) })
	for _, d := range w.deliveries {
		w.queueCall(c, d)
	}
	for _, n := range w.special {
		switch sl, o := &c.slots[n], &s.objects[c.slots[n].object]; {
		case o.flags&oldWorld != world:
		case sl.flags&leaving != 0:
			w.close(c, n, netid.OutOfScope)
		case o.flags&travelled != 0 && sl.flags&called == 0:
			w.close(c, n, netid.Travelled)
		case o.flags&ending != 0:
			w.close(c, n, o.reason())
		}
	}
}

// close ends a stay, and arranges for the client to be told.
func (w *worker) close(c *conn, n uint32, reason netid.Reason) {
	s, sl := w.s, &c.slots[n]
	o := &s.objects[sl.object]
	flush := reason != netid.OutOfScope && o.flags&flushing != 0
	behind := sl.flags&(inFlight|needFull|inBulk) != 0 || c.pending.Has(n)
	if sl.flags&passed != 0 {
		c.viewer.Find(o.place).Release()
	}
	c.unpin(n)
	c.pending.Clear(n)
	c.inScope, c.closing, w.left = c.inScope-1, c.closing+1, append(w.left, sl.object)
	switch {
	case flush || sl.flags&(called|inBulk) != 0 && reason != netid.Travelled:
		if o.flags&travelled != 0 {
			reason = netid.Travelled
		}
		w.tellEnd(c, n, reason, behind && (flush || sl.flags&called != 0))
		sl.flags |= told
	case sl.flags&told == 0:
		sl.flags &= blocked
		c.finish(n)
		return
	case reason == netid.Travelled:
		w.travellers = append(w.travellers, n)
	default:
		c.removals.Push(&s.memory.words, n<<removalShift|uint32(reason))
	}
	sl.flags &= blocked | told
}

// removalShift makes room for a reason beside a slot.
const removalShift = 2
