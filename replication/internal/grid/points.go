package grid

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/netid"
	"unsafe"
)

// point is what the test of distance needs of one object.
type point struct {
	at       netid.Vec3
	radiusSq float32
	object   core.Object
}

// points is a list of points, in the columns that the cull kernel reads. The columns share one slice.
type points struct {
	words  []float32
	n      uint32
	stride uint32 // This is the capacity of each column.
}

// The columns. Height is last, and a layer in which it does not count never reads it.
const (
	columnX = iota
	columnY
	columnRadiusSq
	columnObject
	columnZ
	columns
)

// memory is what the grid's lists grow from.
type memory struct {
	floats  mem.Arena[float32]
	cells   mem.Arena[uint32]
	indexes mem.Arena[uint32]
	bands   mem.Arena[band]
	eyes    mem.Arena[netid.Vec3]
}

func (m *memory) reserve() {
	m.floats.Reserve()
	m.cells.Reserve()
	m.indexes.Reserve()
	m.bands.Reserve()
	m.eyes.Reserve()
}

func (p *points) column(i uint32) []float32 { return p.words[i*p.stride:][:p.n] }

func (p *points) objects() []core.Object {
	column := p.column(columnObject)
	return unsafe.Slice((*core.Object)(unsafe.Pointer(unsafe.SliceData(column))), len(column))
}

// heights returns the column of heights, or nil if they do not count.
func (p *points) heights(threeD bool) []float32 {
	if threeD {
		return p.column(columnZ)
	}
	return nil
}

func (p *points) get(i uint32, threeD bool) point {
	v := point{
		at:       netid.Vec3{X: p.words[i], Y: p.words[p.stride+i]},
		radiusSq: p.words[columnRadiusSq*p.stride+i],
		object:   p.objects()[i],
	}
	if threeD {
		v.at.Z = p.words[columnZ*p.stride+i]
	}
	return v
}

func (p *points) set(i uint32, v point, threeD bool) {
	p.words[i] = v.at.X
	p.words[p.stride+i] = v.at.Y
	p.words[columnRadiusSq*p.stride+i] = v.radiusSq
	p.objects()[i] = v.object
	if threeD {
		p.words[columnZ*p.stride+i] = v.at.Z
	}
}

func (p *points) add(m *memory, v point, threeD bool) {
	if p.n == p.stride {
		p.grow(m, threeD)
	}
	p.n++
	p.set(p.n-1, v, threeD)
}

func (p *points) grow(m *memory, threeD bool) {
	used := uint32(columnZ)
	if threeD {
		used = columns
	}
	old := *p
	p.words = m.floats.Resize(nil, int(used*max(old.n+1, 16)))
	p.words = p.words[:cap(p.words)]
	p.stride = uint32(len(p.words)) / used
	for i := range used {
		copy(p.column(i), old.column(i))
	}
	m.floats.Free(old.words)
}

// fetchRemoval asks for what moving the last point to place i uses.
func (p *points) fetchRemoval(f *mem.Fetcher, i uint32) {
	for c := range uint32(columnZ) {
		mem.Fetch(f, &p.column(c)[i])
		mem.Fetch(f, &p.column(c)[p.n-1])
	}
}

func (p *points) truncate(n uint32) { p.n = n }

func (p *points) free(m *memory) {
	m.floats.Free(p.words)
	*p = points{}
}
