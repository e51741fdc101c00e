package layout

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/replbench/replbench/replication/schema"
)

// Overrides is what a registry adds to the tags of a struct.
type Overrides struct {
	Codecs   map[string]Codec                // by serializer name
	Variants map[reflect.Type]schema.Variant // by the type whose fields they name
}

// FromStruct compiles a tagged struct. The variant names fields by their path from t.
func FromStruct(name string, t reflect.Type, o Overrides, variant schema.Variant) (*Layout, error) {
	if t.Kind() == reflect.Pointer {
		return nil, fmt.Errorf("type %s: register the struct itself, not a pointer to it", t)
	}
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("type %s is not a struct: wrap it in one", t)
	}
	l := &Layout{Name: name, Type: t}
	w := walker{Overrides: o, layout: l, variant: maps.Clone(variant)}
	err := w.members(t, "", 0, inherited{}, 0)
	if err == nil && len(w.variant) > 0 {
		err = fmt.Errorf("the variant names %s, which is no field: check its spelling",
			slices.Sorted(maps.Keys(w.variant))[0])
	}
	if err == nil {
		err = l.compile(false)
	}
	if err != nil {
		return nil, fmt.Errorf("type %s: %w", t, err)
	}
	return l, nil
}

// walker flattens a struct into the fields of a layout.
type walker struct {
	Overrides
	layout  *Layout
	variant schema.Variant // the entries not yet used
}

// fieldError keeps an error from being named again by each enclosing struct.
type fieldError struct{ error }

// inherited is what the tag of a struct passes on to its members.
type inherited struct {
	condition schema.Condition
	since     int
}

func (t *tag) inherit(outer inherited) error {
	if err := CheckSince(t.Since); err != nil {
		return err
	}
	t.Since = max(t.Since, outer.since)
	if outer.condition == schema.None {
		return nil
	}
	if t.has("cond") {
		return errors.New("the enclosing struct already has a condition: keep one of the two")
	}
	t.Condition = outer.condition
	return nil
}

func (w *walker) members(t reflect.Type, prefix string, offset uintptr, outer inherited, depth int) error {
	for i := range t.NumField() {
		member := t.Field(i)
		name := prefix + member.Name
		text, tagged := member.Tag.Lookup("net")
		if !tagged && strings.Contains(string(member.Tag), "net:") {
			return fieldError{
				fmt.Errorf("field %s: malformed tag: write it as `net:\"...\"`, with no space after the colon", name),
			}
		}
		if replaced, ok := w.Variants[t][member.Name]; ok {
			text = replaced
		}
		if replaced, ok := w.variant[name]; ok {
			text = replaced
			delete(w.variant, name)
		}
		if text == "-" || member.Name == "_" {
			w.layout.Partial = true
			continue
		}
		tag, err := parseTag(text)
		if err == nil {
			err = tag.inherit(outer)
		}
		if err == nil {
			inner := name + "."
			if member.Anonymous {
				inner = prefix
			}
			err = w.value(member.Type, tag, name, inner, offset+member.Offset, depth)
		}
		if errors.As(err, new(fieldError)) {
			return err
		} else if err != nil {
			return fieldError{fmt.Errorf("field %s: %w", name, err)}
		}
	}
	return nil
}

// value adds the fields for one value. If it is a struct, its members' names start with inner.
func (w *walker) value(t reflect.Type, tag tag, name, inner string, offset uintptr, depth int) error {
	if depth > MaxDepth {
		return fmt.Errorf("nesting is past the limit of %d levels: flatten the type, or break its cycle with a Handle",
			MaxDepth)
	}
	if len(w.layout.Fields) > MaxFields {
		return fmt.Errorf("past the limit of %d fields: use a slice for a large array", MaxFields)
	}
	f := Field{Field: tag.Field, Offset: offset, Type: t, Mem: component(t)}
	f.Name = name
	options, err := w.leaf(&f, tag)
	switch {
	case err != nil:
	case f.Kind != 0:
		err = tag.only("a field of kind "+f.Kind.String(), options...)
	case t.Kind() == reflect.Struct:
		if err := tag.only("a struct, whose members have their own tags"); err != nil {
			return err
		}
		return w.members(t, inner, offset, inherited{tag.Condition, tag.Since}, depth+1)
	case t.Kind() == reflect.Array:
		for i := 0; i < t.Len() && err == nil; i++ {
			at := fmt.Sprintf("%s[%d]", name, i)
			err = w.value(t.Elem(), tag, at, at+".", offset+uintptr(i)*t.Elem().Size(), depth+1)
		}
		return err
	case t.Kind() == reflect.Slice:
		err = w.slice(&f, tag, depth)
	default:
		err = fmt.Errorf("a %s cannot be replicated: leave it out with `net:\"-\"`, or use a slice of structs, "+
			"a Handle or a serializer", t.Kind())
	}
	w.layout.Fields = append(w.layout.Fields, f)
	return err
}

// slice makes f an array. Options other than the array's own apply to its items.
func (w *walker) slice(f *Field, t tag, depth int) error {
	f.Field = schema.Field{Name: f.Name, Kind: schema.Array, MaxLen: t.MaxLen, Condition: t.Condition, Since: t.Since}
	if t.has("fast") {
		f.Kind = schema.FastArray
	}
	t = t.without("fast", "maxlen", "cond", "since")
	t.MaxLen, t.Condition = 0, schema.None
	t.Since = 0
	f.Elem = &Layout{Name: f.Name, Type: f.Type.Elem()}
	items := walker{Overrides: w.Overrides, layout: f.Elem}
	if err := items.value(f.Type.Elem(), t, "Value", "", 0, depth+1); err != nil {
		return fieldError{fmt.Errorf("field %s: item: %w", f.Name, err)}
	}
	return nil
}

// leaf sets f.Kind if f is one value on the wire, and returns the tag options that it takes.
func (w *walker) leaf(f *Field, t tag) (options []string, err error) {
	quantized := []string{"min", "max", "precision", "default"}
	n, kind := floats(f.Type), f.Type.Kind()
	container := kind == reflect.Slice || kind == reflect.Array
	switch {
	case t.has("serializer"):
		codec := w.Codecs[t.Serializer]
		if codec == nil {
			return nil, fmt.Errorf("no serializer is named %q: register it first", t.Serializer)
		}
		if codec.Type() == f.Type {
			f.Kind, f.Codec, w.layout.Partial = schema.Custom, codec, true
		} else if !container {
			return nil, fmt.Errorf("serializer %q is for %s, not %s: change one of them",
				t.Serializer, codec.Type(), f.Type)
		}
		return []string{"serializer", "maxlen"}, nil
	case t.has("opaque"):
		if codec, ok := opaque(f.Type); ok {
			f.Kind, f.Codec, f.Serializer = schema.Custom, codec, "opaque"
		} else if !container {
			return nil, fmt.Errorf("opaque needs *%s to have MarshalBinary and UnmarshalBinary: add them", f.Type)
		}
		return []string{"opaque", "maxlen"}, nil
	case f.Type == quatType || n == 4 && t.has("quaternion"):
		f.Kind = schema.Quaternion
		return []string{"quaternion", "bits", "default"}, nil
	case f.Type == vec2Type || f.Type == vec3Type || (n == 2 || n == 3) && (t.has("vector") || t.Position):
		f.Kind = schema.Vec2 + schema.Kind(n-2)
		return append(quantized, "position", "vector"), nil
	case f.Type == handleType:
		f.Kind = schema.Ref
	case f.Type == assetType:
		f.Kind = schema.Asset
		return []string{"default"}, nil
	case kind == reflect.Bool:
		f.Kind = schema.Bool
		return []string{"default"}, nil
	case kind >= reflect.Int && kind <= reflect.Uint64:
		f.Kind, f.Bits = schema.Int, f.Type.Bits()
		if t.has("min") || t.has("max") || t.has("enum") {
			if !t.has("max") && !t.has("enum") || f.Min == 0 && f.Max == 0 {
				return nil, errors.New("a range needs a max above zero or a min below it, " +
					"and an enum two values: add them")
			}
		} else if !signed(kind) {
			f.Kind = schema.Uint
		}
		return []string{"min", "max", "enum", "default"}, nil
	case kind == reflect.Float32 || kind == reflect.Float64:
		if f.Kind = schema.Float; t.has("angle") {
			f.Kind = schema.Angle
			return []string{"angle", "bits", "default"}, nil
		}
		return append(quantized, "angle"), nil
	case kind == reflect.String:
		f.Kind = schema.String
		return []string{"maxlen"}, nil
	case kind == reflect.Slice && f.Type.Elem().Kind() == reflect.Uint8 &&
		len(t.without("maxlen", "cond", "since").keys) == 0:
		f.Kind = schema.Bytes
		return []string{"maxlen"}, nil
	}
	return nil, nil
}
