package world

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/schema"
)

// Quantize turns what Poll copied into integers, and gives each object that differs from its row a new one.
func (w *World) Quantize() {
	w.demote()
	for id := range w.Classes {
		class := &w.Classes[id]
		b := &class.batch
		b.polled = len(b.objects)
		if len(b.objects) == 0 {
			continue
		}
		for i := range class.Fields {
			if f := &class.Fields[i]; copied(f) {
				class.Clamps[i] += uint64(w.quantizeColumns(f, b))
			}
		}
		w.commit(class)
		b.objects = b.objects[:0]
	}
}

func view[T int32 | float32](words []uint32) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(words))), len(words))
}

// quantizeColumns works in place on one field of a batch, and returns how many values it clamped.
func (w *World) quantizeColumns(f *layout.Field, b *batch) (clamped int) {
	n := len(b.objects)
	words := b.columns[f.Word*n:][:len(f.Lanes)*n]
	out, in := view[int32](words), view[float32](words)
	switch {
	case f.Kind == schema.Quaternion:
		w.options.Kernels.Quaternion(
			&[4][]int32{out[:n], out[n : 2*n], out[2*n : 3*n], out[3*n:]},
			&[4][]float32{in[:n], in[n : 2*n], in[2*n : 3*n], in[3*n:]},
			f.Bits)
	case f.Kind == schema.Ref:
		// This is layout.SplitHandle.
		for i, high := range words[n:] {
			words[n+i] = bits.RotateLeft32(high, 1)
		}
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
		clamped = w.options.Kernels.Quantize(out, in, f.Scale, lo, hi)
		if mask != math.MaxUint32 {
			for i := range words {
				words[i] &= mask
			}
		}
	}
	return clamped
}

// commit compares each object of a batch with its row, and publishes a new row for each that differs.
func (w *World) commit(class *Class) {
	b := &class.batch
	w.Rows.Expect(class.ID, len(b.objects))
	w.fetchRows(class, b.objects, 0)
	for from := 0; from < len(b.objects); from += fetchRun {
		to := min(from+fetchRun, len(b.objects))
		w.options.Fetcher.Flush()
		w.fetchRows(class, b.objects[to:], fetchRun)
		w.commitRun(class, from, to)
	}
}

func (w *World) commitRun(class *Class, from, to int) {
	b := &class.batch
	hasBlocks := len(class.Blocks) > 0
	for j := from; j < to; j++ {
		if j%8 == 0 {
			w.options.Fetcher.Advance(16)
		}
		object := b.objects[j]
		o := &w.Objects[object]
		draft := w.Rows.Draft(class.ID, w.Tick)
		old := class.Defaults
		if o.Row != 0 {
			old = w.Rows.Get(o.Row, len(draft))
		}
		if hasBlocks {
			w.findBlocks(class, j, old)
		}
		changed := b.copyRow(draft, j, old)
		if o.Row == 0 {
			changed = ^core.Mask(0)
		}
		if changed == 0 {
			w.Rows.Blocks.ReleaseRow(class.Layout, old)
			continue
		}
		if !o.Is(Dynamic) {
			w.announce(object)
		}
		o.Previous = o.Row
		o.Row = w.Rows.Publish(class.ID, o.Row, w.Tick)
		o.Changed = w.Tick
		o.Touched |= changed
		if o.track != 0 {
			w.tracks.in(w.Tick)[o.track] = o.Row
		}
		w.Spots[object].Changed = changed
		w.Changed = append(w.Changed, object)
	}
}

// copyRow copies the j'th object of a batch to a row, and returns the condition groups in which it differs from old.
func (b *batch) copyRow(row []uint32, j int, old []uint32) (changed core.Mask) {
	columns, n := b.columns, len(b.objects)
	sections := b.sections[:len(row)]
	old = old[:len(row)]
	for word := range row {
		v := columns[j]
		j += n
		row[word] = v
		// This is all ones if the two differ, with no branch to mispredict.
		differs := core.Mask(-int64(v^old[word]) >> 63)
		changed |= sections[word] & differs
	}
	return changed
}

// fetchRun is how many objects of a batch have their rows fetched together.
const fetchRun = 64

// fetchRows asks for the old and new rows of a run of objects, which is so many drafts ahead.
func (w *World) fetchRows(class *Class, objects []core.Object, ahead int) {
	objects = objects[:min(len(objects), fetchRun)]
	w.Rows.FetchDrafts(w.options.Fetcher, class.ID, ahead, len(objects))
	for _, object := range objects {
		w.Rows.Fetch(w.options.Fetcher, w.Objects[object].Row, class.Words)
	}
}

// findBlocks replaces each variable-length value of the j'th object of a batch with a reference to a block.
// That is the block of its old row, unless the value has changed.
func (w *World) findBlocks(class *Class, j int, old []uint32) {
	blocks := &w.Rows.Blocks
	for _, f := range class.batch.others {
		if !f.Variable() {
			continue
		}
		cell := &class.batch.column(f.Word)[j]
		value := class.batch.flat[*cell:]
		value = value[:f.Size(value)]
		if sameValue(f, blocks.Get(old[f.Word]), value) {
			*cell = old[f.Word]
			blocks.Retain(*cell)
		} else {
			*cell = blocks.Add(value)
		}
	}
}
