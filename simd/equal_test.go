package simd

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// eachTrial runs check as a subtest for every kernel on every tier.
func eachTrial(t *testing.T, check func(t *testing.T, tier Tier, trial trial)) {
	for name, trial := range trials {
		for _, tier := range Tiers() {
			t.Run(fmt.Sprintf("%s/%s", name, tier), func(t *testing.T) { check(t, tier, trial) })
		}
	}
}

func requireEqual(t *testing.T, n int, got, want []uint32) {
	t.Helper()
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("n=%d: word %d is %#x, and scalar gives %#x", n, i, got[i], want[i])
		}
	}
}

// Each slice sits at a random place between canaries, which a kernel must not change.
func TestEqualBitsAtAnyAlignment(t *testing.T) {
	eachTrial(t, func(t *testing.T, tier Tier, trial trial) {
		shifts := rand.New(rand.NewPCG(1, 2))
		for seed := range 8 {
			for _, n := range lengths() {
				var margins [][]uint32
				fenced := func(words int) []uint32 {
					start := margin + shifts.IntN(16)
					all := slices.Repeat([]uint32{canary}, start+words+margin)
					margins = append(margins, all[:start], all[start+words:])
					return all[start : start+words]
				}
				requireEqual(t, n, trial(tier, seeded(seed, n, fenced), n), trial(Scalar, seeded(seed, n, plain), n))
				if slices.ContainsFunc(slices.Concat(margins...), func(v uint32) bool { return v != canary }) {
					t.Fatalf("n=%d: wrote outside a slice", n)
				}
			}
		}
	})
}

// The hashes pin the bits across architectures and GOAMD64 levels, which no
// comparison inside one process can. Packets depend on them.
func TestSameBitsOnEveryMachine(t *testing.T) {
	want := map[string]uint64{
		"Cull2D":     0x0860a99088e6847c,
		"Cull3D":     0xff70d79336c0927a,
		"Quantize":   0xcb0ea1efd1517a9a,
		"Quaternion": 0x634f8c9591f98268,
		"Sphere":     0x1193f0a89c963544,
		"View":       0xd93276717c5b52ee,
	}
	for name, trial := range trials {
		for _, tier := range Tiers() {
			var hash uint64
			for _, n := range append(lengths(), 65536) {
				for _, word := range trial(tier, seeded(0, n, plain), n) {
					hash = (hash ^ uint64(word)) * 0x100000001b3
				}
			}
			if hash != want[name] {
				t.Errorf("%s on %s: hash %#016x, want %#016x", name, tier, hash, want[name])
			}
		}
	}
}
