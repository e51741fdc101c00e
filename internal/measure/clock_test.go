package measure

import (
	"runtime"
	"testing"
	"time"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication/observe"
)

func TestTheCPUClockLeavesOutTimeOffTheCore(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("its CPU clock is too coarse for three ticks")
	}
	const nap = 20 * time.Millisecond
	for _, cpu := range []bool{false, true} {
		jobs := jobsOf(t, "idle scale=0.01 kernels=auto link=perfect", 1, 3)
		jobs[0].Variants[0].Server.OnStage = func(s observe.Stage) {
			if s == observe.StagePoll {
				time.Sleep(nap)
			}
		}
		run := mustRun(t, jobs, Options{Count: 1, CPUClock: cpu})
		poll := run.Variants[0].Median(results.StageUnit("poll")).Center
		if poll <= 0 || cpu == (poll >= nap.Seconds()) || cpu != (run.Method.Clock == CPUClock) {
			t.Errorf("with the clock %q, a stage that sleeps for %v takes %v s", run.Method.Clock, nap, poll)
		}
	}
}
