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

// cell holds the objects of one layer in one square. An entry keeps its index for
// as long as its object stays. This part is all that a scan reads, and fills one cache line.
type cell struct {
	// columns holds x, y, the square of the cull distance and in a Ball z, each for
	// size entries. A free entry has a negative distance.
	columns                []float32
	minX, minY, maxX, maxY float32 // all its objects are in [min, max)
	reachSq                float32 // a little over the largest distance so far, to cover rounding
	size                   uint32
	moved, marked          uint32 // ticks
	marks                  uint32 // where its marks start in Grid.marks, if it was marked in this tick
	shape                  Shape
}

// roster is the rest of a cell.
type roster struct {
	objects []uint32 // by entry
	free    []uint32 // entries
	key     cellKey
	users   int32 // objects, watches and entries not yet reusable
}

func (c *cell) column(i uint32) []float32 { return c.columns[i*c.size:][:c.size] }

func (c *cell) words() uint32 { return (c.size + 63) / 64 }

// Grid is all the layers. Only Scan, Marked and Hold may run concurrently, for distinct Viewers.
type Grid struct {
	cells   []cell // cell 0 is unused
	rosters []roster
	layers  []layer
	index   map[cellKey]uint32
	spare   []uint32 // cells

	// version counts the changes that can alter which cells a view needs.
	version uint32
	tick    uint32 // of the next or the running Scan
	vacated []Place
	// marks has two words for each 64 entries of a marked cell: those that changed
	// in this tick, and those that need more than an update.
	marks []uint64
	keys  []cellKey

	floats  mem.Arena[float32]
	words   mem.Arena[uint32]
	masks   mem.Arena[uint64]
	watches mem.Arena[watch]
	rects   mem.Arena[rect]
}

// NewGrid returns an empty grid.
func NewGrid() *Grid {
	return &Grid{cells: make([]cell, 1, 256), rosters: make([]roster, 1, 256), index: map[cellKey]uint32{}, tick: 1,
		vacated: make([]Place, 0, 256)}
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
			id = uint32(len(g.cells))
			g.cells, g.rosters = append(g.cells, cell{}), append(g.rosters, roster{})
		}
		l := &g.layers[key.layer]
		g.cells[id] = cell{shape: l.shape, minX: l.edge(key.x), minY: l.edge(key.y), maxX: l.edge(key.x + 1), maxY: l.edge(key.y + 1)}
		g.rosters[id], g.index[key] = roster{key: key}, id
	}
	g.rosters[id].users++
	return id
}

func (g *Grid) release(id uint32) {
	r := &g.rosters[id]
	if r.users--; r.users > 0 {
		return
	}
	g.floats.Free(g.cells[id].columns)
	g.words.Free(r.objects)
	g.words.Free(r.free)
	delete(g.index, r.key)
	g.spare = g.words.Append(g.spare, id)
}

// Insert adds an object.
func (g *Grid) Insert(layer int32, object uint32, at netid.Vec3, distance float32) Place {
	l := &g.layers[layer]
	id := g.acquire(cellKey{layer, l.coordinate(float64(at.X)), l.coordinate(float64(at.Y))})
	c, r := &g.cells[id], &g.rosters[id]
	if len(r.free) == 0 {
		g.extend(c, r)
	}
	last := len(r.free) - 1
	i := r.free[last]
	r.free, r.objects[i] = r.free[:last], object
	if l.shape > Ball {
		at, distance = netid.Vec3{}, 0
	}
	c.column(2)[i], c.reachSq = distance*distance, max(c.reachSq, distance*distance*1.002)
	c.put(i, at, g.tick)
	return Place{id, i}
}

func (c *cell) put(i uint32, at netid.Vec3, tick uint32) {
	c.columns[i], c.columns[c.size+i], c.moved = at.X, at.Y, tick
	if c.shape == Ball {
		c.columns[3*c.size+i] = at.Z
	}
}

// extend adds free entries, in whole vectors so that the kernel has no tail.
func (g *Grid) extend(c *cell, r *roster) {
	columns := uint32(3)
	if c.shape == Ball {
		columns = 4
	}
	old := *c
	c.size += 16 + c.size/256*16
	c.columns, r.objects = g.floats.Resize(nil, int(columns*c.size)), g.words.Resize(r.objects, int(c.size))
	for i := range columns {
		copy(c.column(i), old.column(i))
	}
	g.floats.Free(old.columns)
	for i := c.size; i > old.size; i-- {
		c.column(2)[i-1] = -1
		r.free = g.words.Append(r.free, i-1)
	}
}

// Move gives an object of a Disc or Ball layer a new position, unless that is in another cell.
func (g *Grid) Move(p Place, at netid.Vec3) bool {
	c := &g.cells[p.Cell]
	if !(at.X >= c.minX && at.X < c.maxX && at.Y >= c.minY && at.Y < c.maxY) {
		return false
	}
	c.put(p.Entry, at, g.tick)
	return true
}

// Remove takes an object out. Its entry stays empty through the next Scan, so that every viewer sees it go.
func (g *Grid) Remove(p Place) {
	c := &g.cells[p.Cell]
	c.column(2)[p.Entry], c.moved = -1, g.tick
	g.vacated = append(g.vacated, p)
}

// Warm asks for the memory of every cell, if a tick will touch enough of them to pay for that.
func (g *Grid) Warm(touches int) {
	if 2*touches > len(g.cells) {
		mem.Prefetch(g.cells)
	}
}

// Reserve sets memory aside for growth.
func (g *Grid) Reserve() {
	g.cells, g.rosters = mem.Room(g.cells, len(g.cells)), mem.Room(g.rosters, len(g.rosters))
	g.floats.Reserve()
	g.words.Reserve()
	g.masks.Reserve()
	g.watches.Reserve()
	g.rects.Reserve()
}

// Scanned ends a round of scans, in which every viewer must have taken part. It forgets every Mark.
func (g *Grid) Scanned() {
	for _, p := range g.vacated {
		r := &g.rosters[p.Cell]
		r.free = g.words.Append(r.free, p.Entry)
		g.release(p.Cell)
	}
	g.vacated, g.marks = g.vacated[:0], g.marks[:0]
	g.tick++
}

// Mark notes that an object changed, or with special that its holders must look at
// it more closely. Marks are read with Marked, before the grid next changes.
func (g *Grid) Mark(p Place, special bool) {
	c := &g.cells[p.Cell]
	if c.marked != g.tick {
		c.marked, c.marks = g.tick, uint32(len(g.marks))
		g.marks = g.masks.Resize(g.marks, int(c.marks+2*c.words()))
	}
	word := c.marks + 2*(p.Entry/64)
	if special {
		word++
	}
	g.marks[word] |= 1 << (p.Entry % 64)
}
