package server

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/rank"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/priority"
)

// ClassOptions is the part of replication.ClassOptions that a server reads.
type ClassOptions struct {
	Filter              filter.Filter
	Priority            priority.Prioritizer
	OwnerBoost          float32
	PollRate            float64
	Dormant, Autonomous bool
}

// Check refuses options that could not work for a class.
func (o ClassOptions) Check(l *layout.Layout) error {
	if !(o.OwnerBoost <= rank.MaxPriority) {
		return fmt.Errorf("class %s: an owner boost of %v: use at most %v", l.Name, o.OwnerBoost, rank.MaxPriority)
	}
	if err := o.complete(l).forWorld().Check(l); err != nil {
		return fmt.Errorf("class %s: %w", l.Name, err)
	}
	return nil
}

// complete fills in the defaults.
func (o ClassOptions) complete(l *layout.Layout) ClassOptions {
	byDefault := ClassOptions{Filter: filter.Always{}, Priority: priority.Flat{}}
	if l.Position != nil {
		byDefault = ClassOptions{Filter: filter.Grid{}, Priority: priority.Sphere{}}
	}
	if o.Filter == nil {
		o.Filter = byDefault.Filter
	}
	if o.Priority == nil {
		o.Priority = byDefault.Priority
	}
	o.Filter = builtIn(o.Filter)
	o.Priority = builtIn(o.Priority)
	o.OwnerBoost = max(cmp.Or(o.OwnerBoost, 2), 0)
	return o
}

// builtIn turns a pointer to a built-in filter or prioritizer into its value.
// Taken for a custom filter, &filter.Never{} could be overridden.
func builtIn[T any](option T) T {
	switch any(option).(type) {
	case *filter.Always, *filter.Never, *filter.OwnerOnly, *filter.Grid,
		*priority.Flat, *priority.Sphere, *priority.View, *priority.CountLimit:
		if v := reflect.ValueOf(option); !v.IsNil() {
			return v.Elem().Interface().(T)
		}
	}
	return option
}

// forWorld returns the world's part of options that are complete.
func (o ClassOptions) forWorld() world.ClassOptions {
	w := world.ClassOptions{PollRate: o.PollRate, Dormant: o.Dormant, Autonomous: o.Autonomous}
	switch f := o.Filter.(type) {
	case filter.Always:
		w.Filter = world.Always
	case filter.Never:
		w.Filter = world.Never
	case filter.OwnerOnly:
		w.Filter = world.OwnerOnly
	case filter.Grid:
		w.CullDistance = cmp.Or(f.Distance, filter.DefaultDistance)
		w.Filter = world.Disc
		if f.ThreeD {
			w.Filter = world.Ball
		}
	default:
		w.Filter = world.Custom
	}
	return w
}

// addClasses gives the filter and prioritize stages their parts of each class's options, and returns the world's.
func (s *Server) addClasses(classes []ClassOptions) ([]world.ClassOptions, error) {
	var forWorld []world.ClassOptions
	for id, l := range s.set.Classes {
		if err := classes[id].Check(l); err != nil {
			return nil, err
		}
		o := classes[id].complete(l)
		forWorld = append(forWorld, o.forWorld())
		if forWorld[id].Filter == world.Custom {
			s.rules.AddCustomFilter(id, o.Filter)
		}
		s.policy.AddClass(o.Priority, o.OwnerBoost)
	}
	return forWorld, nil
}
