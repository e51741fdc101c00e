package layout

import (
	"math"
	"unsafe"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// Dequantize writes the valid flat form at the start of words to the object at p, and returns the rest.
func (l *Layout) Dequantize(p unsafe.Pointer, words []uint32) []uint32 {
	for i := range l.Fields {
		f := &l.Fields[i]
		words = f.Dequantize(f.In(p), words)
	}
	return words
}

// Dequantize writes the valid flat value at the start of words to the field at p, and returns the rest.
func (f *Field) Dequantize(p unsafe.Pointer, words []uint32) []uint32 {
	switch f.Kind {
	case schema.Bool, schema.Int, schema.Uint, schema.Asset:
		f.SetInt(p, f.Integer(words))
	case schema.Ref:
		*(*netid.Handle)(p) = JoinHandle(words[0], words[1])
	case schema.Float, schema.Vec2, schema.Vec3, schema.Angle:
		if f.Scale == 0 {
			copy(unsafe.Slice((*uint32)(p), len(f.Lanes)), words)
			break
		}
		for i := range f.Lanes {
			f.SetFloat(p, i, f.Number(words[i]))
		}
	case schema.Quaternion:
		*(*[4]float32)(p) = f.rotation(words)
	case schema.String, schema.Bytes:
		f.SetText(p, Bytes(words[1:])[:words[0]])
	case schema.Custom:
		f.Codec.Decode(p, words[:f.Size(words)])
	default:
		n := int(words[0])
		if f.Kind == schema.FastArray && f.Elem.Partial {
			f.followKeys(p, words)
		}
		f.SetLen(p, n)
		words = words[1:]
		for i := range n {
			words = f.Elem.Dequantize(f.At(p, i), words)
		}
		return words
	}
	return words[f.Size(words):]
}

// Integer returns the value of an integer field from its lanes.
func (f *Field) Integer(words []uint32) int64 {
	if len(f.Lanes) == 2 {
		return int64(words[1])<<32 | int64(words[0])
	}
	lo := f.Lanes[0].Lo
	return int64(lo) + int64(words[0]-uint32(lo))
}

// Number returns the value of one 32-bit lane of a float, vector or angle.
func (f *Field) Number(word uint32) float64 {
	switch {
	case f.Kind == schema.Angle:
		return float64(word) * 360 / float64(f.Lanes[0].Span+1)
	case f.Scale == 0:
		return float64(math.Float32frombits(word))
	}
	return float64(int32(word)) * f.Precision
}

func (f *Field) rotation(words []uint32) (q [4]float32) {
	step := 1 / (math.Sqrt2 * float64(-f.Lanes[1].Lo))
	largest, rest := int(words[0]), 1.0
	for i, word := range words[1:4] {
		c := float64(int32(word)) * step
		rest -= float64(c * c)
		if i >= largest {
			i++
		}
		q[i] = float32(c)
	}
	q[largest] = float32(math.Sqrt(max(rest, 0)))
	return q
}
