package mem

import "unsafe"

// A server's caches go cold between ticks, and a miss costs as much as several hundred instructions, so misses must
// overlap. The functions of this file ask for memory ahead of its use. They change no result.

// Fetcher collects scattered addresses, since Go can prefetch only through a call into assembly.
// The zero Fetcher is ready. Each goroutine needs its own.
type Fetcher struct {
	count uint
	ring  [ringLen]unsafe.Pointer
}

const (
	// ringLen is a power of two. Of more addresses than that, the oldest are forgotten.
	ringLen = 1024
	// longestRange is how much of a slice is fetched. The hardware follows a longer one by itself.
	longestRange = 16 << 10
)

// Fetch adds the cache line at which *p starts.
func Fetch[T any](f *Fetcher, p *T) {
	f.ring[f.count%ringLen] = unsafe.Pointer(p)
	f.count++
}

// Flush asks for the lines that have been added. They may still be on their way when it returns.
func (f *Fetcher) Flush() {
	fetchEach(&f.ring[0], min(f.count, ringLen))
	f.count = 0
}

// FetchValue asks at once for all of *p.
func FetchValue[T any](p *T) { fetchRange(unsafe.Pointer(p), unsafe.Sizeof(*p)) }

// FetchSlice asks at once for all of s, or for the start of a long one.
func FetchSlice[T any](s []T) {
	fetchRange(unsafe.Pointer(unsafe.SliceData(s)), min(uintptr(len(s))*unsafe.Sizeof(s[0]), longestRange))
}

// FetchAt asks at once for the line at which each of some elements of s starts. An index may be out of range.
func FetchAt[T any, I ~uint32](s []T, indexes []I) {
	first, list := unsafe.Pointer(unsafe.SliceData(s)), unsafe.Pointer(unsafe.SliceData(indexes))
	fetchIndexed(first, unsafe.Sizeof(s[0]), list, len(indexes))
}

// FetchAll asks at once for all of s, however long. It is for memory that will not be read in order.
func FetchAll[T any](s []T) {
	fetchRange(unsafe.Pointer(unsafe.SliceData(s)), uintptr(len(s))*unsafe.Sizeof(s[0]))
}
