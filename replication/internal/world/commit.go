package world

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/store"
)

// commitLen is how many objects of a batch are committed together. Their old and new rows fit in the L1 cache.
const commitLen = store.MostDrafts / 2

// commitRun is the scratch for those objects.
type commitRun struct {
	old, drafts, unused [commitLen]core.Row
	changed             [commitLen]core.Mask
}

// commit compares each object of a batch with its row, and publishes a new row for each that differs.
// Each step is a short loop over a run of objects.
func (w *World) commit(class *Class) {
	b, run := &class.batch, &w.run
	for from := 0; from < len(b.objects); from += commitLen {
		objects := b.objects[from:min(from+commitLen, len(b.objects))]
		old, drafts := run.old[:len(objects)], run.drafts[:len(objects)]
		for j, object := range objects {
			old[j] = w.Objects[object].Row
		}
		copy(drafts, w.Rows.Drafts(class.ID, len(objects), w.Tick))
		w.Rows.FetchAll(old, class.Words)
		w.Rows.FetchAll(drafts, class.Words)
		if len(class.Blocks) > 0 {
			for j, row := range old {
				w.findBlocks(class, from+j, w.rowOrDefaults(class, row))
			}
		}
		clear(run.changed[:len(objects)])
		for _, part := range b.parts {
			run.copyPart(w.Rows.Words(), b.columns[part.from*len(b.objects)+from:], len(b.objects), part, len(objects))
		}
		w.publish(class, objects)
	}
}

func (w *World) rowOrDefaults(class *Class, row core.Row) []uint32 {
	if row == 0 {
		return class.Defaults
	}
	return w.Rows.Get(row, class.Words)
}

// copyPart copies some words of n objects from columns to their drafts, and notes which differ from their old rows.
// An object that has no row is compared with whatever is at the start of the words.
func (r *commitRun) copyPart(words, columns []uint32, stride int, part part, n int) {
	words = words[part.from:]
	width := part.to - part.from
	for j := range uint(n) {
		j %= commitLen
		draft, old := words[r.drafts[j]:][:width], words[r.old[j]:][:width]
		at, differs := int(j), uint32(0)
		for k := range draft {
			v := columns[at]
			at += stride
			differs |= v ^ old[k]
			draft[k] = v
		}
		// The shift gives all ones if any differ, with no branch to mispredict.
		r.changed[j] |= part.section & core.Mask(-int64(differs)>>63)
	}
}

// publish gives their drafts to the objects of the run that have changed.
func (w *World) publish(class *Class, objects []core.Object) {
	run, now := &w.run, w.Tick
	var used, unused uint
	for j, object := range objects {
		j &= commitLen - 1
		old, draft, changed := run.old[j], run.drafts[j], run.changed[j]
		if old == 0 {
			changed = ^core.Mask(0)
		}
		if changed == 0 {
			w.Rows.Blocks.ReleaseRow(class.Layout, w.Rows.Words()[old:])
			run.unused[unused%commitLen] = draft
			unused++
			continue
		}
		o := &w.Objects[object]
		if !o.Is(Dynamic) {
			w.announce(object)
		}
		o.Previous = old
		o.Row = draft
		o.Changed = now
		o.Touched |= changed
		if o.track != 0 {
			w.tracks.now[o.track] = draft
		}
		w.Spots[object].Changed = changed
		w.Changed = append(w.Changed, object)
		run.old[used%commitLen] = old
		run.drafts[used%commitLen] = draft
		used++
	}
	w.Rows.Publish(class.ID, run.drafts[:used], run.old[:used], now)
	w.Rows.Return(class.ID, run.unused[:unused])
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
