package quality

import (
	"slices"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// Approximation says what a server's approximate kernels may get wrong. The convergence
// check lets that pass, and a Meter measures it against the exact rules instead.
type Approximation struct {
	// Scopes may differ from those of the exact cull distances. What a server leaves out counts as missing.
	Scopes bool
	// Values may differ from those of the exact quantizer. A wrong position counts as error.
	Values bool
}

// excuses reports whether a field may have another value than the exact quantizer gives.
func (a Approximation) excuses(f *schema.Field) bool {
	kinds := []schema.Kind{schema.Float, schema.Angle, schema.Vec2, schema.Vec3, schema.Quaternion}
	return a.Values && slices.Contains(kinds, f.Kind)
}

// overlooked finds the objects that belong in a scope, and that an approximate server left out.
type overlooked struct {
	checker checker
	indexed int32 // the world's tick when the checker was made
}

// appendTo appends those of a player to the scope that the server gave it.
func (f *overlooked) appendTo(scope []netid.Handle, w *World, p source.Player) []netid.Handle {
	if !w.Approximate.Scopes {
		return scope
	}
	if f.checker.World == nil || f.indexed != w.tick {
		f.checker, f.indexed = checker{World: w}, w.tick
		f.checker.index()
	}
	for _, list := range f.checker.candidates(p) {
		for _, o := range list {
			if w.sees(p, o) == yes {
				scope = append(scope, o.handle)
			}
		}
	}
	slices.Sort(scope)
	return slices.Compact(scope)
}
