// Package design holds the ways to replicate: the pipeline, and the three rivals that it is measured against.
// docs/comparisons.md says what each rival has and why.
//
// A design plugs into a tick at two seams. In the filter stage it finds the objects whose relevance must be evaluated
// for each connection. After the quantize stage it finds the slots whose objects have changed. All else is shared:
// the objects, the static filters, priorities, the codec, packets and acknowledgements.
package design

import (
	"cmp"

	"github.com/replbench/replbench/replication/internal/mem"

	"github.com/replbench/replbench/replication/internal/kernel"
	"github.com/replbench/replbench/replication/internal/relations"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/world"
)

// Design is a way to replicate. The zero Design is the pipeline.
type Design struct {
	name   string
	traits Traits
	start  func(Host) (Engine, error)
}

// String returns "pipeline", "legacy", "graph" or "snapshot".
func (d Design) String() string { return cmp.Or(d.name, "pipeline") }

// Traits is how a design sets up the stages that it shares. The zero Traits is the pipeline's.
type Traits struct {
	// AllStatic says that no slot stays in a send queue to have its changes found by the sweep.
	AllStatic bool
	// SortsAll says that every eligible slot is sorted when the budget binds.
	SortsAll bool
	// Unshared says that each connection's deltas are encoded for it alone.
	Unshared bool

	// The rest are for tests. GeneralOnly ranks every slot in plain Go.
	// Checked makes the server check its invariants after each tick, and panic if one does not hold.
	GeneralOnly, Checked bool
}

// TraitsOf returns the traits of a design. It is no method, since users can reach those.
func TraitsOf(d Design) Traits { return d.traits }

// Checked returns a design whose server checks its invariants after each tick.
func Checked(d Design) Design {
	d.traits.Checked = true
	return d
}

// SlowPath returns a design with every slot forced off the fast path. It must send the same bytes.
func SlowPath(d Design) Design {
	d.traits.AllStatic = true
	d.traits.GeneralOnly = true
	return d
}

// Ablated returns the pipeline with some of its techniques turned off, to measure what they are worth.
func Ablated(t Traits) Design { return Design{traits: t} }

// Start returns a design's state for one server.
func Start(d Design, h Host) (Engine, error) {
	if d.start == nil {
		return newPipeline(h), nil
	}
	return d.start(h)
}

// Host is what a design is given of its server.
type Host struct {
	World     *world.World
	Relations *relations.Relations
	Holders   *slots.Holders
	// Kernels are those of the filter stage.
	Kernels  kernel.Set
	TickRate float64
	// Fetchers has one for each worker. The first also serves the methods that run serially.
	Fetchers []*mem.Fetcher
}

// Engine is the part of a design that all connections share. Its methods run serially.
type Engine interface {
	// Track starts the filter stage, once the world has read the positions of its dirty objects.
	Track()
	// Publish runs once the world has been quantized.
	Publish()
	// Reserve sets memory aside for growth. It is called while players are joining.
	Reserve()
	// Join returns the state of a new connection.
	Join() Peer
}

// Peer is a design's state for one connection. Gather and Compare run concurrently with those of other peers.
type Peer interface {
	// Fetch asks for the memory that Gather will read. It is called twice, early and then late.
	Fetch(late bool)
	// Gather names as candidates the objects that may have started or stopped passing their dynamic filters.
	Gather(l *Link)
	scope.Tester
	// Compare marks as pending the slots whose objects changed in this tick, unless Publish or the sweep does.
	Compare(l *Link)
	// Settled reports whether the scope will stay as it is while nothing is edited.
	Settled(v *scope.Viewer) bool
	// Leave frees its memory.
	Leave()
}

// Link is a connection as a design sees it, for the length of one call.
type Link struct {
	// Worker is the index of the goroutine that serves it.
	Worker int
	Viewer *scope.Viewer
	Table  *slots.Table
	// Evaluator takes the candidates, during Gather.
	Evaluator *scope.Evaluator
	// Opened lists the slots that opened in this tick, during Compare.
	Opened []slots.Opened
}
