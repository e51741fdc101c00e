package design

import (
	"github.com/replbench/replbench/replication/internal/mem"
	"math"

	"github.com/replbench/replbench/replication/internal/world"
)

// side is a layer's width in cells. The world wraps around it, which costs a very
// large one some needless candidates, and never a wrong result.
const side = 128

// squares is square cells of type C, in a layer for each band of cull distances.
type squares[C any] struct {
	// width is that of a cell, as a share of the largest distance of its layer's band.
	width  float64
	layers []layer
	cells  []C // cell 0 stands for every square that has none
}

type layer struct {
	band    float32 // its distances are at most this, and more than this over √2
	threeD  bool
	reach   float32 // the largest of them so far
	perUnit float64 // cells
	index   *[side * side]uint32
}

func newSquares[C any](width float64) squares[C] {
	return squares[C]{width: width, cells: make([]C, 1, 1024)}
}

// layerOf returns the index of an object's layer, which it makes if need be.
func (g *squares[C]) layerOf(sub *subject) uint8 {
	fraction, exponent := math.Frexp(float64(max(sub.distance, 1)))
	band, threeD := float32(math.Ldexp(1, exponent)), sub.filter == world.Ball
	if fraction <= math.Sqrt2/2 {
		band *= math.Sqrt2 / 2
	}
	i := 0
	for i < len(g.layers) && (g.layers[i].band != band || g.layers[i].threeD != threeD) {
		i++
	}
	if i == len(g.layers) {
		g.layers = append(g.layers, layer{
			band:    band,
			threeD:  threeD,
			perUnit: 1 / (g.width * float64(band)),
			index:   new([side * side]uint32),
		})
	}
	g.layers[i].reach = max(g.layers[i].reach, sub.distance)
	return uint8(i) // Distances up to 1e9 make 61 bands of each shape.
}

// coordinate puts what is not a number, or very far out, in cells at the edge.
func (l *layer) coordinate(v float64) int32 {
	const edge = 1 << 24
	v *= l.perUnit
	if v > edge {
		return edge
	}
	if v > -edge {
		return int32(math.Floor(v))
	}
	return -edge
}

// rect is a range of squares, both ends included.
type rect struct{ x0, y0, x1, y1 int32 }

func (r rect) has(x, y int32) bool { return x >= r.x0 && x <= r.x1 && y >= r.y0 && y <= r.y1 }

// around returns the squares that hold every point within a distance of another.
func (l *layer) around(x, y, distance float32) rect {
	d := float64(distance)*1.001 + 1e-9 // The margin covers rounding in the test of distance.
	return rect{
		x0: l.coordinate(float64(x) - d),
		y0: l.coordinate(float64(y) - d),
		x1: l.coordinate(float64(x) + d),
		y1: l.coordinate(float64(y) + d),
	}
}

func (l *layer) square(x, y int32) *uint32 { return &l.index[y&(side-1)*side+x&(side-1)] }

// under returns the square that holds a point.
func (l *layer) under(x, y float32) *uint32 {
	return l.square(l.coordinate(float64(x)), l.coordinate(float64(y)))
}

// cellOf returns the cell of a square, which it makes if need be.
func (g *squares[C]) cellOf(square *uint32) uint32 {
	if *square == 0 {
		*square, g.cells = uint32(len(g.cells)), mem.Extended(g.cells, len(g.cells)+1)
	}
	return *square
}
