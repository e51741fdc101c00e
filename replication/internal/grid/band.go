package grid

import (
	"math/bits"

	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/netid"
)

// band is a copy of the resting objects of one layer that are near the edge of one view's range.
// While the view stays within skin of the anchor, no other resting object can enter or leave that range.
type band struct {
	points
	anchor netid.Vec3
	skin   float32
	// version is one more than that of the layer when the band was built, or zero if it must be built again.
	version uint32
	// limit is the length at which it is built again, to be rid of the objects that have ended.
	limit uint32
}

func (s *Scanner) scanResting(m *memory, l *layer, b *band, from, to netid.Vec3, step float32) {
	// The margin covers rounding in the tests of distance.
	holds := b.version == l.version+1 && b.n <= b.limit && l.distance(b.anchor, to) <= 0.99*b.skin
	if !holds {
		s.build(m, l, b, to, step)
	}
	if l.arrivals.n > 0 {
		s.scanArrivals(m, l, b, holds)
	}
	if identical(from, to) {
		return
	}
	var f frame
	f.X = b.column(columnX)
	f.Y = b.column(columnY)
	f.RadiusSq = b.column(columnRadiusSq)
	f.z = b.heights(l.threeD)
	for r := (run{0, b.n}); r.from < r.to; r.from += stripPoints {
		s.appendMasked(b.objects()[r.from:], s.cross(&f, &f, r.cut(), from, to))
	}
}

// build makes a band around an eye that has just moved by step. A faster eye gets a wider band.
func (s *Scanner) build(m *memory, l *layer, b *band, eye netid.Vec3, step float32) {
	const ticksToLast = 8
	b.anchor = eye
	b.skin = min(max(ticksToLast*step, l.width/32), 1.25*maxViewStep*l.width)
	b.version = l.version + 1
	b.truncate(0)
	s.cells = l.appendCells(s.cells[:0], eye.X, eye.Y, l.furthest+b.skin)
	most := uint32(0)
	for _, c := range s.cells {
		mem.FetchSlice(c.column(columnX))
		mem.FetchSlice(c.column(columnY))
		most = max(most, c.n)
	}
	fill(s.inner[:min(most, stripPoints)], b.innerSq(l))
	fill(s.outer[:min(most, stripPoints)], b.outerSq(l))
	for _, c := range s.cells {
		for r := (run{0, c.n}); r.from < r.to; r.from += stripPoints {
			outer := s.cullPoints(&s.first, l, &c.points, r.cut(), s.outer[:], eye)
			inner := s.cullPoints(&s.other, l, &c.points, r.cut(), s.inner[:], eye)
			for i, word := range outer {
				for word &^= inner[i]; word != 0; word &= word - 1 {
					b.add(m, c.get(r.from+uint32(64*i+bits.TrailingZeros64(word)), l.threeD), l.threeD)
				}
			}
		}
	}
	b.limit = 2*b.n + 64
}

// innerSq returns the square of the distance from the anchor within which every object stays in range, or -1.
func (b *band) innerSq(l *layer) float32 {
	if r := l.nearest - b.skin; r > 0 {
		return r * r
	}
	return -1
}

// outerSq returns the square of the distance from the anchor beyond which every object stays out of range.
func (b *band) outerSq(l *layer) float32 {
	r := l.furthest + b.skin
	return r * r
}

// fill makes every element of s equal to v.
func fill(s []float32, v float32) {
	if len(s) == 0 {
		return
	}
	s[0] = v
	for done := 1; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}

// scanArrivals names the objects that came to rest near a view in this tick.
// With extend, it also adds to the band those that are near the edge.
func (s *Scanner) scanArrivals(m *memory, l *layer, b *band, extend bool) {
	fill(s.outer[:min(l.arrivals.n, stripPoints)], b.outerSq(l))
	for r := (run{0, l.arrivals.n}); r.from < r.to; r.from += stripPoints {
		for i, word := range s.cullPoints(&s.first, l, &l.arrivals, r.cut(), s.outer[:], b.anchor) {
			for ; word != 0; word &= word - 1 {
				p := l.arrivals.get(r.from+uint32(64*i+bits.TrailingZeros64(word)), l.threeD)
				s.found = append(s.found, p.object)
				if extend && !(l.distance(b.anchor, p.at) < l.nearest-b.skin) {
					b.add(m, p, l.threeD)
				}
			}
		}
	}
}
