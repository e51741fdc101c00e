package replay

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/internal/condition"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// viewpoint works out what one recorded connection may see, by the server's rules for scope and conditions.
// It looks at every object in every tick.
type viewpoint struct {
	conn       netid.ConnID
	classes    []replication.ClassOptions
	hysteresis uint32

	world *world
	tick  uint32
	// pass numbers the ticks that have been looked at. An object's verdict holds for one pass.
	pass     uint64
	replicas map[netid.Handle]*replica
	merged   []uint32
}

// verdict is what a viewpoint has worked out of an object, as of two passes.
type verdict struct {
	ownedPass, scopePass uint64
	owned, inScope       bool
}

// replica is what the connection has of an object in its scope, or of a placed one that has been there.
type replica struct {
	state   []uint32
	viewer  condition.Viewer
	inScope bool
	// until is the last tick for which hysteresis keeps it in scope.
	until uint32
}

// begin starts a pass over the world of a tick.
func (v *viewpoint) begin(w *world, tick uint32) {
	v.world, v.tick = w, tick
	v.pass++
}

// owns reports whether the connection is at the end of an object's chain of owners.
func (v *viewpoint) owns(o *object) bool {
	if o.ownedPass != v.pass {
		o.ownedPass, o.owned = v.pass, false // This also ends a cycle in a damaged file.
		switch {
		case o.root != nil:
			o.owned = v.owns(o.root)
		case o.owner != nil:
			o.owned = !o.owner.ended() && v.owns(o.owner)
		default:
			o.owned = o.conn == v.conn
		}
	}
	return o.owned
}

// inGroup reports whether an object is in a group of a kind that allows the connection, or in one that does not.
func (v *viewpoint) inGroup(o *object, kind observe.GroupKind, allowed bool) bool {
	return slices.ContainsFunc(o.groups, func(id uint32) bool {
		g := v.world.groups[id]
		return g != nil && g.kind == kind && slices.Contains(g.allowed, v.conn) == allowed
	})
}

func (v *viewpoint) filterOf(o *object) filter.Filter {
	switch own := v.classes[o.class.ID].Filter; {
	case o.overrides.OwnerOnly:
		return filter.OwnerOnly{}
	case o.overrides.AlwaysRelevant, own == nil && o.class.Position == nil:
		return filter.Always{}
	case own == nil:
		return filter.Grid{}
	default:
		return own
	}
}

// sees reports whether an object is in scope.
func (v *viewpoint) sees(o *object) bool {
	if o.scopePass != v.pass {
		o.scopePass, o.inScope = v.pass, false // This also ends a cycle of dependents.
		o.inScope = v.evaluate(o)
	}
	return o.inScope
}

func (v *viewpoint) evaluate(o *object) bool {
	conn, rule := v.world.conns[v.conn], v.filterOf(o)
	grid, dynamic := rule.(filter.Grid)
	switch {
	case conn == nil, rule == filter.Never{}, rule == filter.OwnerOnly{} && !v.owns(o):
		return false
	case slices.Contains(o.hiddenFrom, v.conn), v.inGroup(o, observe.Exclusion, false):
		return false
	case o.root != nil:
		return v.sees(o.root)
	case !dynamic:
		return true
	case near(o, grid, conn.views):
		v.replicaOf(o).until = v.tick + v.hysteresis
		return true
	}
	if r := v.replicas[o.handle]; r != nil && r.inScope && v.tick <= r.until {
		return true
	}
	parentInScope := func(parent *object) bool { return !parent.ended() && v.sees(parent) }
	return v.owns(o) || v.inGroup(o, observe.Inclusion, true) || slices.ContainsFunc(o.parents, parentInScope)
}

// near reports whether an object is within its cull distance of any view.
func near(o *object, grid filter.Grid, views []netid.View) bool {
	var at netid.Vec3
	if f := o.class.Position; f != nil {
		words := o.state
		for i := range f.Index {
			words = words[o.class.Fields[i].Size(words):]
		}
		f.Dequantize(unsafe.Pointer(&at), words) // A Vec2 is the start of a Vec3.
	}
	grid.Distance = cmp.Or(o.cullDistance, grid.Distance)
	b := filter.Batch{Views: views, X: []float32{at.X}, Y: []float32{at.Y}, Z: []float32{at.Z}, Relevant: []bool{false}}
	grid.Filter(&b)
	return b.Relevant[0]
}

func (v *viewpoint) replicaOf(o *object) *replica {
	r := v.replicas[o.handle]
	if r == nil {
		r = new(replica)
		v.replicas[o.handle] = r
	}
	return r
}

func (v *viewpoint) viewerOf(o *object) condition.Viewer {
	autonomous := func(o *object) bool {
		return o != nil && (o.autonomous || !o.autonomySet && v.classes[o.class.ID].Autonomous)
	}
	return condition.Viewer{
		Owner:      v.owns(o),
		Autonomous: v.owns(o) && (autonomous(o) || autonomous(o.root)),
		Physics:    o.physics,
		Replay:     v.world.conns[v.conn].replay,
		InGroup:    v.inGroup(o, observe.ConditionGroup, true),
	}
}

// look brings the replica of an object in scope up to date, and returns it.
func (v *viewpoint) look(o *object) *replica {
	r := v.replicaOf(o)
	if r.state == nil {
		r.state = slices.Clone(o.initial())
	}
	r.viewer = v.viewerOf(o)
	v.merged = o.appendVisible(v.merged[:0], r.state, r.viewer, !r.inScope)
	r.state = append(r.state[:0], v.merged...)
	r.inScope = true
	return r
}

// compare returns the live objects that the client must be given again, and those that have left its scope.
func (v *viewpoint) compare() (changed, left []*object) {
	// Each verdict is taken in order, and before any replica changes, so that no order of a map shows in it.
	for _, o := range v.world.inOrder() {
		r := v.replicas[o.handle]
		had := r != nil && r.inScope
		switch sees := v.sees(o); {
		case sees && (!had || o.touched || r.viewer != v.viewerOf(o)):
			changed = append(changed, o)
		case !sees && had:
			left = append(left, o)
		}
	}
	return changed, left
}

// leave notes that an object has left the scope. A client keeps a placed one as it was.
func (v *viewpoint) leave(h netid.Handle) {
	if _, placed := h.LevelID(); placed {
		v.replicas[h].inScope = false
	} else {
		delete(v.replicas, h)
	}
}
