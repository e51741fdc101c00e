package server

import (
	"fmt"
	"math/bits"

	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// standing returns a connection's relation to an object, and so which of its sections it sees.
func (s *Server) standing(c *conn, o *object) wire.Standing {
	st := wire.Standing{Owned: o.conn == c.id, Audience: 1}
	st.Autonomous = st.Owned && s.autonomous(o)
	sections := s.set.Classes[o.class].Sections
	for i := 1; i < len(sections); i++ {
		condition := sections[i]
		if o.links != nil && len(o.links.conditions) > 0 {
			condition = o.links.conditions[i]
		}
		if shows(condition, c, o, st) {
			st.Audience |= 1 << i
		} else if condition == schema.InitialOnly || condition == schema.InitialOrOwner {
			st.Initial |= 1 << i
		}
	}
	return st
}

// shows reports whether a condition lets a connection see changes.
func shows(condition schema.Condition, c *conn, o *object, st wire.Standing) bool {
	switch condition {
	case schema.None, schema.CustomCondition, schema.Dynamic:
		return true
	case schema.OwnerOnly, schema.InitialOrOwner:
		return st.Owned
	case schema.SkipOwner:
		return !st.Owned
	case schema.SimulatedOnly:
		return !st.Autonomous
	case schema.AutonomousOnly:
		return st.Autonomous
	case schema.SimulatedOrPhysics:
		return !st.Autonomous || o.flags&physics != 0
	case schema.ReplayOrOwner:
		return c.replay || st.Owned
	case schema.ReplayOnly:
		return c.replay
	case schema.SimulatedOnlyNoReplay:
		return !c.replay && !st.Autonomous
	case schema.SimulatedOrPhysicsNoReplay:
		return !c.replay && (!st.Autonomous || o.flags&physics != 0)
	case schema.SkipReplay:
		return !c.replay
	case schema.NetGroup:
		return o.links.inGroup(observe.ConditionGroup, c.id, true)
	}
	return false
}

func (s *Server) autonomous(o *object) bool {
	return (o.flags|s.objects[o.root()].flags)&autonomous != 0
}

// Autonomous reports whether an object is autonomous for its owner.
func (s *Server) Autonomous(h netid.Handle) bool {
	i, _ := s.find(h) // Object 0 is not.
	return s.autonomous(&s.objects[i])
}

// SetAutonomous says whether an object and its subobjects are autonomous for their owner.
func (s *Server) SetAutonomous(h netid.Handle, on bool) error {
	i, err := s.find(h)
	if err != nil || !s.objects[i].set(autonomous, on) {
		return err
	}
	o := &s.objects[i]
	s.recheckFor(o.conn, i)
	for _, sub := range o.subobjects() {
		s.recheckFor(o.conn, sub)
	}
	s.journal(observe.Event{Op: observe.OpAutonomous, Handle: h, On: on})
	return nil
}

// SetPhysics says whether an object is under physics, which matters only where it is autonomous.
func (s *Server) SetPhysics(h netid.Handle, on bool) error {
	i, err := s.find(h)
	if err == nil && s.objects[i].set(physics, on) {
		s.recheckFor(s.objects[i].conn, i)
		s.journal(observe.Event{Op: observe.OpPhysics, Handle: h, On: on})
	}
	return err
}

// SetCondition switches a Custom or Dynamic field of one object.
func (s *Server) SetCondition(h netid.Handle, field string, to schema.Condition) error {
	i, err := s.find(h)
	if err != nil {
		return err
	}
	class := s.set.Classes[s.objects[i].class]
	from, end, err := class.Find(field)
	if err != nil {
		return err
	}
	for _, f := range class.Fields[from:end] {
		if err := checkSwitch(f.Condition, to); err != nil {
			return fmt.Errorf("field %s of class %s: %w", f.Name, class.Name, err)
		}
	}
	l := s.linksOf(i)
	if len(l.conditions) == 0 {
		l.conditions = append(l.conditions, class.Sections...)
	}
	for _, f := range class.Fields[from:end] {
		if now := &l.conditions[bits.TrailingZeros32(f.Section)]; *now != to {
			*now = to
			s.recheck = append(s.recheck, i)
			s.journal(observe.Event{Op: observe.OpCondition, Handle: h, Field: f.Index, Condition: to})
		}
	}
	return nil
}

func checkSwitch(declared, to schema.Condition) error {
	switch {
	case declared != schema.CustomCondition && declared != schema.Dynamic:
		return fmt.Errorf("its condition %v is fixed: declare it Custom or Dynamic", declared)
	case declared == schema.CustomCondition && to != schema.None && to != schema.Never:
		return fmt.Errorf("a Custom field cannot be %v: use None or Never, or declare it Dynamic", to)
	case to == schema.CustomCondition || to == schema.Dynamic || to > schema.NetGroup:
		return fmt.Errorf("a Dynamic field cannot be %v: use a fixed condition", to)
	}
	return nil
}
