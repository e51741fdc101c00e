package server

import (
	"fmt"

	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// End ends an object by OpDestroy, OpFlushDestroy or OpTearOff.
func (s *Server) End(h netid.Handle, op observe.Op) error {
	i, err := s.find(h)
	if err != nil {
		return err
	}
	var how objectFlags
	if op != observe.OpDestroy {
		if how = flushing; op == observe.OpTearOff {
			how |= tornOff
		}
	}
	if how != 0 || s.calls.on(i) { // Calls take the last state with them.
		s.journalFamily(i)
	}
	s.journal(observe.Event{Op: op, Handle: h})
	s.end(i, how)
	return nil
}

// journalFamily gives the journal its last chance to read an object and its subobjects.
func (s *Server) journalFamily(i uint32) {
	s.journalState(observe.OpWrite, &s.objects[i])
	for _, sub := range s.objects[i].subobjects() {
		if o := &s.objects[sub]; o.flags&ending == 0 {
			s.journalState(observe.OpWrite, o)
		}
	}
}

// end makes a handle stale. The object stays where it is through the next tick,
// which takes its calls and its last state to those who see it.
func (s *Server) end(i uint32, how objectFlags) {
	o := &s.objects[i]
	if o.flags&ending != 0 {
		return
	}
	o.flags |= ending | how
	s.ending = append(s.ending, i)
	s.alive--
	if how&flushing != 0 {
		s.markDirty(i)
	}
	if id, placed := o.handle.LevelID(); placed {
		s.placed[id] = 0
	}
	if o.links == nil {
		return
	}
	for _, sub := range o.links.subobjects {
		s.end(sub, how)
	}
	if how != travelled {
		s.disown(o.links)
	}
}

// disown leaves what an ended object owned with no owner.
func (s *Server) disown(l *links) {
	for _, child := range l.owned {
		s.objects[child].links.owner = 0
		s.passOn(child, 0)
	}
	l.owned = l.owned[:0]
}

// reason returns why an ending object leaves a client.
func (o *object) reason() netid.Reason {
	if o.flags&tornOff != 0 {
		return netid.TornOff
	}
	return netid.Destroyed
}

// reap frees the objects whose end this tick has told.
func (s *Server) reap() {
	for _, i := range s.reaped {
		if class := &s.classes[s.objects[i].class]; s.generations[i] < maxGeneration {
			class.free = s.memory.words.Append(class.free, i)
		}
	}
	for _, i := range s.ending {
		s.unlink(i)
	}
	for _, i := range s.ending {
		s.free(i)
	}
	s.reaped, s.ending = s.ending, s.reaped[:0]
}

func (s *Server) free(i uint32) {
	o := &s.objects[i]
	c := &s.classes[o.class]
	if o.place.Cell != 0 {
		s.grid.Remove(o.place)
	}
	if row := s.states[i].row; row != 0 {
		s.rows.Retire(int(o.class), row, s.tick)
	}
	if id, placed := o.handle.LevelID(); placed {
		s.rows.Retire(int(o.class), o.level, s.tick)
		if o.flags&oldWorld == 0 {
			s.gone = append(s.gone, id)
		}
	}
	if o.flags&moving != 0 {
		c.moving--
	}
	if o.links != nil {
		s.spareLinks = append(s.spareLinks, o.links.emptied())
	}
	last := c.members[len(c.members)-1]
	c.members[o.member], s.objects[last].member = last, o.member
	c.members = c.members[:len(c.members)-1]
	c.pool.Put(o.mem)
	*o = object{class: o.class, flags: ending | dead}
}

// Travel ends every object but those kept, and starts a new world.
func (s *Server) Travel(world string, keep []netid.Handle) error {
	if len(world) > wire.MaxText {
		return fmt.Errorf("the name of the world is past the limit of %d bytes", wire.MaxText)
	}
	kept := map[uint32]bool{}
	for _, h := range keep {
		i, err := s.find(h)
		if err != nil {
			return err
		}
		if _, placed := h.LevelID(); placed || s.objects[i].root() != 0 {
			return fmt.Errorf("%v is part of the level or of its root: keep only spawned roots", h)
		}
		kept[i] = true
	}
	s.journal(observe.Event{Op: observe.OpTravel, World: world, Keep: keep})
	for i := range uint32(len(s.objects)) {
		o := &s.objects[i]
		if _, placed := o.handle.LevelID(); placed || !kept[i] && !kept[o.root()] {
			s.end(i, travelled)
		}
	}
	for _, i := range s.ending {
		// Only now, so that all that ends with the world keeps its owner to the last.
		o := &s.objects[i]
		if o.flags |= oldWorld; o.links != nil {
			s.disown(o.links)
		}
	}
	clear(s.placed)
	s.world, s.travels, s.gone = world, s.travels+1, s.gone[:0]
	return nil
}
