package layout

import (
	"fmt"
	"reflect"
	"strconv"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// FromDescriptor compiles run-time descriptors. It makes a struct type to hold
// them, so that these objects take the same paths as tagged structs.
func FromDescriptor(name string, fields []schema.Field) (*Layout, error) {
	l, err := synthesize(fields, 0)
	if err == nil {
		l.Name = name
		err = l.compile(false)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return l, nil
}

func synthesize(fields []schema.Field, depth int) (*Layout, error) {
	if depth > MaxDepth || len(fields) > MaxFields {
		return nil, fmt.Errorf("past the limit of %d fields or of %d levels of nesting", MaxFields, MaxDepth)
	}
	l := &Layout{Fields: make([]Field, len(fields))}
	members := make([]reflect.StructField, len(fields))
	for i, d := range fields {
		f := &l.Fields[i]
		f.Field = d
		f.Default = append([]float64(nil), d.Default...)
		if err := f.chooseType(depth); err != nil {
			return nil, fmt.Errorf("field %s: %w", d.Name, err)
		}
		f.Mem = component(f.Type)
		members[i] = reflect.StructField{Name: "F" + strconv.Itoa(i), Type: f.Type}
	}
	l.Type = reflect.StructOf(members)
	for i := range l.Fields {
		l.Fields[i].Offset = l.Type.Field(i).Offset
	}
	return l, nil
}

var (
	vec2Type   = reflect.TypeFor[netid.Vec2]()
	vec3Type   = reflect.TypeFor[netid.Vec3]()
	quatType   = reflect.TypeFor[netid.Quat]()
	handleType = reflect.TypeFor[netid.Handle]()
	assetType  = reflect.TypeFor[netid.Asset]()

	kindTypes = map[schema.Kind]reflect.Type{
		schema.Bool: reflect.TypeFor[bool](), schema.Int: reflect.TypeFor[int32](), schema.Uint: reflect.TypeFor[uint32](),
		schema.Float: reflect.TypeFor[float32](), schema.Angle: reflect.TypeFor[float32](),
		schema.Vec2: vec2Type, schema.Vec3: vec3Type, schema.Quaternion: quatType,
		schema.String: reflect.TypeFor[string](), schema.Bytes: reflect.TypeFor[[]byte](),
		schema.Ref: handleType, schema.Asset: assetType, schema.Custom: reflect.TypeFor[rawBits](),
	}
	wideTypes = map[schema.Kind]reflect.Type{
		schema.Int: reflect.TypeFor[int64](), schema.Uint: reflect.TypeFor[uint64](), schema.Float: reflect.TypeFor[float64](),
	}
)

func (f *Field) chooseType(depth int) (err error) {
	if f.Kind == schema.Array || f.Kind == schema.FastArray {
		if f.Elem, err = synthesize(f.Item, depth+1); err == nil {
			f.Type = reflect.SliceOf(f.Elem.Type)
		}
		return err
	}
	if f.Type = kindTypes[f.Kind]; f.Type == nil {
		return fmt.Errorf("unknown kind %d: use one of the schema.Kind constants", f.Kind)
	}
	if wide := wideTypes[f.Kind]; wide != nil && f.Bits == 64 {
		f.Type = wide
	}
	if f.Kind == schema.Custom {
		f.Codec = rawCodec{}
	}
	return nil
}

// component returns the kind of each part of a vector, and of any other type its own.
func component(t reflect.Type) reflect.Kind {
	if floats(t) > 0 {
		return reflect.Float32
	}
	return t.Kind()
}

// floats returns how many float32 t is made of, or 0 if it holds anything else.
func floats(t reflect.Type) int {
	switch t.Kind() {
	case reflect.Array:
		if t.Elem().Kind() == reflect.Float32 {
			return t.Len()
		}
	case reflect.Struct:
		for i := range t.NumField() {
			if t.Field(i).Type.Kind() != reflect.Float32 {
				return 0
			}
		}
		return t.NumField()
	}
	return 0
}
