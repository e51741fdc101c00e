package server

import (
	"cmp"
	"fmt"
	"math"
	"reflect"

	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/internal/vec"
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

const (
	minPollRate = 0.01
	maxDistance = 1e9
)

// Check refuses options that could not work for a class.
func (o ClassOptions) Check(l *layout.Layout) error {
	if o.PollRate != 0 && !(o.PollRate >= minPollRate) {
		return fmt.Errorf("class %s: a poll rate of %v: use 0 to push, or at least %v", l.Name, o.PollRate, minPollRate)
	}
	if !(o.OwnerBoost <= maxPriority) {
		return fmt.Errorf("class %s: an owner boost of %v: use at most %v", l.Name, o.OwnerBoost, maxPriority)
	}
	if grid, ok := builtIn(o.Filter).(filter.Grid); ok {
		if l.Position == nil {
			return fmt.Errorf("class %s: a grid filter needs a position: tag a vector with position", l.Name)
		}
		if err := checkDistance(grid.Distance); err != nil {
			return fmt.Errorf("class %s: %w", l.Name, err)
		}
	}
	return nil
}

// builtIn turns a pointer to a built-in filter or prioritizer into its value. Taken
// for a custom filter, &filter.Never{} could be overridden.
func builtIn[T any](option T) T {
	switch any(option).(type) {
	case *filter.Always, *filter.Never, *filter.OwnerOnly, *filter.Grid, *priority.Flat, *priority.Sphere, *priority.View, *priority.CountLimit:
		if v := reflect.ValueOf(option); !v.IsNil() {
			return v.Elem().Interface().(T)
		}
	}
	return option
}

func checkDistance(d float32) error {
	if !(d >= 0 && d <= maxDistance) {
		return fmt.Errorf("a cull distance of %v: use 0 for the default, or up to %v", d, maxDistance)
	}
	return nil
}

// visibility is the kind of a class's filter.
type visibility uint8

const (
	byGrid visibility = iota
	byCustom
	always
	ownerOnly
	never
)

type class struct {
	*layout.Layout
	pool    *store.Pool
	members []uint32 // objects, with those that end in this tick
	// free is the indexes of its former members. Reusing only those keeps a class together in memory.
	free   []uint32
	moving int // of the members, those that have moved
	start  objectFlags

	visibility visibility
	shape      scope.Shape
	distance   float32
	custom     *customFilter

	boost float32

	plan    *vec.Plan // nil if its deltas are scalar
	tracked bool      // its objects can be in lockstep
	usual   uint32    // the audience of a connection with no tie to the object

	// due holds the awake objects of a polled class, by the tick of the period in which they are polled.
	due [][]pair // index and generation
	batch
	clamps []uint64 // by field
}

func (s *Server) addClass(l *layout.Layout, o ClassOptions) {
	c := class{Layout: l, pool: store.NewPool(l), boost: max(cmp.Or(o.OwnerBoost, 2), 0), clamps: make([]uint64, len(l.Fields))}
	if o.Dormant {
		c.start |= dormant
	}
	if o.Autonomous {
		c.start |= autonomous
	}
	if o.PollRate != 0 {
		c.due = make([][]pair, max(1, int(math.Round(s.opt.TickRate/o.PollRate))))
	}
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
	c.setFilter(builtIn(o.Filter))
	s.rankings = append(s.rankings, s.rankBy(l.ID, builtIn(o.Priority)))
	c.planCopy()
	c.plan = vec.NewPlan(l, s.opt.SerializeKernels)
	s.planLockstep(&c)
	s.classes = append(s.classes, c)
}

func (c *class) setFilter(f filter.Filter) {
	switch f := f.(type) {
	case filter.Always:
		c.visibility, c.shape = always, scope.Always
	case filter.Never:
		c.visibility = never
	case filter.OwnerOnly:
		c.visibility = ownerOnly
	case filter.Grid:
		c.visibility, c.distance = byGrid, cmp.Or(f.Distance, filter.DefaultDistance)
		if f.ThreeD {
			c.shape = scope.Ball
		}
	default:
		c.visibility, c.shape, c.custom = byCustom, scope.External, &customFilter{Filter: f}
	}
}
