package predict

import (
	"math"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/schema"
)

// settled is the share of a correction that is too small to be worth drawing.
const settled = 1.0 / 1024

// smoother hides the corrections of one predicted object. It keeps the difference between
// what was drawn and what is now predicted, and lets that fade. Prediction never reads it.
type smoother[T any] struct {
	// offsets has one for each continuous field. weight is the share of them that is left, or zero for none.
	offsets []offset
	weight  float64
	before  T // as it was drawn when the correction began
	shown   T
}

// offset is up to three differences, or a rotation.
type offset struct {
	by   [3]float64
	turn replication.Quat
}

// begin notes how a value is drawn, just before it is corrected.
func (m *smoother[T]) begin(s *shape[T], v *T) { m.before = *m.apply(s, v) }

// end makes the corrected value be drawn as it was at begin, unless it has moved by more than snap.
func (m *smoother[T]) end(s *shape[T], v *T, snap float64) {
	m.offsets, m.weight = m.offsets[:0], 0
	if s.distance(&m.before, v) > snap {
		return
	}
	was, now := s.class.Record(&m.before), s.class.Record(v)
	for _, i := range s.continuous {
		var o offset
		switch s.fields[i].Kind {
		case schema.Float:
			o.by[0] = difference(was.Float(i), now.Float(i))
		case schema.Angle:
			o.by[0] = shortTurn(difference(was.Float(i), now.Float(i)))
		case schema.Quaternion:
			q := now.Quat(i)
			o.turn = multiply(was.Quat(i), replication.Quat{X: -q.X, Y: -q.Y, Z: -q.Z, W: q.W})
		default:
			p, q := was.Vec(i), now.Vec(i)
			o.by[0] = difference(float64(p.X), float64(q.X))
			o.by[1] = difference(float64(p.Y), float64(q.Y))
			o.by[2] = difference(float64(p.Z), float64(q.Z))
		}
		m.offsets = append(m.offsets, o)
	}
	m.weight = 1
}

// difference is a - b, or zero if that is no finite number.
func difference(a, b float64) float64 {
	if !finite(a - b) {
		return 0
	}
	return a - b
}

// fade is one step, which leaves this share of what was left.
func (m *smoother[T]) fade(share float64) {
	m.weight *= share
	if m.weight < settled {
		m.weight = 0
	}
}

// apply returns a value as it is to be drawn.
func (m *smoother[T]) apply(s *shape[T], v *T) *T {
	if m.weight == 0 {
		return v
	}
	m.shown = *v
	r := s.class.Record(&m.shown)
	for j, i := range s.continuous {
		o := &m.offsets[j]
		switch f := &s.fields[i]; f.Kind {
		case schema.Float:
			r.SetFloat(i, inRange(f, r.Float(i)+o.by[0]*m.weight))
		case schema.Angle:
			r.SetFloat(i, wrapAngle(r.Float(i)+o.by[0]*m.weight))
		case schema.Quaternion:
			r.SetQuat(i, multiply(slerp(replication.Quat{W: 1}, o.turn, m.weight), r.Quat(i)))
		default:
			p := r.Vec(i)
			p.X += float32(o.by[0] * m.weight)
			p.Y += float32(o.by[1] * m.weight)
			p.Z += float32(o.by[2] * m.weight)
			r.SetVec(i, p)
		}
	}
	return &m.shown
}

// multiply returns the rotation b followed by a.
func multiply(a, b replication.Quat) replication.Quat {
	return replication.Quat{
		X: a.W*b.X + a.X*b.W + a.Y*b.Z - a.Z*b.Y,
		Y: a.W*b.Y - a.X*b.Z + a.Y*b.W + a.Z*b.X,
		Z: a.W*b.Z + a.X*b.Y - a.Y*b.X + a.Z*b.W,
		W: a.W*b.W - a.X*b.X - a.Y*b.Y - a.Z*b.Z,
	}
}

// fadePerStep returns the share of a correction that one step leaves, given its half-life in steps.
func fadePerStep(halfLife float64) float64 { return math.Exp2(-1 / halfLife) }
