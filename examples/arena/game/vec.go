package game

import (
	"math"

	"github.com/replbench/replbench/replication"
)

// Vec is a point or a direction on the map.
type Vec = replication.Vec2

func Add(a, b Vec) Vec { return Vec{X: a.X + b.X, Y: a.Y + b.Y} }
func Sub(a, b Vec) Vec { return Vec{X: a.X - b.X, Y: a.Y - b.Y} }

// Scale converts each product, or Go would fuse it with a later sum on some processors and not on others.
func Scale(a Vec, k float32) Vec { return Vec{X: float32(a.X * k), Y: float32(a.Y * k)} }

func Dot(a, b Vec) float32 { return float32(a.X*b.X) + float32(a.Y*b.Y) }
func Length(a Vec) float32 { return float32(math.Sqrt(float64(Dot(a, a)))) }

// Heading returns the direction of an angle in degrees, and Bearing the angle of a direction.
func Heading(degrees float32) Vec {
	sin, cos := math.Sincos(float64(degrees) * math.Pi / 180)
	return Vec{X: float32(cos), Y: float32(sin)}
}

func Bearing(a Vec) float32 { return float32(math.Atan2(float64(a.Y), float64(a.X)) * 180 / math.Pi) }

// ViewFrom returns the view of a pawn that stands somewhere and aims at an angle.
func ViewFrom(at Vec, aim float32) replication.View {
	forward := Heading(aim)
	return replication.View{
		Position: replication.Vec3{X: at.X, Y: at.Y},
		Forward:  replication.Vec3{X: forward.X, Y: forward.Y},
	}
}
