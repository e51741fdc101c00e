package mem

import "unsafe"

// Fetcher brings memory into the cache ahead of its use. It changes no result.
//
// A server's caches go cold between ticks, and a miss costs as much as several hundred instructions, so misses must
// overlap. But a core tracks only about two dozen at once, and some drop any prefetch beyond that. So a Fetcher keeps a
// queue of addresses, and starts each only once an earlier one has arrived. Its user adds addresses in bulk, starts a few
// at a time with Advance in the course of other work, and starts the rest with Flush.
//
// The zero Fetcher is ready. Each goroutine needs its own.
type Fetcher struct {
	// added and started count addresses without wrapping to the length of the ring.
	added, started uint
	ring           [ringLen]unsafe.Pointer
}

const (
	// ringLen is a power of two. Of more addresses than that, the oldest are forgotten.
	ringLen = 1024
	// inFlight is how many misses are outstanding at most.
	inFlight = 20

	lineBytes = 64
	// longestRange is how much of a slice is fetched. The hardware follows a longer one by itself.
	longestRange = ringLen / 4 * lineBytes
)

func (f *Fetcher) add(p unsafe.Pointer) {
	f.ring[f.added%ringLen] = p
	f.added++
}

// Advance starts up to n of the addresses that wait.
func (f *Fetcher) Advance(n uint) {
	if f.started != f.added {
		f.start(n)
	}
}

// Flush starts all the addresses that wait. The last of them may still be on their way when it returns.
func (f *Fetcher) Flush() { f.Advance(ringLen) }

func (f *Fetcher) start(n uint) {
	if f.added-f.started > ringLen {
		f.started = f.added - ringLen
	}
	n = min(n, f.added-f.started)
	fetch(&f.ring, f.started, n)
	f.started += n
}

// makeRoom keeps a long list from overrunning the ring.
func (f *Fetcher) makeRoom() {
	if f.added-f.started >= ringLen/2 {
		f.Flush()
	}
}

// Fetch adds the cache line at which *p starts.
func Fetch[T any](f *Fetcher, p *T) { f.add(unsafe.Pointer(p)) }

// FetchValue adds all of *p.
func FetchValue[T any](f *Fetcher, p *T) { f.addRange(unsafe.Pointer(p), unsafe.Sizeof(*p)) }

// FetchSlice adds all of s, or the start of a long one.
func FetchSlice[T any](f *Fetcher, s []T) {
	f.addRange(unsafe.Pointer(unsafe.SliceData(s)), uintptr(len(s))*unsafe.Sizeof(s[0]))
}

func (f *Fetcher) addRange(p unsafe.Pointer, bytes uintptr) {
	if bytes == 0 {
		return
	}
	f.makeRoom()
	added := f.added
	f.ring[added%ringLen] = p
	added++
	for offset := lineBytes - uintptr(p)%lineBytes; offset < min(bytes, longestRange); offset += lineBytes {
		f.ring[added%ringLen] = unsafe.Add(p, offset)
		added++
	}
	f.added = added
}

// FetchAt adds the line at which each of some elements of s starts. It skips any index that s does not have.
func FetchAt[T any, I ~uint32](f *Fetcher, s []T, indexes []I) {
	for _, i := range indexes {
		if int(i) < len(s) {
			f.add(unsafe.Pointer(&s[i]))
			f.makeRoom()
		}
	}
}
