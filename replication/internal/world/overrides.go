package world

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/netid"
)

const maxPriorityScale = 1e6

// SetOverrides replaces all that an object overrides of its class.
func (w *World) SetOverrides(object core.Object, overrides netid.Overrides) error {
	if err := checkOverrides(overrides); err != nil {
		return err
	}
	if overrides == (netid.Overrides{}) {
		delete(w.overrides, object)
	} else {
		w.overrides[object] = overrides
	}
	o := &w.Objects[object]
	o.Set(overridden, overrides != netid.Overrides{})
	o.PriorityScale = cmp.Or(overrides.PriorityScale, 1)
	switch {
	case overrides.AlwaysRelevant:
		o.Filter = Always
	case overrides.OwnerOnly:
		o.Filter = OwnerOnly
	default:
		o.Filter = w.Classes[o.Class].Options.Filter
	}
	w.Refiled = append(w.Refiled, object)
	w.schedule(object)
	return nil
}

// Overrides returns what SetOverrides last set for an object.
func (w *World) Overrides(object core.Object) netid.Overrides { return w.overrides[object] }

func checkOverrides(o netid.Overrides) error {
	switch {
	case o.AlwaysRelevant && o.OwnerOnly:
		return errors.New("an object has one filter: set only one of AlwaysRelevant and OwnerOnly")
	case !(o.PriorityScale >= 0 && o.PriorityScale <= maxPriorityScale):
		return fmt.Errorf("a priority scale of %v: use 0 for none, or up to %v", o.PriorityScale, maxPriorityScale)
	case !(o.PollRate <= 0 || o.PollRate >= minPollRate):
		return fmt.Errorf("a poll rate of %v: use 0 for the class's, -1 for none, or at least %v", o.PollRate, minPollRate)
	}
	return nil
}
