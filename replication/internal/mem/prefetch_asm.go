//go:build (amd64 || arm64) && !purego

package mem

import "unsafe"

//go:noescape
func prefetchRange(p unsafe.Pointer, bytes uintptr)

// prefetchEach asks for the bytes at 0 and at last of n elements, n being at least 1.
//
//go:noescape
func prefetchEach(base unsafe.Pointer, stride, last uintptr, indexes *uint32, n int)

// prefetchList asks for the bytes at n addresses, n being at least 1.
//
//go:noescape
func prefetchList(addresses *uintptr, n int)
