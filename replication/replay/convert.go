package replay

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// mapping joins the classes and calls of a recording to a game's own, by name.
// Its lists go by recorded id, and have nil for what the game no longer has.
type mapping struct {
	classes, calls []*converter
}

// newMapping refuses a game that has a name in common with the recording, but means something else by it.
func newMapping(recorded, game *layout.Set) (m mapping, err error) {
	if m.classes, err = matchAll("class", recorded.Classes, game.Classes); err != nil {
		return m, err
	}
	if len(m.classes) > 0 && !slices.ContainsFunc(m.classes, func(c *converter) bool { return c != nil }) {
		const problem = "%w: only the recording has %q, and the registry has none of its classes: " +
			"use Recording.Registry"
		return m, fmt.Errorf(problem, replication.ErrMismatch, "class "+recorded.Classes[0].Name)
	}
	m.calls, err = matchAll("call", argsOf(recorded), argsOf(game))
	return m, err
}

func argsOf(set *layout.Set) (args []*layout.Layout) {
	for _, call := range set.Calls {
		args = append(args, call.Layout)
	}
	return args
}

func matchAll(what string, recorded, game []*layout.Layout) ([]*converter, error) {
	converters := make([]*converter, len(recorded))
	for i, from := range recorded {
		j := slices.IndexFunc(game, func(l *layout.Layout) bool { return l.Name == from.Name })
		if j < 0 {
			continue
		}
		c, err := newConverter(from, game[j])
		if err == nil && what == "class" && len(from.Fields) > 0 && !c.keepsAField() {
			err = fmt.Errorf("none of its %d fields is left", len(from.Fields))
		}
		if err != nil {
			const problem = "%w: %q has changed since the recording: %w: rename it, or use Recording.Registry"
			return nil, fmt.Errorf(problem, replication.ErrMismatch, what+" "+from.Name, err)
		}
		converters[i] = c
	}
	return converters, nil
}

// converter rewrites the flat form of a recorded class, call or array item as that of the game's own.
type converter struct {
	from, to *layout.Layout
	fields   []fieldConverter // one for each field of to
	values   [][]uint32       // those of the fields of from, in the state that is being converted
}

type fieldConverter struct {
	from, to *layout.Field // from is nil for a field that is newer than the recording
	same     bool          // the words mean the same in both
	items    *converter    // of an array
	// src and dst are memory for one value of each field.
	src, dst unsafe.Pointer
}

// family groups the kinds whose values convert to one another.
func family(kind schema.Kind) schema.Kind {
	switch kind {
	case schema.Bool, schema.Int, schema.Uint, schema.Asset, schema.Angle:
		return schema.Float
	case schema.Vec2:
		return schema.Vec3
	case schema.Bytes:
		return schema.String
	case schema.FastArray:
		return schema.Array
	default:
		return kind
	}
}

func newConverter(from, to *layout.Layout) (*converter, error) {
	recorded := map[string]*layout.Field{}
	for i := range from.Fields {
		recorded[from.Fields[i].Name] = &from.Fields[i]
	}
	c := &converter{from: from, to: to}
	for i := range to.Fields {
		f := fieldConverter{from: recorded[to.Fields[i].Name], to: &to.Fields[i]}
		if err := f.prepare(); err != nil {
			return nil, err
		}
		c.fields = append(c.fields, f)
	}
	return c, nil
}

func (f *fieldConverter) prepare() (err error) {
	from, to := f.from, f.to
	switch {
	case from == nil:
		return nil
	case family(from.Kind) != family(to.Kind):
		return fmt.Errorf("field %s was of kind %s and is of kind %s", to.Name, from.Kind, to.Kind)
	case from.Serializer != to.Serializer:
		return fmt.Errorf("field %s had the serializer %q and has %q", to.Name, from.Serializer, to.Serializer)
	case to.Elem != nil:
		f.items, err = newConverter(from.Elem, to.Elem)
	default:
		f.same = from.Kind == to.Kind && from.Precision == to.Precision && from.MaxLen <= to.MaxLen &&
			slices.Equal(from.Lanes, to.Lanes)
	}
	f.src, f.dst = reflect.New(from.Type).UnsafePointer(), reflect.New(to.Type).UnsafePointer()
	return err
}

func (c *converter) keepsAField() bool {
	return slices.ContainsFunc(c.fields, func(f fieldConverter) bool { return f.from != nil })
}

// convert appends the game's form of the valid recorded state that starts words, and returns the rest of words too.
func (c *converter) convert(dst, words []uint32) (converted, rest []uint32) {
	c.values = c.values[:0]
	for i := range c.from.Fields {
		n := c.from.Fields[i].Size(words)
		c.values = append(c.values, words[:n])
		words = words[n:]
	}
	for i := range c.fields {
		f := &c.fields[i]
		if f.from == nil {
			dst = append(dst, c.to.Defaults[f.to.Word:][:f.to.Width()]...)
		} else {
			dst = f.convert(dst, c.values[f.from.Index])
		}
	}
	return dst, words
}

func (f *fieldConverter) convert(dst, value []uint32) []uint32 {
	switch {
	case f.to.Kind == schema.Custom:
		// Only the game's own serializer can tell whether the bits are valid. If not, the value is left empty.
		if _, err := f.to.Check(value); err != nil {
			return append(dst, 0)
		}
		return append(dst, value...)
	case f.same:
		return append(dst, value...)
	case f.items != nil:
		return f.convertArray(dst, value)
	}
	f.from.Dequantize(f.src, value)
	f.assign()
	return new(layout.Quantizer).Field(dst, f.to, f.dst)
}

func (f *fieldConverter) convertArray(dst, value []uint32) []uint32 {
	at, count := len(dst), min(int(value[0]), f.to.MaxLen)
	dst = append(dst, uint32(count))
	value = value[1:]
	for range count {
		dst, value = f.items.convert(dst, value)
	}
	key := f.items.fields
	if f.to.Kind != schema.FastArray || f.from.Kind == schema.FastArray && key[0].same && key[0].from.Index == 0 {
		return dst
	}
	// The keys have changed, so the items are sorted and those with a taken key dropped, as on a server.
	f.to.SetLen(f.dst, 0)
	f.to.Dequantize(f.dst, dst[at:])
	return new(layout.Quantizer).Field(dst[:at], f.to, f.dst)
}

// assign gives dst the nearest value to that of src. Quantizing then brings it into the field's range.
func (f *fieldConverter) assign() {
	switch f.to.Kind {
	case schema.String, schema.Bytes:
		f.to.SetText(f.dst, f.from.Text(f.src))
	case schema.Quaternion:
		*(*netid.Quat)(f.dst) = *(*netid.Quat)(f.src)
	case schema.Vec2:
		v := f.from.Vec(f.src)
		*(*netid.Vec2)(f.dst) = netid.Vec2{X: v.X, Y: v.Y}
	case schema.Vec3:
		*(*netid.Vec3)(f.dst) = f.from.Vec(f.src)
	case schema.Float, schema.Angle:
		f.to.SetFloat(f.dst, 0, f.float())
	case schema.Uint:
		f.to.SetInt(f.dst, max(f.integer(), 0))
	default:
		f.to.SetInt(f.dst, f.integer())
	}
}

func (f *fieldConverter) float() float64 {
	switch f.from.Kind {
	case schema.Float, schema.Angle:
		return f.from.Float(f.src, 0)
	case schema.Uint:
		return float64(uint64(f.from.Int(f.src)))
	default:
		return float64(f.from.Int(f.src))
	}
}

func (f *fieldConverter) integer() int64 {
	switch v := math.Round(f.float()); {
	case v >= math.MaxInt64:
		return math.MaxInt64
	case f.from.Kind != schema.Float && f.from.Kind != schema.Angle:
		return f.from.Int(f.src) // A float64 cannot hold every integer.
	case math.IsNaN(v):
		return 0
	default:
		return int64(max(v, math.MinInt64))
	}
}
