package adapter

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/schema"
)

// AppendValue appends field i of a record as JSON. id gives the ID of a reference.
func AppendValue(b []byte, r replication.Record, i int, f *Field, id func(replication.Handle) ID) []byte {
	switch f.Kind {
	case schema.Bool:
		return strconv.AppendBool(b, r.Int(i) != 0)
	case schema.Int:
		return strconv.AppendInt(b, r.Int(i), 10)
	case schema.Uint, schema.Asset:
		return strconv.AppendUint(b, uint64(r.Int(i)), 10)
	case schema.Float, schema.Angle:
		if f.Bits == 64 {
			return appendFloat(b, r.Float(i), 64)
		}
		return appendFloat(b, r.Float(i), 32)
	case schema.Vec2:
		v := r.Vec(i)
		return appendFloats(b, v.X, v.Y)
	case schema.Vec3:
		v := r.Vec(i)
		return appendFloats(b, v.X, v.Y, v.Z)
	case schema.Quaternion:
		q := r.Quat(i)
		if q == (replication.Quat{}) {
			q.W = 1
		}
		return appendFloats(b, q.X, q.Y, q.Z, q.W)
	case schema.String:
		return appendText(b, r.Text(i))
	case schema.Bytes:
		return appendText(b, append([]byte{}, r.Text(i)...))
	case schema.Ref:
		return strconv.AppendUint(b, uint64(id(r.Ref(i))), 10)
	case schema.Custom:
		words, _ := json.Marshal(r.AppendQuantized(nil, i)) // Numbers cannot fail.
		return append(b, words...)
	}
	b = append(b, '[')
	for _, item := range items(r, i, f) {
		b = append(comma(b), '[')
		for sub := range f.Item {
			b = AppendValue(comma(b), item, sub, &f.Item[sub], id)
		}
		b = append(b, ']')
	}
	return append(b, ']')
}

// items returns the items of an array that replicate, in the order in which a client holds them.
func items(r replication.Record, i int, f *Field) []replication.Record {
	var list []replication.Record
	for k := range min(r.Len(i), f.MaxLen) {
		item := r.Item(i, k)
		if f.Kind == schema.Array || item.Int(0) != 0 {
			list = append(list, item)
		}
	}
	if f.Kind == schema.FastArray {
		slices.SortStableFunc(list, func(a, b replication.Record) int { return cmp.Compare(a.Int(0), b.Int(0)) })
	}
	return list
}

// comma appends one unless a list has just been opened.
func comma(b []byte) []byte {
	if b[len(b)-1] == '[' {
		return b
	}
	return append(b, ',')
}

// appendFloat gives the nearest value that JSON has for NaN and the infinities.
func appendFloat(b []byte, v float64, bits int) []byte {
	if math.IsNaN(v) {
		v = 0
	} else if math.IsInf(v, 0) {
		v = math.Copysign(math.MaxFloat32, v)
	}
	return strconv.AppendFloat(b, v, 'g', -1, bits)
}

func appendFloats(b []byte, values ...float32) []byte {
	b = append(b, '[')
	for _, v := range values {
		b = appendFloat(comma(b), float64(v), 32)
	}
	return append(b, ']')
}

// appendText appends a string as itself, and bytes in base64.
func appendText[T string | []byte](b []byte, text T) []byte {
	quoted, _ := json.Marshal(text) // Neither type can fail.
	return append(b, quoted...)
}
