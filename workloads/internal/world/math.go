package world

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/replbench/replbench/workloads/internal/exact"
	"github.com/replbench/replbench/workloads/internal/scenario"
)

// A world must come out the same on every architecture, so all its arithmetic
// is that of package exact. Angles are in turns.

func mul(a, b float64) float64    { return exact.Mul(a, b) }
func length(x, y float64) float64 { return exact.Length(x, y) }
func wrap(a float64) float64      { return exact.Wrap(a) }
func sin(a float64) float64       { return exact.Sin(a) }
func cos(a float64) float64       { return exact.Cos(a) }

func clamp(v, limit float64) float64 { return min(max(v, -limit), limit) }

// incline returns the angle of a slope, within two degrees at any steepness.
func incline(rise, run float64) float64 {
	sine := rise / max(length(rise, run), 1e-9)
	cube := mul(sine, mul(sine, sine))
	return mul(sine+mul(cube, 0.1+mul(0.44, mul(cube, sine))), 1/(2*math.Pi))
}

// dice is the world's one source of chance.
type dice struct{ rand.PCG }

// unit returns a number in [0, 1).
func (d *dice) unit() float64 { return mul(float64(d.Uint64()>>11), 1.0/(1<<53)) }

func (d *dice) between(lo, hi float64) float64 { return lo + mul(d.unit(), hi-lo) }

func (d *dice) within(r scenario.Range) float64 { return d.between(r.Lo, r.Hi) }

// whole returns a whole number of r, both ends included.
func (d *dice) whole(r scenario.Range) float64 { return min(math.Floor(d.between(r.Lo, r.Hi+1)), r.Hi) }

// below returns a whole number in [0, n).
func (d *dice) below(n int) int {
	hi, _ := bits.Mul64(d.Uint64(), uint64(n))
	return int(hi)
}

// spread maps 0, 1, 2 and so on to numbers in [0, 1) that fill it evenly, so
// that a share holds in any run of them however short.
func spread(i int) float64 {
	v := mul(float64(i), math.Phi-1)
	return v - math.Floor(v)
}
