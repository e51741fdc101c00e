// Package scope decides which objects each connection has in scope.
//
// Relevance is evaluated only for candidates: objects that may have crossed a view's cull distance, whose relations
// were edited, whose custom filter changed its mind, or whose hysteresis ends. Evaluating any other object changes
// nothing, so whoever finds the candidates may name too many.
//
// An object that is found relevant gets a slot at once. One that is not is marked as leaving, and package reliable
// closes its slot later in the tick, after its calls.
package scope

import (
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/relations"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
)

// Rules is what the evaluation of every connection shares. It is read-only while any runs.
type Rules struct {
	World     *world.World
	Relations *relations.Relations
	// Hysteresis is how many ticks an object stays in scope after its dynamic filter turns it down.
	Hysteresis core.Tick
	// Queues holds the send queue of each class.
	Queues []uint8

	custom   []customFilter
	expiries mem.Arena[expiry]
	words    mem.Arena[uint64]
}

// Reserve sets memory aside for growth.
func (r *Rules) Reserve() {
	r.expiries.Reserve()
	r.words.Reserve()
}

// Viewer is a connection as the filters see it.
type Viewer struct {
	ID    netid.ConnID
	Views []netid.View
	// Moved is the last tick for which a view moved, or else the connection's first.
	Moved  core.Tick
	Replay bool

	expiries mem.Queue[expiry]
	passed   mem.Set[core.Object] // These are the objects that their custom filters passed.
	one      [1]netid.View        // This holds the usual single view, in the same cache lines as the rest.
}

// expiry is the end of an object's hysteresis, unless that has been stopped or started again.
type expiry struct {
	object core.Object
	tick   core.Tick
}

// SetViews replaces the views, for the tick next.
func (v *Viewer) SetViews(views []netid.View, next core.Tick) {
	if !slices.EqualFunc(views, v.Views, func(a, b netid.View) bool { return a.Position == b.Position }) {
		v.Moved = next
	}
	if v.Views == nil {
		v.Views = v.one[:]
	}
	v.Views = append(v.Views[:0], views...)
}

// Fetch asks for the memory that starting and evaluating a viewer uses.
func (v *Viewer) Fetch() { mem.FetchSlice(v.expiries.Run(0, v.expiries.Len()+2)) }

// Lingering reports whether an object may be in scope only through hysteresis.
func (v *Viewer) Lingering() bool { return v.expiries.Len() > 0 }

// Free returns a viewer's memory.
func (r *Rules) Free(v *Viewer) {
	v.expiries.Free(&r.expiries)
	v.passed = r.words.Free(v.passed)
}
