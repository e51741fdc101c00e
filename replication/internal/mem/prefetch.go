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
func PrefetchAt[T any, I ~uint32](s []T, indexes []I, width int) {
	var elem T
	if len(indexes) == 0 {
		return
	}
	size := unsafe.Sizeof(elem)
	first := (*uint32)(unsafe.Pointer(unsafe.SliceData(indexes)))
	prefetchEach(unsafe.Pointer(unsafe.SliceData(s)), size, uintptr(width)*size-1, first, len(indexes))
}

// Hints gathers addresses that lie in no one slice, so that one call can ask for them all.
type Hints struct {
	addresses [64]uintptr
	n         uint
}

// Hint adds the cache line at which *p starts.
func Hint[T any](h *Hints, p *T) {
	h.addresses[h.n%uint(len(h.addresses))] = uintptr(unsafe.Pointer(p))
	h.n++
	if h.n == uint(len(h.addresses)) {
		h.Flush()
	}
}

// Flush asks for the lines that have been added.
func (h *Hints) Flush() {
	if h.n > 0 {
		prefetchList(&h.addresses[0], int(h.n))
		h.n = 0
	}
}
