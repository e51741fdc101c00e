package server

import (
	"cmp"
	"slices"

	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/observe"
)

// filter brings every scope up to date. It judges only the objects that crossed
// the edge of a view, and those whose ties the game has edited.
func (s *Server) filter() {
	if s.rival != nil {
		s.rival.filter()
		return
	}
	s.grid.Warm(len(s.dirty))
	s.locate()
	s.batchCustomFilters()
	for _, c := range s.conns {
		w := s.workers[0]
		w.flips = s.grid.Aim(&c.viewer, w.flips[:0])
		for _, i := range w.flips {
			c.recheck = s.memory.words.Append(c.recheck, i)
		}
	}
	s.each((*worker).filter)
	s.grid.Scanned()
	s.recheck = s.recheck[:0]
}

// locate moves the dirty objects in the grid. It reads nothing of them but their positions.
func (s *Server) locate() {
	mem.PrefetchAt(s.states, s.dirty, 1)
	for _, i := range s.dirty {
		o := &s.objects[i]
		class := &s.classes[o.class]
		if f := class.Position; f != nil {
			at := f.Vec(f.In(o.mem))
			if st := &s.states[i]; at != st.at {
				if st.at = at; o.place.Cell != 0 && class.visibility == byGrid {
					s.move(i)
				}
			}
		}
		if o.place.Cell == 0 && class.visibility <= always && o.root() == 0 {
			// A new object is expected to move if most of its class does.
			if 2*class.moving >= len(class.members) {
				o.flags |= moving
				class.moving++
			}
			s.insert(i)
		}
	}
}

func (s *Server) move(i uint32) {
	o := &s.objects[i]
	if o.set(moving, true) {
		s.classes[o.class].moving++
	} else if s.grid.Move(o.place, s.states[i].at) {
		return
	}
	s.insert(i)
}

// insert puts an object in the grid, or in another place in it.
func (s *Server) insert(i uint32) {
	o := &s.objects[i]
	class := &s.classes[o.class]
	if o.place.Cell != 0 {
		s.grid.Remove(o.place)
	}
	var distance float32
	switch class.visibility {
	case byGrid:
		distance = cmp.Or(o.distance, class.distance)
	case byCustom:
		distance = float32(o.class)
	}
	o.place = s.grid.Insert(s.grid.Layer(class.shape, distance, o.flags&moving != 0), i, s.states[i].at, distance)
}

func (w *worker) filter(c *conn) {
	s := w.s
	if w.conn = c; w.next != nil {
		w.next.viewer.Prefetch()
	}
	flips := s.grid.Scan(&c.viewer, &w.scanner, w.flips[:0])
	flips = append(append(flips, c.recheck...), s.recheck...)
	c.recheck = c.recheck[:0]
	for c.lingering.Len() > 0 && c.lingering.At(0).b == s.tick {
		if n := c.lingering.Pop().a; c.details[n].expires == s.tick {
			flips = append(flips, c.slots[n].object)
		}
	}
	// The order of the grid depends on objects that c may not see, and must not show in its slots.
	slices.Sort(flips)
	flips = slices.Compact(flips)
	w.prefetchSlots(c, flips)
	for _, i := range flips {
		w.reconsider(c, i)
	}
	w.flips = flips
}

// barred returns the static filter that keeps an object from a connection, if one does.
func (s *Server) barred(c *conn, o *object) (observe.Verdict, bool) {
	switch visibility := s.classes[o.class].visibility; {
	case visibility == never:
		return observe.Never, true
	case visibility == ownerOnly && o.conn != c.id:
		return observe.NotOwner, true
	case o.links == nil:
		return 0, false
	case o.links.hidden.has(c.id):
		return observe.Hidden, true
	}
	return observe.Excluded, o.links.inGroup(observe.Exclusion, c.id, false)
}

// judge returns the filter that decides whether an object is in scope, hysteresis aside.
func (s *Server) judge(c *conn, o *object, passes bool) observe.Verdict {
	if verdict, barred := s.barred(c, o); barred {
		return verdict
	}
	switch root := o.root(); {
	case root != 0 && c.holds(root):
		return observe.Subobject
	case root != 0:
		return observe.RootHidden
	case passes && s.classes[o.class].visibility == always:
		return observe.Always
	case passes:
		return observe.Passed
	case o.conn == c.id:
		return observe.Owned
	case o.links == nil:
		return observe.Filtered
	case o.links.inGroup(observe.Inclusion, c.id, true):
		return observe.Included
	case slices.ContainsFunc(o.links.parents, c.holds):
		return observe.Dependent
	}
	return observe.Filtered
}

// reconsider makes a connection's slot for an object agree with the filters.
func (w *worker) reconsider(c *conn, i uint32) {
	s := w.s
	o := &s.objects[i]
	if o.flags&dead != 0 {
		return
	}
	entry := c.viewer.Find(o.place)
	verdict := s.judge(c, o, entry.Passed() || c.link != nil && c.link.decides(i))
	n, known := c.byObject.Get(i)
	if known && c.inStep.Has(n) {
		s.stepOut(c, n)
	}
	isOpen := known && c.slots[n].flags&open != 0
	was := isOpen && c.slots[n].flags&leaving == 0
	in := verdict >= observe.Always
	if isOpen {
		in = w.linger(c, n, verdict) || in
	} else if in = in && o.flags&(ending|flushing) != ending && o.flags&oldWorld == 0; in {
		n = w.open(c, i, n, known)
	} else {
		return
	}
	sl := &c.slots[n]
	if verdict == observe.Passed || verdict == observe.Always {
		entry.Hold(n)
		c.unpin(n)
		sl.flags |= passed
	} else {
		entry.Release()
		c.pin(&s.memory, n)
		sl.flags &^= passed
	}
	if in {
		sl.flags &^= leaving
		w.restand(c, n, o)
	} else if was {
		sl.flags |= leaving
		c.leaving = s.memory.words.Append(c.leaving, n)
	}
	if in != was && o.links != nil {
		for _, sub := range o.links.subobjects {
			w.reconsider(c, sub)
		}
		for _, dependent := range o.links.dependents {
			w.reconsider(c, dependent)
		}
	}
}

// linger starts hysteresis for an open slot that its dynamic filter has just turned down, and reports whether it lasts.
func (w *worker) linger(c *conn, n uint32, verdict observe.Verdict) bool {
	s, d := w.s, &c.details[n]
	if verdict < observe.Filtered || verdict == observe.Always || verdict == observe.Passed {
		d.expires = 0
	} else if c.slots[n].flags&passed != 0 && s.opt.Hysteresis > 0 {
		d.expires = s.tick + uint32(s.opt.Hysteresis)
		c.lingering.Push(&s.memory.pairs, pair{n, d.expires})
	}
	return d.expires > s.tick
}

// open starts a stay. If the connection knows the object, last is the slot of a stay that is not yet over.
func (w *worker) open(c *conn, i, last uint32, known bool) uint32 {
	s := w.s
	o := &s.objects[i]
	n, flags := last, open|needFull
	if known {
		flags |= blocked
	}
	if known && c.slots[last].flags&told == 0 {
		c.closing-- // The client never heard of that stay, so this one takes its place in the line.
	} else {
		if n = c.take(&s.memory, o.flags&dormant != 0); known {
			c.details[last].heir = n + 1
			c.byObject.Delete(i)
		}
		c.byObject.Add(&s.memory.masks, i, n)
	}
	if o.root() != 0 {
		flags |= subobject
	}
	c.slots[n], c.details[n] = slot{object: i, class: o.class, flags: flags}, detail{handle: o.handle, entered: s.tick}
	c.inScope++
	c.entering, w.entered = s.memory.words.Append(c.entering, n), append(w.entered, i)
	return n
}

// restand brings a slot's audience and role up to date. After a change, full
// updates go out until one is acknowledged.
func (w *worker) restand(c *conn, n uint32, o *object) {
	st, sl := w.s.standing(c, o), &c.slots[n]
	flags := sl.flags &^ (owned | predicted)
	if st.Owned {
		flags |= owned
	}
	if st.Autonomous {
		flags |= predicted
	}
	if flags == sl.flags && st.Audience == sl.audience {
		return
	}
	if d := &c.details[n]; d.entered != w.s.tick && d.fullSince != w.s.tick {
		d.fullSince, d.earlier = w.s.tick, sl.audience
		c.urge(n, w.s.tick)
	}
	sl.flags, sl.audience = flags|needFull, st.Audience
}
