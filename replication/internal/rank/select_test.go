package rank

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTopMatchesASort(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for round := range 2000 {
		keys, levels := make([]uint64, 1+r.IntN(200)), 1+r.IntN(50)
		for i := range keys {
			keys[i] = Key(float32(r.IntN(levels))/4, uint32(i))
		}
		k, sorted := 1+r.IntN(len(keys)), slices.Sorted(slices.Values(keys))
		least, cut := Top(keys, k), len(keys)-k
		slices.Sort(keys[:k])
		slices.Sort(keys[k:])
		if least != sorted[cut] || !slices.Equal(keys[:k], sorted[cut:]) || !slices.Equal(keys[k:], sorted[:cut]) {
			t.Fatalf("round %d: the top %d of %d keys differ from a sort", round, k, len(keys))
		}
	}
}

func TestKeyOrdersByPriorityAndThenLowerIndex(t *testing.T) {
	if keys := []uint64{Key(0, 0), Key(1, 9), Key(1, 2), Key(1.5, 1<<22)}; !slices.IsSorted(keys) || Index(keys[1]) != 9 {
		t.Fatalf("the keys are %x", keys)
	}
}
