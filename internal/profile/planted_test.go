package profile_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/replbench/replbench/internal/profile"
	"github.com/replbench/replbench/replication/priority"
)

// greedy is a prioritizer that allocates and spins in the measured ticks. It is in
// this package because a profile leaves out the frames of package profile.
type greedy struct {
	calls *atomic.Int64
	spin  int
}

var kept atomic.Pointer[[4096]byte]

func (g greedy) Prioritize(b *priority.Batch) {
	if (priority.Flat{}).Prioritize(b); b.Tick > 15 && b.Tick <= 35 {
		g.calls.Add(1)
		kept.Store(new([4096]byte))
		for n := range g.spin { // Work, and not a wait, so that a busy machine gives as many samples.
			b.Priority[0] = b.Priority[0]*0.5 + float32(1+n&1)
		}
	}
}

// planted returns the count of the samples in greedy, and checks every stack.
func planted(t *testing.T, s profile.Stages) (count int64) {
	for _, sample := range s.Sample {
		names := profile.Functions(sample)
		stack, stage := strings.Join(names, " "), sample.Label["stage"][0]
		if names[len(names)-1] != "["+stage+"]" || strings.Contains(stack, "internal/measure") || strings.Contains(stack, "internal/client") {
			t.Fatalf("a sample of stage %s has the stack %s", stage, stack)
		}
		if slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, "greedy.Prioritize") }) {
			if count += sample.Value[0]; stage != "prioritize" {
				t.Fatalf("the prioritizer is in stage %s: %s", stage, stack)
			}
		}
	}
	return count
}

func TestPlantedCostsLandInTheirStage(t *testing.T) {
	for _, workers := range []string{"1", "2"} {
		s, g := profile.Small(map[string][]string{"workers": {workers}}), greedy{calls: new(atomic.Int64)}
		s.Variant.Server.Priorities = map[string]priority.Prioritizer{"Pawn": &g}
		allocs, err := s.Allocs(t.Context())
		if err != nil || allocs.CheckValid() != nil {
			t.Fatal(err)
		}
		if got := planted(t, allocs); got != g.calls.Load() || got == 0 {
			t.Errorf("%s workers: %d allocations in %d calls", workers, got, g.calls.Load())
		}

		g.spin = 1_000_000
		cpu, err := s.CPU(t.Context(), 0)
		if err != nil || cpu.CheckValid() != nil {
			t.Fatal(err)
		}
		if got := planted(t, cpu); 2*got <= cpu.Samples() || cpu.TopCPU(1)[0].Rows[0][0] != "prioritize" {
			t.Errorf("%s workers: %d of %d samples are in the prioritizer", workers, got, cpu.Samples())
		}
	}
}
