package scope

import (
	"math/bits"

	"github.com/replbench/replbench/replication/internal/kernel"
	"github.com/replbench/replbench/replication/internal/mem"
)

// Scanner is one goroutine's means to scan.
type Scanner struct {
	Kernels kernel.Set
	// External sets the bit of each entry of an External cell that passes. The mask starts out zero.
	External func(number int32, mask []uint64)

	eyes       [][3]float32
	due        []uint32 // watches
	flipped    []Place
	mask, more []uint64
}

// Scan tests every watched cell in which an object or a view has moved, and
// appends to flips the objects whose result changed.
func (g *Grid) Scan(v *Viewer, s *Scanner, flips []uint32) []uint32 {
	s.eyes, s.due, s.flipped = s.eyes[:0], s.due[:0], s.flipped[:0]
	for i := range v.Views {
		at := &v.Views[i].Position
		s.eyes = append(s.eyes, [3]float32{at.X, at.Y, at.Z})
	}
	for i, id := range v.cells {
		c := &g.cells[id]
		if due := v.moved && c.shape <= Ball || c.moved == g.tick || v.fresh || c.shape == External; !due || c.size == 0 {
			continue
		}
		if c.shape > Ball || s.reaches(c) {
			mem.Prefetch(c.columns[:min(len(c.columns), 2048)])
			s.due = append(s.due, uint32(i))
			continue
		}
		w := v.watches[i]
		for at := w.from; at < w.to; at += 2 {
			if v.masks[at] != 0 {
				s.note(id, (at-w.from)/2, v.masks[at])
				v.masks[at], v.masks[at+1] = 0, 0
			}
		}
	}
	for _, i := range s.due {
		g.scanCell(v, s, int(i))
	}
	v.moved, v.fresh = false, false
	for _, p := range s.flipped {
		flips = append(flips, g.rosters[p.Cell].objects[p.Entry])
	}
	return flips
}

func (s *Scanner) note(cell, word uint32, flipped uint64) {
	for ; flipped != 0; flipped &= flipped - 1 {
		s.flipped = append(s.flipped, Place{cell, 64*word + uint32(bits.TrailingZeros64(flipped))})
	}
}

// reaches reports whether any view is near enough to a cell to see anything in it.
func (s *Scanner) reaches(c *cell) bool {
	for i := range s.eyes {
		if c.near(&s.eyes[i]) {
			return true
		}
	}
	return false
}

func (c *cell) near(eye *[3]float32) bool {
	dx, dy := max(c.minX-eye[0], eye[0]-c.maxX, 0), max(c.minY-eye[1], eye[1]-c.maxY, 0)
	return dx*dx+dy*dy <= c.reachSq
}

func (g *Grid) scanCell(v *Viewer, s *Scanner, i int) {
	id := v.cells[i]
	c := &g.cells[id]
	words := c.words()
	if w := v.watches[i]; w.to-w.from != 2*words {
		g.resize(v, i, words)
	}
	if len(s.mask) < int(words) {
		s.mask, s.more = make([]uint64, 2*words+64), make([]uint64, 2*words+64)
	}
	mask, masks := s.mask[:words], v.masks[v.watches[i].from:][:2*words]
	var z []float32
	switch c.shape {
	case Always:
		s.Kernels.Tier.Cull(mask, c.column(0), c.column(1), nil, c.column(2), [3]float32{})
	case External:
		clear(mask)
		s.External(g.layers[g.rosters[id].key.layer].band, mask)
	case Ball:
		z = c.column(3)
		fallthrough
	default:
		s.Kernels.Cull(mask, c.column(0), c.column(1), z, c.column(2), s.eyes[0])
		for e := 1; e < len(s.eyes); e++ {
			if c.near(&s.eyes[e]) {
				s.Kernels.Cull(s.more[:words], c.column(0), c.column(1), z, c.column(2), s.eyes[e])
				for word := range mask {
					mask[word] |= s.more[word]
				}
			}
		}
	}
	for word, now := range mask {
		if flipped := now ^ masks[2*word]; flipped != 0 {
			masks[2*word] = now
			masks[2*word+1] &= now
			s.note(id, uint32(word), flipped)
		}
	}
}
