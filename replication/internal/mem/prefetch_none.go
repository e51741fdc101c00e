//go:build (!amd64 && !arm64) || purego

package mem

import "unsafe"

func prefetchRange(unsafe.Pointer, uintptr) {}

func prefetchEach(unsafe.Pointer, uintptr, uintptr, *uint32, int) {}

func prefetchList(*uintptr, int) {}
