//go:build linux || darwin

package simd

import (
	"os"
	"runtime/debug"
	"syscall"
	"testing"
	"unsafe"
)

// guarded returns words between two pages that fault on any access.
func guarded(t *testing.T) []uint32 {
	page := os.Getpagesize()
	size := 8 * page
	memory, err := syscall.Mmap(-1, 0, size+2*page, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Munmap(memory) })
	if err := syscall.Mprotect(memory[page:page+size], syscall.PROT_READ|syscall.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	return unsafe.Slice((*uint32)(unsafe.Pointer(&memory[page])), size/4)
}

func TestGuardPages(t *testing.T) {
	var regions [8][]uint32
	for i := range regions {
		regions[i] = guarded(t)
	}
	eachTrial(t, func(t *testing.T, tier Tier, trial trial) {
		debug.SetPanicOnFault(true)
		for _, atEnd := range []bool{false, true} {
			for _, n := range lengths() {
				used := 0
				against := func(words int) []uint32 {
					region := regions[used]
					used++
					if atEnd {
						return region[len(region)-words:]
					}
					return region[:words]
				}
				requireEqual(t, n, trial(tier, seeded(0, n, against), n), trial(Scalar, seeded(0, n, plain), n))
			}
		}
	})
}
