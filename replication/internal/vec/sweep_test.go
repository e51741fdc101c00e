package vec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/simd"
)

func pick[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }

func randomStrip(r *rand.Rand, objects int, now core.Tick) []Chunk {
	strip := make([]Chunk, 1+r.IntN(Strip))
	for k := range strip {
		for i := range ChunkLen {
			chunk := &strip[k]
			chunk.Object[i] = core.Object(r.IntN(objects))
			chunk.Mask[i] = core.Mask(r.Uint32() & r.Uint32())
			chunk.Slot[i] = core.Slot(r.IntN(1<<22)) | pick(r, 0, 0, Owned)
			if r.IntN(3) > 0 {
				chunk.Since[i] = now - core.Tick(r.IntN(3*RenewTicks))
				chunk.Priority[i] = pick(r, 0, 0.5, Eligible-0.25, 3*r.Float32())
			}
		}
	}
	return strip
}

// The expected values are worked out here in the plainest way, so this also checks the scalar tier.
func TestEveryTierSweepsAsDefined(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	for _, tier := range simd.Tiers() {
		r, sweeper := rand.New(rand.NewPCG(3, 4)), Sweeper{tier}
		for range 300 {
			spots := make([]Spot, 100)
			for i := range spots {
				position := netid.Vec3{X: r.Float32(), Y: r.Float32(), Z: r.Float32()}
				spots[i] = Spot{position, pick[core.Mask](r, 0, 0, 1, 2, 1<<31)}
			}
			var priorities [Strip * ChunkLen]float32
			for i := range priorities {
				priorities[i] = pick(r, r.Float32(), 0.25, 0, -1, nan, inf, 2e6)
			}
			now := pick[core.Tick](r, 1000, 1<<31, 1<<32-200) + core.Tick(r.IntN(RenewTicks))
			gains := Gains{Floor: pick[float32](r, 0, 1.0/64), Ceiling: 1e6, OwnerBoost: 2}
			before := randomStrip(r, len(spots), now)
			strip := slices.Clone(before)

			var gathered Columns
			var selected [Strip]uint16
			anyFlagged := sweeper.Gather(strip, spots, now, &gathered)
			eligible := sweeper.Accumulate(strip, &priorities, &gains)
			chosen := sweeper.Select(strip, 1.5, selected[:])

			wantFlagged := false
			for n := range len(strip) * ChunkLen {
				k, i := n/ChunkLen, n%ChunkLen
				old, spot := &before[k], spots[before[k].Object[i]]
				since, sum := old.Since[i], float32(0)
				if since == 0 && spot.Changed&old.Mask[i] != 0 {
					since = now
				}
				if since != 0 {
					gain := gains.Clamp(priorities[n])
					if old.Slot[i]&Owned != 0 {
						gain += gains.OwnerBoost
					}
					sum = old.Priority[i] + gain
				}
				if sum >= Eligible {
					eligible--
				}
				if sum >= 1.5 {
					chosen--
				}
				flagged := since != 0 && (now-since+1)%RenewTicks == 0
				wantFlagged = wantFlagged || flagged
				if strip[k].Since[i] != since || strip[k].Priority[i] != sum ||
					(netid.Vec3{X: gathered.X[n], Y: gathered.Y[n], Z: gathered.Z[n]}) != spot.Position ||
					gathered.Flagged[k]>>i&1 != 0 != flagged || selected[k]>>i&1 != 0 != (sum >= 1.5) {
					t.Fatalf("%v, entry %d in tick %d: since %d and priority %v, want %d and %v, or a wrong position or flag",
						tier, n, now, strip[k].Since[i], strip[k].Priority[i], since, sum)
				}
			}
			if eligible != 0 || chosen != 0 || anyFlagged != wantFlagged {
				t.Fatalf("%v: the count is off by %d, and Gather reports %v, want %v", tier, eligible, anyFlagged, wantFlagged)
			}
		}
	}
}
