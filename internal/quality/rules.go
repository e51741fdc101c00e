package quality

import (
	"cmp"
	"math"
	"slices"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// answer is a truth value: min is "and", and max is "or".
type answer uint8

const (
	no     answer = iota
	either        // within rounding of a boundary, or up to a custom filter
	yes
)

func answerOf(b bool) answer {
	if b {
		return yes
	}
	return no
}

// sees says whether an object belongs in a player's scope, once hysteresis has run out.
func (w *World) sees(p source.Player, o *object) answer {
	if !o.live || o.relations != nil && slices.Contains(o.hidden, p) || o.inGroup(observe.Exclusion, p, false) {
		return no
	}
	passed := either
	switch f := w.filterOf(o).(type) {
	case filter.Always:
		passed = yes
	case filter.Never:
		return no
	case filter.OwnerOnly:
		if !o.ownedBy(p) {
			return no
		}
	case filter.Grid:
		passed = w.inRange(p, o, f)
	}
	if o.relations == nil {
		return passed
	} else if o.root != nil {
		return w.sees(p, o.root)
	}
	for _, parent := range o.parents {
		passed = max(passed, w.sees(p, parent))
	}
	return max(passed, answerOf(o.ownedBy(p) || o.inGroup(observe.Inclusion, p, true)))
}

func (w *World) filterOf(o *object) filter.Filter {
	if o.relations != nil && o.filter != nil {
		return o.filter
	}
	return w.filters[o.class]
}

func (w *World) inRange(p source.Player, o *object, g filter.Grid) answer {
	field := w.position[o.class]
	if field < 0 || o.withheld || replicated(o.at, &w.info.Classes[o.class].Fields[field]) != o.at {
		return either
	}
	reach := float64(cmp.Or(g.Distance, filter.DefaultDistance))
	if o.relations != nil && o.cull != 0 {
		reach = float64(o.cull)
	}
	// An engine may test the quantized position, and in float32.
	margin := w.info.Classes[o.class].Fields[field].Precision + reach*1e-5
	in := no
	for _, view := range w.players[p].views {
		eye := view.Position
		if !g.ThreeD {
			eye.Z = o.at.Z
		}
		if d := distance(eye, o.at); d <= reach-margin {
			return yes
		} else if d <= reach+margin {
			in = either
		}
	}
	return in
}

// inGroup reports whether a group of a kind holds the object and allows p, or does not.
func (o *object) inGroup(kind observe.GroupKind, p source.Player, allowed bool) bool {
	return o.relations != nil && slices.ContainsFunc(o.groups, func(g *group) bool {
		return !g.deleted && g.kind == kind && slices.Contains(g.allowed, p) == allowed
	})
}

func (o *object) ownedBy(p source.Player) bool {
	for o = o.top(); o.live && o.relations != nil; o = o.owner.top() {
		if o.owner == nil {
			return o.player == p
		}
	}
	return false
}

// shows reports whether a player who has the object in scope must end up with a field's current value.
func (w *World) shows(p source.Player, o *object, f *schema.Field) bool {
	c := f.Condition
	if c == schema.CustomCondition || c == schema.Dynamic {
		if c = schema.None; o.relations != nil {
			c = o.conditions[switchName(f)]
		}
	}
	if c == schema.None {
		return true
	}
	owned, replay := o.ownedBy(p), w.players[p].replay
	autonomous := owned && (o.autonomous || o.top().autonomous)
	simulated, physics := !autonomous, o.physics
	switch c {
	case schema.InitialOnly:
		return !o.written
	case schema.OwnerOnly:
		return owned
	case schema.SkipOwner:
		return !owned
	case schema.SimulatedOnly:
		return simulated
	case schema.AutonomousOnly:
		return autonomous
	case schema.SimulatedOrPhysics:
		return simulated || physics
	case schema.InitialOrOwner:
		return owned || !o.written
	case schema.ReplayOrOwner:
		return replay || owned
	case schema.ReplayOnly:
		return replay
	case schema.SimulatedOnlyNoReplay:
		return simulated && !replay
	case schema.SimulatedOrPhysicsNoReplay:
		return (simulated || physics) && !replay
	case schema.SkipReplay:
		return !replay
	case schema.NetGroup:
		return o.inGroup(observe.ConditionGroup, p, true)
	}
	return false
}

// replicated returns a true position as far as its field can hold it.
func replicated(at netid.Vec3, f *schema.Field) netid.Vec3 {
	if f.Precision > 0 {
		clamp := func(v float32) float32 { return min(max(v, float32(f.Min)), float32(f.Max)) }
		at = netid.Vec3{X: clamp(at.X), Y: clamp(at.Y), Z: clamp(at.Z)}
	}
	if f.Kind == schema.Vec2 {
		at.Z = 0
	}
	return at
}

func distance(a, b netid.Vec3) float64 { return math.Sqrt(distanceSq(a, b)) }

func distanceSq(a, b netid.Vec3) float64 {
	dx, dy, dz := float64(a.X-b.X), float64(a.Y-b.Y), float64(a.Z-b.Z)
	return dx*dx + dy*dy + dz*dz
}
