package mem

import "unsafe"

// A server's caches go cold between ticks, and a miss costs as much as a few
// hundred instructions. These ask for many lines at once, so that the misses
// overlap. They are hints: they never fault, and change no result.

// Prefetch asks for all of s.
func Prefetch[T any](s []T) {
	var elem T
	if len(s) > 0 {
		prefetchRange(unsafe.Pointer(unsafe.SliceData(s)), uintptr(len(s))*unsafe.Sizeof(elem))
	}
}

// PrefetchValue asks for all of *p.
func PrefetchValue[T any](p *T) { prefetchRange(unsafe.Pointer(p), unsafe.Sizeof(*p)) }

// PrefetchAt asks for the first and the last of width elements of s from each index.
func PrefetchAt[T any](s []T, indexes []uint32, width int) {
	var elem T
	if size := unsafe.Sizeof(elem); len(indexes) > 0 {
		prefetchEach(unsafe.Pointer(unsafe.SliceData(s)), size, uintptr(width)*size-1, unsafe.SliceData(indexes), len(indexes))
	}
}
