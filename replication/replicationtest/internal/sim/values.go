package sim

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/schema"
)

// reader quantizes game state as the manual says, without the engine's help, so
// that a value on the server and its copy on a client give the same bytes.
type reader struct {
	// exact is for what came off the wire, which must already be quantized. A value
	// that is not gives bytes that match nothing.
	exact bool
	out   []byte
}

func (q *reader) int(v int64) { q.out = binary.AppendVarint(q.out, v) }

func (q *reader) require(ok bool) {
	if q.exact && !ok {
		q.out = append(q.out, "\xba\xd0"...)
	}
}

func (q *reader) fields(r replication.Record, fields []schema.Field, from, to int) {
	for i := from; i < to; i++ {
		q.field(r, i, &fields[i])
	}
}

func (q *reader) field(r replication.Record, i int, f *schema.Field) {
	switch f.Kind {
	case schema.Bool, schema.Int, schema.Uint, schema.Asset:
		v := r.Int(i)
		lo, hi := integers(f)
		q.require(v >= lo && v <= hi)
		q.int(min(max(v, lo), hi))
	case schema.Ref:
		q.int(int64(r.Ref(i)))
	case schema.Float:
		q.float(r.Float(i), f)
	case schema.Vec2, schema.Vec3:
		v := r.Vec(i)
		q.float(float64(v.X), f)
		q.float(float64(v.Y), f)
		if f.Kind == schema.Vec3 {
			q.float(float64(v.Z), f)
		}
	case schema.Angle:
		v := r.Float(i)
		q.require(v >= 0 && v < 360)
		q.int(q.step(math.Ldexp(v/360, f.Bits)) & (1<<f.Bits - 1))
	case schema.Quaternion:
		q.rotation(r.Quat(i), f)
	case schema.String, schema.Bytes:
		text := r.Text(i)
		q.require(len(text) <= f.MaxLen)
		text = text[:min(len(text), f.MaxLen)]
		q.int(int64(len(text)))
		q.out = append(q.out, text...)
	case schema.Array, schema.FastArray:
		q.array(r, i, f)
	default:
		// Only its own serializer knows what a custom value is.
		for _, word := range r.AppendQuantized(nil, i) {
			q.out = binary.LittleEndian.AppendUint32(q.out, word)
		}
	}
}

// integers returns the range of an integer field. A 64-bit Uint is read as an int64 with the same bits.
func integers(f *schema.Field) (lo, hi int64) {
	switch {
	case f.Min != 0 || f.Max != 0:
		return int64(f.Min), int64(f.Max)
	case f.Bits%64 == 0:
		return math.MinInt64, math.MaxInt64
	case f.Kind == schema.Uint:
		return 0, 1<<f.Bits - 1
	}
	return -1 << (f.Bits - 1), 1<<(f.Bits-1) - 1
}

func (q *reader) step(v float64) int64 {
	whole := math.RoundToEven(v)
	q.require(math.Abs(v-whole) <= 1e-3+math.Abs(v)/(1<<22))
	return int64(whole)
}

func (q *reader) float(v float64, f *schema.Field) {
	if f.Precision == 0 {
		q.out = binary.BigEndian.AppendUint64(q.out, math.Float64bits(v))
		return
	}
	if math.IsNaN(v) {
		q.require(false)
		v = 0
	}
	lo, hi := steps(f)
	v /= f.Precision
	q.require(v > lo-1 && v < hi+1)
	q.int(q.step(min(max(v, lo), hi)))
}

func steps(f *schema.Field) (lo, hi float64) {
	return math.RoundToEven(f.Min / f.Precision), math.RoundToEven(f.Max / f.Precision)
}

// rotationScale is the steps in one unit of a quaternion's three smallest components.
func rotationScale(f *schema.Field) float64 { return math.Sqrt2 * float64(int(1)<<(f.Bits-1)-1) }

func (q *reader) rotation(v replication.Quat, f *schema.Field) {
	c := [4]float64{float64(v.X), float64(v.Y), float64(v.Z), float64(v.W)}
	largest := 3
	for i := range c {
		if math.Abs(c[i]) > math.Abs(c[largest]) {
			largest = i
		}
	}
	q.require(math.Abs(c[0]*c[0]+c[1]*c[1]+c[2]*c[2]+c[3]*c[3]-1) < 1e-5)
	q.int(int64(largest))
	for i := range c {
		if i != largest {
			q.int(q.step(c[i] * math.Copysign(rotationScale(f), c[largest])))
		}
	}
}

func (q *reader) array(r replication.Record, field int, f *schema.Field) {
	items := make([]replication.Record, 0, 16)
	n := r.Len(field)
	for i := range n {
		items = append(items, r.Item(field, i))
	}
	if f.Kind == schema.FastArray {
		byKey := func(a, b replication.Record) int { return cmp.Compare(a.Int(0), b.Int(0)) }
		q.require(slices.IsSortedFunc(items, byKey))
		items = slices.DeleteFunc(items, func(item replication.Record) bool { return item.Int(0) == 0 })
		slices.SortStableFunc(items, byKey)
		items = slices.CompactFunc(items, func(a, b replication.Record) bool { return byKey(a, b) == 0 })
	}
	items = items[:min(len(items), f.MaxLen)]
	q.require(len(items) == n)
	q.int(int64(len(items)))
	for _, item := range items {
		q.fields(item, f.Item, 0, len(f.Item))
	}
}

// writer gives fields random values. They are never so near halfway between two
// steps that rounding could go either way, but may be out of range or too long.
type writer struct {
	*rand.Rand
	// nudge moves a value a little, as steady motion does, in place of choosing a new one.
	nudge   bool
	extent  float64              // how far positions reach from the origin
	handles []replication.Handle // for references
}

func (w writer) chance(n int) bool { return w.IntN(n) == 0 }

func (w writer) fields(r replication.Record, fields []schema.Field, from, to int) {
	for i := from; i < to; i++ {
		w.field(r, i, &fields[i])
	}
}

func (w writer) field(r replication.Record, i int, f *schema.Field) {
	switch f.Kind {
	case schema.Bool:
		r.SetInt(i, w.Int64N(2))
	case schema.Asset:
		r.SetInt(i, w.Int64N(assets+1))
	case schema.Int, schema.Uint:
		r.SetInt(i, w.integer(r.Int(i), f))
	case schema.Ref:
		r.SetRef(i, w.handles[w.IntN(len(w.handles))])
	case schema.Float:
		r.SetFloat(i, w.float(r.Float(i), f))
	case schema.Vec2, schema.Vec3:
		v := r.Vec(i)
		r.SetVec(i, replication.Vec3{X: float32(w.float(float64(v.X), f)), Y: float32(w.float(float64(v.Y), f)), Z: float32(w.float(float64(v.Z), f))})
	case schema.Angle:
		turn := math.Ldexp(1, f.Bits)
		r.SetFloat(i, w.step(math.Mod(r.Float(i), 360)/360*turn, -turn, turn)*360/turn)
	case schema.Quaternion:
		r.SetQuat(i, w.rotation(f))
	case schema.String, schema.Bytes:
		text := make([]byte, w.length(f))
		for j := range text {
			text[j] = byte(w.IntN(128))
		}
		r.SetText(i, string(text))
	case schema.Array, schema.FastArray:
		w.array(r, i, f)
	default:
		w.custom(r, i, f)
	}
}

func (w writer) integer(old int64, f *schema.Field) int64 {
	lo, hi := integers(f)
	switch {
	case lo == math.MinInt64 && w.nudge:
		return old + w.Int64N(41) - 20
	case lo == math.MinInt64:
		return int64(w.Uint64()) >> w.IntN(64)
	case w.nudge:
		return min(max(old+w.Int64N(41)-20, lo), hi)
	case w.chance(4):
		return []int64{lo, hi, hi + 1, max(lo-1, min(lo, 0))}[w.IntN(4)]
	}
	return lo + w.Int64N(hi-lo+1)
}

// exactSteps is how far from zero a step survives the float32 arithmetic of quantizing it.
const exactSteps = 1 << 21

func (w writer) step(old, lo, hi float64) float64 {
	v := math.Round(lo + w.Float64()*(hi-lo))
	if w.nudge {
		v = min(max(math.Round(old)+math.Round(w.NormFloat64()*math.Sqrt(hi-lo)/4), lo), hi)
	}
	if math.Abs(v) < exactSteps/8 {
		v += (w.Float64() - 0.5) * 0.6
	}
	return v
}

func (w writer) float(old float64, f *schema.Field) float64 {
	if f.Precision == 0 {
		switch {
		case w.nudge:
			return old + w.NormFloat64()
		case w.chance(8) && !f.Position:
			return []float64{0, math.Copysign(0, -1), math.Inf(1), 1e-40}[w.IntN(4)]
		}
		return (2*w.Float64() - 1) * w.extent
	}
	lo, hi := steps(f)
	reach := float64(exactSteps)
	if f.Position {
		reach = min(reach, math.Round(w.extent/f.Precision))
	}
	switch {
	case lo > reach || hi < -reach:
		return []float64{f.Min - math.Abs(f.Min) - 1, f.Max + math.Abs(f.Max) + 1}[w.IntN(2)]
	case !w.nudge && !f.Position && w.chance(8):
		return []float64{0, math.NaN(), math.Inf(-1), 1e30}[w.IntN(4)]
	case math.IsNaN(old):
		old = 0
	}
	return w.step(old/f.Precision, max(lo, -reach), min(hi, reach)) * f.Precision
}

func (w writer) rotation(f *schema.Field) replication.Quat {
	var c [4]float64
	largest, rest, scale := w.IntN(4), 1.0, rotationScale(f)
	for i := range c {
		if i != largest {
			c[i] = math.Trunc((2*w.Float64()-1)*0.45*scale) / scale
			rest -= c[i] * c[i]
		}
	}
	c[largest] = math.Copysign(math.Sqrt(rest), w.NormFloat64())
	return replication.Quat{X: float32(c[0]), Y: float32(c[1]), Z: float32(c[2]), W: float32(c[3])}
}

// length is mostly short, and now and then at the limit or past it.
func (w writer) length(f *schema.Field) int {
	if w.chance(4) {
		return min(f.MaxLen+1-w.IntN(2+f.MaxLen)*w.IntN(2), 4000)
	}
	return w.IntN(min(f.MaxLen, 6) + 1)
}

func (w writer) array(r replication.Record, field int, f *schema.Field) {
	old := r.Len(field)
	n := min(max(old+w.IntN(3)-1, 0), f.MaxLen+1)
	if !w.nudge && w.chance(3) {
		n = min(w.length(f), 300)
	}
	r.SetLen(field, n)
	edited := w.IntN(n + 1)
	for i := range n {
		if i < old && i != edited {
			continue
		}
		item := r.Item(field, i)
		if w.fields(item, f.Item, 0, len(f.Item)); f.Kind == schema.FastArray {
			// Few keys, so that some are zero and some are taken.
			lo, hi := integers(&f.Item[0])
			item.SetInt(0, min(max(w.Int64N(int64(min(2*n+2, 120)))-1, lo), hi))
		}
	}
}

// custom changes bits of a custom value until its serializer accepts them. The
// quantized form is a count of bits, and then the bits.
func (w writer) custom(r replication.Record, field int, f *schema.Field) {
	for range 8 {
		words := r.AppendQuantized(nil, field)
		if words[0] == 0 || w.chance(4) {
			n := w.IntN(min(8*f.MaxLen, 200) + 1)
			words = append([]uint32{uint32(n)}, make([]uint32, (n+31)/32)...)
		}
		for range min(words[0], 3) {
			bit := w.Uint32N(words[0])
			words[1+bit/32] ^= 1 << (bit % 32)
		}
		if _, err := r.SetQuantized(field, words); err == nil {
			return
		}
	}
}
