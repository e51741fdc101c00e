package scope

import (
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// verdict returns the filter that decides whether an object is in scope, hysteresis aside.
// The flag passes is the result of its dynamic filter.
func (e *Evaluator) verdict(object core.Object, passes bool) observe.Verdict {
	o, related, conn := &e.rules.World.Objects[object], e.rules.Relations, e.viewer.ID
	if e.table.Version.Classes[o.Class].Index == layout.Absent {
		return observe.Never
	}
	if verdict, excluded := related.Excludes(object, conn); excluded {
		return verdict
	}
	switch {
	case o.Is(world.Subobject) && e.table.Holds(related.Root(object)):
		return observe.Subobject
	case o.Is(world.Subobject):
		return observe.RootHidden
	case passes && o.Filter == world.Always:
		return observe.Always
	case passes:
		return observe.Passed
	case !o.Is(world.Related):
		return observe.Filtered
	case related.Owner(object) == conn:
		return observe.Owned
	case related.Includes(object, conn):
		return observe.Included
	}
	e.parents = related.AppendParents(e.parents[:0], object)
	if slices.ContainsFunc(e.parents, e.table.Holds) {
		return observe.Dependent
	}
	return observe.Filtered
}

// passes returns the result of an object's dynamic filter in this tick.
func (e *Evaluator) passes(object core.Object, o *world.Object) bool {
	if o.Filter.ByDistance() && !e.tester.Tests(object) {
		return e.Passed(object)
	}
	return e.Test(object)
}

// Passed reports whether an object is in scope because it passed its dynamic filter when it was last evaluated.
func (e *Evaluator) Passed(object core.Object) bool {
	n, open := e.table.Find(object)
	return open && !e.table.Forced.Has(n)
}

// Test runs the dynamic filter of one object.
func (e *Evaluator) Test(object core.Object) bool {
	w := e.rules.World
	o := &w.Objects[object]
	switch o.Filter {
	case world.Disc, world.Ball:
		distance := w.CullDistance(o)
		for i := range e.viewer.Views {
			if e.near(w.Spots[object].Position, e.viewer.Views[i].Position, distance*distance, o.Filter == world.Ball) {
				return true
			}
		}
		return false
	case world.Custom:
		return e.viewer.passed.Has(object)
	default:
		return o.Filter == world.Always
	}
}

// probe is a batch of one point, for a cull kernel of the user's own.
type probe struct {
	x, y, z, radiusSq [1]float32
	mask              [1]uint64
}

// near has the arithmetic of the cull kernel. A user's kernel may round in its own way, so it is asked itself.
func (e *Evaluator) near(at, eye netid.Vec3, radiusSq float32, threeD bool) bool {
	if e.kernels.Custom != nil && e.kernels.Custom.Cull != nil {
		p := &e.probe
		*p = probe{x: [1]float32{at.X}, y: [1]float32{at.Y}, z: [1]float32{at.Z}, radiusSq: [1]float32{radiusSq}}
		var z []float32
		if threeD {
			z = p.z[:]
		}
		e.kernels.Cull(p.mask[:], p.x[:], p.y[:], z, p.radiusSq[:], [3]float32{eye.X, eye.Y, eye.Z})
		return p.mask[0]&1 != 0
	}
	dx, dy := at.X-eye.X, at.Y-eye.Y
	squared := float32(dx*dx) + float32(dy*dy)
	if threeD {
		dz := at.Z - eye.Z
		squared += float32(dz * dz)
	}
	return squared <= radiusSq
}

// Explain returns the filter that decided whether an object was in a scope in the last tick. It runs between ticks.
func (r *Rules) Explain(v *Viewer, t *slots.Table, object core.Object) observe.Verdict {
	if t.Version == nil {
		return observe.Filtered
	}
	e := Evaluator{rules: r, viewer: v, table: t}
	verdict := e.verdict(object, r.World.Objects[object].Filter == world.Always || e.Passed(object))
	if n, open := t.Find(object); open && verdict == observe.Filtered && t.Slot(n).Expires > r.World.Tick {
		return observe.Hysteresis
	}
	return verdict
}
