package server

import (
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// Tick runs one tick, and passes each packet to emit.
func (s *Server) Tick(emit func(netid.ConnID, []byte)) {
	s.begin()

	s.enter(observe.StageFilter)
	s.filter()
	s.enter(observe.StagePoll)
	s.poll()
	s.enter(observe.StageQuantize)
	s.quantize()
	s.enter(observe.StagePrioritize)
	s.prioritize()
	s.enter(observe.StageSerialize)
	s.serialize()
	s.enter(observe.StageDone)

	s.finish()
	s.deliver(emit)
}

func (s *Server) enter(stage observe.Stage) {
	if s.opt.OnStage != nil {
		s.opt.OnStage(stage)
	}
}

// begin adds the tick's own operations to those of the game.
func (s *Server) begin() {
	s.tick++
	s.stats, s.inStep = observe.Stats{Tick: s.tick}, 0
	for _, i := range s.temporary {
		if o := &s.objects[i]; o.flags&ending == 0 {
			_ = s.End(o.handle, observe.OpTearOff) // The handle is live.
		}
	}
	s.temporary = s.temporary[:0]
	s.markDue()
	if s.opt.OnEvent == nil {
		return
	}
	for _, i := range s.dirty {
		if o := &s.objects[i]; o.flags&ending == 0 {
			s.journalState(observe.OpWrite, o)
		}
	}
	s.journal(observe.Event{Op: observe.OpTick})
}

// finish forgets what the tick has dealt with.
func (s *Server) finish() {
	for _, w := range s.workers {
		for _, i := range w.left {
			s.objects[i].viewers--
		}
		s.stats.Updates, s.inStep = s.stats.Updates+w.updates+w.lockstep, s.inStep+w.lockstep
		s.stats.Limited, s.stats.Relevant = s.stats.Limited+w.limited, s.stats.Relevant+w.relevant
		w.left, w.updates, w.lockstep, w.limited, w.relevant = w.left[:0], 0, 0, 0, 0
	}
	for _, i := range s.marked {
		s.marks.Clear(i)
		s.special.Clear(i)
	}
	s.marked = s.marked[:0]
	s.freeBroken()
	s.calls.reset()
	s.reap()
	s.reserve()
	s.stats.Objects = s.alive
}

// deliver hands over the packets, and then runs the hooks that may change the server.
func (s *Server) deliver(emit func(netid.ConnID, []byte)) {
	var failed []*conn
	for n, c := range s.conns {
		if c.failure != nil {
			failed = append(failed, c)
			continue
		}
		w := s.workers[n%len(s.workers)]
		data := w.out.Bytes()
		for _, p := range w.packets[c.firstPacket:c.lastPacket] {
			emit(c.id, data[p.a:p.b:p.b])
		}
	}
	for _, c := range failed {
		_ = s.expel(c, c.failure) // OnClose is told.
	}
	s.sayFarewells(emit)
	for _, err := range s.missed {
		s.opt.OnError(0, err)
	}
	s.missed = s.missed[:0]
}
