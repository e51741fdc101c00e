package server

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// Describe passes to emit the events of a journal that would bring a new server to this one's present state.
// It runs between ticks. A placed object that has ended is an OpDestroy with no spawn before it.
func (s *Server) Describe(emit func(*observe.Event)) {
	hook := s.SetOnEvent(emit)
	defer s.SetOnEvent(hook)
	level := &s.world.Level
	if level.Travels > 0 {
		s.journal.add(observe.Event{Op: observe.OpTravel, World: level.Name})
	}
	for _, c := range s.conns {
		if c.state == open {
			s.journal.add(observe.Event{Op: observe.OpConnect, Conn: c.id, On: c.viewer.Replay})
			s.journal.add(observe.Event{Op: observe.OpViews, Conn: c.id, Views: c.viewer.Views})
		}
	}
	s.describeGone()
	var roots, subobjects []core.Object
	for object := range core.Object(len(s.world.Objects)) {
		switch o := &s.world.Objects[object]; {
		case o.Life != world.Alive:
		case o.Is(world.Subobject):
			subobjects = append(subobjects, object)
		default:
			roots = append(roots, object)
		}
	}
	all := append(roots, subobjects...)
	for _, object := range all {
		s.describeObject(object)
	}
	for _, object := range all {
		s.describeTies(object)
	}
	s.describeGroups()
}

func (s *Server) describeGone() {
	for gone := range s.world.Level.GoneAfter(0) {
		s.journal.add(observe.Event{Op: observe.OpDestroy, Handle: gone.Handle})
	}
	for _, object := range s.world.Ending {
		if o := &s.world.Objects[object]; o.Level != 0 && !o.Is(world.OldWorld) {
			s.journal.add(observe.Event{Op: observe.OpDestroy, Handle: o.Handle})
		}
	}
}

func (s *Server) describeObject(object core.Object) {
	o, class := &s.world.Objects[object], s.world.ClassOf(object)
	if o.Level == 0 {
		s.journalState(observe.OpSpawn, object)
	} else {
		var level []uint32
		for i := range class.Fields {
			level = append(level,
				s.world.Rows.Blocks.Value(&class.Fields[i], s.world.Rows.Get(o.Level, class.Words))...)
		}
		s.journal.add(s.stateEvent(observe.OpSpawn, object, level))
		s.journalState(observe.OpWrite, object)
	}
	differs := func(op observe.Op, flag world.Flags, usual bool) {
		if o.Is(flag) != usual {
			s.journal.add(observe.Event{Op: op, Handle: o.Handle, On: !usual})
		}
	}
	differs(observe.OpDormant, world.Dormant, class.Options.Dormant)
	differs(observe.OpAutonomous, world.Autonomous, class.Options.Autonomous)
	differs(observe.OpPhysics, world.Physics, false)
	if o.CullDistance != 0 {
		s.journal.add(observe.Event{Op: observe.OpCullDistance, Handle: o.Handle, Distance: o.CullDistance})
	}
	if overrides := s.world.Overrides(object); overrides != (netid.Overrides{}) {
		s.journal.add(observe.Event{Op: observe.OpOverrides, Handle: o.Handle, Overrides: overrides})
	}
}

func (s *Server) describeTies(object core.Object) {
	objects, class := s.world.Objects, s.world.ClassOf(object)
	h := objects[object].Handle
	if owner := s.relations.OwningObject(object); owner != 0 {
		s.journal.add(observe.Event{Op: observe.OpOwner, Handle: h, Other: objects[owner].Handle})
	} else if conn := s.relations.Owner(object); s.Connected(conn) && !objects[object].Is(world.Subobject) {
		s.journal.add(observe.Event{Op: observe.OpOwner, Handle: h, Conn: conn})
	}
	for _, dependent := range s.relations.AppendDependents(nil, object) {
		if objects[dependent].Life == world.Alive {
			s.journal.add(observe.Event{Op: observe.OpDependent, Handle: h, Other: objects[dependent].Handle, On: true})
		}
	}
	for _, conn := range s.relations.HiddenFrom(object) {
		if s.Connected(conn) {
			s.journal.add(observe.Event{Op: observe.OpHidden, Handle: h, Conn: conn, On: true})
		}
	}
	for i := range class.Fields {
		if now := s.relations.Condition(object, &class.Fields[i]); now != class.Fields[i].Condition {
			s.journal.add(observe.Event{Op: observe.OpCondition, Handle: h, Field: i, Condition: now})
		}
	}
}

func (s *Server) describeGroups() {
	for _, g := range s.relations.Groups() {
		s.journal.add(observe.Event{Op: observe.OpNewGroup, Group: g.Number, GroupKind: g.Kind})
		for _, member := range g.Members {
			if o := &s.world.Objects[member]; o.Life == world.Alive {
				s.journal.add(observe.Event{Op: observe.OpMember, Group: g.Number, Handle: o.Handle, On: true})
			}
		}
		for _, conn := range g.Allowed() {
			if s.Connected(conn) {
				s.journal.add(observe.Event{Op: observe.OpAllow, Group: g.Number, Conn: conn, On: true})
			}
		}
	}
}
