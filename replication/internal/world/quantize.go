package world

import (
	"math"
	"math/bits"
	"unsafe"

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
