package world

import (
	"math"

	"github.com/replbench/replbench/workloads/internal/scenario"
)

// terrain is the ground and the places on it.
type terrain struct {
	half  float64 // of the map's side
	waves [4]wave
	towns []region
	zone  region
}

// wave is one of the plane waves that add up to the hills.
type wave struct{ kx, ky, phase, height float64 }

// region is a circle, or the whole map if its radius is zero.
type region struct{ x, y, radius float64 }

func newTerrain(m scenario.Map, d *dice) terrain {
	t := terrain{half: mul(m.Size, 0.5), zone: region{radius: m.ZoneRadius}}
	// Each wave is shorter and lower than the last, down to bumps that a runner crosses in seconds.
	for i, w := range [4]struct{ frequency, share float64 }{{1, 0.55}, {1.7, 0.3}, {5.3, 0.13}, {29, 0.02}} {
		heading, k := d.unit(), w.frequency/m.HillSize
		t.waves[i] = wave{mul(k, cos(heading)), mul(k, sin(heading)), d.unit(), mul(mul(m.Hills, 0.5), w.share)}
	}
	// A town takes a random place in a random cell of a grid, so that towns overlap only on a crowded map.
	side := int(math.Ceil(math.Sqrt(float64(m.Towns))))
	cell, cells := m.Size/float64(max(side, 1)), newDeck(side*side)
	slack, limit := max(mul(cell, 0.5)-m.TownRadius, 0), t.half-m.TownRadius
	for i := range m.Towns {
		n := cells.draw(i, d)
		x := mul(float64(n%side)+0.5, cell) - t.half + d.between(-slack, slack)
		y := mul(float64(n/side)+0.5, cell) - t.half + d.between(-slack, slack)
		t.towns = append(t.towns, region{clamp(x, limit), clamp(y, limit), m.TownRadius})
	}
	return t
}

// ground returns the height at a point, from 0 to the height of the hills.
func (t *terrain) ground(x, y float64) (z float64) {
	for i := range t.waves {
		w := &t.waves[i]
		z += mul(w.height, 1+sin(mul(w.kx, x)+mul(w.ky, y)+w.phase))
	}
	return z
}

// point returns a random place in a region.
func (t *terrain) point(r region, d *dice) (x, y float64) {
	if r.radius == 0 {
		return d.between(-t.half, t.half), d.between(-t.half, t.half)
	}
	heading, distance := d.unit(), mul(r.radius, math.Sqrt(d.unit()))
	return r.x + mul(distance, cos(heading)), r.y + mul(distance, sin(heading))
}

// confine returns the place in a region that is nearest to a point.
func (t *terrain) confine(r region, x, y float64) (float64, float64) {
	if r.radius > 0 {
		if away := length(x-r.x, y-r.y); away > r.radius {
			x, y = r.x+mul(x-r.x, r.radius/away), r.y+mul(y-r.y, r.radius/away)
		}
	}
	return clamp(x, t.half), clamp(y, t.half)
}
