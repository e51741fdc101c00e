package grid

import (
	"math"
	"math/bits"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/netid"
)

// restTicks is how long an object must stand still to count as resting.
const restTicks = 30

// mover is an object that has moved lately.
type mover struct {
	point
	was   netid.Vec3 // This is its position at the last scan.
	moved core.Tick
	// appeared says that no view could see it at the last scan, since it is new here or has jumped.
	appeared bool
}

// movers is the moving objects of a layer.
type movers struct {
	list []mover

	// The rest is made by sortMovers. The cells form a square of side by side, around which the world wraps.
	side int64
	// starts holds where each cell begins in the columns, and then their length.
	starts []uint32
	cellOf []uint32
	// now and was are the columns at this scan and at the last.
	now, was frame
	objects  []core.Object
	// step is the furthest that any of them moved in this tick, and changed says whether any moved or appeared.
	step    float32
	changed bool
}

// frame is the positions of the movers in one tick.
type frame struct {
	vec.Ground
	z []float32
}

func (f *frame) resize(n int, threeD bool) {
	f.X = mem.Sized(f.X, n)
	f.Y = mem.Sized(f.Y, n)
	f.RadiusSq = mem.Sized(f.RadiusSq, n)
	if threeD {
		f.z = mem.Sized(f.z, n)
	}
}

func (m *movers) reserve() {
	m.list = mem.Spare(m.list)
	m.cellOf = mem.Spare(m.cellOf)
	m.objects = mem.Spare(m.objects)
	m.starts = mem.Room(m.starts, 4*len(m.starts))
	for _, f := range [...]*frame{&m.now, &m.was} {
		f.X = mem.Spare(f.X)
		f.Y = mem.Spare(f.Y)
		f.RadiusSq = mem.Spare(f.RadiusSq)
		if f.z != nil {
			f.z = mem.Spare(f.z)
		}
	}
}

func (g *Grid) addMover(l *layer, m mover) {
	g.places[m.object].cell = moving
	g.places[m.object].index = uint32(len(l.list))
	l.list = append(l.list, m)
}

func (g *Grid) removeMover(l *layer, index uint32) {
	last := l.list[len(l.list)-1]
	l.list[index] = last
	g.places[last.object].index = index
	l.list = l.list[:len(l.list)-1]
}

// sortMovers lays out a layer's movers in order of cell, by counting.
func (g *Grid) sortMovers(l *layer) {
	g.countMovers(l)
	n := len(l.list)
	l.now.resize(n, l.threeD)
	l.was.resize(n, l.threeD)
	l.objects = mem.Sized(l.objects, n)
	// The first loop turns each mover's cell into its place, and the others are then free of each other.
	next, places := l.starts[1:], l.cellOf[:n]
	for i, cell := range places {
		places[i] = next[cell]
		next[cell]++
	}
	if l.threeD {
		for i, k := range places {
			l.now.z[k] = l.list[i].at.Z
			l.was.z[k] = l.list[i].was.Z
		}
	}
	placeMovers(l.list, places, l.objects, &l.now.Ground, &l.was.Ground)
}

func placeMovers(list []mover, places []uint32, objects []core.Object, now, was *vec.Ground) {
	n := len(list)
	objects = objects[:n]
	x, y := now.X[:n], now.Y[:n]
	oldX, oldY := was.X[:n], was.Y[:n]
	radiusSq, oldRadiusSq := now.RadiusSq[:n], was.RadiusSq[:n]
	for i, k := range places[:n] {
		m := &list[i]
		objects[k] = m.object
		x[k] = m.at.X
		y[k] = m.at.Y
		oldX[k] = m.was.X
		oldY[k] = m.was.Y
		radiusSq[k] = m.radiusSq
		oldRadiusSq[k] = m.radiusSq
		if m.appeared {
			oldRadiusSq[k] = -1
			m.appeared = false
		}
		m.was = m.at
	}
}

// countMovers puts to rest the movers that have stopped, and finds the cell of each of the others.
// It leaves where cell c starts in starts[c+1], so that placing the movers brings it to starts[c].
func (g *Grid) countMovers(l *layer) {
	l.side = 1 << min(max((bits.Len(uint(len(l.list)))-1)/2, 2), 8)
	l.starts = mem.Sized(l.starts, int(l.side*l.side)+2)
	clear(l.starts)
	l.cellOf = mem.Sized(l.cellOf, len(l.list))
	jumpSq := l.width * l.width / 16
	wrap := l.side - 1
	var stepSq float32
	var newest core.Tick
	for i := 0; i < len(l.list); {
		m := &l.list[i]
		if g.tick-m.moved > restTicks {
			p := m.point
			g.removeMover(l, uint32(i))
			g.addResting(l, p)
			continue
		}
		newest = max(newest, m.moved)
		dx, dy := m.at.X-m.was.X, m.at.Y-m.was.Y
		switch d := dx*dx + dy*dy; {
		case d <= stepSq:
		case d <= jumpSq:
			stepSq = d
		case m.moved == g.tick:
			// A step that is not a number also counts as a jump.
			m.appeared = true
			g.Jumped = append(g.Jumped, m.object)
		}
		cell := l.coordinate(float64(m.at.Y))&wrap*l.side + l.coordinate(float64(m.at.X))&wrap
		l.cellOf[i] = uint32(cell)
		l.starts[cell+2]++
		i++
	}
	l.changed = newest == g.tick
	l.step = float32(math.Sqrt(float64(stepSq)))
	for c := 2; c < len(l.starts); c++ {
		l.starts[c] += l.starts[c-1]
	}
}

// run is a stretch of the movers' columns.
type run struct{ from, to uint32 }

// appendRuns appends the runs that hold every mover within reach of a place on the ground.
func (l *layer) appendRuns(dst []run, x, y, reach float32) []run {
	left, right := l.span(x, reach)
	bottom, top := l.span(y, reach)
	wrap := l.side - 1
	count := min(right-left+1, l.side)
	left &= wrap
	for row := bottom; row <= min(top, bottom+wrap); row++ {
		starts := l.starts[row&wrap*l.side:]
		dst = appendRun(dst, starts[left], starts[min(left+count, l.side)])
		if left+count > l.side {
			dst = appendRun(dst, starts[0], starts[left+count-l.side])
		}
	}
	return dst
}

func appendRun(dst []run, from, to uint32) []run {
	if from == to {
		return dst
	}
	return append(dst, run{from, to})
}
