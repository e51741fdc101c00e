package scope

import (
	"math/bits"
	"slices"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/simd"
)

// Viewer is one connection's side of a Grid.
type Viewer struct {
	Views []netid.View

	cells   []uint32 // of each watch
	watches []watch
	rects   []rect // the cells that each view needs in each layer
	version uint32 // of the grid when rects was made
	moved   bool   // since the last Scan
}

type rect struct{ layer, x0, y0, x1, y1 int32 }

type watch struct {
	// masks has two words for each 64 entries: those that passed the last scan, and
	// those of them that the connection holds in a slot.
	masks []uint64
	slots []uint32 // of each held entry
	fresh bool     // not yet scanned
}

// SetViews replaces the views.
func (v *Viewer) SetViews(views []netid.View) {
	v.moved = v.moved || !slices.EqualFunc(views, v.Views, func(a, b netid.View) bool { return a.Position == b.Position })
	v.Views = append(v.Views[:0], views...)
}

// Aim watches the cells that v's views can reach, and appends to flips the
// objects that had passed in the cells that it stops watching.
func (g *Grid) Aim(v *Viewer, flips []uint32) []uint32 {
	if !v.moved && v.version == g.version {
		return flips
	}
	v.version = g.version
	n, same := 0, true
	note := func(r rect) {
		if n == len(v.rects) {
			v.rects, same = g.rects.Append(v.rects, r), false
		} else if v.rects[n] != r {
			v.rects[n], same = r, false
		}
		n++
	}
	for i := range g.layers {
		l := &g.layers[i]
		if l.shape > Ball {
			note(rect{layer: int32(i)})
			continue
		}
		reach := float64(l.reach) * 1.001 // The margin covers rounding in the kernel.
		for _, view := range v.Views {
			x, y := float64(view.Position.X), float64(view.Position.Y)
			note(rect{int32(i), l.coordinate(x - reach), l.coordinate(y - reach), l.coordinate(x + reach), l.coordinate(y + reach)})
		}
	}
	if same && n == len(v.rects) {
		return flips
	}
	v.rects = v.rects[:n]
	return g.rewatch(v, flips)
}

func (g *Grid) rewatch(v *Viewer, flips []uint32) []uint32 {
	g.keys = g.keys[:0]
	for i := len(v.cells) - 1; i >= 0; i-- {
		c := &g.Cells[v.cells[i]]
		if slices.ContainsFunc(v.rects, func(r rect) bool {
			return r.layer == c.key.layer && c.key.x >= r.x0 && c.key.x <= r.x1 && c.key.y >= r.y0 && c.key.y <= r.y1
		}) {
			g.keys = append(g.keys, c.key)
			continue
		}
		w := &v.watches[i]
		for word := range len(w.masks) / 2 {
			flips = c.appendObjects(flips, word, w.masks[2*word])
		}
		g.masks.Free(w.masks)
		g.words.Free(w.slots)
		g.release(v.cells[i])
		last := len(v.cells) - 1
		v.cells[i], v.watches[i] = v.cells[last], v.watches[last]
		v.cells, v.watches = v.cells[:last], v.watches[:last]
	}
	for _, r := range v.rects {
		for y := r.y0; y <= r.y1; y++ {
			for x := r.x0; x <= r.x1; x++ {
				if key := (cellKey{r.layer, x, y}); !slices.Contains(g.keys, key) {
					g.keys = append(g.keys, key)
					v.cells, v.watches = g.words.Append(v.cells, g.acquire(key)), g.watches.Append(v.watches, watch{fresh: true})
				}
			}
		}
	}
	return flips
}

func (c *Cell) appendObjects(dst []uint32, word int, mask uint64) []uint32 {
	for ; mask != 0; mask &= mask - 1 {
		dst = append(dst, c.Objects[64*word+bits.TrailingZeros64(mask)])
	}
	return dst
}

// Drop frees a viewer.
func (g *Grid) Drop(v *Viewer) {
	v.rects = g.rects.Free(v.rects)
	g.rewatch(v, nil)
	*v = Viewer{cells: g.words.Free(v.cells), watches: g.watches.Free(v.watches)}
}

// Scanner is one goroutine's means to scan.
type Scanner struct {
	Kernels simd.Tier
	// External sets the bit of each entry of an External cell that passes. The mask starts out zero.
	External   func(number int32, mask []uint64)
	mask, more []uint64
}

// Scan tests every watched cell in which an object or a view has moved, and
// appends to flips the objects whose result changed.
func (g *Grid) Scan(v *Viewer, s *Scanner, flips []uint32) []uint32 {
	for i, id := range v.cells {
		c, w := &g.Cells[id], &v.watches[i]
		if !(v.moved && c.shape <= Ball || g.stamps[id].moved == g.tick || w.fresh || c.shape == External) {
			continue
		}
		w.fresh = false
		if len(c.X) == 0 {
			continue
		}
		words := (len(c.X) + 63) / 64
		if len(w.slots) < len(c.X) {
			w.masks, w.slots = g.masks.Resize(w.masks, 2*words), g.words.Resize(w.slots, len(c.X))
		}
		if len(s.mask) < words {
			s.mask, s.more = make([]uint64, 2*words+64), make([]uint64, 2*words+64)
		}
		mask, masks := s.mask[:words], w.masks
		g.test(c, v.Views, s, mask)
		for word, now := range mask {
			if flipped := now ^ masks[2*word]; flipped != 0 {
				masks[2*word] = now
				masks[2*word+1] &= now
				flips = c.appendObjects(flips, word, flipped)
			}
		}
	}
	v.moved = false
	return flips
}

func (g *Grid) test(c *Cell, views []netid.View, s *Scanner, mask []uint64) {
	l := &g.layers[c.key.layer]
	if c.shape == Always {
		s.Kernels.Cull(mask, c.X, c.Y, nil, c.RadiusSq, [3]float32{})
		return
	}
	if c.shape == External {
		clear(mask)
		s.External(l.band, mask)
		return
	}
	first := true
	for i := range views {
		eye := &views[i].Position
		if dx, dy := outside(eye.X, c.minX, c.maxX), outside(eye.Y, c.minY, c.maxY); dx*dx+dy*dy > l.reach*l.reach*1.002 {
			continue
		}
		if first {
			s.Kernels.Cull(mask, c.X, c.Y, c.Z, c.RadiusSq, [3]float32{eye.X, eye.Y, eye.Z})
			first = false
			continue
		}
		s.Kernels.Cull(s.more[:len(mask)], c.X, c.Y, c.Z, c.RadiusSq, [3]float32{eye.X, eye.Y, eye.Z})
		for word := range mask {
			mask[word] |= s.more[word]
		}
	}
	if first {
		clear(mask)
	}
}

// outside returns the distance from v to an interval.
func outside(v, lo, hi float32) float32 {
	if v < lo {
		return lo - v
	}
	if v > hi {
		return v - hi
	}
	return 0
}

// Entry is a viewer's record of one object. The zero Entry has not passed.
type Entry struct {
	w     *watch
	index uint32
}

// Find returns v's record of the object at p.
func (v *Viewer) Find(p Place) Entry {
	if i := slices.Index(v.cells, p.Cell); i >= 0 && int(p.Entry) < len(v.watches[i].slots) {
		return Entry{&v.watches[i], p.Entry}
	}
	return Entry{}
}

// Passed reports whether the object passed the last scan.
func (e Entry) Passed() bool { return e.w != nil && e.w.masks[e.index/64*2]>>(e.index%64)&1 != 0 }

// Hold makes Marked report the slot for an object that has passed, for as long as it passes.
func (e Entry) Hold(slot uint32) {
	if e.w != nil {
		e.w.masks[e.index/64*2+1] |= 1 << (e.index % 64)
		e.w.slots[e.index] = slot
	}
}

// Release undoes Hold.
func (e Entry) Release() {
	if e.w != nil {
		e.w.masks[e.index/64*2+1] &^= 1 << (e.index % 64)
	}
}

// Marked appends the slots of the held objects that were marked in this tick.
func (g *Grid) Marked(v *Viewer, changed, special []uint32) (_, _ []uint32) {
	for i, id := range v.cells {
		if g.stamps[id].marked != g.tick {
			continue
		}
		w, marks := &v.watches[i], g.Cells[id].Marks
		for j := 0; j+1 < len(w.masks); j += 2 {
			held, slots := w.masks[j+1], w.slots[32*j:]
			for m := marks[j] & held; m != 0; m &= m - 1 {
				changed = append(changed, slots[bits.TrailingZeros64(m)])
			}
			for m := marks[j+1] & held; m != 0; m &= m - 1 {
				special = append(special, slots[bits.TrailingZeros64(m)])
			}
		}
	}
	return changed, special
}
