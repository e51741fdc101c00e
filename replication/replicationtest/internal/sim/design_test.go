package sim

import (
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/rival"
)

// Graph, and Legacy with every object due in every tick, reach the pipeline's
// decisions by other means, so they must send its very packets.
func TestRivalsSendThePipelinesPackets(t *testing.T) {
	seeds := uint64(60)
	if testing.Short() {
		seeds = 6
	}
	for seed := range seeds {
		steps := newGame(seed, nil, replication.Design{}).script(200)
		var want uint32
		for i, design := range []replication.Design{{}, rival.Graph(), rival.Legacy(rival.LegacyOptions{IdleRate: 60})} {
			r := &run{game: newGame(seed, nil, design)}
			if failure := r.play(steps); failure != nil {
				t.Errorf("seed %d: %v breaks %q: %.200s", seed, design, failure.Rule, failure.Text)
				break
			} else if i == 0 {
				want = r.bytes.Sum32()
			} else if r.bytes.Sum32() != want {
				t.Errorf("seed %d: %v and the pipeline sent different packets", seed, design)
			}
		}
	}
}
