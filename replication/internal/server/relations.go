package server

import (
	"errors"
	"fmt"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/relations"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// The methods here check the game's edits of relations, pass them to package relations, and add them to the journal.

// SetOwner gives an object an owning object, an owning connection or neither.
func (s *Server) SetOwner(h, owner netid.Handle, conn netid.ConnID) error {
	object, err := s.world.Find(h)
	var to core.Object
	switch {
	case err != nil:
	case owner != 0:
		to, err = s.world.Find(owner)
	case conn != 0:
		_, err = s.findConn(conn)
	}
	if err != nil {
		return err
	}
	return s.setOwner(object, to, conn)
}

func (s *Server) setOwner(object, owner core.Object, conn netid.ConnID) error {
	if err := s.relations.SetOwner(object, owner, conn); err != nil {
		return err
	}
	h, other := s.world.Objects[object].Handle, s.world.Objects[owner].Handle
	s.journal.add(observe.Event{Op: observe.OpOwner, Handle: h, Other: other, Conn: conn})
	return nil
}

// Owner returns the connection that owns an object.
func (s *Server) Owner(h netid.Handle) (netid.ConnID, error) {
	object, err := s.world.Find(h)
	if owner := s.relations.Owner(object); s.Connected(owner) {
		return owner, nil
	}
	return 0, err
}

// Root returns the root of a subobject.
func (s *Server) Root(h netid.Handle) netid.Handle {
	object, _ := s.world.Find(h) // Object 0 has no root.
	return s.world.Objects[s.relations.Root(object)].Handle
}

// Autonomous reports whether an object is autonomous for its owner.
func (s *Server) Autonomous(h netid.Handle) bool {
	object, _ := s.world.Find(h) // Object 0 is not.
	return s.relations.Autonomous(object)
}

// SetAutonomous says whether an object and its subobjects are autonomous for their owner.
func (s *Server) SetAutonomous(h netid.Handle, on bool) error {
	object, err := s.world.Find(h)
	if err == nil && s.relations.SetAutonomous(object, on) {
		s.journal.add(observe.Event{Op: observe.OpAutonomous, Handle: h, On: on})
	}
	return err
}

// SetPhysics says whether an object is under physics.
func (s *Server) SetPhysics(h netid.Handle, on bool) error {
	object, err := s.world.Find(h)
	if err == nil && s.relations.SetPhysics(object, on) {
		s.journal.add(observe.Event{Op: observe.OpPhysics, Handle: h, On: on})
	}
	return err
}

// SetCondition switches a Custom or Dynamic field of one object.
func (s *Server) SetCondition(h netid.Handle, field string, to schema.Condition) error {
	object, err := s.world.Find(h)
	if err != nil {
		return err
	}
	class := s.world.ClassOf(object)
	from, end, err := class.Find(field)
	if err != nil {
		return err
	}
	for i := from; i < end; i++ {
		if err := relations.CheckSwitch(&class.Fields[i], to); err != nil {
			return fmt.Errorf("field %s of class %s: %w", class.Fields[i].Name, class.Name, err)
		}
	}
	for i := from; i < end; i++ {
		if s.relations.SetCondition(object, &class.Fields[i], to) {
			s.journal.add(observe.Event{Op: observe.OpCondition, Handle: h, Field: i, Condition: to})
		}
	}
	return nil
}

// SetDependent adds or removes a dependent.
func (s *Server) SetDependent(parent, dependent netid.Handle, on bool) error {
	above, err := s.world.Find(parent)
	if err != nil {
		return err
	}
	below, err := s.world.Find(dependent)
	if err != nil {
		return err
	}
	changed, err := s.relations.SetDependent(above, below, on)
	if changed {
		s.journal.add(observe.Event{Op: observe.OpDependent, Handle: parent, Other: dependent, On: on})
	}
	return err
}

// SetHidden keeps an object from one connection, or stops doing so.
func (s *Server) SetHidden(h netid.Handle, conn netid.ConnID, hidden bool) error {
	object, err := s.world.Find(h)
	if err == nil {
		_, err = s.findConn(conn)
	}
	if err == nil && s.relations.SetHidden(object, conn, hidden) {
		s.journal.add(observe.Event{Op: observe.OpHidden, Handle: h, Conn: conn, On: hidden})
	}
	return err
}

// Group is the core of replication.Group.
type Group struct {
	server *Server
	group  *relations.Group
	err    error // This is why it cannot be edited.
}

var errDeleted = errors.New("the group has been deleted: make a new one")

// NewGroup returns an empty group.
func (s *Server) NewGroup(kind observe.GroupKind) *Group {
	if kind > observe.ConditionGroup {
		return &Group{err: fmt.Errorf("unknown kind of group %d: use one of the observe.GroupKind constants", kind)}
	}
	g := s.relations.NewGroup(kind)
	s.journal.add(observe.Event{Op: observe.OpNewGroup, Group: g.Number, GroupKind: kind})
	return &Group{server: s, group: g}
}

// SetMember adds or removes a member.
func (g *Group) SetMember(h netid.Handle, on bool) error {
	if g.err != nil {
		return g.err
	}
	object, err := g.server.world.Find(h)
	if err == nil && g.group.SetMember(object, on) {
		g.server.journal.add(observe.Event{Op: observe.OpMember, Group: g.group.Number, Handle: h, On: on})
	}
	return err
}

// Allow says whether the group allows a connection.
func (g *Group) Allow(conn netid.ConnID, on bool) error {
	if g.err != nil {
		return g.err
	}
	_, err := g.server.findConn(conn)
	if err == nil && g.group.Allow(conn, on) {
		g.server.journal.add(observe.Event{Op: observe.OpAllow, Group: g.group.Number, Conn: conn, On: on})
	}
	return err
}

// Delete removes every member and ends the group.
func (g *Group) Delete() {
	if g.err != nil {
		return
	}
	g.group.Delete()
	g.err = errDeleted
	g.server.journal.add(observe.Event{Op: observe.OpDeleteGroup, Group: g.group.Number})
}
