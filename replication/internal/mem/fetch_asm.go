//go:build (amd64 || arm64) && !purego

package mem

import "unsafe"

// fetch prefetches n addresses of a ring from an index on, n being at least 1.
// Before each it reads the byte at the address inFlight places earlier, unless that is nil, and so waits for it.
//
//go:noescape
func fetch(ring *[ringLen]unsafe.Pointer, from, n uint)
