package layout

import (
	"unsafe"

	"github.com/replbench/replbench/replication/observe"
)

// Counted is All, and adds to clamps, by field, the values that it clamped.
func (q *Quantizer) Counted(dst []uint32, l *Layout, p unsafe.Pointer, clamps []uint64) []uint32 {
	for i := range l.Fields {
		f := &l.Fields[i]
		q.Clamped = 0
		dst = q.Field(dst, f, f.In(p))
		clamps[i] += uint64(q.Clamped)
	}
	return dst
}

// AppendClamps appends the fields of l whose count in clamps is not zero.
func (l *Layout) AppendClamps(dst []observe.Clamp, clamps []uint64) []observe.Clamp {
	for i, count := range clamps {
		if count > 0 {
			dst = append(dst, observe.Clamp{Class: l.Name, Field: l.Fields[i].Name, Count: count})
		}
	}
	return dst
}
