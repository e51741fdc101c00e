package server

import (
	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/store"
)

// flight is a packet whose fate is not yet known. It carried the next sends of its connection's queue.
type flight struct {
	tick, sends uint32
	below       uint32 // it, or an earlier packet of its tick, had the deltas of all slots below this
}

// send is an update or a removal in flight.
type send struct {
	slot uint32 // for a removal, as conn.removals holds it
	row  store.Row
}

// What a send was, in the top bits of its slot. The default is a delta.
const (
	sentFull    = 1 << 31
	sentRemoval = 1 << 30
)

// launch records that updates are in the open packet.
func (w *worker) launch(c *conn, items []item) {
	c.sends.Reserve(&w.s.memory.sends, len(items))
	for rest := items; len(rest) > 0; {
		sends := c.sends.Extend(len(rest))
		for i := range sends {
			sends[i] = send{rest[i].slot, w.s.states[c.slots[rest[i].number()].object].row}
		}
		rest = rest[len(sends):]
	}
	w.markSent(c, items)
}

// markSent notes that the present state of some slots has gone out.
func (w *worker) markSent(c *conn, items []item) {
	slots, pending, tick := c.slots, c.pending, w.s.tick
	for i := range items {
		n := items[i].number()
		sl := &slots[n]
		if sl.streak = min(sl.streak, 254) + 1; sl.sentTick != tick-1 || items[i].full() {
			sl.streak = 0
		}
		if sl.streak > 1 && w.s.classes[sl.class].tracked {
			w.steady = append(w.steady, n)
		}
		sl.sentTick, sl.sum, sl.flags = tick, 0, sl.flags&^resend|inFlight|told
		pending.Clear(n)
	}
	if w.updates += len(items); w.s.keepsSent {
		for i := range items {
			c.sentAt[items[i].number()] = w.s.states[slots[items[i].number()].object].at
		}
	}
}

// resolve applies the fates of the packets up to latest, oldest first.
func (s *Server) resolve(c *conn, fates *ack.Fates, latest uint32) {
	for c.known != latest {
		c.known++
		f, delivered := c.flights.Pop(), fates.Delivered(c.known)
		if c.loss *= 0.99; delivered {
			s.prefetchSends(c, f)
			c.arrived(f)
		} else {
			c.lost, c.loss = c.lost+1, c.loss+0.01
			s.breakStep(c)
			s.wasLost(c, f)
		}
		if c.resolved = f; len(c.late) > 0 {
			s.resolveLate(c, f, delivered)
		}
		if c.control.Backlog() > 0 || c.bulk.Backlog() > 0 {
			c.control.Resolve(c.known, delivered)
			c.bulk.Resolve(c.known, delivered)
			c.settleStreams()
		}
		if s.opt.OnFate != nil {
			s.opt.OnFate(c.id, c.known, delivered)
		}
		if c.known == latest && delivered {
			c.measureRoundTrip(float64(s.tick - f.tick))
		}
	}
}

func (c *conn) measureRoundTrip(ticks float64) {
	if c.rtt == 0 {
		c.rtt = ticks
	}
	c.rtt += (ticks - c.rtt) / 8
}

func (c *conn) arrived(f flight) {
	c.deliveredTick = f.tick
	for left := int(f.sends); left > 0; {
		sends, slots := c.sends.Take(left), c.slots
		left -= len(sends)
		for _, sent := range sends {
			switch {
			case sent.slot < sentRemoval:
				slots[sent.slot].deltaArrived(sent.row, f.tick)
			case sent.slot&sentRemoval != 0:
				c.finish(sent.slot &^ sentRemoval >> removalShift)
			default:
				c.fullArrived(sent.slot&^sentFull, sent.row, f.tick)
			}
		}
	}
}

func (sl *slot) deltaArrived(row store.Row, tick uint32) {
	sl.older, sl.gap = sl.base, uint8(min(tick-sl.baseTick, 255))
	sl.rebase(row, tick)
}

func (sl *slot) rebase(row store.Row, tick uint32) {
	sl.base, sl.baseTick, sl.fresh = row, tick, tick
	if sl.sentTick == tick {
		sl.flags &^= inFlight
	}
}

func (c *conn) fullArrived(n uint32, row store.Row, tick uint32) {
	sl := &c.slots[n]
	sl.rebase(row, tick)
	if sl.flags, sl.gap = sl.flags|spawned, 0; tick >= c.details[n].fullSince {
		sl.flags &^= needFull
	}
}

// wasLost sends again what a lost packet carried, unless a later one has carried something newer.
func (s *Server) wasLost(c *conn, f flight) {
	for range f.sends {
		sent := c.sends.Pop()
		if sent.slot&sentRemoval != 0 {
			c.removals.Push(&s.memory.words, sent.slot&^sentRemoval)
			continue
		}
		s.updateLost(c, sent.slot&^sentFull, f.tick)
	}
}

func (s *Server) updateLost(c *conn, n, tick uint32) {
	if sl := &c.slots[n]; sl.flags&open != 0 && sl.sentTick == tick {
		sl.flags = sl.flags&^inFlight | resend
		c.urge(n, s.tick+1)
	}
}
