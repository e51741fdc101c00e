package world

import (
	"math"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
	"github.com/replbench/replbench/workloads/internal/scenario"
)

// field is one field of all the objects of a class. It remembers only what its
// next change depends on, and nothing if it never changes.
type field struct {
	*scenario.Field
	pace   pace
	values []float64 // for each place: a number, or the length of an Array
	held   []bool    // for each place and key of a FastArray
}

func newField(s *scenario.Field, count int, d *dice) field {
	f := field{Field: s, pace: newPace(s.Change, count, d)}
	if s.Change.PerTick > 0 {
		if f.values = make([]float64, count); s.Kind == schema.FastArray {
			f.held = make([]bool, count*s.MaxLen)
		}
	}
	return f
}

func whole(k schema.Kind) bool {
	return k == schema.Bool || k == schema.Int || k == schema.Uint || k == schema.Asset
}

func scalar(k schema.Kind) bool { return whole(k) || k == schema.Float || k == schema.Angle }

// fill writes the first value of field n of the object in place i, or an argument of its call.
func (w *world) fill(c *class, i, n int, f *field) {
	var v float64
	switch {
	case f.Follows != scenario.Nothing:
		w.follow(n, f.Field, &c.bodies[i])
	case f.Default != nil:
		v = f.Default[0]
	case f.Kind == schema.Array:
		v = float64(w.below(f.MaxLen + 1))
		w.out.SetLen(n, int(v))
		for item := range int(v) {
			w.item(c, i, n, f, item, 0)
		}
	case f.Kind == schema.FastArray:
		// Item k always has the key k+1, or 0 while it is absent.
		w.out.SetLen(n, f.MaxLen)
		for item := range f.MaxLen {
			held := w.below(2) == 0
			if w.key(n, item, held); held {
				w.item(c, i, n, f, item, 1)
			}
			if f.held != nil {
				f.held[i*f.MaxLen+item] = held
			}
		}
	default:
		v = w.random(c, i, n, f.Field)
	}
	if f.values != nil {
		f.values[i] = v
	}
}

// change writes a new value of field n of the object in place i.
func (w *world) change(c *class, i, n int) {
	f := &c.fields[n]
	v, span := &f.values[i], f.Values.Hi-f.Values.Lo
	switch {
	case f.Kind == schema.Array || f.Kind == schema.FastArray:
		w.changeArray(c, i, n, f)
		return
	case !scalar(f.Kind):
		w.random(c, i, n, f.Field)
		return
	case f.Step == scenario.Range{} && whole(f.Kind): // any value but the same
		*v += w.whole(scenario.Range{Lo: 1, Hi: span})
	case f.Step == scenario.Range{}:
		*v = w.within(f.Values)
	case whole(f.Kind):
		*v += w.whole(f.Step)
	default:
		*v += w.within(f.Step)
	}
	// A value that leaves its range comes in at the other end, so that changes never dry up.
	if whole(f.Kind) {
		span++
	}
	if *v > f.Values.Hi {
		*v -= span
	} else if *v < f.Values.Lo {
		*v += span
	}
	w.number(n, f.Field, *v)
}

// changeArray adds, removes or rewrites one item.
func (w *world) changeArray(c *class, i, n int, f *field) {
	item, remove := w.below(f.MaxLen), w.below(2) == 0
	if f.Kind == schema.FastArray {
		held := &f.held[i*f.MaxLen+item]
		*held = !*held || !remove && len(f.Items) > 1
		if w.key(n, item, *held); *held {
			w.item(c, i, n, f, item, 1)
		}
		return
	}
	switch length := int(f.values[i]); {
	case item >= length:
		f.values[i]++
		w.out.SetLen(n, length+1)
		w.item(c, i, n, f, length, 0)
	case remove:
		f.values[i]--
		w.out.SetLen(n, length-1)
	default:
		w.item(c, i, n, f, item, 0)
	}
}

func (w *world) key(n, item int, held bool) {
	key := 0
	if held {
		key = item + 1
	}
	w.out.SetInt(0, int64(key))
	w.out.InItem(n, item)
}

// item writes the fields of an item, from the given one on.
func (w *world) item(c *class, i, n int, f *field, item, from int) {
	for sub := from; sub < len(f.Items); sub++ {
		w.random(c, i, sub, &f.Items[sub])
		w.out.InItem(n, item)
	}
}

// random writes any value of a field that is not an array, and returns it if it is a number.
func (w *world) random(c *class, i, n int, f *scenario.Field) (v float64) {
	switch f.Kind {
	case schema.Vec2, schema.Vec3:
		w.vector(n, f, vec3(w.within(f.Values), w.within(f.Values), w.within(f.Values)))
	case schema.Quaternion:
		b := body{yaw: w.unit(), pitch: w.between(-0.25, 0.25), roll: w.unit()}
		w.out.SetQuat(n, b.rotation())
	case schema.String, schema.Bytes:
		w.text = w.text[:0]
		for range f.MaxLen - w.below(f.MaxLen/2+1) {
			if f.Kind == schema.String {
				w.text = append(w.text, byte('a'+w.below(26)))
			} else {
				w.text = append(w.text, byte(w.below(256)))
			}
		}
		w.out.SetText(n, w.text)
	case schema.Ref:
		w.out.SetRef(n, w.target(c, i, f.To))
	case schema.Float, schema.Angle:
		v = w.within(f.Values)
		w.number(n, f, v)
	default:
		v = w.whole(f.Values)
		w.number(n, f, v)
	}
	return v
}

// target returns an object for a reference to name: the one that this object started at, if it is of that class.
func (w *world) target(c *class, i, to int) source.Object {
	other := &w.classes[to]
	switch {
	case other.Count == 0:
		return 0
	case to == c.From:
		return other.places[c.places[i].origin].object
	}
	return other.places[w.counterpart(c, i, other)].object
}

func (w *world) number(n int, f *scenario.Field, v float64) {
	if whole(f.Kind) {
		w.out.SetInt(n, int64(v))
	} else {
		w.out.SetFloat(n, float32(v))
	}
}

func (w *world) vector(n int, f *scenario.Field, v netid.Vec3) {
	if f.Kind == schema.Vec2 {
		v.Z = 0
		w.out.SetVec2(n, netid.Vec2{X: v.X, Y: v.Y})
	} else {
		w.out.SetVec3(n, v)
	}
	if f.Position {
		w.out.Moved(v)
	}
}

// follow writes a field that follows the motion of a body.
func (w *world) follow(n int, f *scenario.Field, b *body) {
	switch f.Follows {
	case scenario.Position:
		w.vector(n, f, vec3(b.x, b.y, b.z))
	case scenario.Velocity:
		w.vector(n, f, vec3(b.vx, b.vy, b.vz))
	case scenario.Spin:
		w.vector(n, f, netid.Vec3{X: b.spin[0], Y: b.spin[1], Z: b.spin[2]})
	case scenario.Yaw:
		w.out.SetFloat(n, degrees(b.yaw))
	case scenario.Pitch:
		w.out.SetFloat(n, degrees(b.pitch))
	case scenario.Rotation:
		w.out.SetQuat(n, b.rotation())
	}
}

func degrees(turns float64) float32 { return float32(mul(turns-math.Floor(turns), 360)) }
