package relations

import (
	"cmp"
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// connSet is sorted. It may hold closed connections, whose ids are never reused.
type connSet []netid.ConnID

func (s connSet) has(conn netid.ConnID) bool {
	_, found := slices.BinarySearch(s, conn)
	return found
}

// set adds or removes a connection, and reports whether that changed the set.
func (s *connSet) set(conn netid.ConnID, on bool, connected func(netid.ConnID) bool) bool {
	if s.has(conn) == on {
		return false
	}
	if on && len(*s) == cap(*s) {
		// Closed connections make room first. Doubling what is left keeps this from happening often.
		*s = slices.DeleteFunc(*s, func(other netid.ConnID) bool { return !connected(other) })
		*s = slices.Grow(*s, len(*s))
	}
	at, _ := slices.BinarySearch(*s, conn)
	if on {
		*s = slices.Insert(*s, at, conn)
	} else {
		*s = slices.Delete(*s, at, at+1)
	}
	return true
}

// Group is a set of objects and a set of allowed connections. Its kind says what that means.
type Group struct {
	// Number counts the groups from 1, in order of creation.
	Number  uint32
	Kind    observe.GroupKind
	Members []core.Object

	relations *Relations
	allowed   connSet
	place     int // This is where it is in Relations.groups.
}

// membership is an object's place in the members of a group.
type membership struct {
	group *Group
	place int
}

// NewGroup returns an empty group.
func (r *Relations) NewGroup(kind observe.GroupKind) *Group {
	r.lastGroup++
	g := &Group{Number: r.lastGroup, Kind: kind, relations: r, place: len(r.groups)}
	r.groups = append(r.groups, g)
	return g
}

// Groups returns the groups that have not been deleted, oldest first.
func (r *Relations) Groups() []*Group {
	return slices.SortedFunc(slices.Values(r.groups), func(a, b *Group) int { return cmp.Compare(a.Number, b.Number) })
}

// find returns where an object's record names g, or -1.
func (g *Group) find(object core.Object) int {
	rec := g.relations.find(object)
	if rec == nil {
		return -1
	}
	return slices.IndexFunc(rec.groups, func(m membership) bool { return m.group == g })
}

// SetMember adds or removes a member, and reports whether that changed anything.
func (g *Group) SetMember(object core.Object, on bool) bool {
	if on == (g.find(object) >= 0) {
		return false
	}
	if on {
		rec := g.relations.record(object)
		rec.groups = g.relations.members.Append(rec.groups, membership{g, len(g.Members)})
		g.Members = append(g.Members, object)
	} else {
		g.remove(object)
	}
	g.recheck(object)
	return true
}

// recheck tells the connections whose view of an object depends on its membership.
func (g *Group) recheck(object core.Object) {
	if g.Kind == observe.Exclusion {
		g.relations.RecheckAll(object)
		return
	}
	for _, conn := range g.allowed {
		g.relations.recheckFor(conn, object)
	}
}

func (g *Group) remove(object core.Object) {
	records := g.relations.records
	entry := g.find(object)
	place := records[object].groups[entry].place
	last := g.Members[len(g.Members)-1]
	g.Members[place] = last
	records[last].groups[g.find(last)].place = place
	g.Members = g.Members[:len(g.Members)-1]
	records[object].groups = slices.Delete(records[object].groups, entry, entry+1)
}

// Allow says whether the group allows a connection, and reports whether that changed anything.
func (g *Group) Allow(conn netid.ConnID, on bool) bool {
	if !g.allowed.set(conn, on, g.relations.connected) {
		return false
	}
	for _, object := range g.Members {
		g.relations.recheckFor(conn, object)
	}
	return true
}

// Allowed returns the connections that the group allows. Some of them may have closed.
func (g *Group) Allowed() []netid.ConnID { return g.allowed }

// Delete removes every member and ends the group, which must not be used again.
func (g *Group) Delete() {
	for len(g.Members) > 0 {
		g.SetMember(g.Members[len(g.Members)-1], false)
	}
	r := g.relations
	last := r.groups[len(r.groups)-1]
	last.place = g.place
	r.groups[g.place] = last
	r.groups = slices.Delete(r.groups, len(r.groups)-1, len(r.groups))
}

// inGroup reports whether an object is in a group of a kind that allows, or does not allow, a connection.
func (rec *record) inGroup(kind observe.GroupKind, conn netid.ConnID, allowed bool) bool {
	for _, m := range rec.groups {
		if m.group.Kind == kind && m.group.allowed.has(conn) == allowed {
			return true
		}
	}
	return false
}

// SetHidden keeps an object from one connection or stops doing so, and reports whether that changed anything.
func (r *Relations) SetHidden(object core.Object, conn netid.ConnID, hidden bool) bool {
	if !r.record(object).hidden.set(conn, hidden, r.connected) {
		return false
	}
	r.recheckFor(conn, object)
	return true
}

// HiddenFrom returns the connections from which an object is hidden. Some of them may have closed.
func (r *Relations) HiddenFrom(object core.Object) []netid.ConnID {
	if rec := r.find(object); rec != nil {
		return rec.hidden
	}
	return nil
}
