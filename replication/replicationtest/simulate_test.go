package replicationtest_test

import (
	"flag"
	"runtime"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/design"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/rival"
)

var (
	firstSeed = flag.Uint64("sim.seed", 0, "the first seed of TestSimulate")
	seeds     = flag.Int("sim.seeds", 0, "how many seeds TestSimulate plays; by default 400, or 60 with -short")
	ticks     = flag.Int("sim.ticks", 200, "how long each script of TestSimulate runs with faults")
	total     = flag.Int("sim.total", 0, "makes TestSimulate go on to further seeds until it has played so many ticks")
	engine    = flag.String("sim.engine", "pipeline", "the design of TestSimulate: pipeline, legacy, graph or snapshot")
	slow      = flag.Bool("sim.slow", false, "whether TestSimulate forces every slot off the fast path")
)

func TestSimulate(t *testing.T) {
	chosen, ok := map[string]replication.Design{
		"pipeline": {},
		"legacy":   rival.Legacy(rival.LegacyOptions{IdleRate: 60}),
		"graph":    rival.Graph(),
		"snapshot": rival.Snapshot(),
	}[*engine]
	if !ok {
		t.Fatalf("-sim.engine is %q: choose pipeline, legacy, graph or snapshot", *engine)
	}
	if *slow {
		chosen = replication.Design(design.SlowPath(design.Design(chosen)))
	}
	o := replicationtest.SimulateOptions{
		Design:   chosen,
		Seed:     *firstSeed,
		Seeds:    *seeds,
		Ticks:    *ticks,
		Parallel: runtime.GOMAXPROCS(0),
	}
	switch {
	case o.Seeds != 0:
	case testing.Short():
		o.Seeds = 60
	default:
		o.Seeds = 400
	}
	for played := 0; played == 0 || played < *total; {
		played += replicationtest.Simulate(t, o)
		o.Seed += uint64(o.Seeds)
		t.Logf("passed %d ticks over %d seeds from %d", played, o.Seed-*firstSeed, *firstSeed)
	}
}
