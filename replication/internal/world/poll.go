package world

import (
	"reflect"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/schema"
)

// batch is a copy of the objects of one class that are polled in a tick.
type batch struct {
	objects []core.Object
	memory  []unsafe.Pointer
	// columns has one column for each word of a row, so that a kernel takes a whole field in one call.
	// That of a variable-length field holds an index into flat.
	columns []uint32
	flat    []uint32

	copies []wordCopy      // These words are copied as they are, and quantized later in columns.
	others []*layout.Field // These fields are quantized as they are read.
	parts  []part
	polled int // This is how many objects the last batch had.
}

// part is a stretch of a row whose words are in one condition group.
type part struct {
	from, to int
	section  core.Mask
}

type wordCopy struct {
	offset uintptr // This is where the word is in a game object.
	word   int     // This is where it is in a row.
}

// copied reports whether each lane of a field is a 32-bit word of the game object.
func copied(f *layout.Field) bool {
	isFloat := f.Mem == reflect.Float32 && !f.Variable()
	isInt := f.Mem == reflect.Int32 && f.Kind == schema.Int
	return isFloat || isInt || f.Kind == schema.Ref
}

func newBatch(l *layout.Layout) batch {
	var b batch
	for i := range l.Fields {
		f := &l.Fields[i]
		if last := len(b.parts) - 1; last < 0 || b.parts[last].section != core.Mask(f.Section) {
			b.parts = append(b.parts, part{from: f.Word, section: core.Mask(f.Section)})
		}
		b.parts[len(b.parts)-1].to = f.Word + f.Width()
		for lane := range f.Width() {
			if copied(f) {
				b.copies = append(b.copies, wordCopy{f.Offset + 4*uintptr(lane), f.Word + lane})
			}
		}
		if !copied(f) {
			b.others = append(b.others, f)
		}
	}
	return b
}

// column returns one word of every object.
func (b *batch) column(word int) []uint32 {
	n := len(b.objects)
	return b.columns[word*n:][:n]
}

func (b *batch) reserve(words int) {
	busy := min(mem.Busy(b.polled), max(b.polled, 8192))
	b.objects = mem.Fit(b.objects, busy)
	b.memory = mem.Fit(b.memory, busy)
	b.columns = mem.Room(mem.Shrunk(b.columns[:0], busy*words), min(busy*words, 1<<14))
	b.flat = mem.Spare(b.flat)
}

// Locate reads the position of each dirty object, and nothing else of it.
func (w *World) Locate() {
	moved := mem.Sized(w.Moved, len(w.Dirty))
	count := 0
	mem.FetchAt(w.Spots, w.Dirty)
	for _, object := range w.Dirty {
		o := &w.Objects[object]
		f := w.Classes[o.Class].Position
		if f == nil {
			continue
		}
		spot := &w.Spots[object]
		if position := f.Vec(f.In(o.Memory)); position != spot.Position {
			spot.Position = position
			moved[count] = object
			count++
		}
	}
	w.Moved = moved[:count]
}

// See notes that an object has entered its first scope. If its row may be behind, it is polled before it is sent.
func (w *World) See(object core.Object) {
	o := &w.Objects[object]
	o.Flags |= Seen
	if o.Is(stale | polled) {
		w.MarkDirty(object)
	}
}

// Poll copies the dirty objects that somebody sees.
func (w *World) Poll() {
	mem.FetchAt(w.Objects, w.Dirty[:min(len(w.Dirty), 4096)])
	for _, object := range w.Dirty {
		o := &w.Objects[object]
		switch {
		case o.Life.DropsChanges() && !o.Is(Called):
			// Only a call needs the last state of an object that was destroyed.
		case o.Is(Seen):
			b := &w.Classes[o.Class].batch
			b.objects = append(b.objects, object)
			b.memory = append(b.memory, o.Memory)
			o.Flags &^= stale | silent
		default:
			o.Flags |= stale
			if !o.Is(due) {
				w.Unseen++
			}
		}
		o.Flags &^= dirty | due
	}
	w.Dirty = w.Dirty[:0]
	for id := range w.Classes {
		if class := &w.Classes[id]; len(class.batch.objects) > 0 {
			w.copyOut(class)
		}
	}
}

func (w *World) copyOut(class *Class) {
	b := &class.batch
	b.columns = mem.Sized(b.columns, len(b.objects)*class.Words)
	b.flat = b.flat[:0]
	// A run of objects stays in the L1 cache while each of its words is copied.
	const run = 128
	for from := 0; from < len(b.memory); from += run {
		objects := b.memory[from:min(from+run, len(b.memory))]
		for _, c := range b.copies {
			column := b.column(c.word)[from:][:len(objects)]
			for j, p := range objects {
				column[j] = *(*uint32)(unsafe.Add(p, c.offset))
			}
		}
	}
	for _, f := range b.others {
		w.quantizer.Clamped = 0
		for j, p := range b.memory {
			w.readField(b, f, j, p)
		}
		class.Clamps[f.Index] += uint64(w.quantizer.Clamped)
	}
	b.memory = b.memory[:0]
}

// readField quantizes a field of the game object at p, which is the j'th of its batch.
func (w *World) readField(b *batch, f *layout.Field, j int, p unsafe.Pointer) {
	start := len(b.flat)
	b.flat = w.quantizer.Field(b.flat, f, f.In(p))
	if f.Variable() {
		b.column(f.Word)[j] = uint32(start)
		return
	}
	for lane, v := range b.flat[start:] {
		b.column(f.Word + lane)[j] = v
	}
	b.flat = b.flat[:start]
}
