package delta

import (
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/relations"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/simd"
)

// Codec is the classes of a server, compiled for encoding. It is read-only.
type Codec struct {
	world     *world.World
	relations *relations.Relations
	classes   []class
	gapMask   uint8 // It is zero for plain deltas, which makes every slope zero.
	shares    bool
}

// class has no plans if one of its fields has a variable length.
type class struct {
	layout      *layout.Layout
	delta, full *vec.Plan
	// planned holds the condition groups of which a mask needs one for the delta plan to apply.
	planned  core.Mask
	defaults []uint32 // These have the spare capacity that a plan needs.
}

// Options configures a Codec.
type Options struct {
	Tier simd.Tier
	// Plain turns off the prediction of values from the last two baselines.
	Plain bool
	// Unshared encodes every delta for each connection anew, as some of the rival designs do.
	// It applies to irregular entries, which all are under world.Options.AllStatic.
	Unshared bool
}

// NewCodec compiles the classes of a world.
func NewCodec(w *world.World, related *relations.Relations, o Options) *Codec {
	c := &Codec{world: w, relations: related, shares: !o.Unshared}
	if !o.Plain {
		c.gapMask = 0xFF
	}
	for i := range w.Classes {
		c.classes = append(c.classes, newClass(w.Classes[i].Layout, o.Tier))
	}
	return c
}

func newClass(l *layout.Layout, tier simd.Tier) class {
	c := class{
		layout:   l,
		delta:    vec.NewDeltaPlan(l, tier),
		full:     vec.NewFullPlan(l, tier),
		defaults: slices.Grow(slices.Clone(l.Defaults), vec.Slack),
	}
	// A client of an older version may know only one of the fields, and then its deltas have no flags.
	for i := range l.Sections {
		if c.delta != nil && (len(l.Fields) == 1 || l.Flagged(1<<i)) {
			c.planned |= 1 << i
		}
	}
	return c
}
