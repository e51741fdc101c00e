package relations

import (
	"fmt"
	"math/bits"

	"github.com/replbench/replbench/replication/internal/condition"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// Role is a connection's relation to an object, and so which of its fields it sees.
type Role struct {
	Owned, Autonomous bool
	// Mask holds the condition groups that are kept up to date, and Initial those that are sent only with the spawn.
	Mask, Initial core.Mask
}

// Role returns a connection's role. The flag replay says that it is a replay connection.
func (r *Relations) Role(object core.Object, conn netid.ConnID, replay bool) Role {
	o := &r.world.Objects[object]
	conditions := r.world.Classes[o.Class].Sections
	viewer := condition.Viewer{Physics: o.Is(world.Physics), Replay: replay}
	if rec := r.find(object); rec != nil {
		viewer.Owner = rec.owner == conn
		viewer.Autonomous = viewer.Owner && r.Autonomous(object)
		viewer.InGroup = len(conditions) > 1 && rec.inGroup(observe.ConditionGroup, conn, true)
		if len(rec.conditions) > 0 {
			conditions = rec.conditions
		}
	}
	role := Role{Owned: viewer.Owner, Autonomous: viewer.Autonomous, Mask: 1}
	for i := 1; i < len(conditions); i++ {
		if condition.Shows(conditions[i], viewer) {
			role.Mask |= 1 << i
		} else if condition.Initial(conditions[i]) {
			role.Initial |= 1 << i
		}
	}
	return role
}

// Autonomous reports whether an object, or its root, is autonomous for its owner.
func (r *Relations) Autonomous(object core.Object) bool {
	objects := r.world.Objects
	return objects[object].Is(world.Autonomous) || objects[r.Root(object)].Is(world.Autonomous)
}

// SetAutonomous says whether an object and its subobjects are autonomous for their owner.
// It reports whether that changed anything.
func (r *Relations) SetAutonomous(object core.Object, on bool) bool {
	if !r.world.Objects[object].Set(world.Autonomous, on) {
		return false
	}
	if rec := r.find(object); rec != nil {
		r.recheckFor(rec.owner, object)
		for _, child := range rec.below[subobject] {
			r.recheckFor(rec.owner, child.object)
		}
	}
	return true
}

// SetPhysics says whether an object is under physics, and reports whether that changed anything.
// It matters only where the object is autonomous.
func (r *Relations) SetPhysics(object core.Object, on bool) bool {
	if !r.world.Objects[object].Set(world.Physics, on) {
		return false
	}
	r.recheckFor(r.Owner(object), object)
	return true
}

// CheckSwitch returns why a field's condition cannot be switched to another, if there is a reason.
func CheckSwitch(f *layout.Field, to schema.Condition) error {
	switch {
	case f.Condition != schema.CustomCondition && f.Condition != schema.Dynamic:
		return fmt.Errorf("its condition %v is fixed: declare it Custom or Dynamic", f.Condition)
	case f.Condition == schema.CustomCondition && to != schema.None && to != schema.Never:
		return fmt.Errorf("a Custom field cannot be %v: use None or Never, or declare it Dynamic", to)
	case to == schema.CustomCondition || to == schema.Dynamic || to > schema.NetGroup:
		return fmt.Errorf("a Dynamic field cannot be %v: use a fixed condition", to)
	}
	return nil
}

// Condition returns the condition that a field of an object has now.
func (r *Relations) Condition(object core.Object, f *layout.Field) schema.Condition {
	if rec := r.find(object); rec != nil && len(rec.conditions) > 0 {
		return rec.conditions[bits.TrailingZeros32(f.Section)]
	}
	return f.Condition
}

// SetCondition switches the condition group of a field, and reports whether that changed anything.
// The switch must have passed CheckSwitch.
func (r *Relations) SetCondition(object core.Object, f *layout.Field, to schema.Condition) bool {
	if r.Condition(object, f) == to {
		return false
	}
	rec := r.record(object)
	if len(rec.conditions) == 0 {
		rec.conditions = append(rec.conditions, r.world.ClassOf(object).Sections...)
	}
	rec.conditions[bits.TrailingZeros32(f.Section)] = to
	r.recheckHolders(object, object)
	return true
}
