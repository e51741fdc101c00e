package server

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/observe"
)

// serialize is a worker's part in the serialize stage.
func (w *worker) serialize() {
	w.stats = observe.Stats{}
	w.packets.Begin(w.server.world.Tick)
	w.pass(&send)
}

var send = step{
	early: func(w *worker, c *conn) {
		w.encoder.FetchLists(c.listed)
		c.link.FetchRecords()
	},
	late: func(w *worker, c *conn) { w.encoder.FetchFulls(c.listed) },
	serve: func(w *worker, c *conn) {
		w.write(c)
		w.ranker.NoteSent(&c.table, &c.rank, c.chosen.Slots, func(i int) core.Object { return w.encoder.Object(c.listed, i) })
		w.stats.Updates += c.written.Updates
		// The game has disconnected a departing connection, and no longer counts it among its players.
		if c.state != departing {
			w.stats.Relevant += c.table.InScope
		}
		if c.written.Limited {
			w.stats.Limited++
		}
	},
}

// write writes a connection's packets, and records what they carry.
func (w *worker) write(c *conn) {
	c.chosen = w.encoder.Chosen(c.listed)
	c.writer = w.packets
	c.written = w.packets.Write(&c.link, &c.table, &c.channel, w.encoder.Batch(c.listed))
	if hook := w.server.opt.OnPacket; hook != nil {
		w.tracer.Trace(c.written, func(p observe.PacketTrace) {
			p.Conn = c.id
			hook(&p)
		})
	}
	w.packets.Commit()
}

// drain is the whole tick of a connection that has been disconnected, and has only its reliable calls left to send.
func (w *worker) drain(c *conn) {
	now := w.server.world.Tick
	c.link.Apply(&c.table, &c.channel, now)
	c.link.Plan(&c.table, &c.channel, w.messages, 0, now)
	c.listed = w.encoder.List(&c.table, w.ranker.Sweeper)
	w.encoder.EndLists()
	w.write(c)
}
