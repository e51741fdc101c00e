package relations_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/relations"
	"github.com/replbench/replbench/replication/internal/world"
	. "github.com/replbench/replbench/replication/internal/world/worldtest"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

var conns = []netid.ConnID{1, 2, 3}

func allConnected(netid.ConnID) bool { return true }

// modelled is the model of one live object.
type modelled struct {
	root, owner core.Object
	conn        netid.ConnID
	ownerOnly   bool
	switchedOff bool
	dependents  map[core.Object]bool
	hidden      map[netid.ConnID]bool
}

type modelGroup struct {
	*relations.Group
	members map[core.Object]bool
	allowed map[netid.ConnID]bool
}

// model edits a Relations, and keeps the same relations in plain maps.
type model struct {
	*World
	t       *testing.T
	r       *rand.Rand
	real    *relations.Relations
	objects map[core.Object]*modelled
	groups  []*modelGroup
}

func newModel(t *testing.T, r *rand.Rand) *model {
	w := New(world.ClassOptions{Filter: world.Always}, world.ClassOptions{Filter: world.OwnerOnly})
	m := &model{World: w, t: t, r: r, real: relations.New(w.World, allConnected), objects: map[core.Object]*modelled{}}
	for i := range 5 {
		m.groups = append(m.groups, m.newGroup(observe.GroupKind(i%3)))
	}
	return m
}

func (m *model) newGroup(kind observe.GroupKind) *modelGroup {
	return &modelGroup{m.real.NewGroup(kind), map[core.Object]bool{}, map[netid.ConnID]bool{}}
}

func (m *model) live() []core.Object { return slices.Sorted(maps.Keys(m.objects)) }

// above returns the root or the owner of an object.
func (m *model) above(object core.Object) core.Object {
	return max(m.objects[object].root, m.objects[object].owner)
}

func (m *model) owner(object core.Object) netid.ConnID {
	for m.above(object) != 0 {
		object = m.above(object)
	}
	return m.objects[object].conn
}

func (m *model) owns(top, object core.Object) bool {
	return object == top || m.above(object) != 0 && m.owns(top, m.above(object))
}

func (m *model) follows(object, top core.Object) bool {
	for other, t := range m.objects {
		if (t.root == top || m.objects[top].dependents[other]) && m.follows(object, other) {
			return true
		}
	}
	return object == top
}

func (m *model) inGroup(object core.Object, kind observe.GroupKind, conn netid.ConnID, allowed bool) bool {
	return slices.ContainsFunc(m.groups, func(g *modelGroup) bool {
		return g.Kind == kind && g.members[object] && g.allowed[conn] == allowed
	})
}

func (m *model) permits(object core.Object, conn netid.ConnID) bool {
	t := m.objects[object]
	if t.hidden[conn] || t.ownerOnly && m.owner(object) != conn || m.inGroup(object, observe.Exclusion, conn, false) {
		return false
	}
	return t.root == 0 || m.permits(t.root, conn)
}

func (m *model) role(object core.Object, conn netid.ConnID) relations.Role {
	role := relations.Role{Owned: m.owner(object) == conn, Mask: m.Mask("N"), Initial: m.Mask("Once")}
	if role.Owned {
		role.Mask |= m.Mask("Secret")
	}
	if m.inGroup(object, observe.ConditionGroup, conn, true) {
		role.Mask |= m.Mask("Team")
	}
	if !m.objects[object].switchedOff {
		role.Mask |= m.Mask("Switch")
	}
	return role
}

func (m *model) spawn() {
	class := Pick(m.r, 0, 0, 0, 1)
	t := &modelled{ownerOnly: class == 1, dependents: map[core.Object]bool{}, hidden: map[netid.ConnID]bool{}}
	object := m.Spawn(class)
	if len(m.objects) > 0 && m.r.IntN(3) == 0 {
		if root := Pick(m.r, m.live()...); m.objects[root].root == 0 {
			m.real.Attach(object, root)
			t.root = root
		}
	}
	m.objects[object] = t
}

func (m *model) forget(object core.Object) {
	delete(m.objects, object)
	for _, g := range m.groups {
		delete(g.members, object)
	}
	for other, t := range m.objects {
		delete(t.dependents, object)
		if t.owner == object {
			t.owner = 0
		}
		if t.root == object {
			m.forget(other)
		}
	}
}

func (m *model) setOwner(object, owner core.Object, conn netid.ConnID) {
	t := m.objects[object]
	refused := t.root != 0 || owner != 0 && m.owns(object, owner)
	Equal(m.t, "whether the owner is refused", m.real.SetOwner(object, owner, conn) != nil, refused)
	if !refused {
		t.owner = owner
		t.conn = conn
	}
}

func (m *model) setDependent(parent, dependent core.Object, on bool) {
	differs := m.objects[parent].dependents[dependent] != on
	refused := differs && on && (m.objects[dependent].root != 0 || m.follows(parent, dependent))
	changed, err := m.real.SetDependent(parent, dependent, on)
	Equal(m.t, "changed and refused", []bool{changed, err != nil}, []bool{differs && !refused, refused})
	if changed {
		m.objects[parent].dependents[dependent] = on
		want := relations.Recheck{Object: dependent, Holders: parent}
		Equal(m.t, "the rechecks", m.real.Rechecks, []relations.Recheck{want})
	}
}

// edit makes one random edit.
func (m *model) edit() {
	if len(m.objects) < 12 {
		m.spawn()
		return
	}
	r := m.r
	a, b := Pick(r, m.live()...), Pick(r, m.live()...)
	conn, on := Pick(r, conns...), r.IntN(3) > 0
	g := Pick(r, m.groups...)
	switch r.IntN(12) {
	case 0:
		m.real.End(a, world.Destroyed)
		m.forget(a)
	case 1, 2:
		m.setOwner(a, b, 0)
	case 3:
		m.setOwner(a, 0, Pick(r, 0, conn, conn))
	case 4, 5, 6:
		m.setDependent(a, b, on)
	case 7:
		Equal(m.t, "whether hiding changed", m.real.SetHidden(a, conn, on), m.objects[a].hidden[conn] != on)
		m.objects[a].hidden[conn] = on
	case 8:
		Equal(m.t, "whether membership changed", g.SetMember(a, on), g.members[a] != on)
		g.members[a] = on
	case 9:
		Equal(m.t, "whether allowing changed", g.Allow(conn, on), g.allowed[conn] != on)
		g.allowed[conn] = on
	case 10:
		m.real.SetCondition(a, m.Field("Switch"), map[bool]schema.Condition{true: schema.Never}[on])
		m.objects[a].switchedOff = on
	case 11:
		if r.IntN(4) == 0 {
			g.Delete()
			*g = *m.newGroup(g.Kind)
		}
	}
}

type pair struct {
	object core.Object
	conn   netid.ConnID
}

// answer is what the filter stage asks about one object and one connection.
type answer struct {
	excluded, included bool
	role               relations.Role
}

// compare checks every answer against the model, and returns them.
func (m *model) compare() map[pair]answer {
	t, answers := m.t, map[pair]answer{}
	for object, want := range m.objects {
		Equal(t, "the owner", m.real.Owner(object), m.owner(object))
		Equal(t, "the root and the owning object",
			[]core.Object{m.real.Root(object), m.real.OwningObject(object)}, []core.Object{want.root, want.owner})
		m.compareLinks(object)
		for _, conn := range conns {
			got := answer{included: m.real.Includes(object, conn), role: m.real.Role(object, conn, false)}
			_, got.excluded = m.real.Excludes(object, conn)
			answers[pair{object, conn}] = got
			permits := m.permits(object, conn)
			Equal(t, "the role", got.role, m.role(object, conn))
			Equal(t, "whether it is included", got.included, m.inGroup(object, observe.Inclusion, conn, true))
			Equal(t, "whether it is permitted", m.real.Permits(object, conn), permits)
			Equal(t, "whether it is permitted or else restricted", permits || m.real.Restricted(object), true)
		}
	}
	return answers
}

func (m *model) compareLinks(object core.Object) {
	var subobjects, dependents, parents []core.Object
	for _, other := range m.live() {
		if m.objects[other].root == object {
			subobjects = append(subobjects, other)
		}
		if m.objects[object].dependents[other] {
			dependents = append(dependents, other)
		}
		if m.objects[other].dependents[object] {
			parents = append(parents, other)
		}
	}
	sorted := func(objects []core.Object) []core.Object { return slices.Sorted(slices.Values(objects)) }
	Equal(m.t, "the subobjects", sorted(m.real.AppendSubobjects(nil, object)), subobjects)
	Equal(m.t, "the dependents", sorted(m.real.AppendDependents(nil, object)), dependents)
	Equal(m.t, "the parents", sorted(m.real.AppendParents(nil, object)), parents)
}

// rechecked reports whether the next tick will evaluate an object again for a connection that has it in scope.
func (m *model) rechecked(p pair) bool {
	return slices.ContainsFunc(m.real.Rechecks, func(r relations.Recheck) bool {
		return r.Object == p.object && (r.Conn == p.conn || r.Conn == 0 && (r.Holders == 0 || r.Holders == p.object))
	})
}

func TestAnswersMatchAModelAndEachChangeIsRechecked(t *testing.T) {
	Seeds(t, 6, func(t *testing.T, r *rand.Rand) {
		m := newModel(t, r)
		var before map[pair]answer
		for range 400 {
			m.real.Checked()
			m.edit()
			m.Read()
			m.real.Finish()
			m.Finish()
			after := m.compare()
			for p, now := range after {
				if was, existed := before[p]; existed && was != now && !m.rechecked(p) {
					t.Fatalf("%+v went from %+v to %+v, and the rechecks are %+v", p, was, now, m.real.Rechecks)
				}
			}
			before = after
		}
	})
}
