// Package layout compiles descriptors and tagged structs into the one form that
// drives quantization, the codec and the schema hash.
//
// Quantized state is words. A fixed-size field is a few lanes of one word each.
// A variable-length field is a count and then its contents. Such values laid end
// to end are the flat form. In a row, which has a fixed stride, a variable-length
// field is instead one word that names a block holding its flat form.
package layout

import (
	"fmt"
	"hash/fnv"
	"io"
	"reflect"
	"slices"
	"unsafe"

	"github.com/replbench/replbench/replication/schema"
)

// Limits on what can be registered.
const (
	MaxFields   = 4096
	MaxLen      = 1<<16 - 1 // bytes or items of one field
	MaxDepth    = 8         // of nested structs and arrays
	MaxBytes    = 256 << 10 // of one object on the wire, at worst
	MaxSections = 31        // conditional ones
	MaxName     = 128       // bytes of the name of a class or call
)

// Layout is a compiled class, call or array item.
type Layout struct {
	// ID is the index of a class or call in its Set.
	ID     int
	Name   string
	Fields []Field
	// Since is the version that added a class or call.
	Since int
	// Type is the Go type of a game object.
	Type reflect.Type
	// Plain says that Type holds no pointers.
	Plain bool
	// Partial says that Type may hold more than is replicated.
	Partial bool

	Words    int      // of a row
	Lanes    []Lane   // one for each word of a row
	Defaults []uint32 // the row of a new object; block 0 is the empty value
	Blocks   []int    // the words of a row that name blocks
	MaxBits  int      // of the flat form on the wire

	// Sections holds the condition of each section: see section.go. Section 0 is
	// unconditional and in every version. A set of sections is a condition mask.
	Sections []schema.Condition
	// Groups holds the set of sections in each group, in the order of the wire.
	Groups   []uint32
	Position *Field // or nil
	HasRefs  bool

	sectionSince []int  // the mark of each section
	flagged      uint32 // see Flagged
}

// Field is a compiled field.
type Field struct {
	schema.Field
	Index   int
	Word    int    // its first word in a row
	Lanes   []Lane // empty for a variable-length field
	Section uint32 // as a condition mask: one bit
	HasRefs bool

	Offset uintptr      // in the game object
	Type   reflect.Type // in the game object
	Mem    reflect.Kind // of one component in the game object
	Scale  float32      // steps a unit, for a quantized float or an angle

	Elem  *Layout // of an Array or FastArray
	Codec Codec   // of a Custom field
}

// Lane is one integer of quantized state, and how the wire codes it.
type Lane struct {
	Lo   int32
	Span uint32 // the largest valid value, less Lo
	Bits uint8  // that hold Span
	Code Code
	// Wrap is 32-Bits for an angle, whose differences go the short way round, and else 0.
	Wrap uint8
	// Order is that of the Golomb code when there is no better guess.
	Order uint8
}

// Code is a way to put a Lane on the wire.
type Code uint8

// The codes.
const (
	Fixed Code = iota // always Bits bits
	Delta             // against a baseline, if there is one
	Small             // in fewer bits the smaller it is
)

// Variable reports whether f has a variable length.
func (f *Field) Variable() bool { return len(f.Lanes) == 0 }

// Width returns the number of words that f takes in a row.
func (f *Field) Width() int { return max(len(f.Lanes), 1) }

// In returns the address of f in the game object at p.
func (f *Field) In(p unsafe.Pointer) unsafe.Pointer { return unsafe.Add(p, f.Offset) }

// Size returns the length of the valid flat value of f that starts words.
func (f *Field) Size(words []uint32) int {
	switch f.Kind {
	case schema.String, schema.Bytes:
		return 1 + (int(words[0])+3)/4
	case schema.Custom:
		return 1 + (int(words[0])+31)/32
	case schema.Array, schema.FastArray:
		n := 1
		for range words[0] {
			n += f.Elem.Size(words[n:])
		}
		return n
	}
	return len(f.Lanes)
}

// Size returns the length of the valid flat form of l that starts words.
func (l *Layout) Size(words []uint32) int {
	if len(l.Blocks) == 0 {
		return l.Words
	}
	n := 0
	for i := range l.Fields {
		n += l.Fields[i].Size(words[n:])
	}
	return n
}

// Describe returns a copy of the descriptors of l's fields.
func (l *Layout) Describe() []schema.Field {
	fields := make([]schema.Field, len(l.Fields))
	for i, f := range l.Fields {
		fields[i] = f.Field
		fields[i].Default = append([]float64(nil), f.Default...)
		if f.Elem != nil {
			fields[i].Item = f.Elem.Describe()
		}
	}
	return fields
}

// Hash covers all that two peers of a version must agree on to read each other's
// state. The salt is for whatever else they must agree on.
func (l *Layout) Hash(version int, salt string) uint32 {
	h := fnv.New32a()
	fmt.Fprintf(h, "%q%q", l.Name, salt)
	l.hashFields(h, version)
	return h.Sum32()
}

func (l *Layout) hashFields(w io.Writer, version int) {
	groups := l.groupsAt(version)
	for _, f := range l.Fields {
		if f.Since > version {
			continue
		}
		group := slices.IndexFunc(groups, func(sections uint32) bool { return sections&f.Section != 0 })
		fmt.Fprintf(w, "{%q %d %x %d %d %d %q",
			f.Name, f.Kind, f.Precision, f.MaxLen, f.Condition, 1<<group, f.Serializer)
		for i, lane := range f.Lanes {
			fmt.Fprintf(w, " %d+%d=%d", lane.Lo, lane.Span, l.Defaults[f.Word+i])
		}
		if f.Elem != nil {
			f.Elem.hashFields(w, version)
		}
		fmt.Fprint(w, "}")
	}
}

// Bytes views words as bytes. Every supported architecture is little-endian.
func Bytes(words []uint32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words))
}

// AppendRun appends the count n, and then p padded with zeros to whole words.
func AppendRun(dst []uint32, n int, p []byte) []uint32 {
	dst = append(dst, uint32(n))
	at := len(dst)
	for range (len(p) + 3) / 4 {
		dst = append(dst, 0)
	}
	copy(Bytes(dst[at:]), p)
	return dst
}
