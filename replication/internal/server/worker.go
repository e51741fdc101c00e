package server

import (
	"sync"

	"github.com/replbench/replbench/replication/internal/delta"
	"github.com/replbench/replbench/replication/internal/design"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/packet"
	"github.com/replbench/replbench/replication/internal/rank"
	"github.com/replbench/replbench/replication/internal/reliable"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/observe"
)

// worker is the memory of one goroutine of a tick. While the workers run, each writes to its own buffers and
// connections, and to the shared arenas, which have a lock. It only reads the rest of the server.
type worker struct {
	server *Server
	index  int

	evaluator *scope.Evaluator
	ranker    *rank.Ranker
	messages  *reliable.Writer
	encoder   *delta.Encoder
	packets   *packet.Writer
	tracer    packet.Tracer
	link      design.Link
	stats     observe.Stats
	fetcher   *mem.Fetcher
}

// stage is a worker's part in one stage of a tick.
type stage func(*worker)

// pool runs all the workers but the first, which is the goroutine that calls Tick.
type pool struct {
	wake []chan stage
	done sync.WaitGroup
}

func (s *Server) startWorkers(codec *delta.Codec, traits design.Traits) {
	o := &s.opt
	for i := range o.Workers {
		w := &worker{server: s, index: i, fetcher: s.fetchers[i]}
		w.evaluator = scope.NewEvaluator(&s.rules, o.kernels(o.FilterKernels))
		priorityKernels := o.kernels(o.PriorityKernels)
		w.ranker = rank.NewRanker(&s.policy, s.world, s.relations, w.fetcher, priorityKernels, traits.SortsAll)
		w.encoder = delta.NewEncoder(codec, w.fetcher)
		w.messages = reliable.NewWriter(s.world, s.relations, s.calls, w.encoder, o.OnPacket != nil)
		w.packets = packet.NewWriter(w.messages, o.PlainDeltas)
		w.tracer = packet.Tracer{Writer: w.packets, Encoder: w.encoder}
		w.link = design.Link{Worker: i, Evaluator: w.evaluator}
		s.workers = append(s.workers, w)
		if i > 0 {
			s.pool.start(w)
		}
	}
}

func (p *pool) start(w *worker) {
	wake := make(chan stage, 1)
	p.wake = append(p.wake, wake)
	go func() {
		for next := range wake {
			next(w)
			p.done.Done()
		}
	}()
}

// Close stops the workers. Later ticks run on one goroutine.
func (s *Server) Close() {
	for _, wake := range s.pool.wake {
		close(wake)
	}
	s.pool.wake = nil
}

// inParallel runs a stage on every worker, and returns when all are done.
func (s *Server) inParallel(run stage) {
	if s.pool.wake == nil {
		s.inTurn(run)
		return
	}
	s.pool.done.Add(len(s.pool.wake))
	for _, wake := range s.pool.wake {
		wake <- run
	}
	run(s.workers[0])
	s.pool.done.Wait()
}

// inTurn is inParallel on the caller's goroutine alone.
func (s *Server) inTurn(run stage) {
	for _, w := range s.workers {
		run(w)
	}
}

// step is what a worker does for one connection in one pass. A server's caches go cold between ticks, so each pass
// also fetches memory for the connections to come: early for the one after next, and late for the next.
type step struct {
	early, late, serve func(*worker, *conn)
}

// pass runs a step for the worker's connections. Its share is fixed, so its buffers stop growing.
func (w *worker) pass(st *step) {
	conns, stride := w.server.conns, len(w.server.workers)
	for n := w.index - 3*stride; n < len(conns); n += stride {
		if i := n + 3*stride; i < len(conns) {
			mem.FetchValue(conns[i])
		}
		if i := n + 2*stride; i >= 0 && i < len(conns) {
			st.early(w, conns[i])
		}
		if i := n + stride; i >= 0 && i < len(conns) {
			st.late(w, conns[i])
		}
		w.fetcher.Flush()
		if n >= 0 {
			st.serve(w, conns[n])
		}
	}
}

func (w *worker) reserve(connections int) {
	w.evaluator.Reserve()
	w.ranker.Reserve()
	w.messages.Reserve(connections)
	w.encoder.Reserve()
	w.packets.Reserve()
}
