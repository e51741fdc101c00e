package replication

import (
	"fmt"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/schema"
)

// Record is an object, an item of an array or the arguments of a call, reached by
// the index of each field in its descriptor. It points to the state and copies none.
//
// As with package reflect, a method panics if its field is not of a kind that it names.
type Record struct {
	layout *layout.Layout
	at     unsafe.Pointer
}

const (
	integerKinds = 1<<schema.Bool | 1<<schema.Int | 1<<schema.Uint | 1<<schema.Asset
	floatKinds   = 1<<schema.Float | 1<<schema.Angle
	vectorKinds  = 1<<schema.Vec2 | 1<<schema.Vec3
	textKinds    = 1<<schema.String | 1<<schema.Bytes
	arrayKinds   = 1<<schema.Array | 1<<schema.FastArray
)

// wrongKind formats itself only when the panic is printed, which keeps field small enough to inline.
type wrongKind struct{ field *layout.Field }

func (e wrongKind) Error() string {
	const advice = "use the Record method for that kind"
	return fmt.Sprintf("replication: field %s is of kind %s: %s", e.field.Name, e.field.Kind, advice)
}

func (r Record) field(i int, kinds uint32) (*layout.Field, unsafe.Pointer) {
	f := &r.layout.Fields[i]
	if kinds>>(f.Kind&31)&1 == 0 {
		panic(wrongKind{f})
	}
	return f, unsafe.Add(r.at, f.Offset)
}

// Class returns the class of a Record that is an object.
func (r Record) Class() ClassID { return ClassID(r.layout.ID) }

// Int reads an Int, Uint, Asset or Bool. A 64-bit Uint keeps its bits, and true is 1.
func (r Record) Int(field int) int64 {
	f, p := r.field(field, integerKinds)
	return f.Int(p)
}

// SetInt writes an Int, Uint, Asset or Bool.
func (r Record) SetInt(field int, v int64) {
	f, p := r.field(field, integerKinds)
	f.SetInt(p, v)
}

// Float reads a Float or an Angle.
func (r Record) Float(field int) float64 {
	f, p := r.field(field, floatKinds)
	return f.Float(p, 0)
}

// SetFloat writes a Float or an Angle.
func (r Record) SetFloat(field int, v float64) {
	f, p := r.field(field, floatKinds)
	f.SetFloat(p, 0, v)
}

// Vec reads a Vec3, or a Vec2 with zero for Z.
func (r Record) Vec(field int) Vec3 {
	f, p := r.field(field, vectorKinds)
	return f.Vec(p)
}

// SetVec writes a Vec3, or a Vec2 from X and Y.
func (r Record) SetVec(field int, v Vec3) {
	if f, p := r.field(field, vectorKinds); f.Kind == schema.Vec3 {
		*(*Vec3)(p) = v
	} else {
		*(*Vec2)(p) = Vec2{X: v.X, Y: v.Y}
	}
}

// Quat reads a Quaternion.
func (r Record) Quat(field int) Quat {
	_, p := r.field(field, 1<<schema.Quaternion)
	return *(*Quat)(p)
}

// SetQuat writes a Quaternion.
func (r Record) SetQuat(field int, v Quat) {
	_, p := r.field(field, 1<<schema.Quaternion)
	*(*Quat)(p) = v
}

// Text reads a String or Bytes.
func (r Record) Text(field int) string {
	f, p := r.field(field, textKinds)
	if f.Kind == schema.String {
		return *(*string)(p)
	}
	return string(*(*[]byte)(p))
}

// SetText writes a String or Bytes.
func (r Record) SetText(field int, v string) {
	if f, p := r.field(field, textKinds); f.Kind == schema.String {
		*(*string)(p) = v
	} else {
		*(*[]byte)(p) = append((*(*[]byte)(p))[:0], v...)
	}
}

// Ref reads a Ref.
func (r Record) Ref(field int) Handle {
	_, p := r.field(field, 1<<schema.Ref)
	return *(*Handle)(p)
}

// SetRef writes a Ref.
func (r Record) SetRef(field int, v Handle) {
	_, p := r.field(field, 1<<schema.Ref)
	*(*Handle)(p) = v
}

// Len returns the number of items in an Array or FastArray.
func (r Record) Len(field int) int {
	f, p := r.field(field, arrayKinds)
	return f.Len(p)
}

// SetLen cuts or extends an Array or FastArray. New items are zero.
func (r Record) SetLen(field, n int) {
	f, p := r.field(field, arrayKinds)
	f.SetLen(p, n)
}

// Item returns item i of an Array or FastArray, which lasts until its length
// changes. It panics if there is no such item.
func (r Record) Item(field, i int) Record {
	f, p := r.field(field, arrayKinds)
	_ = (*(*[]byte)(p))[i:][: 1 : f.Len(p)-i]
	return Record{f.Elem, f.At(p, i)}
}

// AppendQuantized appends a field of any kind as the integers that are
// replicated. Two values replicate alike if their words are equal. The words of a
// value are the same in every release.
func (r Record) AppendQuantized(dst []uint32, field int) []uint32 {
	f := &r.layout.Fields[field]
	var q layout.Quantizer
	return q.Field(dst, f, f.In(r.at))
}

// SetQuantized writes a field from the start of words, as AppendQuantized gave
// them, and returns the rest. After an error the field is unchanged.
func (r Record) SetQuantized(field int, words []uint32) (rest []uint32, err error) {
	f := &r.layout.Fields[field]
	if _, err := f.Check(words); err != nil {
		return words, fmt.Errorf("field %s: %w", f.Name, err)
	}
	return f.Dequantize(f.In(r.at), words), nil
}
