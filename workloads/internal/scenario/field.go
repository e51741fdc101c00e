package scenario

import (
	"math"
	"slices"

	"github.com/replbench/replbench/replication/schema"
)

// fieldRules says what the fields of one list may do.
type fieldRules struct {
	rate      rater   // nil for arguments and items, which have no changes or conditions of their own
	motion    *Motion // nil for items
	subobject bool
}

func (p *parser) fields(parent *table, key string, rules fieldRules) (fields []Field, descriptors []schema.Field) {
	var taken []string
	for _, t := range parent.subs(key, maxClasses) {
		f := p.field(t, rules, taken)
		if f.Position && slices.ContainsFunc(fields, func(f Field) bool { return f.Position }) {
			t.reject("follows", "another field is the position already: remove one")
		}
		t.close()
		fields, descriptors, taken = append(fields, f), append(descriptors, f.Field), append(taken, f.Name)
	}
	return fields, descriptors
}

// names lists the values of an enumeration from first to last.
func names[T interface {
	~uint8
	String() string
}](first, last T) (list []string) {
	for v := first; v <= last; v++ {
		list = append(list, v.String())
	}
	return list
}

var kindNames, conditionNames = names(schema.Bool, schema.FastArray), names(schema.None, schema.NetGroup)

func (p *parser) field(t *table, rules fieldRules, taken []string) Field {
	f := Field{To: None}
	f.Name = name(t, taken)
	f.Kind = schema.Bool + schema.Kind(t.choice("type", 0, kindNames...))
	if !t.has("type") {
		t.reject("type", `give one, such as "int", "float" or "vec3"`)
	}
	if rules.motion != nil && !rules.subobject {
		f.Follows = follows(t, f.Kind)
		f.Position = f.Follows == Position && rules.rate != nil
	}
	switch f.Kind {
	case schema.Bool:
		f.Values = Range{0, 1}
	case schema.Int, schema.Uint:
		integer(t, &f)
	case schema.Float, schema.Vec2, schema.Vec3:
		p.real(t, &f, rules.motion)
	case schema.Angle:
		f.Bits, f.Values = t.integer("bits", 16, 2, 20), Range{0, 360}
	case schema.Quaternion:
		f.Bits = t.integer("bits", 10, 4, 20)
	case schema.String, schema.Bytes:
		f.MaxLen = t.integer("max_len", 16, 1, math.MaxUint16)
	case schema.Ref:
		if f.To = p.earlier(t, "to"); f.To == None {
			t.reject("to", "name the class that the reference points to")
		}
	case schema.Asset:
		f.Values = Range{1, float64(t.integer("max", 255, 1, math.MaxInt32))}
	case schema.Array, schema.FastArray:
		p.array(t, &f, rules)
	}
	if rules.rate != nil {
		f.Condition = schema.Condition(t.choice("condition", 0, conditionNames...))
		if f.Follows == Nothing {
			changes(t, &f, rules.rate)
		}
	}
	return f
}

func follows(t *table, kind schema.Kind) Quantity {
	q := Quantity(1 + t.choice("follows", -1, "position", "velocity", "yaw", "pitch", "rotation", "spin"))
	switch {
	case (q == Position || q == Velocity || q == Spin) && kind != schema.Vec2 && kind != schema.Vec3:
		t.reject("follows", `that needs type = "vec3" or "vec2"`)
	case (q == Yaw || q == Pitch) && kind != schema.Angle:
		t.reject("follows", `that needs type = "angle"`)
	case q == Rotation && kind != schema.Quaternion:
		t.reject("follows", `that needs type = "quaternion"`)
	}
	return q
}

func integer(t *table, f *Field) {
	if f.Kind == schema.Int && (t.has("min") || t.has("max") || !t.has("bits")) {
		f.Min = float64(t.integer("min", 0, math.MinInt32, math.MaxInt32))
		f.Max = float64(t.integer("max", 0, math.MinInt32, math.MaxInt32))
		if f.Values = (Range{f.Min, f.Max}); f.Min >= f.Max || !t.has("max") {
			t.reject("max", "give a whole number above min, which is %.0f", f.Min)
		}
		return
	}
	if f.Bits = t.integer("bits", 32, 8, 64); f.Bits&(f.Bits-1) != 0 {
		t.reject("bits", `give 8, 16, 32 or 64, or use type = "int" with min and max`)
	}
	size := math.Ldexp(1, min(f.Bits, 52)) // values are kept as float64
	if f.Values = (Range{0, size - 1}); f.Kind == schema.Int {
		f.Values = Range{-size / 2, size/2 - 1}
	}
}

// real reads a float or a vector. Its range must hold whatever it follows.
func (p *parser) real(t *table, f *Field, m *Motion) {
	const most = 1e12
	f.Precision = t.number("precision", "", 0, 1e-9, most)
	reach := 0.0
	switch f.Follows {
	case Position:
		reach = max(p.Map.Size/2, p.Map.Hills+m.Height+Ceiling)
	case Velocity:
		reach = m.Speed.Hi
	}
	byDefault := Range{0, 1}
	if f.Follows != Nothing {
		// Room for slopes, jumps and falls, or for a turn a second.
		wide := [...]float64{Position: reach, Velocity: 2*reach + 20, Spin: 360}[f.Follows]
		byDefault = Range{-wide, wide}
	}
	f.Values = Range{t.number("min", "", byDefault.Lo, -most, most), t.number("max", "", byDefault.Hi, -most, most)}
	switch steps := max(-f.Values.Lo, f.Values.Hi) / f.Precision; {
	case f.Values.Lo >= f.Values.Hi:
		t.reject("max", "give a number above min, which is %g", f.Values.Lo)
	case reach > 0 && f.Values.Hi < reach:
		t.reject("max", "the motion reaches %.6g: give at least that, or leave it out to fit", reach)
	case reach > 0 && f.Values.Lo > -reach:
		t.reject("min", "the motion reaches %.6g: give at most that, or leave it out to fit", -reach)
	case f.Precision > f.Values.Hi-f.Values.Lo:
		t.reject("precision", "that is coarser than the range %g to %g: give a smaller step, or a min and max", f.Values.Lo, f.Values.Hi)
	case f.Precision > 0 && steps > 1<<24:
		t.reject("precision", "that is too fine for the range %.6g to %.6g: give at least %.2g", f.Values.Lo, f.Values.Hi, 1.05*steps*f.Precision/(1<<24))
	case f.Precision > 0:
		f.Min, f.Max = f.Values.Lo, f.Values.Hi
	}
}

func (p *parser) array(t *table, f *Field, rules fieldRules) {
	f.MaxLen = t.integer("max_len", 16, 1, math.MaxUint16)
	if rules.motion == nil {
		t.reject("type", "an item cannot hold an array: make that a field of the class")
		return
	}
	if f.Items, f.Item = p.fields(t, "item", fieldRules{}); len(f.Items) == 0 {
		t.reject("item", `give the fields of one item, as in item = [{ name = "slot", type = "uint", bits = 8 }]`)
		return
	}
	key := &f.Items[0]
	whole := key.Kind == schema.Int || key.Kind == schema.Uint
	if f.Kind == schema.FastArray && (!whole || key.Bits == 64 || key.Values.Lo > 0 || key.Values.Hi < float64(f.MaxLen)) {
		t.fail("item", "the first field of a fast array's item is its key: make it an int from 0 to max_len, which is %d", f.MaxLen)
	}
}

// changes reads what a field starts as and how it changes.
func changes(t *table, f *Field, rate rater) {
	f.Change = rate(t, "change")
	switch f.Kind {
	case schema.Bool:
		if t.has("default") {
			if f.Default = []float64{0}; t.flag("default", false) {
				f.Default[0] = 1
			}
		}
	case schema.Int, schema.Uint, schema.Float, schema.Angle:
		whole := f.Kind == schema.Int || f.Kind == schema.Uint
		parse := func(v any) (float64, bool) {
			n, ok := asNumber(v)
			return n, ok && math.Abs(n) <= f.Values.Hi-f.Values.Lo && (!whole || n == math.Trunc(n))
		}
		f.Step = t.span("step", "a value of the field's type within its range, or two, as in [-20, -5]", Range{}, parse)
		if t.has("step") && !t.has("change") {
			t.reject("change", `a step needs a rate, such as "every 2s"`)
		}
		if t.has("default") {
			if f.Default = []float64{t.number("default", "", 0, f.Values.Lo, f.Values.Hi)}; whole && f.Default[0] != math.Trunc(f.Default[0]) {
				t.reject("default", "give a whole number")
			}
		}
	}
}
