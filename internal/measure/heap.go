package measure

import (
	"runtime"
	"sync"

	"github.com/replbench/replbench/internal/adapter/heap"
)

// allocCounter counts what the server allocates in a tick. It stops the world on both sides
// of the server's timer, since only that gives exact counts. Its methods do nothing on nil.
type allocCounter struct {
	before, after runtime.MemStats
}

func newAllocCounter() *allocCounter {
	spareThreads()
	return new(allocCounter)
}

// spareThreads leaves the runtime with idle threads. Restarting the world may
// otherwise make one, and its allocations would pass for the server's.
var spareThreads = sync.OnceFunc(func() {
	var pinned, done sync.WaitGroup
	n := runtime.GOMAXPROCS(0) + 4
	pinned.Add(n)
	for range n {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			pinned.Done()
			pinned.Wait()
		})
	}
	done.Wait()
})

func (c *allocCounter) start() {
	if c != nil {
		runtime.ReadMemStats(&c.before)
	}
}

func (c *allocCounter) stop() tally {
	if c == nil {
		return tally{}
	}
	runtime.ReadMemStats(&c.after)
	return tally{allocs: c.after.Mallocs - c.before.Mallocs, allocBytes: c.after.TotalAlloc - c.before.TotalAlloc}
}

// weighAndClose returns the bytes of the server's heap. They are what dropping the server
// frees, once all that refers to it has gone.
func (r *rig) weighAndClose() float64 {
	r.net.close()
	r.remote.close()
	r.net = nil
	r.remote = nil
	r.clientSet = clientSet{}
	r.applier = nil
	r.audit = nil
	with := heap.Live()
	r.close()
	return max(with-heap.Live(), 0)
}
