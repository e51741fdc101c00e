package replicationtest_test

import (
	"flag"
	"runtime"
	"testing"

	"github.com/replbench/replbench/replication/replicationtest"
)

var (
	firstSeed = flag.Uint64("sim.seed", 0, "the first seed of TestSimulate")
	seeds     = flag.Int("sim.seeds", 0, "how many seeds TestSimulate plays; by default 400, or 60 with -short")
	ticks     = flag.Int("sim.ticks", 200, "how long each script of TestSimulate runs with faults")
)

func TestSimulate(t *testing.T) {
	o := replicationtest.SimulateOptions{Seed: *firstSeed, Seeds: *seeds, Ticks: *ticks, Parallel: runtime.GOMAXPROCS(0)}
	if o.Seeds == 0 {
		if o.Seeds = 400; testing.Short() {
			o.Seeds = 60
		}
	}
	t.Logf("passed %d ticks over %d seeds from %d", replicationtest.Simulate(t, o), o.Seeds, o.Seed)
}
