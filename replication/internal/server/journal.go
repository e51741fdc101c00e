package server

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// journal passes the operations that succeed to a hook, if there is one.
type journal struct {
	hook      func(*observe.Event)
	event     observe.Event
	words     []uint32
	quantizer layout.Quantizer
}

func (j *journal) add(e observe.Event) {
	if j.hook != nil {
		j.event = e
		j.hook(&j.event)
	}
}

// SetOnEvent replaces the hook that gets the journal, and returns the old one. Either may be nil.
func (s *Server) SetOnEvent(hook func(*observe.Event)) (old func(*observe.Event)) {
	old = s.journal.hook
	s.journal.hook = hook
	return old
}

// journalState adds an operation that comes with its object's state.
func (s *Server) journalState(op observe.Op, object core.Object) {
	j := &s.journal
	if j.hook == nil {
		return
	}
	o := &s.world.Objects[object]
	j.words = j.quantizer.All(j.words[:0], s.set.Classes[o.Class], o.Memory)
	j.add(s.stateEvent(op, object, j.words))
}

func (s *Server) stateEvent(op observe.Op, object core.Object, state []uint32) observe.Event {
	o, root := &s.world.Objects[object], &s.world.Objects[s.relations.Root(object)]
	return observe.Event{Op: op, Handle: o.Handle, Class: netid.ClassID(o.Class), Other: root.Handle, Args: state}
}

// journalFamily gives the journal its last chance to read an object and its subobjects.
func (s *Server) journalFamily(object core.Object) {
	if s.journal.hook != nil {
		s.scratch.objects = s.relations.AppendSubobjects(append(s.scratch.objects[:0], object), object)
		s.journalWrites(s.scratch.objects)
	}
}

// journalTick adds the state of the dirty objects, and the start of the tick.
func (s *Server) journalTick() {
	if s.journal.hook != nil {
		s.journalWrites(s.world.Dirty)
		s.journal.add(observe.Event{Op: observe.OpTick})
	}
}

func (s *Server) journalWrites(objects []core.Object) {
	for _, object := range objects {
		if s.world.Objects[object].Life == world.Alive {
			s.journalState(observe.OpWrite, object)
		}
	}
}
