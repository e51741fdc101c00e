package predict

import (
	"math"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/schema"
)

// blend writes to dst the continuous fields a fraction t of the way from a to b.
// Past 1 it extrapolates.
func (ip *Interpolator[T]) blend(dst, a, b *T, t float64) {
	class := ip.shape.class
	out, from, to := class.Record(dst), class.Record(a), class.Record(b)
	for _, i := range ip.continuous {
		switch f := &ip.shape.fields[i]; f.Kind {
		case schema.Float:
			v := from.Float(i) + (to.Float(i)-from.Float(i))*t
			if f.Precision != 0 {
				v = min(max(v, f.Min), f.Max)
			}
			out.SetFloat(i, v)
		case schema.Angle:
			out.SetFloat(i, mixAngle(from.Float(i), to.Float(i), t))
		case schema.Quaternion:
			out.SetQuat(i, slerp(from.Quat(i), to.Quat(i), t))
		default:
			p, q, t := from.Vec(i), to.Vec(i), float32(t)
			out.SetVec(i, replication.Vec3{X: p.X + (q.X-p.X)*t, Y: p.Y + (q.Y-p.Y)*t, Z: p.Z + (q.Z-p.Z)*t})
		}
	}
}

// mixAngle goes the short way round, in degrees from 0 to 360.
func mixAngle(a, b, t float64) float64 {
	turn := b - a - 360*math.Round((b-a)/360)
	v := a + turn*t
	return v - 360*math.Floor(v/360)
}

// slerp turns at a steady rate, the short way round.
func slerp(a, b replication.Quat, t float64) replication.Quat {
	cos := float64(a.X*b.X + a.Y*b.Y + a.Z*b.Z + a.W*b.W)
	wa, wb := 1-t, t
	if math.Abs(cos) < 0.9995 { // Nearer than that, a straight line is as good.
		angle := math.Acos(math.Abs(cos))
		wa, wb = math.Sin(wa*angle), math.Sin(wb*angle)
	}
	p, q := float32(wa), float32(wb*math.Copysign(1, cos))
	v := replication.Quat{X: p*a.X + q*b.X, Y: p*a.Y + q*b.Y, Z: p*a.Z + q*b.Z, W: p*a.W + q*b.W}
	length := float32(math.Sqrt(float64(v.X*v.X + v.Y*v.Y + v.Z*v.Z + v.W*v.W)))
	if length == 0 {
		return a
	}
	return replication.Quat{X: v.X / length, Y: v.Y / length, Z: v.Z / length, W: v.W / length}
}

func distance(a, b replication.Vec3) float64 {
	x, y, z := float64(a.X-b.X), float64(a.Y-b.Y), float64(a.Z-b.Z)
	return math.Sqrt(x*x + y*y + z*z)
}
