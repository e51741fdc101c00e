//go:build (!amd64 && !arm64) || purego

package mem

import "unsafe"

func fetch(*[ringLen]unsafe.Pointer, uint, uint) {}
