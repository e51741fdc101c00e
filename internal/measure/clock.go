package measure

import (
	"fmt"
	"runtime"
	"strings"
	"time"
)

// CPUClock is the name of the clock that Options.CPUClock selects.
const CPUClock = "cpu"

// ParseClock reads the value of --clock, and reports whether it names the CPU clock.
func ParseClock(text string) (cpu bool, err error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "", "wall":
		return false, nil
	case CPUClock:
		return true, nil
	}
	return false, fmt.Errorf("unknown clock %q: choose from wall, cpu", text)
}

var epoch = time.Now()

// clock reads only the monotonic clock, which costs half of time.Now.
func clock() time.Duration { return time.Since(epoch) }

// cpuClockFor returns the clock that counts the CPU time of a variant's tick, and none of the
// time for which other programs ran. Without workers that is the clock of the calling thread,
// to which the goroutine must be locked. With them it is the sum over the whole process.
func cpuClockFor(v *Variant) func() time.Duration {
	if v.Server.Workers > 1 {
		return processCPU
	}
	return threadCPU
}

// ClockStep returns the least time that the wall clock can tell from none.
func ClockStep() time.Duration { return clockStep(clock) }

func clockStep(read func() time.Duration) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	least := time.Hour
	for range 16 {
		from := read()
		to := from
		for to == from {
			to = read()
		}
		least = min(least, to-from)
	}
	return least
}
