package predict

import (
	"fmt"
	"reflect"
	"strings"
	"unsafe"
)

// The values of the struct tag `predict`.
const (
	tagOnce = "once" // on a member of an input
	tagOff  = "-"    // on a member of a class
)

// tagged is a member of a struct that has the tag `predict`.
type tagged struct {
	name   string // as in a descriptor, such as "Wheels[2].Spin"
	offset uintptr
	typ    reflect.Type
}

// findTagged lists the members of T, at any depth, that are tagged with want. Any other value is an error.
func findTagged[T any](want string) ([]tagged, error) {
	f := tagFinder{want: want}
	t := reflect.TypeFor[T]()
	f.visit(tagged{typ: t}, "", false)
	if f.err != nil {
		return nil, fmt.Errorf("type %s: %w", t, f.err)
	}
	return f.found, nil
}

type tagFinder struct {
	want  string
	found []tagged
	err   error
}

// visit descends to the members that a descriptor names. The names of those in a struct start with prefix.
func (f *tagFinder) visit(at tagged, prefix string, marked bool) {
	switch {
	case marked && at.name != "":
		f.found = append(f.found, at)
	case at.typ.Kind() == reflect.Array && !isScalar(at.typ.Elem()):
		item := at.typ.Elem()
		for i := range at.typ.Len() {
			name := fmt.Sprintf("%s[%d]", at.name, i)
			f.visit(tagged{name, at.offset + uintptr(i)*item.Size(), item}, name+".", false)
		}
	case at.typ.Kind() == reflect.Struct:
		for member := range at.typ.Fields() {
			f.visitMember(member, at.offset, prefix, marked)
		}
	}
}

func (f *tagFinder) visitMember(member reflect.StructField, offset uintptr, prefix string, marked bool) {
	at := tagged{prefix + member.Name, offset + member.Offset, member.Type}
	value, has := member.Tag.Lookup("predict")
	if has && value != f.want {
		f.err = fmt.Errorf("field %s has the tag predict:%q: here it can only be predict:%q", at.name, value, f.want)
	}
	inner := at.name + "."
	if member.Anonymous && member.Type.Kind() == reflect.Struct {
		// The members of an embedded struct go by their own names, unless it is one value, such as a vector.
		if has || marked {
			f.found = append(f.found, at)
		}
		at.name, inner = "", prefix
	}
	f.visit(at, inner, has || marked)
}

func isScalar(t reflect.Type) bool { return t.Kind() != reflect.Struct && t.Kind() != reflect.Array }

// covers reports whether a field of a descriptor is this member or lies within it.
func (m tagged) covers(field string) bool {
	rest, ok := strings.CutPrefix(field, m.name)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// zeroTagged sets to zero the members of v that findTagged listed for its type.
func zeroTagged[T any](v *T, members []tagged) {
	for _, m := range members {
		reflect.NewAt(m.typ, unsafe.Add(unsafe.Pointer(v), m.offset)).Elem().SetZero()
	}
}
