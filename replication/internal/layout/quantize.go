package layout

import (
	"math"
	"reflect"
	"unicode/utf8"
	"unsafe"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
	"github.com/replbench/replbench/simd"
)

// AngleLimit bounds an angle, in steps, before it wraps.
const AngleLimit = 1 << 30

// Quantizer turns game values into the flat form, one at a time. It gives the
// same words as the kernels do for a batch.
type Quantizer struct {
	// Clamped counts the values that were out of range, too long or, in a fast
	// array, under a key already taken.
	Clamped int
	order   []keyed
}

// All appends every field of the object at p.
func (q *Quantizer) All(dst []uint32, l *Layout, p unsafe.Pointer) []uint32 {
	for i := range l.Fields {
		f := &l.Fields[i]
		dst = q.Field(dst, f, f.In(p))
	}
	return dst
}

// Field appends the value of f at p.
func (q *Quantizer) Field(dst []uint32, f *Field, p unsafe.Pointer) []uint32 {
	switch f.Kind {
	case schema.Bool, schema.Int, schema.Uint, schema.Asset:
		if len(f.Lanes) == 2 {
			v := f.Int(p)
			return append(dst, uint32(v), uint32(v>>32))
		}
		return append(dst, q.Int(f, p))
	case schema.Ref:
		lo, hi := SplitHandle(*(*netid.Handle)(p))
		return append(dst, lo, hi)
	case schema.Float, schema.Vec2, schema.Vec3, schema.Angle:
		return q.floats(dst, f, p)
	case schema.Quaternion:
		v := (*[4]float32)(p)
		var out [4]int32
		simd.Scalar.Quaternion(&[4][]int32{out[:1], out[1:2], out[2:3], out[3:]},
			&[4][]float32{v[:1], v[1:2], v[2:3], v[3:]}, f.Bits)
		return append(dst, uint32(out[0]), uint32(out[1]), uint32(out[2]), uint32(out[3]))
	case schema.String, schema.Bytes:
		text := f.Text(p)
		n := q.cut(len(text), f)
		for f.Kind == schema.String && n < len(text) && n > max(0, f.MaxLen-utf8.UTFMax) && !utf8.RuneStart(text[n]) {
			n--
		}
		return AppendRun(dst, n, text[:n])
	case schema.Array:
		n := q.cut(f.Len(p), f)
		dst = append(dst, uint32(n))
		for i := range n {
			dst = q.All(dst, f.Elem, f.At(p, i))
		}
		return dst
	case schema.FastArray:
		return q.fastArray(dst, f, p)
	}
	// Bits cut short would not deserialize, so a value that is too long is left out whole.
	at := len(dst)
	dst, ok := f.Codec.Encode(dst, p)
	if !ok || int(dst[at]) > 8*f.MaxLen {
		q.Clamped++
		return append(dst[:at], 0)
	}
	return dst
}

// Int returns the one lane of an integer field.
func (q *Quantizer) Int(f *Field, p unsafe.Pointer) uint32 {
	v, lane := f.Int(p), &f.Lanes[0]
	if v < 0 && !signed(f.Mem) {
		v = math.MaxInt64
	}
	inside := min(max(v, int64(lane.Lo)), int64(lane.Lo)+int64(lane.Span))
	if inside != v {
		q.Clamped++
	}
	return uint32(inside)
}

// Bounds returns the steps that a quantized float is clamped to, and the mask to apply after.
func (f *Field) Bounds() (lo, hi int32, mask uint32) {
	lane := &f.Lanes[0]
	if f.Kind == schema.Angle {
		return -AngleLimit, AngleLimit, lane.Span
	}
	return lane.Lo, lane.Lo + int32(lane.Span), math.MaxUint32
}

func (q *Quantizer) floats(dst []uint32, f *Field, p unsafe.Pointer) []uint32 {
	n := len(f.Lanes)
	if f.Scale == 0 {
		return append(dst, unsafe.Slice((*uint32)(p), n)...)
	}
	var in [3]float32
	var out [3]int32
	scale := f.Scale
	if f.Mem != reflect.Float64 {
		copy(in[:], unsafe.Slice((*float32)(p), n))
	} else if f.Kind == schema.Angle {
		in[0] = float32(math.Mod(*(*float64)(p), 360))
	} else {
		in[0], scale = float32(math.RoundToEven(*(*float64)(p)/f.Precision)), 1
	}
	lo, hi, mask := f.Bounds()
	q.Clamped += simd.Scalar.Quantize(out[:n], in[:n], scale, lo, hi)
	for _, v := range out[:n] {
		dst = append(dst, uint32(v)&mask)
	}
	return dst
}

func (q *Quantizer) cut(n int, f *Field) int {
	if n > f.MaxLen {
		q.Clamped++
	}
	return min(n, f.MaxLen)
}
