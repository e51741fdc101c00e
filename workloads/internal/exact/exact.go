// Package exact is arithmetic that gives the same bits on every architecture.
//
// Go may fuse a product into a following sum, and does so inside package math.
// So a workload puts every product that meets a sum through Mul, and takes from
// math only the functions that round exactly. Angles are in turns.
package exact

import "math"

// Mul returns a times b, rounded: its conversion forbids fusing.
func Mul(a, b float64) float64 { return float64(a * b) }

// Length returns the length of a vector.
func Length(x, y float64) float64 { return math.Sqrt(Mul(x, x) + Mul(y, y)) }

// Wrap returns an angle as -0.5 to 0.5.
func Wrap(a float64) float64 { return a - math.RoundToEven(a) }

// Sin is within 4e-6 of the sine.
func Sin(a float64) float64 {
	a = Wrap(a)
	x := Mul(math.Copysign(0.25-math.Abs(math.Abs(a)-0.25), a), 2*math.Pi)
	xx := Mul(x, x)
	return Mul(x, 1+Mul(xx, -1.0/6+Mul(xx, 1.0/120+Mul(xx, -1.0/5040+Mul(xx, 1.0/362880)))))
}

// Cos is within 4e-6 of the cosine.
func Cos(a float64) float64 { return Sin(a + 0.25) }
