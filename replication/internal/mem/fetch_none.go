//go:build (!amd64 && !arm64) || purego

package mem

import "unsafe"

func fetchEach(*unsafe.Pointer, uint)                           {}
func fetchRange(unsafe.Pointer, uintptr)                        {}
func fetchIndexed(unsafe.Pointer, uintptr, unsafe.Pointer, int) {}
