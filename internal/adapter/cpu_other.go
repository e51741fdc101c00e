//go:build !linux

package adapter

import "time"

// cpuClocks is always empty here: only on Linux does the lab read another process's CPU time.
type cpuClocks []int32

func findClocks(int) cpuClocks { return nil }

func (cpuClocks) read() time.Duration { return 0 }
