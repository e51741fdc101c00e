// Package scope is the spatial index behind the filter stage.
//
// Objects lie in cells, as columns that the cull kernel reads directly. A
// connection watches the cells around its views and keeps one bit for each of
// their entries, so a change of scope is a difference between two masks, and a
// change of state reaches it as the intersection of two.
package scope

import (
	"math"

	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/netid"
)

// Shape is how the objects of a layer are tested.
type Shape uint8

// The shapes.
const (
	Disc     Shape = iota // by distance on the ground
	Ball                  // by distance in space
	Always                // not at all; the layer has one cell
	External              // by the caller; the layer has one cell
)

// layerKey separates objects whose cull distances differ by a factor of √2 or
// more, so that each layer's cells are about one cull distance wide. Objects that
// move are kept apart too, so that the cells of the still ones are seldom written.
type layerKey struct {
	shape  Shape
	moving bool
	band   int32 // of cull distance, or for External the caller's number
}

type layer struct {
	layerKey
	perUnit float64 // cells
	reach   float32 // the largest cull distance so far
}

type cellKey struct{ layer, x, y int32 }

// Place is where an object is in a Grid. The zero Place is nowhere.
type Place struct{ Cell, Entry uint32 }

// Cell holds the objects of one layer in one square. An entry keeps its index for
// as long as its object stays, and a free one has a negative RadiusSq.
type Cell struct {
	X, Y, Z, RadiusSq []float32
	Objects           []uint32
	// Marks has two words for each 64 entries: those that changed in this tick, and
	// those that need more than an update.
	Marks []uint64

	key                    cellKey
	shape                  Shape
	minX, minY, maxX, maxY float32  // all its objects are in [min, max)
	free                   []uint32 // entries
	users                  int      // objects, watches and entries not yet reusable
}

// stamp is kept apart from its cell, so that asking whether anything happened
// there touches one small array.
type stamp struct{ moved, marked uint32 }

// Grid is all the layers. Only Scan, Marked and Hold may run concurrently, for distinct Viewers.
type Grid struct {
	Cells  []Cell // cell 0 is unused
	stamps []stamp
	layers []layer
	index  map[cellKey]uint32
	spare  []uint32 // cells

	// version counts the changes that can alter which cells a view needs.
	version uint32
	tick    uint32 // of the next or the running Scan
	vacated []Place
	marked  []uint32 // cells
	keys    []cellKey

	floats  mem.Arena[float32]
	words   mem.Arena[uint32]
	masks   mem.Arena[uint64]
	watches mem.Arena[watch]
	rects   mem.Arena[rect]
}

// NewGrid returns an empty grid.
func NewGrid() *Grid {
	return &Grid{Cells: make([]Cell, 1, 256), stamps: make([]stamp, 1, 256), index: map[cellKey]uint32{}, tick: 1,
		vacated: make([]Place, 0, 256), marked: make([]uint32, 0, 256)}
}

// Layer returns the layer for objects with the given cull distance. For an
// External layer the distance is any whole number that tells it from the others.
func (g *Grid) Layer(shape Shape, distance float32, moving bool) int32 {
	key := layerKey{shape: shape, band: int32(distance)}
	size := math.Inf(1)
	if shape <= Ball {
		fraction, exponent := math.Frexp(float64(max(distance, 1)))
		key.band, key.moving, size = int32(2*exponent), moving, math.Ldexp(1, exponent)
		if fraction <= math.Sqrt2/2 {
			key.band, size = key.band-1, size*(math.Sqrt2/2)
		}
	}
	i := 0
	for i < len(g.layers) && g.layers[i].layerKey != key {
		i++
	}
	if i == len(g.layers) {
		g.layers = append(g.layers, layer{layerKey: key, perUnit: 1 / size, reach: -1})
	}
	if l := &g.layers[i]; distance > l.reach {
		l.reach = distance
		g.version++
	}
	return int32(i)
}

// maxCell bounds cell coordinates. The outermost cells reach to infinity.
const maxCell = 1 << 20

func (l *layer) coordinate(v float64) int32 {
	if v = math.Floor(v * l.perUnit); v != v {
		return 0
	}
	return int32(min(max(v, -maxCell), maxCell))
}

func (l *layer) edge(c int32) float32 {
	if l.shape > Ball || c <= -maxCell || c > maxCell {
		return float32(math.Copysign(math.Inf(1), float64(c)-0.5))
	}
	return float32(float64(c) / l.perUnit)
}

// acquire returns the cell with a key, made if need be, and counts one more user.
func (g *Grid) acquire(key cellKey) uint32 {
	id, ok := g.index[key]
	if !ok {
		if n := len(g.spare); n > 0 {
			id, g.spare = g.spare[n-1], g.spare[:n-1]
		} else {
			id = uint32(len(g.Cells))
			g.Cells, g.stamps = append(g.Cells, Cell{}), append(g.stamps, stamp{})
		}
		l := &g.layers[key.layer]
		g.Cells[id] = Cell{key: key, shape: l.shape, minX: l.edge(key.x), minY: l.edge(key.y), maxX: l.edge(key.x + 1), maxY: l.edge(key.y + 1)}
		g.index[key] = id
	}
	g.Cells[id].users++
	return id
}

func (g *Grid) release(id uint32) {
	c := &g.Cells[id]
	if c.users--; c.users > 0 {
		return
	}
	c.X, c.Y, c.Z, c.RadiusSq = g.floats.Free(c.X), g.floats.Free(c.Y), g.floats.Free(c.Z), g.floats.Free(c.RadiusSq)
	c.Objects, c.free, c.Marks = g.words.Free(c.Objects), g.words.Free(c.free), g.masks.Free(c.Marks)
	delete(g.index, c.key)
	g.spare = g.words.Append(g.spare, id)
}

// Insert adds an object.
func (g *Grid) Insert(layer int32, object uint32, at netid.Vec3, distance float32) Place {
	l := &g.layers[layer]
	id := g.acquire(cellKey{layer, l.coordinate(float64(at.X)), l.coordinate(float64(at.Y))})
	c := &g.Cells[id]
	if len(c.free) == 0 {
		g.extend(c)
	}
	last := len(c.free) - 1
	i := c.free[last]
	c.free = c.free[:last]
	if l.shape > Ball {
		at, distance = netid.Vec3{}, 0
	}
	c.X[i], c.Y[i], c.RadiusSq[i], c.Objects[i] = at.X, at.Y, distance*distance, object
	if c.shape == Ball {
		c.Z[i] = at.Z
	}
	g.stamps[id].moved = g.tick
	return Place{id, i}
}

// extend adds one vector's worth of free entries, so that the kernel has no tail.
func (g *Grid) extend(c *Cell) {
	old := len(c.X)
	n := old + 16
	c.X, c.Y, c.RadiusSq = g.floats.Resize(c.X, n), g.floats.Resize(c.Y, n), g.floats.Resize(c.RadiusSq, n)
	c.Objects, c.Marks = g.words.Resize(c.Objects, n), g.masks.Resize(c.Marks, 2*((n+63)/64))
	if c.shape == Ball {
		c.Z = g.floats.Resize(c.Z, n)
	}
	for i := n - 1; i >= old; i-- {
		c.RadiusSq[i] = -1
		c.free = g.words.Append(c.free, uint32(i))
	}
}

// Move gives an object of a Disc or Ball layer a new position, unless that is in another cell.
func (g *Grid) Move(p Place, at netid.Vec3) bool {
	c := &g.Cells[p.Cell]
	if !(at.X >= c.minX && at.X < c.maxX && at.Y >= c.minY && at.Y < c.maxY) {
		return false
	}
	c.X[p.Entry], c.Y[p.Entry] = at.X, at.Y
	if c.shape == Ball {
		c.Z[p.Entry] = at.Z
	}
	g.stamps[p.Cell].moved = g.tick
	return true
}

// Remove takes an object out. Its entry stays empty through the next Scan, so that every viewer sees it go.
func (g *Grid) Remove(p Place) {
	g.Cells[p.Cell].RadiusSq[p.Entry] = -1
	g.stamps[p.Cell].moved = g.tick
	g.vacated = append(g.vacated, p)
}

// Scanned ends a round of scans, in which every viewer must have taken part.
func (g *Grid) Scanned() {
	for _, p := range g.vacated {
		c := &g.Cells[p.Cell]
		c.free = g.words.Append(c.free, p.Entry)
		g.release(p.Cell)
	}
	g.vacated = g.vacated[:0]
	g.tick++
}

// Mark notes that an object changed, or with special that its holders must look at it more closely.
func (g *Grid) Mark(p Place, special bool) {
	word := 2 * (p.Entry / 64)
	if special {
		word++
	}
	g.Cells[p.Cell].Marks[word] |= 1 << (p.Entry % 64)
	if g.stamps[p.Cell].marked != g.tick {
		g.stamps[p.Cell].marked = g.tick
		g.marked = append(g.marked, p.Cell)
	}
}

// ClearMarks forgets every Mark.
func (g *Grid) ClearMarks() {
	for _, id := range g.marked {
		clear(g.Cells[id].Marks)
	}
	g.marked = g.marked[:0]
}

// Only returns the one cell of an Always or External layer, or nil if it has none yet.
func (g *Grid) Only(layer int32) *Cell {
	if id, ok := g.index[cellKey{layer: layer}]; ok {
		return &g.Cells[id]
	}
	return nil
}
