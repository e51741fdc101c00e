package layout

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// Codec handles a Custom field. Its flat value is a count of bits and then those
// bits. No bits at all stands for the zero value of the field's type.
type Codec interface {
	Type() reflect.Type
	HasRefs() bool
	// Encode appends the flat value of the field at p, and reports whether it could.
	Encode(dst []uint32, p unsafe.Pointer) ([]uint32, bool)
	// Check validates a value from outside. The other methods take only valid ones.
	Check(value []uint32) error
	Decode(p unsafe.Pointer, value []uint32)
	// Same says whether cur is no change from old, although their bits differ.
	Same(old, cur []uint32) bool
	References(value []uint32, yield func(netid.Handle))
}

// DeltaCodec is a Codec that can code one value against another.
type DeltaCodec interface {
	WriteDelta(w *bitstream.Writer, value, base []uint32)
	ReadDelta(dst []uint32, r *bitstream.Reader, base []uint32) []uint32
}

func valueBytes(value []uint32) []byte { return Bytes(value[1:])[:(value[0]+7)/8] }

// noHooks is the part of a Codec that only a user's serializer fills in.
type noHooks struct{}

func (noHooks) HasRefs() bool                           { return false }
func (noHooks) Same(_, _ []uint32) bool                 { return false }
func (noHooks) References([]uint32, func(netid.Handle)) {}

// rawBits is a Custom field of a run-time class, which has no serializer and
// passes the flat value through.
type rawBits []uint32

type rawCodec struct{ noHooks }

func (rawCodec) Type() reflect.Type   { return reflect.TypeFor[rawBits]() }
func (rawCodec) Check([]uint32) error { return nil }

func (rawCodec) Encode(dst []uint32, p unsafe.Pointer) ([]uint32, bool) {
	if v := *(*rawBits)(p); len(v) > 0 {
		return append(dst, v...), true
	}
	return append(dst, 0), true
}

func (rawCodec) Decode(p unsafe.Pointer, value []uint32) { *(*rawBits)(p) = slices.Clone(value) }

// opaqueCodec carries an encoding.BinaryMarshaler.
type opaqueCodec struct {
	noHooks
	t reflect.Type
}

type binaryValue interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

func opaque(t reflect.Type) (Codec, bool) {
	return opaqueCodec{t: t}, reflect.PointerTo(t).Implements(reflect.TypeFor[binaryValue]())
}

func (c opaqueCodec) Type() reflect.Type { return c.t }

func (c opaqueCodec) Encode(dst []uint32, p unsafe.Pointer) ([]uint32, bool) {
	data, err := reflect.NewAt(c.t, p).Interface().(binaryValue).MarshalBinary()
	return AppendRun(dst, 8*len(data), data), err == nil
}

func (c opaqueCodec) unmarshal(value []uint32) (reflect.Value, error) {
	v := reflect.New(c.t)
	if value[0] == 0 {
		return v.Elem(), nil
	}
	return v.Elem(), v.Interface().(binaryValue).UnmarshalBinary(slices.Clone(valueBytes(value)))
}

func (c opaqueCodec) Check(value []uint32) error {
	_, err := c.unmarshal(value)
	return err
}

func (c opaqueCodec) Decode(p unsafe.Pointer, value []uint32) {
	if v, err := c.unmarshal(value); err == nil {
		reflect.NewAt(c.t, p).Elem().Set(v)
	}
}

// userCodec runs the hooks of a schema.Serializer.
type userCodec[T, Q any] struct {
	schema.Serializer[T, Q]
	temps sync.Pool
}

// temps is memory for one call of a userCodec, since what is passed to a hook escapes.
type temps[T, Q any] struct {
	a, b Q
	t    T
	w    bitstream.Writer
	r    bitstream.Reader
}

type userDeltaCodec[T, Q any] struct{ *userCodec[T, Q] }

// NewCodec checks a serializer and fills in the hooks that it lacks.
func NewCodec[T, Q any](s schema.Serializer[T, Q]) (Codec, error) {
	if s.Name == "" || s.Serialize == nil || s.Deserialize == nil {
		return nil, fmt.Errorf("serializer %q: set Name, Serialize and Deserialize", s.Name)
	}
	if (s.SerializeDelta == nil) != (s.DeserializeDelta == nil) {
		return nil, fmt.Errorf("serializer %q: set both SerializeDelta and DeserializeDelta, or neither", s.Name)
	}
	if reflect.TypeFor[T]() != reflect.TypeFor[Q]() && (s.Quantize == nil || s.Dequantize == nil) {
		return nil, fmt.Errorf("serializer %q has two types: set Quantize and Dequantize", s.Name)
	}
	if s.Free != nil && s.Clone == nil && (s.Quantize == nil || s.Dequantize == nil) {
		return nil, fmt.Errorf("serializer %q would free the game's own memory: set Clone beside Free", s.Name)
	}
	if s.Clone == nil {
		s.Clone = func(dst, src *Q) { *dst = *src }
	}
	if s.Quantize == nil {
		s.Quantize = func(dst *Q, src *T) { s.Clone(dst, (*Q)(unsafe.Pointer(src))) }
	}
	if s.Dequantize == nil {
		s.Dequantize = func(dst *T, src *Q) { s.Clone((*Q)(unsafe.Pointer(dst)), src) }
	}
	if s.Apply == nil {
		s.Apply = func(dst, src *T) { *dst = *src }
	}
	c := &userCodec[T, Q]{Serializer: s}
	c.temps.New = func() any { return new(temps[T, Q]) }
	if s.SerializeDelta != nil {
		return userDeltaCodec[T, Q]{c}, nil
	}
	return c, nil
}

func (c *userCodec[T, Q]) Type() reflect.Type { return reflect.TypeFor[T]() }
func (c *userCodec[T, Q]) HasRefs() bool      { return c.Serializer.References != nil }

func (c *userCodec[T, Q]) borrow() *temps[T, Q] { return c.temps.Get().(*temps[T, Q]) }

// release frees the first n of t.a and t.b.
func (c *userCodec[T, Q]) release(t *temps[T, Q], n int) {
	if c.Free != nil {
		if c.Free(&t.a); n > 1 {
			c.Free(&t.b)
		}
	}
	*t = temps[T, Q]{w: t.w}
	c.temps.Put(t)
}

func (c *userCodec[T, Q]) read(t *temps[T, Q], dst *Q, value []uint32) {
	if t.r.Reset(valueBytes(value)); value[0] > 0 {
		c.Deserialize(&t.r, dst)
	}
}

func (c *userCodec[T, Q]) write(dst []uint32, t *temps[T, Q]) []uint32 {
	t.w.Reset()
	c.Serialize(&t.w, &t.a)
	return AppendRun(dst, t.w.Len(), t.w.Bytes())
}

func (c *userCodec[T, Q]) Encode(dst []uint32, p unsafe.Pointer) ([]uint32, bool) {
	t := c.borrow()
	defer c.release(t, 1)
	c.Quantize(&t.a, (*T)(p))
	return c.write(dst, t), c.Validate == nil || c.Validate(&t.a) == nil
}

var errUnread = errors.New("Deserialize read a different number of bits than Serialize wrote") //nolint:staticcheck // It starts with a name.

func (c *userCodec[T, Q]) Check(value []uint32) error {
	t := c.borrow()
	defer c.release(t, 1)
	c.read(t, &t.a, value)
	switch {
	case t.r.Err() != nil:
		return t.r.Err()
	case t.r.Len() != int(-value[0]&7):
		return errUnread
	case c.Validate != nil && value[0] > 0:
		return c.Validate(&t.a)
	}
	return nil
}

func (c *userCodec[T, Q]) Decode(p unsafe.Pointer, value []uint32) {
	t := c.borrow()
	defer c.release(t, 1)
	if c.read(t, &t.a, value); value[0] > 0 {
		c.Dequantize(&t.t, &t.a)
	}
	c.Apply((*T)(p), &t.t)
}

func (c *userCodec[T, Q]) Same(old, cur []uint32) bool {
	if c.Equal == nil || old[0] == 0 || cur[0] == 0 {
		return false
	}
	t := c.borrow()
	defer c.release(t, 2)
	c.read(t, &t.a, old)
	c.read(t, &t.b, cur)
	return c.Equal(&t.a, &t.b)
}

func (c *userCodec[T, Q]) References(value []uint32, yield func(netid.Handle)) {
	t := c.borrow()
	defer c.release(t, 1)
	c.read(t, &t.a, value)
	c.Serializer.References(&t.a, yield)
}

func (c userDeltaCodec[T, Q]) WriteDelta(w *bitstream.Writer, value, base []uint32) {
	t := c.borrow()
	defer c.release(t, 2)
	c.read(t, &t.a, value)
	c.read(t, &t.b, base)
	c.SerializeDelta(w, &t.a, &t.b)
}

func (c userDeltaCodec[T, Q]) ReadDelta(dst []uint32, r *bitstream.Reader, base []uint32) []uint32 {
	t := c.borrow()
	defer c.release(t, 2)
	c.read(t, &t.b, base)
	c.DeserializeDelta(r, &t.a, &t.b)
	if c.Validate != nil && r.Err() == nil {
		if err := c.Validate(&t.a); err != nil {
			r.Fail(err)
		}
	}
	if r.Err() != nil {
		return append(dst, 0)
	}
	return c.write(dst, t)
}
