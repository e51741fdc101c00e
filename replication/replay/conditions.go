package replay

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/replbench/replbench/replication/schema"
)

// shows says whether a condition is true for a replay connection that owns
// nothing, and so simulates everything, and that no group allows.
func shows(c schema.Condition, initial bool) bool {
	switch c {
	case schema.None, schema.SkipOwner, schema.SimulatedOnly, schema.SimulatedOrPhysics,
		schema.CustomCondition, schema.Dynamic, schema.ReplayOrOwner, schema.ReplayOnly:
		return true
	case schema.InitialOnly, schema.InitialOrOwner:
		return initial
	}
	return false
}

func (o *object) setCondition(field int, c schema.Condition) error {
	if field >= len(o.class.Fields) {
		return fmt.Errorf("class %q has no field %d", o.class.Name, field)
	}
	f := &o.class.Fields[field]
	if f.Condition != schema.CustomCondition && f.Condition != schema.Dynamic {
		return fmt.Errorf("the condition of field %q cannot be switched", f.Name)
	}
	if o.conditions == nil {
		o.conditions = slices.Clone(o.class.Sections)
	}
	o.conditions[bits.TrailingZeros32(f.Section)] = c
	return nil
}

// sections returns the condition that each section has now.
func (o *object) sections() []schema.Condition {
	if o.conditions == nil {
		return o.class.Sections
	}
	return o.conditions
}

// appendHeld appends the state, with the value that was last held for each hidden field.
func (o *object) appendHeld(dst []uint32) []uint32 {
	state, held, conditions := o.state, o.held, o.sections()
	for i := range o.class.Fields {
		f := &o.class.Fields[i]
		now, was := f.Size(state), f.Size(held)
		if shows(conditions[bits.TrailingZeros32(f.Section)], o.fresh) {
			dst = append(dst, state[:now]...)
		} else {
			dst = append(dst, held[:was]...)
		}
		state, held = state[now:], held[was:]
	}
	return dst
}
