package server

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/schema"
)

// batch is a copy of the objects of one class that are polled in a tick.
type batch struct {
	polled []uint32
	// columns has one column for each word of a row, so that a kernel takes a whole
	// field in one call. That of a variable-length field holds an index into flat.
	columns []uint32
	flat    []uint32

	copies   []wordCopy      // words that are copied as they are, for the quantize stage
	others   []*layout.Field // fields that are quantized as they are read
	sections []uint32        // of each word of a row
}

type wordCopy struct{ offset, word uint32 }

// copied reports whether each lane of a field is a 32-bit word of the game object.
func copied(f *layout.Field) bool {
	return f.Mem == reflect.Float32 && !f.Variable() || f.Mem == reflect.Int32 && f.Kind == schema.Int
}

func (c *class) planCopy() {
	for i := range c.Fields {
		f := &c.Fields[i]
		for lane := range f.Width() {
			if c.sections = append(c.sections, f.Section); copied(f) {
				c.copies = append(c.copies, wordCopy{uint32(f.Offset) + 4*uint32(lane), uint32(f.Word + lane)})
			}
		}
		if !copied(f) {
			c.others = append(c.others, f)
		}
	}
}

// list gives an awake object of a polled class its turn. Turns are staggered by index.
func (s *Server) list(i uint32) {
	o := &s.objects[i]
	if turns := s.classes[o.class].due; turns != nil && o.flags&(dormant|listed) == 0 {
		o.flags |= listed
		turn := &turns[int(i)%len(turns)]
		*turn = append(*turn, pair{i, s.generations[i]})
	}
}

// markDue marks the objects whose turn it is, and drops from that turn those that sleep or have ended.
func (s *Server) markDue() {
	for id := range s.classes {
		turns := s.classes[id].due
		if turns == nil {
			continue
		}
		turn := &turns[int(s.tick)%len(turns)]
		kept := (*turn)[:0]
		for _, entry := range *turn {
			o := &s.objects[entry.a]
			switch {
			case entry.b != s.generations[entry.a] || o.flags&ending != 0:
				continue
			case o.flags&dormant != 0:
				o.flags &^= listed
				continue
			case o.flags&dirty == 0:
				o.flags |= due
				s.markDirty(entry.a)
			}
			kept = append(kept, entry)
		}
		*turn = kept
	}
}

// poll copies the dirty objects that somebody sees. It is the last stage to touch a game object.
func (s *Server) poll() {
	s.countViewers()
	if s.opt.CheckDirty && s.opt.OnError != nil {
		s.checkDirty()
	}
	for _, i := range s.dirty {
		o := &s.objects[i]
		switch {
		case o.flags&(ending|flushing) == ending && !s.calls.on(i): // A plain destroy drops its changes.
		case o.viewers > 0:
			class := &s.classes[o.class]
			class.polled = append(class.polled, i)
			o.flags &^= stale | silent
		default:
			if o.flags |= stale; o.flags&due == 0 {
				s.stats.Unseen++
			}
		}
		o.flags &^= dirty | due
	}
	s.dirty = s.dirty[:0]
	for id := range s.classes {
		if class := &s.classes[id]; len(class.polled) > 0 {
			s.copyOut(class)
		}
	}
}

// countViewers counts the slots that filter opened, and marks the objects that must be polled before their first viewer gets them.
func (s *Server) countViewers() {
	for _, w := range s.workers {
		for _, i := range w.entered {
			o := &s.objects[i]
			if o.viewers++; o.flags&stale != 0 || o.viewers == 1 && o.flags&(listed|dormant) == listed {
				s.markDirty(i)
			}
		}
		w.entered = w.entered[:0]
	}
}

func (s *Server) copyOut(c *class) {
	n := len(c.polled)
	if need := n * c.Words; need > cap(c.columns) {
		c.columns = make([]uint32, 2*need)
	}
	columns, flat, q := c.columns[:n*c.Words], c.flat[:0], &s.quantizer
	for j, i := range c.polled {
		p := s.objects[i].mem
		for _, word := range c.copies {
			columns[int(word.word)*n+j] = *(*uint32)(unsafe.Add(p, word.offset))
		}
		for _, f := range c.others {
			at := len(flat)
			q.Clamped = 0
			if flat = q.Field(flat, f, f.In(p)); f.Variable() {
				columns[f.Word*n+j] = uint32(at)
			} else {
				for lane, v := range flat[at:] {
					columns[(f.Word+lane)*n+j] = v
				}
				flat = flat[:at]
			}
			c.clamps[f.Index] += uint64(q.Clamped)
		}
	}
	c.columns, c.flat = columns, flat
}

// snapshot returns a new row with an object's state as it is now.
func (s *Server) snapshot(i uint32) store.Row {
	o := &s.objects[i]
	c := &s.classes[o.class]
	row, words := s.rows.New(int(o.class), s.tick)
	for j := range c.Fields {
		f := &c.Fields[j]
		if c.flat = s.quantizer.Field(c.flat[:0], f, f.In(o.mem)); f.Variable() {
			words[f.Word] = s.rows.Blocks.Add(c.flat)
		} else {
			copy(words[f.Word:], c.flat)
		}
	}
	return row
}

// checkDirty finds the fields that differ from their row although nothing will make the server look.
func (s *Server) checkDirty() {
	for i := range s.objects {
		o := &s.objects[i]
		if o.viewers == 0 || o.flags&(dirty|silent|ending) != 0 || o.flags&(listed|dormant) == listed {
			continue
		}
		c := &s.classes[o.class]
		row := s.rows.Get(s.states[i].row, c.Words)
		for j := range c.Fields {
			f := &c.Fields[j]
			c.flat = s.quantizer.Field(c.flat[:0], f, f.In(o.mem))
			if !sameValue(f, s.rows.Blocks.Value(f, row), c.flat) {
				o.flags |= silent
				s.missed = append(s.missed, fmt.Errorf("field %s of %s %v changed without being marked dirty: write it through Edit, or call MarkDirty",
					f.Name, c.Name, o.handle))
			}
		}
	}
}

func sameValue(f *layout.Field, old, cur []uint32) bool {
	return slices.Equal(old, cur) || f.Codec != nil && f.Codec.Same(old, cur)
}
