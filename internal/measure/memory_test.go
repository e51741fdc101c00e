package measure

import (
	"errors"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/adapter/heap"
)

// If this fails after a change to the engine, fit the constants in memory.go to the figures that it logs.
func TestTheMemoryEstimateMatchesRealRuns(t *testing.T) {
	const ticks = 70 // The history of baselines is full after 64.
	for _, line := range []string{
		"crowd connections=80", "crowd connections=60 engine=legacy",
		"royale scale=0.1 connections=1", "royale scale=0.05 connections=15",
	} {
		job := jobsOf(t, line+" kernels=auto", ticks-1, 1)[0]
		censuses, err := takeCensuses(t.Context(), job)
		if err != nil {
			t.Fatal(err)
		}
		before := heap.Live()
		played, used := 0, 0.0
		series := NewSeries(job, Options{Progress: func(_ string, n int) {
			played += n
			if played == ticks-1 {
				used = heap.Live() - before
			}
		}})
		if err := series.Audit(t.Context()); err != nil {
			t.Fatal(err)
		}
		estimate := censuses[0].liveBytes()
		t.Logf("%s: %+.0f takes %.1f MB, and the estimate is %.1f MB", line, censuses[0], used/1e6, estimate/1e6)
		if estimate < 0.7*used || estimate > 1.8*used {
			t.Errorf("%s: the estimate is %.2f times what was used", line, estimate/used)
		}
	}
}

func TestAJobThatWouldNotFitIsRefusedBeforeAnyTick(t *testing.T) {
	t.Setenv(memoryVariable, "4GiB")
	jobs := append(jobsOf(t, "crowd connections=2 kernels=auto", 1, 1), jobsOf(t, "crowd connections=10000", 1, 1)...)
	_, err := Run(t.Context(), jobs, Options{
		Count:    1,
		Progress: func(step string, _ int) { t.Fatal("it began", step) },
	})
	if !errors.Is(err, ErrMemory) || !strings.Contains(err.Error(), "10000 clients with 10000 in scope each") {
		t.Errorf("got %v", err)
	}
	if err := Observe(t.Context(), jobs[1], jobs[1].Variants[0], Probe{}); !errors.Is(err, ErrMemory) {
		t.Errorf("a probe got %v", err)
	}
}

func TestTheMemoryLimitCanBeSetOrLifted(t *testing.T) {
	job := jobsOf(t, "crowd connections=200 kernels=auto", 1, 1)[0]
	for _, c := range []struct {
		limit  string
		copies int
		want   string
	}{
		{"", 1, ""}, {"", 1e9, "not enough memory"}, {"None", 1e9, ""},
		{"200 MB", 1, ""}, {"200 MB", 4, "4 times over"}, {"lots", 1, "give a size"},
	} {
		t.Setenv(memoryVariable, c.limit)
		err := job.CheckMemory(t.Context(), c.copies)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%d copies under %q: %v", c.copies, c.limit, err)
		}
	}
}
