package sim

import (
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/replicationtest/internal/oracle"
	"github.com/replbench/replbench/replication/schema"
)

// The steps that change who sees what.

func (r *run) own(s step, d dice) {
	o, other, c := r.object(s.object, d), r.object(s.other, d), r.clients[s.client]
	switch choice := d.IntN(5); {
	case o == nil:
	case choice == 0:
		if r.logf("%v has no owner", o); accepted(r.server.SetOwner(o.Handle, 0), o.Root != nil, o) {
			o.Owner, o.Conn = nil, nil
		}
	case choice == 1 && other != nil:
		r.logf("%v is owned by %v", o, other)
		if accepted(r.server.SetOwner(o.Handle, other.Handle), o.Root != nil || owns(o.Object, other.Object),
			o, other) {
			o.Owner, o.Conn = other.Object, nil
		}
	case c != nil:
		if r.logf("%v is owned by %v", o, c); accepted(r.server.SetOwnerConn(o.Handle, c.ID), o.Root != nil, o) {
			o.Owner, o.Conn = nil, c.Conn
		}
	}
}

// owns reports whether a is on b's chain of owners, which starts with b.
func owns(a, b *oracle.Object) bool {
	return b != nil && b.Ending == oracle.Alive && (a == b || owns(a, b.Root) || owns(a, b.Owner))
}

func (r *run) role(s step, d dice) {
	o, on := r.object(s.object, d), d.chance(2)
	switch {
	case o == nil:
	case d.chance(2):
		if r.logf("%v is autonomous: %v", o, on); accepted(r.server.SetAutonomous(o.Handle, on), false, o) {
			o.Autonomous = on
		}
	default:
		if r.logf("%v is under physics: %v", o, on); accepted(r.server.SetPhysics(o.Handle, on), false, o) {
			o.Physics = on
		}
	}
}

func (r *run) condition(s step, d dice) {
	o := r.live(s.object)
	if o == nil {
		return
	}
	for i, u := range o.Class.Units {
		if u.Condition != schema.CustomCondition && u.Condition != schema.Dynamic || d.chance(4) {
			continue
		}
		to := pick(d, schema.None, schema.Never)
		if u.Condition == schema.Dynamic && d.chance(2) {
			to = schema.Condition(d.IntN(int(schema.NetGroup) + 1))
			if to == schema.CustomCondition || to == schema.Dynamic {
				to = schema.OwnerOnly
			}
		}
		r.logf("%s of %v is %v", u.Name, o, to)
		must(r.server.SetCondition(o.Handle, o.class.fields[u.From].Name, to))
		o.Conditions[i] = to
	}
}

func (r *run) cull(s step, d dice) {
	if o := r.live(s.object); o != nil && o.Filter == oracle.Grid && o.Root == nil {
		distance := float32(o.Class.Distance) * pick[float32](d, 0, 0.2, 3, 50)
		r.logf("%v has the cull distance %v", o, distance)
		must(r.server.SetCullDistance(o.Handle, distance))
		o.Distance = float64(distance)
	}
}

func (r *run) hide(s step, d dice) {
	if o, c := r.object(s.object, d), r.clients[s.client]; o != nil && c != nil {
		hidden := !o.Hidden[c.Conn] != d.chance(8)
		r.logf("%v is hidden from %v: %v", o, c, hidden)
		if accepted(r.server.SetHidden(o.Handle, c.ID, hidden), false, o) {
			o.Hidden[c.Conn] = hidden
		}
	}
}

func (r *run) depend(s step, d dice) {
	o, parent := r.object(s.object, d), r.object(s.other, d)
	switch {
	case o == nil || parent == nil || o.Root != nil:
	case o.Parents[parent.Object]:
		if r.logf("%v no longer depends on %v",
			o, parent); accepted(r.server.RemoveDependent(parent.Handle, o.Handle), false, o, parent) {
			delete(o.Parents, parent.Object)
		}
	case r.dependsOn(parent.Object, o.Object, true) != r.dependsOn(parent.Object, o.Object, false):
		// The model does not say what a cycle through an object that has just ended means.
	default:
		r.logf("%v depends on %v", o, parent)
		if accepted(r.server.AddDependent(parent.Handle, o.Handle), r.dependsOn(parent.Object, o.Object, false),
			o, parent) {
			o.Parents[parent.Object] = true
		}
	}
}

func (r *run) dependsOn(a, b *oracle.Object, throughEnding bool) bool {
	for parent := range a.Parents {
		if (parent.Ending == oracle.Alive || throughEnding && slices.Contains(r.world.Objects, parent)) &&
			r.dependsOn(parent, b, throughEnding) {
			return true
		}
	}
	return a == b || a.Root != nil && r.dependsOn(a.Root, b, throughEnding)
}

type group struct {
	*oracle.Group
	engine *replication.Group
}

func (r *run) group(s step, d dice) {
	slot := d.IntN(maxGroups)
	if r.groups[slot] == nil {
		kind := observe.GroupKind(d.IntN(3))
		r.logf("group %d is a new %s group", slot, [...]string{"exclusion", "inclusion", "condition"}[kind])
		r.groups[slot] = &group{&oracle.Group{Excludes: kind == observe.Exclusion, Includes: kind == observe.Inclusion,
			Allowed: map[*oracle.Conn]bool{}}, r.server.NewGroup(kind)}
	}
	g, o, c := r.groups[slot], r.object(s.object, d), r.clients[s.client]
	isThis := func(other *oracle.Group) bool { return other == g.Group }
	switch choice := d.IntN(20); {
	case choice == 0:
		r.logf("delete group %d", slot)
		g.engine.Delete()
		r.groups[slot] = nil
		for _, o := range r.world.Objects {
			o.Groups = slices.DeleteFunc(o.Groups, isThis)
		}
	case choice < 10 && c != nil:
		g.Allowed[c.Conn] = !d.chance(3)
		r.logf("group %d allows %v: %v", slot, c, g.Allowed[c.Conn])
		must(g.engine.Allow(c.ID, g.Allowed[c.Conn]))
	case o == nil:
	case slices.Contains(o.Groups, g.Group) && !d.chance(8):
		if r.logf("%v leaves group %d", o, slot); accepted(g.engine.Remove(o.Handle), false, o) {
			o.Groups = slices.DeleteFunc(o.Groups, isThis)
		}
	default:
		if r.logf("%v joins group %d", o, slot); accepted(g.engine.Add(o.Handle), false, o) {
			o.Groups = append(o.Groups, g.Group)
		}
	}
}

func (r *run) redraw(s step, _ dice) {
	r.logf("the custom filter and prioritizer change their minds")
	r.lottery.draw = s.seed
}

func (r *run) look(s step, d dice) {
	c := r.clients[s.client]
	if c == nil {
		return
	}
	c.Views = nil
	for range pick(d, 0, 1, 1, 1, 1, 1, 1, 1, 2, 3) {
		along := func() float32 { return float32((2*d.Float64() - 1) * r.extent) }
		c.Views = append(c.Views, replication.View{
			Position: replication.Vec3{X: along(), Y: along(), Z: along() / 4},
			Forward:  replication.Vec3{X: 1},
		})
	}
	c.pace = replication.Vec3{}
	if r.shape.herdSize() > 0 && !d.chance(4) || d.chance(8) {
		v := d.velocity()
		c.pace = replication.Vec3{X: float32(v[0]), Y: float32(v[1])}
	}
	r.logf("%v looks from %v, and walks %v a tick", c, c.Views, c.pace)
	must(r.server.SetViews(c.ID, c.Views...))
}
