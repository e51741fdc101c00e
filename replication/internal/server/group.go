package server

import (
	"errors"
	"fmt"
	"slices"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// connSet is sorted. It may hold closed connections, whose ids are never reused.
type connSet []netid.ConnID

func (set connSet) has(id netid.ConnID) bool {
	_, found := slices.BinarySearch(set, id)
	return found
}

// set reports whether it changed the set.
func (set *connSet) set(s *Server, id netid.ConnID, on bool) bool {
	if set.has(id) == on {
		return false
	}
	*set = slices.DeleteFunc(*set, func(other netid.ConnID) bool { return other == id || !s.Connected(other) })
	if on {
		at, _ := slices.BinarySearch(*set, id)
		*set = slices.Insert(*set, at, id)
	}
	return true
}

// Group is the core of replication.Group.
type Group struct {
	s       *Server
	number  uint32
	kind    observe.GroupKind
	members []uint32
	allowed connSet
	err     error // why it cannot be edited
}

// membership is an object's place in the members of a group.
type membership struct {
	group *Group
	at    int
}

// NewGroup returns an empty group.
func (s *Server) NewGroup(kind observe.GroupKind) *Group {
	if kind > observe.ConditionGroup {
		return &Group{err: fmt.Errorf("unknown kind of group %d: use one of the observe.GroupKind constants", kind)}
	}
	s.groupsNum++
	s.journal(observe.Event{Op: observe.OpNewGroup, Group: s.groupsNum, GroupKind: kind})
	return &Group{s: s, number: s.groupsNum, kind: kind}
}

// find returns where the links of an object name g, or -1.
func (g *Group) find(i uint32) int {
	return slices.IndexFunc(g.s.linksOf(i).groups, func(m membership) bool { return m.group == g })
}

// SetMember adds or removes a member.
func (g *Group) SetMember(h netid.Handle, on bool) error {
	if g.err != nil {
		return g.err
	}
	i, err := g.s.find(h)
	if err != nil || on == (g.find(i) >= 0) {
		return err
	}
	if on {
		l := g.s.objects[i].links
		l.groups, g.members = append(l.groups, membership{g, len(g.members)}), append(g.members, i)
	} else {
		g.remove(i)
	}
	g.recheck(i)
	g.s.journal(observe.Event{Op: observe.OpMember, Group: g.number, Handle: h, On: on})
	return nil
}

// recheck tells the connections whose view of an object depends on its membership.
func (g *Group) recheck(i uint32) {
	if g.kind == observe.Exclusion {
		g.s.recheck = append(g.s.recheck, i)
		return
	}
	for _, conn := range g.allowed {
		g.s.recheckFor(conn, i)
	}
}

func (g *Group) remove(i uint32) {
	l, entry := g.s.objects[i].links, g.find(i)
	at, last := l.groups[entry].at, g.members[len(g.members)-1]
	g.members[at], g.s.objects[last].links.groups[g.find(last)].at = last, at
	g.members, l.groups = g.members[:len(g.members)-1], slices.Delete(l.groups, entry, entry+1)
}

// Allow says whether the group allows a connection.
func (g *Group) Allow(conn netid.ConnID, on bool) error {
	if g.err != nil {
		return g.err
	}
	if _, err := g.s.findConn(conn); err != nil || !g.allowed.set(g.s, conn, on) {
		return err
	}
	for _, i := range g.members {
		g.s.recheckFor(conn, i)
	}
	g.s.journal(observe.Event{Op: observe.OpAllow, Group: g.number, Conn: conn, On: on})
	return nil
}

var errDeleted = errors.New("the group has been deleted: make a new one")

// Delete removes every member and ends the group.
func (g *Group) Delete() {
	if g.err != nil {
		return
	}
	for len(g.members) > 0 {
		i := g.members[len(g.members)-1]
		g.remove(i)
		g.recheck(i)
	}
	g.err, g.members, g.allowed = errDeleted, nil, nil
	g.s.journal(observe.Event{Op: observe.OpDeleteGroup, Group: g.number})
}

// inGroup reports whether an object is in a group of a kind that allows, or does not allow, a connection.
func (l *links) inGroup(kind observe.GroupKind, conn netid.ConnID, allowed bool) bool {
	if l == nil {
		return false
	}
	for _, m := range l.groups {
		if m.group.kind == kind && m.group.allowed.has(conn) == allowed {
			return true
		}
	}
	return false
}
