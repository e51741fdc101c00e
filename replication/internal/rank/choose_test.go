package rank_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/rank"
	"github.com/replbench/replbench/replication/internal/server/stagetest"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
	. "github.com/replbench/replbench/replication/internal/world/worldtest"
	"github.com/replbench/replbench/replication/priority"
)

func TestChooseTakesTheLargestAccumulatorsWhateverTheLastCutoff(t *testing.T) {
	Seeds(t, 4, func(t *testing.T, r *rand.Rand) {
		s := stagetest.New()
		var objects []core.Object
		for range 700 {
			objects = append(objects, s.Spawn(0))
		}
		numbers := s.Enter(objects...)
		policy := rank.Policy{GeneralOnly: true}
		policy.AddClass(priority.Flat{}, 0)
		ranker := rank.NewRanker(&policy, s.World.World, s.Relations, new(mem.Fetcher), Kernels(), false)
		accumulator := func(n core.Slot) *float32 {
			e, _ := s.Table.Entry(s.Table.Slot(n))
			return e.Priority()
		}
		var state rank.State
		for range 40 {
			most := Pick(r, 1, 5, 1000)
			for _, n := range numbers {
				*accumulator(n) = float32(r.IntN(most))
			}
			ranker.Begin()
			eligible, limit := ranker.Sweep(s.Table, &state, stagetest.Conn, nil), 1+r.IntN(len(numbers))
			ranker.Choose(eligible, limit)

			var chosen []core.Slot
			q := &s.Table.Queues[slots.General]
			for place := range uint32(len(q.Chunks)) * vec.ChunkLen {
				if q.Chosen[place/vec.ChunkLen]>>(place%vec.ChunkLen)&1 != 0 {
					chosen = append(chosen, q.At(place).Slot())
				}
			}
			want := slices.Clone(numbers)
			slices.SortStableFunc(want, func(a, b core.Slot) int {
				return cmp.Compare(*accumulator(b), *accumulator(a))
			})
			slices.Sort(chosen)
			slices.Sort(want[:limit])
			Equal(t, "the slots chosen", chosen, want[:limit])
		}
	})
}
