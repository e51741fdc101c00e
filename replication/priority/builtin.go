package priority

import (
	"cmp"
	"math"

	"github.com/replbench/replbench/replication/internal/kernel"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/simd"
)

// chunk is how many objects a further view is ranked for at a time.
const chunk = 128

// chosenKernels returns the kernels that the batch names.
func (b *Batch) chosenKernels() *kernel.Set {
	b.kernels.Tier = b.Kernels
	b.kernels.Custom = b.CustomKernels
	return &b.kernels
}

func fill(p []float32, v float32) {
	for i := range p {
		p[i] = v
	}
}

func array(v netid.Vec3) [3]float32 { return [3]float32{v.X, v.Y, v.Z} }

func raise(p, to []float32) {
	for i, v := range to {
		p[i] = max(p[i], v)
	}
}

// Prioritize implements Prioritizer.
func (f Flat) Prioritize(b *Batch) { fill(b.Priority, cmp.Or(f.Priority, 1)) }

// Prioritize implements Prioritizer.
func (s Sphere) Prioritize(b *Batch) {
	k := simd.Sphere{
		InnerRadius: cmp.Or(s.InnerRadius, 20), OuterRadius: cmp.Or(s.OuterRadius, 100),
		Inner: cmp.Or(s.Inner, 1), Outer: cmp.Or(s.Outer, 0.2), Outside: cmp.Or(s.Outside, 0.1),
	}
	if len(b.Views) == 0 {
		fill(b.Priority, k.Outside)
		return
	}
	k.Eye = array(b.Views[0].Position)
	kernels := b.chosenKernels()
	kernels.Sphere(b.Priority, b.X, b.Y, b.Z, &k)
	for _, view := range b.Views[1:] {
		k.Eye = array(view.Position)
		for i := 0; i < len(b.X); i += chunk {
			j := min(i+chunk, len(b.X))
			kernels.Sphere(b.further[:j-i], b.X[i:j], b.Y[i:j], b.Z[i:j], &k)
			raise(b.Priority[i:], b.further[:j-i])
		}
	}
}

// Prioritize implements Prioritizer.
func (v View) Prioritize(b *Batch) {
	k := simd.View{
		InnerRadius: cmp.Or(v.InnerRadius, 20), OuterRadius: cmp.Or(v.OuterRadius, 50),
		ConeCos:    float32(math.Cos(float64(cmp.Or(v.ConeAngle, 90)) * (math.Pi / 360))),
		ConeLength: cmp.Or(v.ConeLength, 150), SightRadius: cmp.Or(v.SightRadius, 2),
		Inner: cmp.Or(v.Inner, 1), Outer: cmp.Or(v.Outer, 0.3), ConeNear: cmp.Or(v.ConeNear, 1),
		ConeFar: cmp.Or(v.ConeFar, 0.2), Sight: cmp.Or(v.Sight, 1), Outside: cmp.Or(v.Outside, 0.1),
	}
	if len(b.Views) == 0 {
		fill(b.Priority, k.Outside)
		return
	}
	k.Eye, k.Forward = array(b.Views[0].Position), array(b.Views[0].Forward)
	kernels := b.chosenKernels()
	kernels.View(b.Priority, b.X, b.Y, b.Z, &k)
	for _, view := range b.Views[1:] {
		k.Eye, k.Forward = array(view.Position), array(view.Forward)
		for i := 0; i < len(b.X); i += chunk {
			j := min(i+chunk, len(b.X))
			kernels.View(b.further[:j-i], b.X[i:j], b.Y[i:j], b.Z[i:j], &k)
			raise(b.Priority[i:], b.further[:j-i])
		}
	}
}

// Prioritize implements Prioritizer. An error that grows steadily makes the sum
// grow with the square of the wait, so each object is sent at a rate that goes
// with the root of its speed over its distance. That split of a fixed number of
// sends gives the least weighted error.
func (e Error) Prioritize(b *Batch) {
	perError, near, least := 1/cmp.Or(e.Tolerance, 0.02), cmp.Or(e.Near, 10), cmp.Or(e.Least, 0.2)
	const stillMissing = 10
	missing := cmp.Or(e.Missing, 2)
	for i := range b.Priority {
		at := netid.Vec3{X: b.X[i], Y: b.Y[i], Z: b.Z[i]}
		nearest := float32(math.MaxFloat32)
		for _, view := range b.Views {
			nearest = min(nearest, distanceSq(at, view.Position))
		}
		wrong := distanceSq(at, b.Sent[i])
		if wrong != wrong {
			// One send puts a still object right for good, and a moving one only for a moment.
			if wrong = missing * missing; !b.Moved[i] {
				wrong *= stillMissing * stillMissing
			}
		}
		b.Priority[i] = max(float32(math.Sqrt(float64(wrong/max(nearest, near*near))))*perError, least)
	}
}

func distanceSq(a, b netid.Vec3) float32 {
	dx, dy, dz := a.X-b.X, a.Y-b.Y, a.Z-b.Z
	return float32(dx*dx) + float32(dy*dy) + float32(dz*dz)
}

// Prioritize implements Prioritizer. The turns themselves bound each wait, so a
// class that names a CountLimit is exempt from Floor.
func (c CountLimit) Prioritize(b *Batch) {
	fill(b.Priority, 0)
	for range min(cmp.Or(c.Count, 2), len(b.Priority)) {
		best, oldest := 0, int64(-1)
		for i, p := range b.Priority {
			age := int64(b.Tick - b.LastSent[i])
			if c.RoundRobin {
				age = int64(b.Waited[i])
			}
			if p == 0 && age > oldest {
				best, oldest = i, age
			}
		}
		b.Priority[best] = 1
	}
}
