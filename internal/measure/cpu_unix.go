//go:build !windows

package measure

import (
	"time"

	"golang.org/x/sys/unix"
)

func processCPU() time.Duration { return cpuClock(unix.CLOCK_PROCESS_CPUTIME_ID) }
func threadCPU() time.Duration  { return cpuClock(unix.CLOCK_THREAD_CPUTIME_ID) }

func cpuClock(id int32) time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(id, &t) // Every supported system has both clocks.
	return time.Duration(t.Nano())
}
