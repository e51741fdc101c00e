package replay

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/replbench/replbench/replication/internal/condition"
	"github.com/replbench/replbench/replication/schema"
)

// spectator is a replay connection that owns nothing, and so simulates everything, and that no group allows.
var spectator = condition.Viewer{Replay: true}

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

// initial returns what a client has of an object before it is sent anything.
func (o *object) initial() []uint32 {
	if o.level != nil {
		return o.level
	}
	return o.class.Defaults
}

// appendVisible appends the state as a viewer has it: each field that is hidden keeps the value that the viewer held.
// Entering says that the object has just come into its scope.
func (o *object) appendVisible(dst, held []uint32, viewer condition.Viewer, entering bool) []uint32 {
	state, conditions := o.state, o.sections()
	for i := range o.class.Fields {
		f := &o.class.Fields[i]
		now, was := f.Size(state), f.Size(held)
		c := conditions[bits.TrailingZeros32(f.Section)]
		if condition.Shows(c, viewer) || entering && condition.Initial(c) {
			dst = append(dst, state[:now]...)
		} else {
			dst = append(dst, held[:was]...)
		}
		state, held = state[now:], held[was:]
	}
	return dst
}
