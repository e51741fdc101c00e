package adapter

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// cpuClocks reads the CPU time of some processes, each with all its threads.
type cpuClocks []int32

// findClocks returns the clocks of a process and its descendants, since a shell or a launcher may stand between.
func findClocks(pid int) cpuClocks {
	const schedulerClock = 2 // as in clock_getcpuclockid
	clocks := cpuClocks{^int32(pid)<<3 | schedulerClock}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // A thread that has ended has none.
		for word := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(word); err == nil {
				clocks = append(clocks, findClocks(child)...)
			}
		}
	}
	return clocks
}

func (c cpuClocks) read() (sum time.Duration) {
	for _, id := range c {
		var t unix.Timespec
		_ = unix.ClockGettime(id, &t) // A process that has ended counts as zero.
		sum += time.Duration(t.Nano())
	}
	return sum
}
