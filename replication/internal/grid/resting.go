package grid

import "github.com/replbench/replbench/replication/internal/mem"

// resting is the objects of a layer that have not moved for a while.
type resting struct {
	cells []cell // Cell 0 is unused.
	spare []uint32
	index mem.Table // It leads from a key to a cell.
	// arrivals holds a copy of each object that was added to a cell in this tick.
	arrivals points
}

type cell struct {
	points
	key uint32
}

// cellKey wraps around, which costs a very large world some needless tests and never a wrong result.
func cellKey(x, y int64) uint32 {
	const bits = 15
	return uint32(y&(1<<bits-1)<<bits | x&(1<<bits-1))
}

func (g *Grid) addResting(l *layer, p point) {
	key := cellKey(l.coordinate(float64(p.at.X)), l.coordinate(float64(p.at.Y)))
	id, ok := l.index.Get(key)
	if !ok {
		id = l.newCell()
		l.cells[id].key = key
		l.index.Add(&g.memory.indexes, key, id)
	}
	c := &l.cells[id]
	g.places[p.object].cell = id
	g.places[p.object].index = c.n
	c.add(&g.memory, p, l.threeD)
	// In the first tick, which often loads a whole level, every view is new and looks at the cells themselves.
	if g.tick > 1 {
		l.arrivals.add(&g.memory, p, l.threeD)
	}
}

func (r *resting) newCell() uint32 {
	if last := len(r.spare) - 1; last >= 0 {
		id := r.spare[last]
		r.spare = r.spare[:last]
		return id
	}
	r.cells = append(r.cells, cell{})
	return uint32(len(r.cells) - 1)
}

// removeResting leaves the object in the bands that have it. At worst they name it once more, for nothing.
func (g *Grid) removeResting(l *layer, at place) point {
	c := &l.cells[at.cell]
	removed := c.get(at.index, l.threeD)
	last := c.get(c.n-1, l.threeD)
	c.set(at.index, last, l.threeD)
	g.places[last.object].index = at.index
	c.truncate(c.n - 1)
	if c.n == 0 {
		c.free(&g.memory)
		l.index.Delete(c.key)
		l.spare = g.memory.cells.Append(l.spare, at.cell)
	}
	return removed
}

// appendCells appends the cells that may hold an object within reach of a place on the ground.
func (l *layer) appendCells(dst []*cell, x, y, reach float32) []*cell {
	left, right := l.span(x, reach)
	bottom, top := l.span(y, reach)
	for row := bottom; row <= top; row++ {
		for column := left; column <= right; column++ {
			if id, ok := l.index.Get(cellKey(column, row)); ok {
				dst = append(dst, &l.cells[id])
			}
		}
	}
	return dst
}
