package grid

import (
	"math"
	"math/bits"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/kernel"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/netid"
)

// Watcher is one connection's side of a Grid. The zero Watcher has seen nothing.
type Watcher struct {
	eyes  []netid.Vec3 // These are where its views were at the last scan.
	bands []band       // There is one for each view and layer, by view first.
}

// Scanner is one goroutine's means to scan.
type Scanner struct {
	Kernels kernel.Set

	found        []core.Object
	runs         []run
	cells        []*cell
	first, other stripMask
	// inner and outer each repeat one square of a radius, for culls that ignore the objects' own.
	inner, outer [stripPoints]float32
}

// Reserve sets memory aside for views that see more.
func (s *Scanner) Reserve() {
	s.runs = mem.Room(s.runs, 0)
	s.cells = mem.Room(s.cells, 0)
}

// stripPoints is the most points that one call of the kernel takes.
const stripPoints = 512

// stripMask has a bit for each point of a strip.
type stripMask [stripPoints / 64]uint64

// Scan appends the objects that may have entered or left the range of a connection's views since its last scan.
// It may name an object more than once.
func (g *Grid) Scan(dst []core.Object, w *Watcher, views []netid.View, s *Scanner) []core.Object {
	s.found = dst
	// If a view or a layer is added, the bands no longer match, and all are built again.
	if n := len(views) * len(g.layers); n != len(w.bands) || len(views) != len(w.eyes) {
		w.freeBands(&g.memory)
		w.bands = g.memory.bands.Resize(w.bands, n)
	}
	for v := range max(len(views), len(w.eyes)) {
		for i, l := range g.layers {
			switch {
			case v >= len(views):
				s.appendSeenBefore(l, w.eyes[v])
			case v >= len(w.eyes):
				s.appendSeen(l, views[v].Position)
			default:
				s.scanLayer(&g.memory, l, &w.bands[v*len(g.layers)+i], w.eyes[v], views[v].Position)
			}
		}
	}
	w.eyes = g.memory.eyes.Resize(w.eyes, len(views))
	for v := range views {
		w.eyes[v] = views[v].Position
	}
	return s.found
}

func (s *Scanner) scanLayer(m *memory, l *layer, b *band, from, to netid.Vec3) {
	step := l.distance(from, to)
	moved := !identical(from, to)
	if !moved {
		step = 0
	}
	if !(step <= l.width*maxViewStep) {
		s.appendSeenBefore(l, from)
		s.appendSeen(l, to)
		b.version = 0
		return
	}
	if len(l.list) > 0 && (moved || l.changed) {
		s.scanMovers(l, from, to, step)
	}
	if len(l.cells) > 1 && (moved || l.arrivals.n > 0) {
		s.scanResting(m, l, b, from, to, step)
	}
}

// maxViewStep is how far a view may move in a tick, in cells, before it counts as a jump.
const maxViewStep = 0.4

// identical also holds for two of the same NaN.
func identical(a, b netid.Vec3) bool {
	return math.Float32bits(a.X) == math.Float32bits(b.X) &&
		math.Float32bits(a.Y) == math.Float32bits(b.Y) &&
		math.Float32bits(a.Z) == math.Float32bits(b.Z)
}

func (l *layer) distance(a, b netid.Vec3) float32 {
	dx, dy, dz := a.X-b.X, a.Y-b.Y, a.Z-b.Z
	squared := dx*dx + dy*dy
	if l.threeD {
		squared += dz * dz
	}
	return float32(math.Sqrt(float64(squared)))
}

func array(v netid.Vec3) [3]float32 { return [3]float32{v.X, v.Y, v.Z} }

// cullFrame culls a strip of movers.
func (s *Scanner) cullFrame(mask *stripMask, f *frame, r run, eye netid.Vec3) []uint64 {
	var z []float32
	if f.z != nil {
		z = f.z[r.from:r.to]
	}
	words := mask[:(r.to-r.from+63)/64]
	s.Kernels.Cull(words, f.X[r.from:r.to], f.Y[r.from:r.to], z, f.RadiusSq[r.from:r.to], array(eye))
	return words
}

// cullPoints culls a strip of points with the given radii.
func (s *Scanner) cullPoints(mask *stripMask, l *layer, p *points, r run, radiusSq []float32, eye netid.Vec3) []uint64 {
	z := p.heights(l.threeD)
	if z != nil {
		z = z[r.from:r.to]
	}
	words := mask[:(r.to-r.from+63)/64]
	x, y := p.column(columnX)[r.from:r.to], p.column(columnY)[r.from:r.to]
	s.Kernels.Cull(words, x, y, z, radiusSq[:r.to-r.from], array(eye))
	return words
}

// cut returns the first strip of a run.
func (r run) cut() run { return run{r.from, min(r.to, r.from+stripPoints)} }

// appendMasked adds to the result the objects whose bits are set.
func (s *Scanner) appendMasked(objects []core.Object, mask []uint64) {
	for i, word := range mask {
		for ; word != 0; word &= word - 1 {
			s.found = append(s.found, objects[64*i+bits.TrailingZeros64(word)])
		}
	}
}

func differ(a, b []uint64) []uint64 {
	for i := range a {
		a[i] ^= b[i]
	}
	return a
}

// cross returns a bit for each point of a strip that a view sees in just one of two frames.
func (s *Scanner) cross(now, was *frame, r run, from, to netid.Vec3) []uint64 {
	custom := s.Kernels.Custom != nil && s.Kernels.Custom.Cull != nil
	if now.z != nil || custom || !vec.CanCross(s.Kernels.Tier) {
		return differ(s.cullFrame(&s.first, now, r, to), s.cullFrame(&s.other, was, r, from))
	}
	mask := s.first[:(r.to-r.from+63)/64]
	vec.Cross(s.Kernels.Tier, mask, &now.Ground, &was.Ground, r.from, r.to, &vec.Eyes{to.X, to.Y, from.X, from.Y})
	return mask
}

func (s *Scanner) scanMovers(l *layer, from, to netid.Vec3, step float32) {
	s.runs = l.appendRuns(s.runs[:0], to.X, to.Y, l.furthest+l.step+step)
	for _, r := range s.runs {
		for ; r.from < r.to; r.from += stripPoints {
			s.appendMasked(l.objects[r.from:], s.cross(&l.now, &l.was, r.cut(), from, to))
		}
	}
}

// appendSeen adds to the result all of a layer that an eye sees now.
func (s *Scanner) appendSeen(l *layer, eye netid.Vec3) { s.appendVisible(l, &l.now, eye, l.furthest) }

// appendSeenBefore adds to the result all of a layer that an eye saw at the last scan.
func (s *Scanner) appendSeenBefore(l *layer, eye netid.Vec3) {
	s.appendVisible(l, &l.was, eye, l.furthest+l.step)
}

func (s *Scanner) appendVisible(l *layer, f *frame, eye netid.Vec3, reach float32) {
	s.runs = l.appendRuns(s.runs[:0], eye.X, eye.Y, reach)
	for _, r := range s.runs {
		for ; r.from < r.to; r.from += stripPoints {
			s.appendMasked(l.objects[r.from:], s.cullFrame(&s.first, f, r.cut(), eye))
		}
	}
	s.cells = l.appendCells(s.cells[:0], eye.X, eye.Y, l.furthest)
	for _, c := range s.cells {
		for r := (run{0, c.n}); r.from < r.to; r.from += stripPoints {
			mask := s.cullPoints(&s.first, l, &c.points, r.cut(), c.column(columnRadiusSq)[r.from:], eye)
			s.appendMasked(c.objects()[r.from:], mask)
		}
	}
}

// FetchIndex is the first step toward the next Scan of w.
func (w *Watcher) FetchIndex() {
	mem.FetchSlice(w.eyes)
	mem.FetchSlice(w.bands)
}

// FetchBands is the second step.
func (w *Watcher) FetchBands() {
	for i := range w.bands {
		if b := &w.bands[i]; b.n > 0 {
			for c := range uint32(columnZ) {
				mem.FetchSlice(b.column(c))
			}
		}
	}
}

// Drop frees a watcher's memory.
func (g *Grid) Drop(w *Watcher) {
	w.freeBands(&g.memory)
	g.memory.bands.Free(w.bands)
	g.memory.eyes.Free(w.eyes)
	*w = Watcher{}
}

func (w *Watcher) freeBands(m *memory) {
	for i := range w.bands {
		w.bands[i].free(m)
	}
	w.bands = w.bands[:0]
}
