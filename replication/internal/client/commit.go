package client

import (
	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
)

// commit makes a staged packet take effect. Nothing here can fail.
func (c *Client) commit(delivered bool) {
	for c.latest != c.head.seq {
		c.latest++
		c.fates.Set(c.latest, false)
		c.ticks[c.latest%ack.Window] = c.tick
	}
	if c.known, c.answered = c.head.known, true; !delivered {
		return
	}
	c.tick = c.head.tick
	c.tickRate = c.head.tickRate
	c.fates.Set(c.latest, true)
	c.ticks[c.latest%ack.Window] = c.tick
	c.control.Commit()
	c.bulk.Commit()
	c.upstream.Advance(c.acked)

	at := 0
	for i := range c.ops {
		o := &c.ops[i]
		c.commitOp(o, c.staged[o.from:o.to])
		at = max(at, o.to)
	}
	for _, s := range c.deltas {
		c.record(s, c.staged[at:at+s.stride()])
		at += s.stride()
	}
}

func (c *Client) commitOp(o *op, words []uint32) {
	switch o.kind {
	case opState:
		c.commitState(o, words)
	case opRemove, opEnd:
		c.end(o.slot, o.tick, o.reason, o.kind == opRemove)
	case opCall:
		c.hold(c.begin(o.slot), o, words)
	case opGone:
		for ; len(words) > 0; words = words[2:] {
			c.gone = append(c.gone, layout.JoinHandle(words[0], words[1]))
		}
	case opTravel:
		for n := range o.slot {
			if len(words) > 0 && words[0] == n {
				words = words[1:]
			} else {
				// A state of the travel's own tick is from the new world.
				c.end(n, max(o.tick, 1)-1, netid.Travelled, true)
			}
		}
		c.journeys = append(c.journeys, o.journey)
	}
}

func (c *Client) commitState(o *op, e entry) {
	if c.outdated(o.slot, o.tick) {
		return
	}
	s := c.begin(o.slot)
	if s.layout != nil && !s.is(o.id) {
		// No server does this, and the history must stay of one class.
		c.end(o.slot, 0, netid.OutOfScope, true)
		s = c.begin(o.slot)
	}
	taken := o.standing.Audience | o.standing.Initial
	if s.layout == nil {
		s.layout, s.handle, s.root = c.set.Classes[o.id.Class], o.id.Handle, o.id.Root
	} else {
		// What is hidden keeps its last value, and so does what is sent once, if the spawn is repeated.
		taken = o.standing.Audience
		last := s.newest().row()
		for i := range s.layout.Fields {
			if f := &s.layout.Fields[i]; f.Section&taken == 0 {
				copy(e.row()[f.Word:], last[f.Word:f.Word+f.Width()])
			}
		}
	}
	s.shown, s.owned, s.autonomous = s.shown|taken, o.standing.Owned, o.standing.Autonomous
	c.record(s, e)
}
