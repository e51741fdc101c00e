// Package grid is the spatial index of the filter stage. For each connection it finds the objects that may have crossed
// the cull distance of a view. It may also name others, since the caller tests each candidate itself.
//
// It keeps no record of who sees what. Instead it culls the same objects twice, as things were in the last tick and
// as they are now, and names those whose result differs.
//
//   - Moving objects are sorted into cells in every tick, with their old positions beside the new.
//   - Resting objects stay in their cells. A view tests only its band: the resting objects that are near the edge of
//     its range. The band is built again when the view has moved far enough to leave it.
//
// Objects of about the same cull distance share a layer, whose cells are about that wide.
package grid

import (
	"math"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/netid"
)

// Grid is all the layers. In a tick come Insert, Move and Remove, then Sort, then Scan for every Watcher, and then
// Scanned. Only Scan may run concurrently, for distinct Watchers.
type Grid struct {
	// Jumped lists the objects that moved too far in this tick for a scan to see them leave.
	// Whoever has one of them in scope must test it again.
	Jumped []core.Object

	layers []*layer
	places []place // These are by object.
	tick   core.Tick
	memory memory
}

// place is where an object is.
type place struct {
	cell  uint32 // This is the index of a resting object's cell, or else one of the constants below.
	index uint32 // This is its index in that cell, or in its layer's movers.
	layer uint8
}

const (
	nowhere = 0
	moving  = math.MaxUint32
)

// layer holds the objects whose cull distances are within a factor of √2, and that agree on whether height counts.
type layer struct {
	width   float32 // This is the width of a cell, and no cull distance is greater.
	perUnit float64 // This is cells for each unit of length.
	threeD  bool
	// nearest and furthest bound the cull distances that it has ever held. A change of either counts in version.
	nearest, furthest float32
	version           uint32

	resting
	movers
}

// New returns an empty grid.
func New() *Grid { return &Grid{tick: 1} }

// layerFor returns the index of the layer for a cull distance, which it makes if need be.
// Distances up to 1e9 make 61 layers of each shape.
func (g *Grid) layerFor(distance float32, threeD bool) uint8 {
	fraction, exponent := math.Frexp(float64(max(distance, 1)))
	width := float32(math.Ldexp(1, exponent))
	if fraction <= math.Sqrt2/2 {
		width *= math.Sqrt2 / 2
	}
	for i, l := range g.layers {
		if l.width == width && l.threeD == threeD {
			return uint8(i)
		}
	}
	l := &layer{width: width, perUnit: 1 / float64(width), threeD: threeD, nearest: distance, furthest: distance}
	l.cells = make([]cell, 1, 64)
	g.layers = append(g.layers, l)
	return uint8(len(g.layers) - 1)
}

// coordinate returns the column or row of cells that holds v. What is very far out, or not a number, is at the edge.
func (l *layer) coordinate(v float64) int64 {
	const edge = 1 << 40
	v *= l.perUnit
	if !(v > -edge) {
		return 0
	}
	if v > edge {
		return 2 * edge
	}
	return int64(v + edge)
}

// span returns the first and last column or row of the cells within reach of v.
func (l *layer) span(v, reach float32) (first, last int64) {
	margin := float64(reach) * 1.001 // This covers rounding in the test of distance.
	return l.coordinate(float64(v) - margin), l.coordinate(float64(v) + margin)
}

// has reports whether an object is in the grid.
func (g *Grid) has(object core.Object) bool {
	return int(object) < len(g.places) && g.places[object].cell != nowhere
}

// Insert adds an object, which the next scan names to every view that sees it.
// The flag moves says that it is likely to move, which affects only speed.
func (g *Grid) Insert(object core.Object, at netid.Vec3, distance float32, threeD, moves bool) {
	g.places = mem.Extended(g.places, int(object)+1)
	index := g.layerFor(distance, threeD)
	l := g.layers[index]
	if distance < l.nearest || distance > l.furthest {
		l.nearest = min(l.nearest, distance)
		l.furthest = max(l.furthest, distance)
		l.version++
	}
	g.places[object].layer = index
	p := point{at, distance * distance, object}
	if moves {
		g.addMover(l, mover{point: p, was: at, moved: g.tick, appeared: true})
	} else {
		g.addResting(l, p)
	}
}

// Move gives an object a new position, and reports whether it was resting. It ignores one that is not in the grid.
func (g *Grid) Move(object core.Object, to netid.Vec3) (woke bool) {
	if !g.has(object) {
		return false
	}
	p := &g.places[object]
	l := g.layers[p.layer]
	woke = p.cell != moving
	if woke {
		if l.cells[p.cell].get(p.index, l.threeD).at == l.flatten(to) {
			return false
		}
		old := g.removeResting(l, *p)
		g.addMover(l, mover{point: old, was: old.at})
	}
	m := &l.list[p.index]
	m.at = to
	m.moved = g.tick
	return woke
}

// flatten drops the height of a position, unless that counts.
func (l *layer) flatten(at netid.Vec3) netid.Vec3 {
	if !l.threeD {
		at.Z = 0
	}
	return at
}

// Fetch brings into the cache what Move reads of some objects, and Remove of others.
func (g *Grid) Fetch(f *mem.Fetcher, moved, removed []core.Object) {
	mem.FetchAt(g.places, removed)
	mem.FetchAt(g.places, moved)
	for _, l := range g.layers {
		mem.FetchSlice(l.list[:min(len(l.list), 2*len(moved))])
	}
	for _, object := range removed[:min(len(removed), 128)] {
		if g.has(object) && g.places[object].cell != moving {
			p := g.places[object]
			g.layers[p.layer].cells[p.cell].fetchRemoval(f, p.index)
		}
	}
	f.Flush()
}

// Remove takes an object out, if it is in. No scan names it for that.
func (g *Grid) Remove(object core.Object) {
	if !g.has(object) {
		return
	}
	p := g.places[object]
	if l := g.layers[p.layer]; p.cell == moving {
		g.removeMover(l, p.index)
	} else {
		g.removeResting(l, p)
	}
	g.places[object].cell = nowhere
}

// Sort makes the grid ready to be scanned.
func (g *Grid) Sort() {
	g.Jumped = g.Jumped[:0]
	for _, l := range g.layers {
		g.sortMovers(l)
	}
}

// Scanned ends a tick, in which every Watcher must have been scanned.
func (g *Grid) Scanned() {
	for _, l := range g.layers {
		l.arrivals.truncate(0)
	}
	g.tick++
}

// Reserve sets memory aside for growth.
func (g *Grid) Reserve() {
	g.places = mem.Room(g.places, len(g.places))
	g.Jumped = mem.Spare(g.Jumped)
	g.memory.reserve()
	for _, l := range g.layers {
		l.cells = mem.Room(l.cells, len(l.cells))
		l.reserve()
	}
}
