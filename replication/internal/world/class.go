package world

import (
	"fmt"
	"math"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/store"
)

// Filter is the kind of filter that decides where an object is relevant.
type Filter uint8

// The kinds of filter. The first three are dynamic, and nothing overrides the others.
const (
	// Disc tests the distance on the ground, and Ball the distance in space.
	Disc Filter = iota
	Ball
	// Custom is a filter of the user's own.
	Custom
	Always
	OwnerOnly
	Never
)

// ByDistance reports whether f is Disc or Ball.
func (f Filter) ByDistance() bool { return f <= Ball }

// ClassOptions is what the objects of a class start with.
type ClassOptions struct {
	Filter              Filter
	CullDistance        float32
	PollRate            float64
	Dormant, Autonomous bool
}

const (
	minPollRate     = 0.01
	maxCullDistance = 1e9
)

// Check refuses options that could not work for a class.
func (o ClassOptions) Check(l *layout.Layout) error {
	if o.PollRate != 0 && !(o.PollRate >= minPollRate) {
		return fmt.Errorf("a poll rate of %v: use 0 to push, or at least %v", o.PollRate, minPollRate)
	}
	if o.Filter.ByDistance() && l.Position == nil {
		return fmt.Errorf("a grid filter needs a position: tag a vector with position")
	}
	return CheckCullDistance(o.CullDistance)
}

// CheckCullDistance refuses a distance that the grid cannot use.
func CheckCullDistance(distance float32) error {
	if !(distance >= 0 && distance <= maxCullDistance) {
		return fmt.Errorf("a cull distance of %v: use 0 for the default, or up to %v", distance, maxCullDistance)
	}
	return nil
}

// Class is a layout and the objects that have it.
type Class struct {
	*layout.Layout
	Options ClassOptions
	// Members lists its objects, with those that end in this tick.
	Members []core.Object
	// Clamps counts, by field, the values that were out of range or too long.
	Clamps []uint64

	pool *store.Pool
	// free holds the indexes of its former members. Reusing only those keeps a class together in memory.
	free       []core.Object
	pollPeriod core.Tick
	batch      batch
}

func newClass(l *layout.Layout, o ClassOptions, tickRate float64) Class {
	return Class{
		Layout:     l,
		Options:    o,
		Clamps:     make([]uint64, len(l.Fields)),
		pool:       store.NewPool(l),
		pollPeriod: pollPeriod(o.PollRate, tickRate),
		batch:      newBatch(l),
	}
}

// pollPeriod returns the ticks between polls, or zero for none.
func pollPeriod(pollRate, tickRate float64) core.Tick {
	if pollRate <= 0 {
		return 0
	}
	return core.Tick(max(1, math.Round(tickRate/pollRate)))
}

func (c *Class) reserve() {
	c.Members = mem.Room(c.Members, len(c.Members))
	c.batch.reserve(c.Words)
}
