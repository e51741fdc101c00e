package layout

import (
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/replbench/replbench/replication/netid"
)

// The methods here read and write a game object. Each p is the address of the field.

// Int reads an integer or a bool. A uint64 keeps its bits.
func (f *Field) Int(p unsafe.Pointer) int64 {
	switch f.Mem {
	case reflect.Bool, reflect.Uint8:
		return int64(*(*uint8)(p))
	case reflect.Int8:
		return int64(*(*int8)(p))
	case reflect.Int16:
		return int64(*(*int16)(p))
	case reflect.Uint16:
		return int64(*(*uint16)(p))
	case reflect.Int32:
		return int64(*(*int32)(p))
	case reflect.Uint32:
		return int64(*(*uint32)(p))
	}
	return *(*int64)(p)
}

// SetInt writes an integer or a bool. A value that the Go type cannot hold becomes the nearest that it can.
func (f *Field) SetInt(p unsafe.Pointer, v int64) {
	switch f.Mem {
	case reflect.Int32:
		*(*int32)(p) = int32(min(max(v, -1<<31), 1<<31-1))
	case reflect.Bool:
		*(*bool)(p) = v != 0
	case reflect.Int8:
		*(*int8)(p) = int8(min(max(v, -1<<7), 1<<7-1))
	case reflect.Uint8:
		*(*uint8)(p) = uint8(min(max(v, 0), 1<<8-1))
	case reflect.Int16:
		*(*int16)(p) = int16(min(max(v, -1<<15), 1<<15-1))
	case reflect.Uint16:
		*(*uint16)(p) = uint16(min(max(v, 0), 1<<16-1))
	case reflect.Uint32:
		*(*uint32)(p) = uint32(min(max(v, 0), 1<<32-1))
	default:
		*(*int64)(p) = v
	}
}

// Float reads component i of a float, vector or quaternion.
func (f *Field) Float(p unsafe.Pointer, i int) float64 {
	if f.Mem == reflect.Float64 {
		return *(*float64)(p)
	}
	return float64(*(*float32)(unsafe.Add(p, 4*i)))
}

// SetFloat writes component i of a float, vector or quaternion.
func (f *Field) SetFloat(p unsafe.Pointer, i int, v float64) {
	if f.Mem == reflect.Float64 {
		*(*float64)(p) = v
	} else {
		*(*float32)(unsafe.Add(p, 4*i)) = float32(v)
	}
}

// Text views a string or a byte slice.
func (f *Field) Text(p unsafe.Pointer) []byte {
	if f.Mem == reflect.String {
		s := *(*string)(p)
		return unsafe.Slice(unsafe.StringData(s), len(s))
	}
	return *(*[]byte)(p)
}

// SetText copies text into a string or a byte slice. A slice gets new memory,
// since the game may have kept the old.
func (f *Field) SetText(p unsafe.Pointer, text []byte) {
	if f.Mem != reflect.String {
		*(*[]byte)(p) = append([]byte(nil), text...)
	} else if *(*string)(p) != string(text) {
		*(*string)(p) = string(text)
	}
}

// Len returns the length of an array.
func (f *Field) Len(p unsafe.Pointer) int { return len(*(*[]byte)(p)) }

// At returns the address of item i of an array.
func (f *Field) At(p unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(unsafe.SliceData(*(*[]byte)(p))), uintptr(i)*f.Elem.Type.Size())
}

// SetLen sets the length of an array. New items are zero.
func (f *Field) SetLen(p unsafe.Pointer, n int) {
	old := f.Len(p)
	if n == old {
		return
	}
	v := reflect.NewAt(f.Type, p).Elem()
	if n > v.Cap() {
		// Room for a short array at its longest spares the allocations on the way there.
		v.Grow(max(n, min(f.MaxLen, 64)) - old)
	}
	v.SetLen(n)
	for i := old; i < n; i++ {
		v.Index(i).SetZero()
	}
}

// SplitHandle returns the two words of a reference, both small for a usual handle.
func SplitHandle(h netid.Handle) (lo, hi uint32) {
	return uint32(h), bits.RotateLeft32(uint32(h>>32), 1)
}

// JoinHandle is the inverse of SplitHandle.
func JoinHandle(lo, hi uint32) netid.Handle {
	return netid.Handle(bits.RotateLeft32(hi, -1))<<32 | netid.Handle(lo)
}

// Vec reads a vector, with zero for a Z that it lacks.
func (f *Field) Vec(p unsafe.Pointer) netid.Vec3 {
	if len(f.Lanes) == 3 {
		return *(*netid.Vec3)(p)
	}
	v := (*netid.Vec2)(p)
	return netid.Vec3{X: v.X, Y: v.Y}
}
