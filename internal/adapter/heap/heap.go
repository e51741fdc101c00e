// Package heap weighs the Go heap, in the same way for the lab's own process and for its adapter.
package heap

import "runtime"

// Live collects all garbage, and returns the bytes that are left.
func Live() float64 {
	runtime.GC()
	runtime.GC() // Pools and finalizers take a second cycle.
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}
