// Package world owns a server's objects: their memory, their handles and the history of their quantized state.
// It knows nothing of connections, beyond one flag that says whether anybody has an object in scope.
//
// A tick passes through it in this order:
//
//  1. Begin marks the polled objects whose turn it is.
//  2. Locate reads the positions of the dirty objects, for the filter stage.
//  3. Poll copies the dirty objects that somebody sees into columns. Nothing later touches a game object.
//  4. Quantize turns the columns into integers, and gives each object that differs from its row a new one.
//  5. Finish frees the objects that have ended.
//
// Other packages read the exported fields, and change the world only through its methods.
package world

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/kernel"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/netid"
)

// Options configures a World.
type Options struct {
	TickRate float64
	// Kernels quantize.
	Kernels kernel.Set
	// AllStatic keeps every object from becoming Dynamic.
	AllStatic bool
}

// World is all the objects of a server.
type World struct {
	// Tick is the running tick, or between ticks the last.
	Tick    core.Tick
	Classes []Class
	Objects []Object
	// Spots has an element for each of Objects.
	Spots []vec.Spot
	Rows  *store.Rows
	Level Level

	// Dirty lists the objects that the next Poll looks at.
	Dirty []core.Object
	// Refiled lists the objects that are new since the last tick, or have another filter or cull distance.
	Refiled []core.Object
	// Moved lists the objects for which this tick's Locate found a new position.
	Moved []core.Object
	// Changed lists the objects that got a new row in this tick.
	Changed []core.Object
	// Announced lists the objects of which the slots that hold them must be told: the static ones
	// that changed in this tick, and those that have just become dynamic or static.
	Announced []core.Object
	// Ending lists the objects that have ended since the last tick, and Freed those that the last tick freed.
	Ending, Freed []core.Object

	// Alive counts the objects that have not ended.
	Alive int
	// Unseen counts the objects that were marked dirty for this tick and are in no scope.
	Unseen int

	options   Options
	tracks    tracks
	turns     turns
	overrides map[core.Object]netid.Overrides
	run       commitRun
	quantizer layout.Quantizer
	lists     mem.Arena[core.Object]
}

// minKeep is the least number of ticks for which a replaced row is kept. It covers the rows that deltas predict from.
const minKeep = vec.RenewTicks

// New returns a world with no objects. Each class must have passed ClassOptions.Check.
func New(layouts []*layout.Layout, classes []ClassOptions, o Options) *World {
	// A baseline outlives a round trip of two seconds.
	keep := max(minKeep, core.Tick(2*o.TickRate))
	w := &World{
		Objects:   []Object{{Life: Dead}},
		Spots:     make([]vec.Spot, 1),
		Rows:      store.NewRows(layouts, keep),
		Level:     Level{ids: map[uint32]levelID{}},
		options:   o,
		overrides: map[core.Object]netid.Overrides{},
	}
	w.tracks.add(0, 0)
	for i, l := range layouts {
		w.Classes = append(w.Classes, newClass(l, classes[i], o.TickRate))
	}
	return w
}

// ClassOf returns the class of an object.
func (w *World) ClassOf(object core.Object) *Class { return &w.Classes[w.Objects[object].Class] }

// Begin starts a tick.
func (w *World) Begin() {
	w.Tick++
	w.Unseen = 0
	w.Changed = w.Changed[:0]
	w.Announced = w.Announced[:0]
	w.markDue()
}

// Finish ends a tick, by when no slot holds an object that is ending.
func (w *World) Finish() {
	for _, object := range w.Changed {
		w.Spots[object].Changed = 0
	}
	w.Refiled = w.Refiled[:0]
	w.reap()
}

// Reserve sets memory aside for growth.
func (w *World) Reserve() {
	w.Rows.Reserve(w.Tick)
	w.lists.Reserve()
	w.tracks.reserve(len(w.tracks.objects)+len(w.tracks.objects)/4, w.Tick)
	w.tracks.free.Reserve(&w.tracks.memory, len(w.tracks.objects)/2)
	w.tracks.memory.Reserve()
	w.Objects = mem.Room(w.Objects, len(w.Objects))
	w.Spots = mem.Room(w.Spots, len(w.Spots))
	for _, list := range [...]*[]core.Object{&w.Moved, &w.Changed, &w.Announced, &w.Freed} {
		*list = mem.Spare(*list)
	}
	w.Ending = mem.Room(w.Ending, mem.Busy(len(w.Freed)))
	w.Refiled = mem.Room(w.Refiled, mem.Busy(len(w.Freed)))
	w.Dirty = mem.Room(w.Dirty, mem.Busy(len(w.Changed)))
	for i := range w.Classes {
		w.Classes[i].reserve()
	}
}
