package server

import (
	"fmt"
	"slices"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// links holds an object's ties to others, which most objects do not have. Objects are named by index.
type links struct {
	root, owner         uint32
	subobjects, owned   []uint32
	parents, dependents []uint32
	groups              []membership
	hidden              connSet
	conditions          []schema.Condition // by section, once one has been set
}

func (l *links) emptied() *links {
	*l = links{subobjects: l.subobjects[:0], owned: l.owned[:0], parents: l.parents[:0], dependents: l.dependents[:0],
		groups: l.groups[:0], hidden: l.hidden[:0], conditions: l.conditions[:0]}
	return l
}

func (s *Server) linksOf(i uint32) *links {
	o := &s.objects[i]
	if o.links != nil {
		return o.links
	}
	if len(s.spareLinks) == 0 {
		page := make([]links, 8+s.alive/64)
		for j := range page {
			s.spareLinks = append(s.spareLinks, &page[j])
		}
	}
	last := len(s.spareLinks) - 1
	o.links, s.spareLinks = s.spareLinks[last], s.spareLinks[:last]
	return o.links
}

func (o *object) root() uint32 {
	if o.links == nil {
		return 0
	}
	return o.links.root
}

func (o *object) subobjects() []uint32 {
	if o.links == nil {
		return nil
	}
	return o.links.subobjects
}

func without(list []uint32, i uint32) []uint32 {
	if at := slices.Index(list, i); at >= 0 {
		return slices.Delete(list, at, at+1)
	}
	return list
}

// unlink takes an object that has ended out of the ties of others.
func (s *Server) unlink(i uint32) {
	l := s.objects[i].links
	if l == nil {
		return
	}
	if root := &s.objects[l.root]; root.flags&ending == 0 {
		root.links.subobjects = without(root.links.subobjects, i)
	}
	if l.owner != 0 {
		owner := s.objects[l.owner].links
		owner.owned = without(owner.owned, i)
	}
	for _, p := range l.parents {
		parent := s.objects[p].links
		parent.dependents = without(parent.dependents, i)
	}
	for _, d := range l.dependents {
		dependent := s.objects[d].links
		dependent.parents = without(dependent.parents, i)
		s.recheck = append(s.recheck, d)
	}
	for len(l.groups) > 0 {
		l.groups[0].group.remove(i)
	}
}

// SetOwner gives an object an owning object, an owning connection or neither.
func (s *Server) SetOwner(h, owner netid.Handle, conn netid.ConnID) error {
	i, err := s.find(h)
	var to uint32
	switch {
	case err != nil:
	case s.objects[i].root() != 0:
		err = fmt.Errorf("%v is a subobject: set the owner of its root", h)
	case owner != 0:
		to, err = s.find(owner)
	case conn != 0:
		_, err = s.findConn(conn)
	}
	if err != nil {
		return err
	}
	for up := to; up != 0; {
		if up == i {
			return fmt.Errorf("%v already owns %v: that would be a cycle of owners", h, owner)
		}
		l := s.objects[up].links
		if l == nil {
			break
		}
		up = l.owner | l.root
	}
	s.own(i, to, conn)
	return nil
}

func (s *Server) own(i, owner uint32, conn netid.ConnID) {
	o := &s.objects[i]
	s.journal(observe.Event{Op: observe.OpOwner, Handle: o.handle, Other: s.objects[owner].handle, Conn: conn})
	if l := o.links; l != nil && l.owner != 0 {
		old := s.objects[l.owner].links
		old.owned, l.owner = without(old.owned, i), 0
	}
	if owner != 0 {
		s.linksOf(i).owner = owner
		l := s.linksOf(owner)
		l.owned, conn = append(l.owned, i), s.objects[owner].conn
	}
	s.passOn(i, conn)
}

// passOn gives an object, and all that it owns, to a connection. One that has ended stays with the last that it had.
func (s *Server) passOn(i uint32, conn netid.ConnID) {
	o := &s.objects[i]
	if o.conn == conn || o.flags&ending != 0 {
		return
	}
	s.recheckFor(o.conn, i)
	s.recheckFor(conn, i)
	if o.conn = conn; o.links == nil {
		return
	}
	for _, sub := range o.links.subobjects {
		s.passOn(sub, conn)
	}
	for _, child := range o.links.owned {
		s.passOn(child, conn)
	}
}

// recheckFor makes the next tick reconsider an object for one connection, if that is open.
func (s *Server) recheckFor(id netid.ConnID, i uint32) {
	if c := s.lookupConn(id); c != nil {
		c.recheck = s.memory.words.Append(c.recheck, i)
	}
}

// Owner returns the connection that owns an object.
func (s *Server) Owner(h netid.Handle) (netid.ConnID, error) {
	i, err := s.find(h)
	if err != nil || !s.Connected(s.objects[i].conn) {
		return 0, err
	}
	return s.objects[i].conn, nil
}

// Root returns the root of a subobject.
func (s *Server) Root(h netid.Handle) netid.Handle {
	i, _ := s.find(h) // Object 0 has no root.
	return s.objects[s.objects[i].root()].handle
}

// SetDependent adds or removes a dependent.
func (s *Server) SetDependent(parent, dependent netid.Handle, on bool) error {
	p, err := s.find(parent)
	if err != nil {
		return err
	}
	d, err := s.find(dependent)
	if err != nil {
		return err
	}
	if on && s.objects[d].root() != 0 {
		return fmt.Errorf("%v is a subobject: make its root the dependent", dependent)
	}
	if on && s.brings(d, p, map[uint32]bool{}) {
		return fmt.Errorf("%v already follows %v: that would be a cycle of dependents", parent, dependent)
	}
	above, below := s.linksOf(p), s.linksOf(d)
	if on == slices.Contains(below.parents, p) {
		return nil
	}
	if on {
		above.dependents, below.parents = append(above.dependents, d), append(below.parents, p)
	} else {
		above.dependents, below.parents = without(above.dependents, d), without(below.parents, p)
	}
	s.recheck = append(s.recheck, d)
	s.journal(observe.Event{Op: observe.OpDependent, Handle: parent, Other: dependent, On: on})
	return nil
}

// brings reports whether target is from or follows it into scope.
func (s *Server) brings(from, target uint32, seen map[uint32]bool) bool {
	l := s.objects[from].links
	if from == target || l == nil || seen[from] || s.objects[from].flags&ending != 0 {
		return from == target
	}
	seen[from] = true
	reaches := func(next uint32) bool { return s.brings(next, target, seen) }
	return slices.ContainsFunc(l.subobjects, reaches) || slices.ContainsFunc(l.dependents, reaches)
}

// SetHidden keeps an object from one connection, or stops doing so.
func (s *Server) SetHidden(h netid.Handle, conn netid.ConnID, hidden bool) error {
	i, err := s.find(h)
	if err == nil {
		_, err = s.findConn(conn)
	}
	if err == nil && s.linksOf(i).hidden.set(s, conn, hidden) {
		s.recheckFor(conn, i)
		s.journal(observe.Event{Op: observe.OpHidden, Handle: h, Conn: conn, On: hidden})
	}
	return err
}
