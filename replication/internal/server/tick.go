package server

import (
	"github.com/replbench/replbench/replication/internal/design"
	"github.com/replbench/replbench/replication/internal/world"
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
	s.dropClosed()
	for _, object := range s.temporary {
		if s.world.Objects[object].Life == world.Alive {
			s.end(object, observe.OpTearOff)
		}
	}
	s.temporary = s.temporary[:0]
	s.world.Begin()
	s.stats = observe.Stats{Tick: uint32(s.world.Tick)}
	s.journalTick()
}

// filter brings every scope up to date. It opens slots, and marks those that must close.
func (s *Server) filter() {
	s.world.Locate()
	s.design.Track()
	s.sortRechecks()
	s.rules.BatchCustomFilters(s.Connected)
	s.inParallel((*worker).filter)
}

// poll copies the dirty objects that somebody sees. It is the last stage to touch a game object.
func (s *Server) poll() {
	for _, w := range s.workers {
		s.holders.FetchFor(w.evaluator.Opened())
	}
	for _, c := range s.conns {
		s.holders.Add(c.index(), c.changes.Opened)
	}
	if s.opt.CheckDirty && s.opt.OnError != nil {
		s.unmarked = s.world.FindUnmarked(s.unmarked)
	}
	s.world.Poll()
}

// quantize gives each object that has changed a new row.
func (s *Server) quantize() { s.world.Quantize() }

// prioritize brings each connection the news of its objects, and chooses the updates to send it.
func (s *Server) prioritize() {
	s.design.Publish()
	s.holders.Alert(s.calls.Objects)
	s.holders.Alert(s.world.Ending)
	s.holders.Sort()
	s.inParallel((*worker).prioritize)
	for _, w := range s.workers {
		for _, waiter := range w.ranker.Waiters {
			waiter.Renew(s.world)
		}
	}
}

// serialize encodes the chosen updates, and writes each connection's packets.
func (s *Server) serialize() {
	if s.opt.OnPacket == nil {
		s.inParallel((*worker).serialize)
	} else {
		// The hook must run on the caller's goroutine.
		s.inTurn((*worker).serialize)
	}
	for _, c := range s.draining {
		s.workers[0].drain(c)
	}
}

// finish forgets what the tick has dealt with.
func (s *Server) finish() {
	for _, w := range s.workers {
		s.holders.RemoveAll(w.messages.Closed)
		s.stats.Updates += w.stats.Updates
		s.stats.Relevant += w.stats.Relevant
		s.stats.Limited += w.stats.Limited
	}
	s.stats.Objects = s.world.Alive
	s.stats.Changed = len(s.world.Changed)
	s.stats.Unseen = s.world.Unseen
	s.startDraining()
	s.reserve()
	s.calls.Finish()
	s.relations.Finish()
	s.world.Finish()
	if design.TraitsOf(s.opt.Design).Checked {
		s.mustHoldInvariants()
	}
}

// deliver hands over the packets, and then runs the hooks that may change the server.
func (s *Server) deliver(emit func(netid.ConnID, []byte)) {
	var failed []*conn
	for _, list := range [...][]*conn{s.conns, s.draining} {
		for _, c := range list {
			if c.channel.Failure != nil {
				failed = append(failed, c)
				continue
			}
			for i := c.written.First; i < c.written.Last; i++ {
				emit(c.id, c.writer.Packet(i))
			}
		}
	}
	for _, c := range failed {
		_ = s.kick(c, c.channel.Failure) // OnClose is told.
	}
	if s.world.Tick == lastTick {
		s.retire()
	}
	s.stopDraining()
	s.sendCloses(emit)
	for _, err := range s.unmarked {
		s.opt.OnError(0, err)
	}
	s.unmarked = s.unmarked[:0]
}

// reserve sets memory aside while players are joining, when the server allocates anyway.
// It covers the slow drift of a steady game, whose ticks then allocate nothing.
func (s *Server) reserve() {
	if s.world.Tick-s.lastJoin > s.world.Rows.Keep*3/4 {
		return
	}
	s.world.Reserve()
	s.relations.Reserve()
	s.design.Reserve()
	s.rules.Reserve()
	s.holders.Reserve()
	s.policy.Reserve()
	s.calls.Reserve()
	s.rechecks.Reserve(len(s.byIndex))
	s.memory.slots.Reserve()
	s.memory.channels.Reserve()
	s.memory.links.Reserve()
	s.inbox.reserve()
	for _, w := range s.workers {
		w.reserve(len(s.conns))
	}
}
