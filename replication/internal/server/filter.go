package server

import "github.com/replbench/replbench/replication/internal/design"

// sortRechecks gives each connection the objects whose relations or filters were edited in a way that concerns it.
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

// filter is a worker's part in the filter stage.
func (w *worker) filter() {
	w.evaluator.Begin()
	w.pass(&gather)
	w.pass(&evaluate)
}

// gather finds the objects whose relevance may have changed.
var gather = step{
	early: func(w *worker, c *conn) {
		c.peer.Fetch(false)
		c.viewer.Fetch()
	},
	late: func(w *worker, c *conn) { c.peer.Fetch(true) },
	serve: func(w *worker, c *conn) {
		s, e := w.server, w.evaluator
		if c.awaitsVersion() {
			s.miss(c)
			return
		}
		e.Start(&c.viewer, &c.table)
		c.peer.Gather(w.linkTo(c))
		e.Candidates = append(e.Candidates, s.rechecks.Of(c.index())...)
		e.Candidates = append(e.Candidates, s.everyone...)
		if c.missed != nil {
			e.Candidates = c.missed.Append(e.Candidates)
			c.missed = nil
		}
		c.candidates = e.Take()
	},
}

// evaluate opens slots for those that have entered scope, and marks those that are leaving.
var evaluate = step{
	early: func(w *worker, c *conn) {
		if len(c.candidates) > 0 {
			c.table.FetchDirectory(w.fetcher, c.candidates)
			w.evaluator.FetchObjects(c.candidates)
		}
	},
	late: func(w *worker, c *conn) { c.table.FetchFound(w.fetcher, c.candidates) },
	serve: func(w *worker, c *conn) {
		if !c.awaitsVersion() {
			c.changes = w.evaluator.Evaluate(&c.viewer, &c.table, c.peer, c.candidates)
		}
	},
}

// linkTo returns a connection as the design sees it.
func (w *worker) linkTo(c *conn) *design.Link {
	w.link.Viewer = &c.viewer
	w.link.Table = &c.table
	w.link.Opened = c.changes.Opened
	return &w.link
}
