package layout

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"slices"

	"github.com/replbench/replbench/replication/schema"
)

// maxSteps is how far from zero a quantized float may reach: a float32 has no
// finer steps beyond it.
const maxSteps = 1 << 24

// compile fills in the rest of a layout whose fields have their descriptors and
// their places in memory.
func (l *Layout) compile(item bool) error {
	if len(l.Fields) > MaxFields {
		return fmt.Errorf("%d fields are past the limit of %d: use a slice for the large arrays",
			len(l.Fields), MaxFields)
	}
	l.Plain = plain(l.Type)
	l.Sections = []schema.Condition{schema.None}
	l.sectionSince = []int{0}
	seen := map[string]bool{}
	for i := range l.Fields {
		f := &l.Fields[i]
		f.Index = i
		if f.Name == "" || seen[f.Name] {
			return fmt.Errorf("field %d is named %q: give each field a name of its own", i, f.Name)
		}
		seen[f.Name] = true
		if err := l.add(f, item); err != nil {
			return fmt.Errorf("field %s: %w", f.Name, err)
		}
	}
	return l.finishSections()
}

func (l *Layout) add(f *Field, item bool) error {
	if item && (f.Condition != schema.None || f.Position || f.Kind == schema.FastArray) {
		return errors.New("an item cannot have a condition, be the position or be a fast array: " +
			"move that to a field of the class")
	}
	if item && f.Since != 0 {
		return errors.New("an item cannot gain a field in a later version: add another array to the class")
	}
	if err := f.chooseLanes(); err != nil {
		return err
	}
	if f.Position {
		if l.Position != nil || f.Kind != schema.Vec2 && f.Kind != schema.Vec3 {
			return errors.New("the position must be one Vec2 or Vec3: mark only that field")
		}
		l.Position = f
	}
	if err := l.assignSection(f); err != nil {
		return err
	}
	f.Word = l.Words
	l.Words += f.Width()
	l.HasRefs = l.HasRefs || f.HasRefs
	if l.MaxBits += f.maxBits() + 1; l.MaxBits > 8*MaxBytes {
		return fmt.Errorf("the state can reach %d bytes, past the limit of %d for one object: lower maxlen",
			l.MaxBits/8, MaxBytes)
	}
	if f.Variable() {
		if len(f.Default) > 0 {
			return errors.New("only fixed-size fields have a default: remove it")
		}
		l.Blocks = append(l.Blocks, f.Word)
		l.Lanes, l.Defaults = append(l.Lanes, Lane{}), append(l.Defaults, 0)
		return nil
	}
	l.Lanes = append(l.Lanes, f.Lanes...)
	var err error
	l.Defaults, err = f.appendDefault(l.Defaults)
	return err
}

func (f *Field) chooseLanes() error {
	switch f.Kind {
	case schema.Bool:
		f.Lanes = []Lane{ranged(0, 1)}
	case schema.Int, schema.Uint:
		return f.integerLanes()
	case schema.Float:
		return f.floatLanes(1)
	case schema.Vec2:
		return f.floatLanes(2)
	case schema.Vec3:
		return f.floatLanes(3)
	case schema.Angle:
		if err := f.checkBits(16, 2, 20); err != nil {
			return err
		}
		lane := ranged(0, 1<<f.Bits-1)
		lane.Wrap = uint8(32 - f.Bits)
		f.Lanes, f.Scale = []Lane{lane}, float32(float64(int(1)<<f.Bits)/360)
	case schema.Quaternion:
		if err := f.checkBits(10, 4, 20); err != nil {
			return err
		}
		part := ranged(1-1<<(f.Bits-1), 1<<(f.Bits-1)-1)
		f.Lanes = []Lane{ranged(0, 3), part, part, part}
	case schema.Ref:
		f.Lanes, f.HasRefs = HandleLanes[:], true
	case schema.Asset:
		f.Lanes, f.HasRefs = []Lane{small(8)}, true
	case schema.String, schema.Bytes, schema.Custom, schema.Array, schema.FastArray:
		return f.checkVariable()
	default:
		return fmt.Errorf("unknown kind %d: use one of the schema.Kind constants", f.Kind)
	}
	return nil
}

// HandleLanes code the two words that SplitHandle gives.
var HandleLanes = [2]Lane{small(14), small(2)}

func small(order uint8) Lane {
	return Lane{Span: math.MaxUint32, Bits: 32, Code: Small, Order: order}
}

// ranged returns the lane for lo to hi. A delta would not beat eight plain bits.
func ranged(lo, hi int64) Lane {
	lane := Lane{Lo: int32(lo), Span: uint32(hi - lo)}
	lane.Bits = uint8(bits.Len32(lane.Span))
	if lane.Bits > 8 {
		lane.Code, lane.Order = Delta, min(lane.Bits/2-1, 5)
	}
	return lane
}

func (f *Field) checkBits(byDefault, least, most int) error {
	if f.Bits == 0 {
		f.Bits = byDefault
	}
	if f.Bits < least || f.Bits > most {
		return fmt.Errorf("bits=%d: use %d to %d", f.Bits, least, most)
	}
	return nil
}

func (f *Field) integerLanes() error {
	if f.Min == 0 && f.Max == 0 {
		switch {
		case f.Bits == 64:
			f.Lanes = []Lane{ranged(0, math.MaxUint32), ranged(0, math.MaxUint32)}
		case f.Bits != 8 && f.Bits != 16 && f.Bits != 32:
			return errors.New("an integer needs min and max, or 8, 16, 32 or 64 bits")
		case f.Kind == schema.Uint:
			f.Lanes = []Lane{ranged(0, 1<<f.Bits-1)}
		default:
			f.Lanes = []Lane{ranged(-1<<(f.Bits-1), 1<<(f.Bits-1)-1)}
		}
		return nil
	}
	if f.Kind == schema.Uint {
		return errors.New("a Uint has no range: use Int")
	}
	lo, hi := float64(math.MinInt32), float64(math.MaxInt32)
	if width := f.Type.Bits(); !signed(f.Mem) {
		lo, hi = 0, min(hi, math.Ldexp(1, width)-1)
	} else if width < 32 {
		lo, hi = -math.Ldexp(1, width-1), math.Ldexp(1, width-1)-1
	}
	if f.Min != math.Trunc(f.Min) || f.Max != math.Trunc(f.Max) || f.Min > f.Max || f.Min < lo || f.Max > hi {
		return fmt.Errorf("the range %v to %v does not fit: use whole numbers from %.0f to %.0f, the smaller first",
			f.Min, f.Max, lo, hi)
	}
	f.Bits = 0
	f.Lanes = []Lane{ranged(int64(f.Min), int64(f.Max))}
	return nil
}

func (f *Field) floatLanes(n int) error {
	if f.Precision == 0 {
		if f.Min != 0 || f.Max != 0 {
			return errors.New("a float with a range needs a precision: add one, such as precision=0.01")
		}
		f.Bits = 32
		if f.Mem == reflect.Float64 {
			f.Bits, n = 64, 2
		}
		f.Lanes = slices.Repeat([]Lane{{Span: math.MaxUint32, Bits: 32}}, n)
		return nil
	}
	if !(f.Precision >= 1e-30 && f.Precision <= 1e30 && f.Min < f.Max) {
		return fmt.Errorf("precision %v from %v to %v: give a positive precision, and a min below max",
			f.Precision, f.Min, f.Max)
	}
	lo, hi := math.RoundToEven(f.Min/f.Precision), math.RoundToEven(f.Max/f.Precision)
	if lo < -maxSteps || hi > maxSteps {
		return fmt.Errorf("the range %v to %v does not fit in %d steps of %v either side of zero: narrow it, "+
			"or coarsen the precision",
			f.Min, f.Max, maxSteps, f.Precision)
	}
	f.Bits, f.Scale = 0, float32(1/f.Precision)
	f.Lanes = slices.Repeat([]Lane{ranged(int64(lo), int64(hi))}, n)
	return nil
}

func (f *Field) checkVariable() error {
	if f.MaxLen == 0 {
		f.MaxLen = 255
	}
	if f.MaxLen < 0 || f.MaxLen > MaxLen {
		return fmt.Errorf("maxlen=%d: use 1 to the limit of %d", f.MaxLen, MaxLen)
	}
	if f.Codec != nil {
		f.HasRefs = f.Codec.HasRefs()
	}
	if f.Elem == nil {
		return nil
	}
	if len(f.Elem.Fields) == 0 {
		return errors.New("an item has no replicated field: give it one")
	}
	if err := f.Elem.compile(true); err != nil {
		return err
	}
	f.HasRefs = f.Elem.HasRefs
	key := &f.Elem.Fields[0]
	if f.Kind == schema.FastArray && (key.Kind != schema.Int && key.Kind != schema.Uint || len(key.Lanes) != 1) {
		return errors.New("the first field of a fast array's item is its key: make it an integer of at most 32 bits")
	}
	return nil
}

// maxBits bounds the flat form of f on the wire, lengths and escapes included.
func (f *Field) maxBits() int {
	const length = 48
	switch {
	case f.Elem != nil:
		return length + f.MaxLen*f.Elem.MaxBits
	case f.Variable():
		return length + 8*f.MaxLen
	}
	n := 0
	for _, lane := range f.Lanes {
		if n += int(lane.Bits); lane.Code == Small {
			n += 12
		}
	}
	return n
}

// appendDefault appends the lanes of f's default. With none given it is the value nearest to zero.
func (f *Field) appendDefault(dst []uint32) ([]uint32, error) {
	p := reflect.New(f.Type).UnsafePointer()
	if n := len(f.Default); n > 0 && n != f.components() {
		return nil, fmt.Errorf("the default has %d numbers: give %d", n, f.components())
	}
	for i, v := range f.Default {
		if f.Mem == reflect.Float32 || f.Mem == reflect.Float64 {
			f.SetFloat(p, i, v)
			continue
		}
		if math.Abs(v) <= 1<<53 {
			f.SetInt(p, int64(v))
		}
		if float64(f.Int(p)) != v {
			return nil, fmt.Errorf("the default %v does not fit: use a whole number in the field's range", v)
		}
	}
	var q Quantizer
	if dst = q.Field(dst, f, p); q.Clamped > 0 && len(f.Default) > 0 {
		return nil, fmt.Errorf("the default %v is outside the range %v to %v: move one of them",
			f.Default, f.Min, f.Max)
	}
	return dst, nil
}

func (f *Field) components() int {
	switch f.Kind {
	case schema.Ref:
		return 0
	case schema.Vec2, schema.Vec3, schema.Quaternion:
		return len(f.Lanes)
	}
	return 1
}

func signed(k reflect.Kind) bool { return k >= reflect.Int && k <= reflect.Int64 }

func plain(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return plain(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if !plain(t.Field(i).Type) {
				return false
			}
		}
		return true
	}
	return t.Kind() <= reflect.Complex128
}
