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

// worker is the memory of one goroutine of a tick. While the workers run, each writes only to itself and to its own
// connections, and takes memory for those from arenas that have a lock. It reads the rest of the server.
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
	hints     mem.Hints
}

// stage is a worker's part in a stage. It begins, and then serves each of its connections.
// It is also given the two that come next, or nil.
type stage struct {
	begin func(*worker)
	serve func(w *worker, c, next, after *conn)
}

// pool runs all the workers but the first, which is the goroutine that calls Tick.
type pool struct {
	wake []chan stage
	done sync.WaitGroup
}

func (s *Server) startWorkers(codec *delta.Codec, traits design.Traits) {
	o := &s.opt
	for i := range o.Workers {
		w := &worker{server: s, index: i}
		w.evaluator = scope.NewEvaluator(&s.rules, o.kernels(o.FilterKernels))
		w.ranker = rank.NewRanker(&s.policy, s.world, s.relations, o.kernels(o.PriorityKernels), traits.SortsAll)
		w.encoder = delta.NewEncoder(codec)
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
			w.run(next)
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

// each runs a stage for every connection, and returns when all are done.
func (s *Server) each(begin func(*worker), serve func(w *worker, c, next, after *conn)) {
	if s.pool.wake == nil {
		s.eachInTurn(begin, serve)
		return
	}
	s.pool.done.Add(len(s.pool.wake))
	for _, wake := range s.pool.wake {
		wake <- stage{begin, serve}
	}
	s.workers[0].run(stage{begin, serve})
	s.pool.done.Wait()
}

// eachInTurn is each on the caller's goroutine alone.
func (s *Server) eachInTurn(begin func(*worker), serve func(w *worker, c, next, after *conn)) {
	for _, w := range s.workers {
		w.run(stage{begin, serve})
	}
}

// run takes a fixed share of the connections, so that a worker's buffers stop growing and its cache stays warm.
func (w *worker) run(st stage) {
	conns, step := w.server.conns, len(w.server.workers)
	at := func(n int) *conn {
		if n < len(conns) {
			return conns[n]
		}
		return nil
	}
	st.begin(w)
	for n := w.index; n < len(conns); n += step {
		if far := at(n + 3*step); far != nil {
			far.prefetch()
		}
		st.serve(w, conns[n], at(n+step), at(n+2*step))
	}
}

func (w *worker) reserve(connections int) {
	w.evaluator.Reserve()
	w.ranker.Reserve()
	w.messages.Reserve(connections)
	w.encoder.Reserve()
	w.packets.Reserve()
}
