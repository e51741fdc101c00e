package sim

import (
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/design"
	"github.com/replbench/replbench/replication/rival"
)

// The slow path, Graph, and Legacy with every object due in every tick reach the pipeline's decisions by other means,
// so they must send its very packets. That also shows that what is on the fast path cannot be told from the bytes.
func TestOtherMeansSendThePipelinesPackets(t *testing.T) {
	seeds := uint64(60)
	if testing.Short() {
		seeds = 6
	}
	designs := []replication.Design{
		{},
		replication.Design(design.SlowPath(design.Design{})),
		rival.Graph(),
		rival.Legacy(rival.LegacyOptions{IdleRate: 60}),
	}
	for seed := range seeds {
		steps := newGame(seed, nil, replication.Design{}).script(200)
		var want uint32
		for i, design := range designs {
			r := &run{game: newGame(seed, nil, design)}
			if failure := r.play(steps); failure != nil {
				t.Errorf("seed %d: %v breaks %q: %.200s", seed, design, failure.Rule, failure.Text)
				break
			} else if i == 0 {
				want = r.bytes.Sum32()
			} else if r.bytes.Sum32() != want {
				t.Errorf("seed %d: design %d (%v) and the pipeline sent different packets", seed, i, design)
			}
		}
	}
}
