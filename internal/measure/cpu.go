package measure

import (
	"runtime"
	"time"
)

// cpuMeter finds the server's whole CPU time: that of every thread of the process,
// in the kernel too, less what the harness does on its own. The harness and the
// tick share one goroutine, which is held to one thread so that they can be told
// apart. Its methods do nothing on nil.
type cpuMeter struct{ sum time.Duration }

// begin starts a tick's period, which end must follow.
func (m *cpuMeter) begin() {
	if m != nil {
		runtime.LockOSThread()
		m.sum = threadCPU() - processCPU()
	}
}

// enter and leave enclose what the harness's goroutine does for the server.
func (m *cpuMeter) enter() {
	if m != nil {
		m.sum -= threadCPU()
	}
}

func (m *cpuMeter) leave() {
	if m != nil {
		m.sum += threadCPU()
	}
}

func (m *cpuMeter) end() time.Duration {
	if m == nil {
		return 0
	}
	defer runtime.UnlockOSThread()
	return m.sum + processCPU() - threadCPU()
}
