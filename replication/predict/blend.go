package predict

import (
	"math"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/schema"
)

// blend writes to dst the continuous fields a fraction t of the way from a to b. Past 1 it extrapolates.
func (s *shape[T]) blend(dst, a, b *T, t float64) {
	out := s.class.Record(dst)
	from, to := s.class.Record(a), s.class.Record(b)
	for _, i := range s.continuous {
		switch f := &s.fields[i]; f.Kind {
		case schema.Float:
			out.SetFloat(i, inRange(f, mix(from.Float(i), to.Float(i), t)))
		case schema.Angle:
			out.SetFloat(i, mixAngle(from.Float(i), to.Float(i), t))
		case schema.Quaternion:
			out.SetQuat(i, slerp(from.Quat(i), to.Quat(i), t))
		default:
			p, q := from.Vec(i), to.Vec(i)
			out.SetVec(i, replication.Vec3{
				X: float32(mix(float64(p.X), float64(q.X), t)),
				Y: float32(mix(float64(p.Y), float64(q.Y), t)),
				Z: float32(mix(float64(p.Z), float64(q.Z), t)),
			})
		}
	}
}

// inRange keeps a value within the range of a Float field, if it has one.
func inRange(f *schema.Field, v float64) float64 {
	if f.Precision == 0 {
		return v
	}
	return min(max(v, f.Min), f.Max)
}

// mix goes in a straight line. Nothing lies between a number and an infinity or NaN, so such a value changes at once.
func mix(a, b, t float64) float64 {
	switch {
	case finite(b - a):
		return a + (b-a)*t
	case t < 1:
		return a
	default:
		return b
	}
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// mixAngle goes the short way round, in degrees from 0 to 360.
func mixAngle(a, b, t float64) float64 {
	return wrapAngle(a + shortTurn(b-a)*t)
}

func shortTurn(degrees float64) float64 { return degrees - 360*math.Round(degrees/360) }

func wrapAngle(degrees float64) float64 { return degrees - 360*math.Floor(degrees/360) }

// slerp turns at a steady rate, the short way round.
func slerp(a, b replication.Quat, t float64) replication.Quat {
	cos := float64(a.X*b.X + a.Y*b.Y + a.Z*b.Z + a.W*b.W)
	wa, wb := 1-t, t
	if math.Abs(cos) < 0.9995 { // Nearer than that, a straight line is as good.
		angle := math.Acos(math.Abs(cos))
		wa, wb = math.Sin(wa*angle), math.Sin(wb*angle)
	}
	p, q := float32(wa), float32(wb*math.Copysign(1, cos))
	return normalize(replication.Quat{X: p*a.X + q*b.X, Y: p*a.Y + q*b.Y, Z: p*a.Z + q*b.Z, W: p*a.W + q*b.W}, a)
}

// normalize gives v a length of 1, or returns the fallback if it has none.
func normalize(v, fallback replication.Quat) replication.Quat {
	length := float32(math.Sqrt(float64(v.X*v.X + v.Y*v.Y + v.Z*v.Z + v.W*v.W)))
	if length == 0 {
		return fallback
	}
	return replication.Quat{X: v.X / length, Y: v.Y / length, Z: v.Z / length, W: v.W / length}
}

// distance returns how far apart two values are, or zero for a class with no position.
func (s *shape[T]) distance(a, b *T) float64 {
	if s.position < 0 {
		return 0
	}
	return distance(s.class.Record(a).Vec(s.position), s.class.Record(b).Vec(s.position))
}

func distance(a, b replication.Vec3) float64 {
	x := float64(a.X - b.X)
	y := float64(a.Y - b.Y)
	z := float64(a.Z - b.Z)
	return math.Sqrt(x*x + y*y + z*z)
}
