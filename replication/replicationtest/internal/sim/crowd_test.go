package sim

import (
	"flag"
	"testing"
)

var (
	crowds     = flag.Uint64("sim.crowds", 2, "how many seeds TestCrowds plays")
	firstCrowd = flag.Uint64("sim.seed", 0, "the first seed of TestCrowds")
)

// TestCrowds gives every seed a crowd, which Run does for about one in a hundred.
func TestCrowds(t *testing.T) {
	ticks := 0
	for i := range *crowds {
		seed := *firstCrowd + i
		ran, err := game{seed: seed, shape: crowdShape(seed)}.check(crowdTicks)
		if err != nil {
			t.Fatal(err)
		}
		ticks += ran
	}
	t.Logf("passed %d ticks over %d crowds", ticks, *crowds)
}
