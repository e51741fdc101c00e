//go:build (amd64 || arm64) && !purego

package mem

import "unsafe"

// fetchEach prefetches n addresses.
//
//go:noescape
func fetchEach(addresses *unsafe.Pointer, n uint)

// fetchRange prefetches every line of so many bytes.
//
//go:noescape
func fetchRange(p unsafe.Pointer, bytes uintptr)

// fetchIndexed prefetches the elements of an array that n indexes of 32 bits name.
//
//go:noescape
func fetchIndexed(first unsafe.Pointer, size uintptr, indexes unsafe.Pointer, n int)
