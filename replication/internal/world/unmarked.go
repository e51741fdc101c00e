package world

import (
	"fmt"
	"slices"

	"github.com/replbench/replbench/replication/internal/layout"
)

// FindUnmarked appends an error for each field in scope that differs from its row although nothing will make the
// server look. It reads every object, so it is only for debugging. Call it just before Poll.
func (w *World) FindUnmarked(errs []error) []error {
	for i := range w.Objects {
		o := &w.Objects[i]
		if !o.Is(Seen) || o.Is(dirty|silent|polled) || o.Life != Alive {
			continue
		}
		class := &w.Classes[o.Class]
		row := w.Rows.Get(o.Row, class.Words)
		for j := range class.Fields {
			f := &class.Fields[j]
			if sameValue(f, w.Rows.Blocks.Value(f, row), w.quantizeField(class, f, o)) {
				continue
			}
			o.Flags |= silent
			errs = append(errs, fmt.Errorf(
				"field %s of %s %v changed without being marked dirty: write it through Edit, or call MarkDirty",
				f.Name, class.Name, o.Handle))
		}
	}
	return errs
}

// quantizeField returns one field of an object as it is now. The words last until the class is next polled or read.
func (w *World) quantizeField(class *Class, f *layout.Field, o *Object) []uint32 {
	class.batch.flat = w.quantizer.Field(class.batch.flat[:0], f, f.In(o.Memory))
	return class.batch.flat
}

func sameValue(f *layout.Field, old, current []uint32) bool {
	return slices.Equal(old, current) || f.Codec != nil && f.Codec.Same(old, current)
}
