package server

// prioritize is a worker's part in the prioritize stage.
func (w *worker) prioritize() {
	w.messages.Begin()
	w.ranker.Begin()
	w.encoder.Begin()
	w.pass(&choose)
	w.encoder.EndLists()
}

var choose = step{
	early: func(w *worker, c *conn) {
		c.table.FetchLog()
		c.link.FetchRecords()
	},
	late: func(w *worker, c *conn) {
		fulls, removals := c.link.Resolved()
		c.table.FetchChanges(w.fetcher, w.server.world, c.changes.Opened, c.changes.Leaving)
		c.table.FetchNews(w.fetcher, fulls, removals, w.server.holders.Notices(c.index()))
	},
	serve: func(w *worker, c *conn) {
		w.collect(c)
		w.choose(c)
	},
}

// collect finds what this tick gives a connection to send: resends, spawns, changes, calls and despawns.
func (w *worker) collect(c *conn) {
	s, t := w.server, &c.table
	c.link.Apply(t, &c.channel, s.world.Tick)
	t.ExpectSpawns(c.changes.Opened)
	for _, opened := range c.changes.Opened {
		t.Admit(opened, s.world)
	}
	notices := s.holders.Notices(c.index())
	t.Notify(notices, s.world.Tick)
	c.peer.Compare(w.linkTo(c))
	w.messages.Events(&c.channel, t, notices, c.changes.Leaving)
}

// choose adds to the accumulators, shares out the budget, and chooses the updates that should fit.
func (w *worker) choose(c *conn) {
	eligible := 0
	if c.channel.Ready() {
		eligible = w.ranker.Sweep(&c.table, &c.rank, c.id, c.viewer.Views)
	} else {
		w.ranker.Watch(&c.table)
	}
	eligible, limit := c.link.Plan(&c.table, &c.channel, w.messages, eligible, w.server.world.Tick)
	w.ranker.Choose(eligible, limit)
	c.listed = w.encoder.List(&c.table, w.ranker.Sweeper)
}
