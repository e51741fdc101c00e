package server

import (
	"sync"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/internal/kernel"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/internal/wire"
)

// worker is the memory of one goroutine of a tick. In a parallel phase it writes
// only to itself and to its own connections, and reads the rest of the server.
type worker struct {
	s     *Server
	index int
	conn  *conn // the one being filtered
	// next and after are the two connections after the present one, or nil. It asks for their memory meanwhile.
	next, after *conn
	list, hints []uint32 // of slots, and of whatever is being prefetched

	// Filter.
	scanner       scope.Scanner
	flips         []uint32
	entered, left []uint32 // objects, once for each slot opened or closed
	filterBatch   filter.Batch
	asked         mem.Bits // for a rival: the objects that their custom filters pass for conn

	// Prioritize.
	changed, special []uint32
	deliveries       []delivery
	travellers       []uint32 // slots that the next travel message closes
	ranking

	// Serialize.
	selection
	stepEncoder
	encoder         wire.Encoder
	scratch         bitstream.Writer // one body or message
	bodies          []byte           // those too long for a word, for the whole tick
	wanted, encoded int              // deltas, for the last connection
	shared          []sharedBody     // by the ordinal of a changed object
	out             bitstream.Writer // every packet of the tick
	packets         []pair           // their bounds in out, in bytes
	packer
	below  uint32   // the slot after the last delta that this connection has sent in the tick
	steady []uint32 // of those sent, the slots that may join lockstep
	run    run
	tracer *tracer // nil unless there is an OnPacket

	updates, lockstep, limited, relevant int // updates leaves out those in lockstep

	_ [64]byte // keeps the next worker off this one's cache lines
}

// pair is two numbers that are kept together.
type pair struct{ a, b uint32 }

// crew runs all the workers but the first, which is the goroutine that calls Tick.
type crew struct {
	wake []chan func(*worker, *conn)
	done sync.WaitGroup
}

func (s *Server) hire() {
	for i := range s.opt.Workers {
		w := &worker{s: s, index: i, encoder: wire.Encoder{Blocks: &s.rows.Blocks}}
		kernels := kernel.Set{Tier: s.opt.FilterKernels, Custom: s.opt.CustomKernels}
		w.scanner = scope.Scanner{Kernels: kernels, External: w.runCustomFilter}
		w.groups = make([]rankGroup, len(s.rankers))
		if s.opt.OnPacket != nil {
			w.tracer = new(tracer)
		}
		if s.workers = append(s.workers, w); i == 0 {
			continue
		}
		wake := make(chan func(*worker, *conn), 1)
		s.crew.wake = append(s.crew.wake, wake)
		go func() {
			for job := range wake {
				w.work(job)
				s.crew.done.Done()
			}
		}()
	}
}

// Close stops the workers. Later ticks run on one goroutine.
func (s *Server) Close() {
	for _, wake := range s.crew.wake {
		close(wake)
	}
	s.crew.wake = nil
}

// each runs a job for every connection, and returns when all are done.
func (s *Server) each(job func(*worker, *conn)) {
	// OnPacket must run on the caller's goroutine.
	if s.crew.wake == nil || s.opt.OnPacket != nil {
		for _, w := range s.workers {
			w.work(job)
		}
		return
	}
	s.crew.done.Add(len(s.crew.wake))
	for _, wake := range s.crew.wake {
		wake <- job
	}
	s.workers[0].work(job)
	s.crew.done.Wait()
}

func connAt(conns []*conn, n int) *conn {
	if n < len(conns) {
		return conns[n]
	}
	return nil
}

// work takes a fixed share, so that a worker's buffers stop growing and its cache stays warm.
func (w *worker) work(job func(*worker, *conn)) {
	conns, step := w.s.conns, len(w.s.workers)
	for n := w.index; n < len(conns); n += step {
		w.next, w.after = connAt(conns, n+step), connAt(conns, n+2*step)
		job(w, conns[n])
	}
}
