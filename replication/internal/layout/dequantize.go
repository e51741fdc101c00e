package layout

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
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

// followKeys moves each item of the fast array at p to the index that its key has
// in words, so that the members which are not replicated stay with their item.
func (f *Field) followKeys(p unsafe.Pointer, words []uint32) {
	key, n, held := &f.Elem.Fields[0], int(words[0]), f.Len(p)
	keyAt := func(i int) int64 { return key.Int(key.In(f.At(p, i))) }
	words = words[1:]
	same := 0
	for ; same < min(n, held) && keyAt(same) == key.Integer(words); same++ {
		words = words[f.Elem.Size(words):]
	}
	if same == min(n, held) {
		return
	}
	items, moved := reflect.NewAt(f.Type, p).Elem(), reflect.MakeSlice(f.Type, n, n)
	reflect.Copy(moved, items.Slice(0, same))
	for to, from := same, same; to < n; to, words = to+1, words[f.Elem.Size(words):] {
		for from < held && keyAt(from) < key.Integer(words) {
			from++
		}
		if from < held && keyAt(from) == key.Integer(words) {
			moved.Index(to).Set(items.Index(from))
		}
	}
	items.Set(moved)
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

// References calls object and asset for each reference in a valid flat value of f, and returns the rest.
func (f *Field) References(words []uint32, object func(netid.Handle), asset func(netid.Asset)) []uint32 {
	switch {
	case !f.HasRefs:
	case f.Kind == schema.Ref:
		object(JoinHandle(words[0], words[1]))
	case f.Kind == schema.Asset:
		asset(netid.Asset(words[0]))
	case f.Kind == schema.Custom:
		f.Codec.References(words[:f.Size(words)], object)
	default:
		rest := words[1:]
		for range words[0] {
			for i := range f.Elem.Fields {
				rest = f.Elem.Fields[i].References(rest, object, asset)
			}
		}
	}
	return words[f.Size(words):]
}

var errFlat = errors.New("the words are not a quantized value of this field")

// Check returns the length of the flat value of f that starts words, or an error if there is none.
func (f *Field) Check(words []uint32) (int, error) {
	if len(words) < f.Width() {
		return 0, errFlat
	}
	for i, lane := range f.Lanes {
		if words[i]-uint32(lane.Lo) > lane.Span {
			return 0, errFlat
		}
	}
	if f.Variable() && int(words[0]) > f.MaxCount() {
		return 0, errFlat
	}
	if f.Elem == nil {
		n := f.Size(words)
		if n > len(words) {
			return 0, errFlat
		}
		if f.Codec != nil {
			return n, f.Codec.Check(words[:n])
		}
		return n, nil
	}
	n := 1
	for range words[0] {
		for i := range f.Elem.Fields {
			size, err := f.Elem.Fields[i].Check(words[n:])
			if err != nil {
				return 0, err
			}
			n += size
		}
	}
	return n, nil
}

// MaxCount bounds the first word of a variable-length value: its bits, bytes or items.
func (f *Field) MaxCount() int {
	if f.Kind == schema.Custom {
		return 8 * f.MaxLen
	}
	return f.MaxLen
}

// Format returns the valid flat form of l as text.
func (l *Layout) Format(words []uint32) string {
	parts := make([]string, len(l.Fields))
	for i := range l.Fields {
		f := &l.Fields[i]
		parts[i] = f.Name + ":" + f.Format(words)
		words = words[f.Size(words):]
	}
	return "{" + strings.Join(parts, " ") + "}"
}

// Format returns a valid flat value of f as text.
func (f *Field) Format(words []uint32) string {
	var parts []string
	switch f.Kind {
	case schema.Bool:
		return strconv.FormatBool(words[0] != 0)
	case schema.Int:
		return strconv.FormatInt(f.Integer(words), 10)
	case schema.Uint, schema.Asset:
		return strconv.FormatUint(uint64(f.Integer(words)), 10)
	case schema.Ref:
		return JoinHandle(words[0], words[1]).String()
	case schema.Float, schema.Angle:
		if len(f.Lanes) == 2 {
			return fmt.Sprint(math.Float64frombits(uint64(f.Integer(words))))
		}
		return fmt.Sprint(float32(f.Number(words[0])))
	case schema.Quaternion:
		return fmt.Sprint(f.rotation(words))
	case schema.String, schema.Bytes:
		return strconv.Quote(string(Bytes(words[1:])[:words[0]]))
	case schema.Custom:
		return fmt.Sprintf("%d bits %x", words[0], Bytes(words[1:])[:(words[0]+7)/8])
	case schema.Vec2, schema.Vec3:
		for i := range f.Lanes {
			parts = append(parts, fmt.Sprint(float32(f.Number(words[i]))))
		}
	default:
		for rest := words[1:]; len(parts) < int(words[0]); rest = rest[f.Elem.Size(rest):] {
			parts = append(parts, f.Elem.Format(rest))
		}
	}
	return "[" + strings.Join(parts, " ") + "]"
}
