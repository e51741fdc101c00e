package server

import (
	"github.com/replbench/replbench/replication/internal/delta"
	"github.com/replbench/replbench/replication/internal/design"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/observe"
)

// This file has one connection's part in each of the three stages that workers share. Each starts by asking for the
// memory of the connections that come next, since a server's caches go cold between ticks.

// sortRechecks gives each connection the objects whose ties or filters were edited in a way that concerns it.
func (s *Server) sortRechecks() {
	for _, object := range s.world.Refiled {
		for _, holder := range s.holders.Of(object) {
			s.rechecks.Add(holder.Conn, object)
		}
	}
	s.everyone = s.everyone[:0]
	for _, recheck := range s.relations.Rechecks {
		switch {
		case recheck.Conn != 0:
			s.rechecks.Add(uint32(recheck.Conn), recheck.Object)
		case recheck.Holders != 0:
			for _, holder := range s.holders.Of(recheck.Holders) {
				s.rechecks.Add(holder.Conn, recheck.Object)
			}
		default:
			s.everyone = append(s.everyone, recheck.Object)
		}
	}
	s.relations.Checked()
	s.rechecks.Sort(len(s.byIndex))
}

func (w *worker) beginFilter() { w.evaluator.Begin() }

func (w *worker) filter(c, next, after *conn) {
	if after != nil {
		after.peer.Prefetch(false)
		after.table.PrefetchDirectory()
	}
	if next != nil {
		next.peer.Prefetch(true)
	}
	s, e := w.server, w.evaluator
	e.Start(&c.viewer, &c.table, c.peer)
	c.peer.Gather(w.linkTo(c))
	e.Candidates = append(e.Candidates, s.rechecks.Of(c.index())...)
	e.Candidates = append(e.Candidates, s.everyone...)
	c.changes = e.Evaluate()
}

// linkTo returns a connection as the design sees it.
func (w *worker) linkTo(c *conn) *design.Link {
	w.link.Viewer = &c.viewer
	w.link.Table = &c.table
	w.link.Opened = c.changes.Opened
	return &w.link
}

func (w *worker) beginPrioritize() {
	w.messages.Begin()
	w.ranker.Begin()
}

func (w *worker) prioritize(c, next, after *conn) {
	s := w.server
	if after != nil {
		after.table.PrefetchIndex()
		after.link.PrefetchRecords()
	}
	if next != nil {
		next.table.PrefetchSweep(&w.hints, next.link.Resolved(), s.holders.Notices(next.index()))
	}
	t, now := &c.table, s.world.Tick
	c.link.Apply(t, &c.channel, now)
	for _, opened := range c.changes.Opened {
		t.Admit(opened, s.world)
	}
	notices := s.holders.Notices(c.index())
	t.Notify(notices, now)
	c.peer.Compare(w.linkTo(c))
	w.messages.Events(&c.channel, t, notices, c.changes.Leaving)

	eligible := 0
	if c.channel.Ready() {
		eligible = w.ranker.Sweep(t, &c.rank, c.id, c.viewer.Views)
	} else {
		w.ranker.Watch(t)
	}
	c.chosen = w.ranker.Choose(c.link.Plan(t, &c.channel, w.messages, eligible, now))
}

func (w *worker) beginSerialize() {
	w.stats = observe.Stats{}
	w.encoder.Begin()
	w.packets.Begin(w.server.world.Tick)
}

func (w *worker) serialize(c, next, _ *conn) {
	if next != nil {
		next.table.PrefetchChosen(&w.hints, next.chosen)
		w.encoder.PrefetchObjects(&w.hints, next.chosen)
	}
	w.write(c, w.encoder.Encode(&c.table, c.chosen))
	w.ranker.NoteSent(&c.table, &c.rank, c.chosen)
	w.stats.Updates += c.written.Updates
	w.stats.Relevant += c.table.InScope
	if c.written.Limited {
		w.stats.Limited++
	}
}

// write writes a connection's packets, and records what they carry.
func (w *worker) write(c *conn, batch *delta.Batch) {
	c.writer = w.packets
	c.written = w.packets.Write(&c.link, &c.table, &c.channel, batch)
	if hook := w.server.opt.OnPacket; hook != nil {
		w.tracer.Trace(c.written, func(p observe.PacketTrace) {
			p.Conn = c.id
			hook(&p)
		})
	}
	c.table.MarkRepeats(c.chosen)
	w.packets.Commit()
}

// drain is the whole tick of a connection that has been disconnected, and has only its reliable calls left to send.
func (w *worker) drain(c *conn) {
	now := w.server.world.Tick
	c.link.Apply(&c.table, &c.channel, now)
	c.link.Plan(&c.table, &c.channel, w.messages, 0, now)
	w.write(c, w.encoder.Encode(&c.table, nil))
}

// prefetch asks for a connection's own record.
func (c *conn) prefetch() { mem.PrefetchValue(c) }
