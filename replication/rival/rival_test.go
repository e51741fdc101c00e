package rival_test

import (
	"flag"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/rival"
)

var seeds = flag.Int("seeds", 40, "how many random scripts each design plays")

// exact are the designs whose scope is the pipeline's in every tick.
var exact = []replication.Design{rival.Legacy(rival.LegacyOptions{IdleRate: 60}), rival.Graph(), rival.Snapshot()}

func TestGuaranteesHoldOnRandomScripts(t *testing.T) {
	for _, design := range exact {
		t.Run(design.String(), func(t *testing.T) {
			o := replicationtest.SimulateOptions{Design: design, Seed: 1000, Seeds: *seeds}
			if testing.Short() {
				o.Seeds = 4
			}
			replicationtest.Simulate(t, o)
		})
	}
}
