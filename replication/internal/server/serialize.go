package server

import (
	"github.com/replbench/replbench/replication/internal/delta"
	"github.com/replbench/replbench/replication/observe"
)

// serialize is a worker's part in the serialize stage.
func (w *worker) serialize() {
	w.stats = observe.Stats{}
	w.encoder.Begin()
	w.packets.Begin(w.server.world.Tick)
	w.pass(&send)
}

var send = step{
	early: func(w *worker, c *conn) { w.encoder.FetchRecords(&c.table, c.chosen) },
	late: func(w *worker, c *conn) {
		w.encoder.FetchRows(&c.table, c.chosen)
		if len(c.chosen) > 0 {
			c.table.FetchQueues(w.fetcher)
		}
	},
	serve: func(w *worker, c *conn) {
		w.write(c, w.encoder.Encode(&c.table, c.chosen))
		w.ranker.NoteSent(&c.table, &c.rank, c.chosen)
		w.stats.Updates += c.written.Updates
		w.stats.Relevant += c.table.InScope
		if c.written.Limited {
			w.stats.Limited++
		}
	},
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
