package scope

import (
	"math/bits"
	"slices"

	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/netid"
)

// Viewer is one connection's side of a Grid.
type Viewer struct {
	Views []netid.View

	cells   []uint32 // of each watch
	watches []watch
	// masks has two words for each 64 entries of a watched cell: those that passed the
	// last scan, and those of them that the connection holds in a slot.
	masks []uint64
	slots []uint32 // of each held entry: 32 for each word of masks

	rects   []rect // the cells that each view needs in each layer
	version uint32 // of the grid when rects was made
	moved   bool   // since the last Scan
	fresh   bool   // some watch is not yet scanned
}

type rect struct{ layer, x0, y0, x1, y1 int32 }

// watch is a cell's part of a viewer's masks.
type watch struct{ from, to uint32 }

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
		id := v.cells[i]
		key := g.rosters[id].key
		if slices.ContainsFunc(v.rects, func(r rect) bool {
			return r.layer == key.layer && key.x >= r.x0 && key.x <= r.x1 && key.y >= r.y0 && key.y <= r.y1
		}) {
			g.keys = append(g.keys, key)
			continue
		}
		for w, at := v.watches[i], v.watches[i].from; at < w.to; at += 2 {
			flips = g.appendObjects(flips, id, (at-w.from)/2, v.masks[at])
		}
		g.resize(v, i, 0)
		g.release(id)
		v.cells, v.watches = slices.Delete(v.cells, i, i+1), slices.Delete(v.watches, i, i+1)
	}
	for _, r := range v.rects {
		for y := r.y0; y <= r.y1; y++ {
			for x := r.x0; x <= r.x1; x++ {
				if key, end := (cellKey{r.layer, x, y}), uint32(len(v.masks)); !slices.Contains(g.keys, key) {
					g.keys, v.fresh = append(g.keys, key), true
					v.cells, v.watches = g.words.Append(v.cells, g.acquire(key)), g.watches.Append(v.watches, watch{end, end})
				}
			}
		}
	}
	return flips
}

// resize gives a watch room for so many words of entries, and moves those after it.
func (g *Grid) resize(v *Viewer, i int, words uint32) {
	w := &v.watches[i]
	from, to := w.to, w.from+2*words
	v.masks, v.slots = shift(&g.masks, v.masks, int(from), int(to)), shift(&g.words, v.slots, 32*int(from), 32*int(to))
	w.to = to
	for j := i + 1; j < len(v.watches); j++ {
		v.watches[j].from += to - from
		v.watches[j].to += to - from
	}
}

// shift moves the tail of s from one index to another, and zeroes any gap.
func shift[T uint32 | uint64](a *mem.Arena[T], s []T, from, to int) []T {
	if to <= from {
		return s[:to+copy(s[to:], s[from:])]
	}
	s = a.Resize(s, len(s)+to-from)
	copy(s[to:], s[from:])
	clear(s[from:to])
	return s
}

func (g *Grid) appendObjects(dst []uint32, cell, word uint32, mask uint64) []uint32 {
	for ; mask != 0; mask &= mask - 1 {
		dst = append(dst, g.rosters[cell].objects[64*int(word)+bits.TrailingZeros64(mask)])
	}
	return dst
}

// Drop frees a viewer.
func (g *Grid) Drop(v *Viewer) {
	for _, id := range v.cells {
		g.release(id)
	}
	*v = Viewer{cells: g.words.Free(v.cells), watches: g.watches.Free(v.watches), masks: g.masks.Free(v.masks),
		slots: g.words.Free(v.slots), rects: g.rects.Free(v.rects)}
}

// Prefetch asks for the memory that Scan and Marked read first.
func (v *Viewer) Prefetch() {
	mem.Prefetch(v.Views)
	mem.Prefetch(v.cells)
	mem.Prefetch(v.watches)
	mem.Prefetch(v.masks[:min(len(v.masks), 512)])
}

// Entry is a viewer's record of one object, which lasts until its next Aim or Scan. The zero Entry has not passed.
type Entry struct {
	v     *Viewer
	index uint32 // in slots
}

// Find returns v's record of the object at p.
func (v *Viewer) Find(p Place) Entry {
	if i := slices.Index(v.cells, p.Cell); i >= 0 && p.Entry < 32*(v.watches[i].to-v.watches[i].from) {
		return Entry{v, 32*v.watches[i].from + p.Entry}
	}
	return Entry{}
}

// Passed reports whether the object passed the last scan.
func (e Entry) Passed() bool { return e.v != nil && e.v.masks[e.index/64*2]>>(e.index%64)&1 != 0 }

// Hold makes Marked report the slot for an object that has passed, for as long as it passes.
func (e Entry) Hold(slot uint32) {
	if e.v != nil {
		e.v.masks[e.index/64*2+1] |= 1 << (e.index % 64)
		e.v.slots[e.index] = slot
	}
}

// Release undoes Hold.
func (e Entry) Release() {
	if e.v != nil {
		e.v.masks[e.index/64*2+1] &^= 1 << (e.index % 64)
	}
}

// Marked returns the slots of the held objects that were marked in this tick, in the memory of the slices given.
func (g *Grid) Marked(v *Viewer, changed, special []uint32) (_, _ []uint32) {
	if len(g.marks) == 0 {
		return changed[:0], special[:0]
	}
	if cap(changed) < len(v.slots) {
		changed = make([]uint32, 2*len(v.slots))
	}
	changed, special = changed[:cap(changed)], special[:0]
	count := 0
	for i, id := range v.cells {
		c := &g.cells[id]
		if c.marked != g.tick {
			continue
		}
		w := v.watches[i]
		masks, marks := v.masks[w.from:w.to], g.marks[c.marks:]
		for j := 0; j+1 < len(masks); j += 2 {
			held, first := masks[j+1], 32*(w.from+uint32(j))
			count += spread(changed[count:], first, marks[j]&held)
			if marks[j+1]&held != 0 {
				special = mem.AppendBits(special, first, marks[j+1]&held)
			}
		}
	}
	return v.slotsOf(changed[:count]), v.slotsOf(special)
}

// spread writes base plus the index of each set bit to dst, and returns their number.
func spread(dst []uint32, base uint32, word uint64) (n int) {
	for ; word != 0; word &= word - 1 {
		dst[n] = base + uint32(bits.TrailingZeros64(word))
		n++
	}
	return n
}

// slotsOf works in place. In a loop of their own, its cache misses overlap.
func (v *Viewer) slotsOf(entries []uint32) []uint32 {
	slots := v.slots
	for i, entry := range entries {
		entries[i] = slots[entry]
	}
	return entries
}
