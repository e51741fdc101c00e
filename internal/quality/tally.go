package quality

import (
	"fmt"
	"math"
	"slices"

	"github.com/replbench/replbench/internal/require"
	"github.com/replbench/replbench/replication/netid"
)

// bandEdges divide the distances from a view into the bands of the results, in metres.
var bandEdges = []float64{25, 50, 100, 200}

// rings divide the distances at each edge of a band and at each distance that a figure
// names. Ring i ends at edge i, and the ring after the last edge has no end.
type rings []float64

func newRings(figures []require.Figure) rings {
	edges := slices.Clone(bandEdges)
	for _, f := range figures {
		if f.Within > 0 {
			edges = append(edges, f.Within)
		}
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}

// none is the ring of an object with no position, and of all objects for a player with no view.
func (r rings) none() int { return len(r) + 1 }

// of counts sign bits, since a branch here would be a coin toss.
func (r rings) of(distanceSq float64) int {
	ring := len(r)
	for _, edge := range r {
		ring -= int(math.Float64bits(distanceSq-edge*edge) >> 63)
	}
	return ring
}

// span is the rings from one up to, and not including, another.
type span struct{ from, to int }

// within returns the rings that are nearer than an edge, or all of them for 0.
func (r rings) within(metres float64) span {
	if metres == 0 {
		return span{0, r.none() + 1}
	}
	return span{0, slices.Index(r, metres) + 1}
}

// band returns the rings and the name of a band, from 0 to len(bandEdges).
func (r rings) band(band int) (span, string) {
	start, from := 0.0, 0
	if band > 0 {
		start = bandEdges[band-1]
		from = r.within(start).to
	}
	if band == len(bandEdges) {
		return span{from, r.none()}, fmt.Sprintf("over %g m", start)
	}
	return span{from, r.within(bandEdges[band]).to}, fmt.Sprintf("%g-%g m", start, bandEdges[band])
}

// errorKind tells which of a client's positions of an object is judged.
type errorKind int

const (
	latest errorKind = iota // the newest that it was sent
	drawn                   // the one that it interpolates
)

type errorSums struct {
	weighted, weight float64
	histogram        histogram
}

// cell is the sums of one class in one ring.
type cell struct {
	relevant, missing int
	missingMoving     int          // those of the missing objects whose error would have counted
	errors            [2]errorSums // by errorKind
	// waits counts, by the age of its oldest unsent change, each object that had
	// something to send to a client in a tick. So a change that is never sent counts too.
	waits counts
	// spawns counts each entry into a scope by the ticks until the client held the object.
	spawns counts
}

func (c *cell) merge(o *cell) {
	c.relevant += o.relevant
	c.missing += o.missing
	c.missingMoving += o.missingMoving
	for kind := range c.errors {
		c.errors[kind].weighted += o.errors[kind].weighted
		c.errors[kind].weight += o.errors[kind].weight
		c.errors[kind].histogram.merge(&o.errors[kind].histogram)
	}
	c.waits.merge(o.waits)
	c.spawns.merge(o.spawns)
}

// tally is the cells of one client, or of all.
type tally struct {
	cells [][]cell // by class and ring; nil for a class that was never counted
	rings int
	looks int // the ticks in which a client was sampled, summed over the clients
}

func (m *Meter) newTally() *tally {
	return &tally{cells: make([][]cell, len(m.world.position)), rings: m.rings.none() + 1}
}

func (t *tally) cell(class netid.ClassID, ring int) *cell {
	if t.cells[class] == nil {
		t.cells[class] = make([]cell, t.rings)
	}
	return &t.cells[class][ring]
}

func (t *tally) merge(o *tally) {
	t.looks += o.looks
	for class, cells := range o.cells {
		for ring := range cells {
			t.cell(netid.ClassID(class), ring).merge(&cells[ring])
		}
	}
}

// allClasses stands for every class in tally.sum.
const allClasses = -1

// sum adds up the cells of a class in some rings.
func (t *tally) sum(class int, in span) *cell {
	classes := t.cells
	if class != allClasses {
		classes = t.cells[class : class+1]
	}
	sum := new(cell)
	for _, cells := range classes {
		for ring := in.from; ring < min(in.to, len(cells)); ring++ {
			sum.merge(&cells[ring])
		}
	}
	return sum
}
