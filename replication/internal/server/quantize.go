package server

import (
	"math"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/schema"
)

// quantize turns what poll copied into integers, and gives each object that differs from its row a new one.
func (s *Server) quantize() {
	s.startTracks()
	for id := range s.classes {
		c := &s.classes[id]
		if len(c.polled) == 0 {
			continue
		}
		for i := range c.Fields {
			if f := &c.Fields[i]; copied(f) {
				c.clamps[i] += uint64(s.quantizeColumns(f, c.columns, len(c.polled)))
			}
		}
		s.commit(c)
		c.polled = c.polled[:0]
	}
	for _, i := range s.ending {
		s.mark(i, true)
	}
	for _, call := range s.calls.queued {
		s.mark(call.object, true)
	}
	s.findBroken()
}

func view[T int32 | float32](words []uint32) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(words))), len(words))
}

// quantizeColumns works in place on one field of n objects, and returns how many values it clamped.
func (s *Server) quantizeColumns(f *layout.Field, columns []uint32, n int) (clamped int) {
	words := columns[f.Word*n : (f.Word+len(f.Lanes))*n]
	out, in := view[int32](words), view[float32](words)
	switch {
	case f.Kind == schema.Quaternion:
		s.kernels.Quaternion(&[4][]int32{out[:n], out[n : 2*n], out[2*n : 3*n], out[3*n:]},
			&[4][]float32{in[:n], in[n : 2*n], in[2*n : 3*n], in[3*n:]}, f.Bits)
	case f.Kind == schema.Int:
		lo, hi, _ := f.Bounds()
		for i, v := range out {
			if v < lo || v > hi {
				out[i] = min(max(v, lo), hi)
				clamped++
			}
		}
	case f.Scale != 0:
		lo, hi, mask := f.Bounds()
		if clamped = s.kernels.Quantize(out, in, f.Scale, lo, hi); mask != math.MaxUint32 {
			for i := range words {
				words[i] &= mask
			}
		}
	}
	return clamped
}

// commit compares each object of a batch with its row.
func (s *Server) commit(c *class) {
	n, blocks := len(c.polled), &s.rows.Blocks
	const ahead = 64
	for j, i := range c.polled {
		if j%ahead == 0 {
			s.prefetchRows(c, c.polled[j:min(j+ahead, n)])
		}
		st := &s.states[i]
		old, sections := c.Defaults, ^uint32(0)
		if st.row != 0 {
			old, sections = s.rows.Get(st.row, c.Words), 0
		}
		if len(c.Blocks) > 0 {
			s.findBlocks(c, j, old)
		}
		for word, v := range old {
			// All ones if the two differ, with no branch to mispredict.
			differs := uint32(-int64(c.columns[word*n+j]^v) >> 63)
			sections |= c.sections[word] & differs
		}
		if sections == 0 {
			blocks.ReleaseRow(c.Layout, old)
			continue
		}
		row, words := s.rows.New(c.ID, s.tick)
		for word := range words {
			words[word] = c.columns[word*n+j]
		}
		if st.row != 0 {
			s.rows.Retire(c.ID, st.row, s.tick)
		}
		if c.tracked {
			s.follow(c, i, row, sections)
		}
		st.prev, st.row = st.row, row
		st.changed, st.sections, st.ordinal = s.tick, sections, uint32(s.stats.Changed)
		s.stats.Changed++
		s.objects[i].touched |= sections
		s.mark(i, false)
	}
}

// findBlocks replaces each variable-length value of the j'th object of a batch
// with a reference to a block: that of its old row, unless the value has changed.
func (s *Server) findBlocks(c *class, j int, old []uint32) {
	blocks := &s.rows.Blocks
	for _, f := range c.others {
		if !f.Variable() {
			continue
		}
		cell := &c.columns[f.Word*len(c.polled)+j]
		value := c.flat[*cell:]
		if value = value[:f.Size(value)]; sameValue(f, blocks.Get(old[f.Word]), value) {
			*cell = old[f.Word]
			blocks.Retain(*cell)
		} else {
			*cell = blocks.Add(value)
		}
	}
}

// mark tells an object's viewers that it has changed, or with special that it has calls or is ending.
func (s *Server) mark(i uint32, special bool) {
	o := &s.objects[i]
	if o.viewers == 0 {
		return
	}
	if special {
		s.special.Set(i)
		s.breakTrack(i)
	}
	if o.place.Cell != 0 {
		s.grid.Mark(o.place, special)
	}
	if !s.marks.Has(i) {
		s.marks.Set(i)
		s.marked = append(s.marked, i)
	}
}
