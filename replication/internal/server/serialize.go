package server

import (
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/observe"
)

// serialize is a worker's part in the serialize stage.
func (w *worker) serialize() {
	w.stats = observe.Stats{}
	w.encoder.Begin()
	w.packets.Begin(w.server.world.Tick)
	w.pass(&list)
	w.sendGroup()
}

// list gathers connections into a group, whose deltas are encoded together.
var list = step{
	early: func(w *worker, c *conn) { mem.FetchSlice(w.fetcher, c.table.Queues) },
	late:  func(w *worker, c *conn) { c.table.FetchChosen(w.fetcher) },
	serve: func(w *worker, c *conn) {
		w.list(c)
		if w.encoder.GroupIsFull() {
			w.sendGroup()
		}
	},
}

func (w *worker) list(c *conn) {
	c.chosen = w.encoder.List(&c.table)
	w.group = append(w.group, c)
}

// sendGroup writes the packets of the connections that have been listed, and records what they carry.
func (w *worker) sendGroup() {
	w.encoder.Encode()
	for i, c := range w.group {
		c.writer = w.packets
		c.written = w.packets.Write(&c.link, &c.table, &c.channel, w.encoder.Batch(i))
		if hook := w.server.opt.OnPacket; hook != nil {
			w.tracer.Trace(c.written, func(p observe.PacketTrace) {
				p.Conn = c.id
				hook(&p)
			})
		}
		w.encoder.Commit()
		w.packets.Commit()
		w.ranker.NoteSent(&c.table, &c.rank, c.chosen.Slots)
		w.stats.Updates += c.written.Updates
		w.stats.Relevant += c.table.InScope
		if c.written.Limited && c.state != draining {
			w.stats.Limited++
		}
	}
	clear(w.group)
	w.group = w.group[:0]
	w.encoder.BeginGroup()
}

// drain is the whole tick of a connection that has been disconnected, and has only its reliable calls left to send.
func (w *worker) drain(c *conn) {
	now := w.server.world.Tick
	c.link.Apply(&c.table, &c.channel, now)
	c.link.Plan(&c.table, &c.channel, w.messages, 0, now)
	w.list(c)
	w.sendGroup()
}
