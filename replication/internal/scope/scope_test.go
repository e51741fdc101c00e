package scope

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication/netid"
)

type body struct {
	at       netid.Vec3
	distance float32
	shape    Shape
	place    Place
}

func (b *body) seenFrom(v netid.View) bool {
	dx, dy, dz := b.at.X-v.Position.X, b.at.Y-v.Position.Y, b.at.Z-v.Position.Z
	if b.shape == Disc {
		dz = 0
	}
	return dx*dx+dy*dy+dz*dz <= b.distance*b.distance
}

// Coordinates are whole numbers, so that no rounding is in doubt and many objects lie on an edge.
func TestScanMatchesBruteForceAndReportsEveryFlip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	anywhere := func() netid.Vec3 {
		return netid.Vec3{X: float32(r.IntN(129) - 64), Y: float32(r.IntN(129) - 64), Z: float32(r.IntN(20))}
	}
	g, bodies := NewGrid(), make([]body, 600)
	var viewers [3]Viewer
	var passed [3][600]bool
	var scanner Scanner
	for tick := range 400 {
		for range r.IntN(60) {
			i := 1 + r.IntN(len(bodies)-1)
			b := &bodies[i]
			if b.at = anywhere(); b.place != (Place{}) {
				if g.Move(b.place, b.at) {
					continue
				}
				g.Remove(b.place)
			}
			b.distance, b.shape = float32(1+r.IntN(70)), Shape(r.IntN(2))
			b.place = g.Insert(g.Layer(b.shape, b.distance, r.IntN(2) == 0), uint32(i), b.at, b.distance)
		}
		var flips [3][]uint32
		for n := range viewers {
			if r.IntN(4) == 0 {
				viewers[n].SetViews([]netid.View{{Position: anywhere()}, {Position: anywhere()}}[:r.IntN(3)])
			}
			flips[n] = g.Aim(&viewers[n], nil)
		}
		for n := range viewers {
			v := &viewers[n]
			flips[n] = g.Scan(v, &scanner, flips[n])
			for i, b := range bodies {
				want := b.place != Place{} && slices.ContainsFunc(v.Views, b.seenFrom)
				if got := v.Find(b.place).Passed(); got != want || want != passed[n][i] && !slices.Contains(flips[n], uint32(i)) {
					t.Fatalf("tick %d: %+v passed %v and before that %v, want %v and any flip reported", tick, b, got, passed[n][i], want)
				}
				passed[n][i] = want
			}
		}
		g.Scanned()
	}
}
