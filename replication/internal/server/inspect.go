package server

import (
	"cmp"
	"slices"
	"time"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// The methods here read the lists that the stages leave behind, so a tick pays nothing for them.

// Stats describes the last tick.
func (s *Server) Stats() observe.Stats { return s.stats }

// ConnStats describes one connection.
func (s *Server) ConnStats(id netid.ConnID) (observe.ConnStats, error) {
	c, err := s.findConn(id)
	if err != nil {
		return observe.ConnStats{}, err
	}
	link := &c.link.Stats
	stats := observe.ConnStats{
		Bytes:        link.Bytes,
		Packets:      link.Packets,
		Lost:         link.Lost,
		DroppedCalls: c.channel.DroppedCalls,
		RTT:          time.Duration(link.RoundTrip / s.opt.TickRate * float64(time.Second)),
		Loss:         link.Loss,
		Relevant:     c.table.InScope,
		Backlog:      c.table.Backlog(),
		Ready:        c.channel.InLevel(&s.world.Level),
	}
	if c.channel.Greeted {
		stats.Version = c.channel.Version.Number
	}
	stats.Settled = stats.Backlog == 0 && s.settled(c)
	return stats, nil
}

// settled reports whether a connection has nothing in flight, and the game has done nothing since the last tick.
func (s *Server) settled(c *conn) bool {
	w := s.world
	known, _ := c.link.Window()
	untold := len(w.Dirty) + len(w.Refiled) + len(w.Ending) + len(s.relations.Rechecks) + s.calls.Len()
	return untold == 0 && known > 0 && c.uplink.calls.Len() == 0 &&
		c.table.Closing == 0 && c.table.Unresolved() == 0 &&
		c.channel.Settled(&w.Level) && !c.viewer.Lingering() && c.peer.Settled(&c.viewer)
}

// AppendScope appends the objects in a connection's scope.
func (s *Server) AppendScope(dst []netid.Handle, id netid.ConnID) ([]netid.Handle, error) {
	c, err := s.findConn(id)
	if err != nil {
		return dst, err
	}
	for n := range core.Slot(c.table.Len()) {
		if c.table.Slot(n).Life.Open() {
			dst = append(dst, c.table.Slot(n).Handle)
		}
	}
	return dst, nil
}

// AppendUpdates appends the objects that were sent in the last tick, and those that still wait, in order of slot.
func (s *Server) AppendUpdates(dst []observe.Update, id netid.ConnID) ([]observe.Update, error) {
	c, err := s.findConn(id)
	if err != nil {
		return dst, err
	}
	t, now := &c.table, s.world.Tick
	list := t.Waiting(s.scratch.choices[:0])
	for i, n := range c.chosen.Slots {
		choice := core.Choice{Slot: n & vec.Number, Since: c.chosen.Since[i], Priority: c.chosen.Priority[i]}
		// A repeat carries no change, so it must not count in how long changes wait.
		if n&slots.WasRepeat == 0 && t.Acks(t.Slot(choice.Slot)).Sent == now {
			list = append(list, choice)
		}
	}
	slices.SortFunc(list, func(a, b core.Choice) int { return cmp.Compare(a.Slot, b.Slot) })
	for _, choice := range list {
		slot := t.Slot(choice.Slot)
		dst = append(dst, observe.Update{
			Handle:   slot.Handle,
			Class:    netid.ClassID(slot.Class),
			Waited:   int(now - choice.Since),
			Sent:     t.Acks(slot).Sent == now,
			Spawn:    slot.Life != slots.Live,
			Priority: choice.Priority,
			Wait:     c.wait(slot, choice.Priority, now),
		})
	}
	s.scratch.choices = list
	return dst, nil
}

// wait returns why a slot that had something to send was not sent in a tick.
func (c *conn) wait(slot *slots.Slot, priority float32, now core.Tick) observe.Wait {
	switch {
	case c.table.Acks(slot).Sent == now:
		return observe.WaitNone
	case !c.channel.Ready():
		return observe.WaitClient
	case slot.Is(slots.Blocked):
		return observe.WaitDespawn
	case slot.Is(slots.Held):
		return observe.WaitFragments
	case priority < vec.Eligible:
		return observe.WaitPriority
	}
	return observe.WaitBudget
}

// Explain gives the state of one object for one connection.
func (s *Server) Explain(h netid.Handle, id netid.ConnID) (e observe.Explanation, err error) {
	c, err := s.findConn(id)
	if err != nil {
		return e, err
	}
	object, err := s.world.Find(h)
	if err != nil {
		return e, err
	}
	e.Verdict = s.rules.Explain(&c.viewer, &c.table, object)
	n, open := c.table.Find(object)
	if !open {
		return e, nil
	}
	slot := c.table.Slot(n)
	e.InScope = true
	e.LastSent = uint32(c.table.Acks(slot).Sent)
	e.LastAcked = uint32(c.table.Acks(slot).Base)
	e.Pending = c.table.Pending(slot) && !slot.Is(slots.Repeat)
	if entry, queued := c.table.Entry(slot); queued {
		e.Priority = *entry.Priority()
	}
	return e, nil
}

// Clamped lists the fields whose values have been out of range or too long.
func (s *Server) Clamped() (clamps []observe.Clamp) {
	for i := range s.world.Classes {
		class := &s.world.Classes[i]
		clamps = class.AppendClamps(clamps, class.Clamps)
	}
	for i, call := range s.set.Calls {
		clamps = call.AppendClamps(clamps, s.calls.Clamps[i])
	}
	return clamps
}
