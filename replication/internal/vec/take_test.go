package vec

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/simd"
)

// Folding now and then must give the baseline and the gap that acknowledging each update in turn would.
func TestFoldingEqualsAcknowledgingInTurn(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		start := pick[core.Tick](r, 1, 1<<31-100, 1<<32-1000)
		acks := Acks{Sent: start, Base: start, Fresh: start}
		want := acks
		roundTrip := core.Tick(1 + r.IntN(FlightTicks-1))
		rate := pick(r, 1, 2, 10, 300)
		sent := map[core.Tick]bool{}
		for now := start + roundTrip + 1; now < start+700; now++ {
			known := now - roundTrip
			if sent[known] && r.IntN(4) == 0 {
				acks.Forget(known)
			} else if sent[known] {
				want.Flight = uint32(min(known-want.Base, 254))
				want.Base = known
			}
			if r.IntN(rate) > 0 {
				continue
			}
			acks.Fold(known)
			if acks.Base != want.Base || acks.Fresh != want.Base || acks.Gap() != want.Flight {
				t.Fatalf("in tick %d: %+v, want the base %d and the gap %d", now, acks, want.Base, want.Flight)
			}
			acks.Send(now)
			sent[now] = true
		}
	}
}

func TestEveryTierTakesAsTheScalarTierDoes(t *testing.T) {
	for _, tier := range simd.Tiers() {
		r := rand.New(rand.NewPCG(7, 8))
		for range 300 {
			now := pick[core.Tick](r, 100_000, 1<<31+3, 1<<32-1)
			known := now - core.Tick(1+r.IntN(40))
			want := randomStrip(r, 100, now)
			chosen := make([]uint16, len(want))
			for k := range want {
				chosen[k] = pick(r, 0, 0xFFFF, 0xFF00, uint16(r.Uint32()), uint16(r.Uint32()&r.Uint32()))
				for i := range uint32(ChunkLen) {
					sent := now - core.Tick(1+r.IntN(pick(r, 3, 50, 70_000)))
					base := sent - core.Tick(pick(r, 0, 30, 400))
					flight := pick(r, 0, 0x100, r.Uint32(), r.Uint32()&r.Uint32()&r.Uint32(), 1<<31|Copied)
					want[k].SetAcks(i, Acks{sent, base, base + core.Tick(r.IntN(2)), flight})
					want[k].Since[i] = now - core.Tick(r.IntN(80))
					want[k].Slot[i] |= pick(r, 0, Irregular)
				}
			}
			got := slices.Clone(want)
			var a, b Taken
			n := Sweeper{tier}.Take(got, chosen, now, known, &a)
			if n != takeScalar(want, chosen, now, known, &b) || !slices.Equal(got, want) {
				t.Fatalf("%v: Take counts %d, or leaves other entries", tier, n)
			}
			for i := range n {
				if a.Object[i] != b.Object[i] || a.Mask[i] != b.Mask[i] || a.Since[i] != b.Since[i] || a.Sent[i] != b.Sent[i] ||
					a.Priority[i] != b.Priority[i] || a.Slot[i] != b.Slot[i] || a.Baseline[i] != b.Baseline[i] {
					t.Fatalf("%v: Take differs in entry %d, with the baseline %#x, want %#x", tier, i, a.Baseline[i], b.Baseline[i])
				}
			}
		}
	}
}
