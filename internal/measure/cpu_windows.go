package measure

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// These clocks move in steps of about 16 ms, so only a mean over many ticks is of use.
var (
	kernel32        = windows.NewLazySystemDLL("kernel32.dll")
	getProcessTimes = kernel32.NewProc("GetProcessTimes")
	getThreadTimes  = kernel32.NewProc("GetThreadTimes")
)

func processCPU() time.Duration { return cpuClock(getProcessTimes, windows.CurrentProcess()) }
func threadCPU() time.Duration  { return cpuClock(getThreadTimes, windows.CurrentThread()) }

func cpuClock(times *windows.LazyProc, of windows.Handle) time.Duration {
	var t struct{ created, exited, kernel, user int64 } // in units of 100 ns
	_, _, _ = times.Call(uintptr(of), uintptr(unsafe.Pointer(&t.created)), uintptr(unsafe.Pointer(&t.exited)),
		uintptr(unsafe.Pointer(&t.kernel)), uintptr(unsafe.Pointer(&t.user))) // It cannot fail for the caller's own handles.
	return time.Duration(t.kernel+t.user) * 100
}
