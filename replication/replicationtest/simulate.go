package replicationtest

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest/internal/sim"
)

// SimulateOptions says what Simulate plays.
type SimulateOptions struct {
	// Registry holds the classes and calls to play with. With none, each seed makes up its own.
	Registry *replication.Registry
	// Design is the server's. Scopes must be right in every tick, so give
	// rival.Legacy an IdleRate of at least 60.
	Design replication.Design
	// Seed is the first seed, and Seeds how many to play from it on: 20 by default.
	Seed  uint64
	Seeds int
	// Ticks is how long each script runs with faults, 300 by default. Converging takes more.
	Ticks int
	// Parallel is how many seeds are played at once, 1 by default. With more, the
	// registry's filters, prioritizers and serializers are called from that many goroutines.
	Parallel int
}

// Simulate plays random scripts of every operation over faulty networks, and
// checks the engine's guarantees after every tick. It returns the ticks played.
//
// A failure goes to t.Fatalf, or with a nil t panics. It names the lowest seed
// that fails, and gives that seed's script with the steps that do not matter left
// out. The same seed and Ticks always play the same script.
func Simulate(t TB, o SimulateOptions) int {
	if t == nil {
		t = panics{}
	}
	t.Helper()
	if o.Seeds < 0 || o.Ticks < 0 || o.Parallel < 0 {
		t.Fatalf("replicationtest: Seeds, Ticks and Parallel cannot be negative")
	}
	var (
		next, total atomic.Int64
		workers     sync.WaitGroup
		mu          sync.Mutex
		failure     error
	)
	end := int64(cmp.Or(o.Seeds, 20)) // or the first that has failed
	more := func(i int64) bool {
		mu.Lock()
		defer mu.Unlock()
		return i < end
	}
	for range min(max(o.Parallel, 1), runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := next.Add(1) - 1; more(i); i = next.Add(1) - 1 {
				ticks, err := sim.Run(o.Seed+uint64(i), cmp.Or(o.Ticks, 300), o.Registry, o.Design)
				total.Add(int64(ticks))
				mu.Lock()
				if err != nil && i < end {
					end, failure = i, err
				}
				mu.Unlock()
			}
		})
	}
	if workers.Wait(); failure != nil {
		t.Fatalf("replicationtest: %v", failure)
	}
	return int(total.Load())
}
