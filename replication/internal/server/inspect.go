package server

import (
	"math/bits"
	"time"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// Stats describes the last tick.
func (s *Server) Stats() observe.Stats { return s.stats }

// InStep returns how many of the last tick's updates went in lockstep.
func (s *Server) InStep() int { return s.inStep }

// ConnStats describes one connection.
func (s *Server) ConnStats(id netid.ConnID) (observe.ConnStats, error) {
	c, err := s.findConn(id)
	if err != nil {
		return observe.ConnStats{}, err
	}
	st := observe.ConnStats{Bytes: c.bytes, Packets: c.packets, Lost: c.lost, DroppedCalls: c.droppedCalls, Loss: c.loss,
		RTT: time.Duration(c.rtt / s.opt.TickRate * float64(time.Second)), Relevant: c.inScope, Ready: c.ready() && c.travels == s.travels}
	for _, word := range c.pending {
		st.Backlog += bits.OnesCount64(word)
	}
	waiting := st.Backlog + c.closing + c.sends.Len() + c.control.Backlog() + c.bulk.Backlog() + c.lingering.Len() + len(c.recheck)
	untold := len(s.dirty) + len(s.recheck) + len(s.ending) + len(s.calls.queued) + len(s.gone) - c.goneTold
	st.Settled = st.Ready && waiting == 0 && untold == 0 && !c.owesAck && !c.awaitsFate() && c.known > 0 && (c.link == nil || c.link.peer.Settled(c.link))
	return st, nil
}

// AppendScope appends the objects in a connection's scope.
func (s *Server) AppendScope(dst []netid.Handle, id netid.ConnID) ([]netid.Handle, error) {
	c, err := s.findConn(id)
	if err != nil {
		return dst, err
	}
	for n := range c.slots {
		if c.slots[n].flags&open != 0 {
			dst = append(dst, c.details[n].handle)
		}
	}
	return dst, nil
}

// AppendUpdates appends the objects that were sent in the last tick, and those that still wait.
func (s *Server) AppendUpdates(dst []observe.Update, id netid.ConnID) ([]observe.Update, error) {
	c, err := s.findConn(id)
	if err != nil {
		return dst, err
	}
	for page, due := range c.due {
		if page < len(c.inStep) {
			due |= c.inStep[page]
		}
		for word := due | c.pending[page]; word != 0; word &= word - 1 {
			n := 64*page + bits.TrailingZeros64(word)
			sl := c.slotNow(uint32(n))
			dst = append(dst, observe.Update{Handle: c.details[n].handle, Class: netid.ClassID(sl.class),
				Waited: max(0, int(int32(s.tick-sl.since))), Sent: sl.sentTick == s.tick, Spawn: sl.flags&spawned == 0})
		}
	}
	return dst, nil
}

// Explain gives the state of one object for one connection.
func (s *Server) Explain(h netid.Handle, id netid.ConnID) (e observe.Explanation, err error) {
	c, err := s.findConn(id)
	if err != nil {
		return e, err
	}
	i, err := s.find(h)
	if err != nil {
		return e, err
	}
	o := &s.objects[i]
	e.Verdict = s.judge(c, o, c.viewer.Find(o.place).Passed() || c.link != nil && c.link.explains(i))
	if n, ok := c.byObject.Get(i); ok && c.slots[n].flags&open != 0 {
		sl := c.slotNow(n)
		e.InScope, e.Pending, e.Priority, e.LastSent, e.LastAcked = true, c.pending.Has(n), sl.sum, sl.sentTick, sl.baseTick
		if e.Verdict == observe.Filtered && c.details[n].expires > s.tick {
			e.Verdict = observe.Hysteresis
		}
	}
	return e, nil
}

// Clamped lists the fields whose values have been out of range or too long.
func (s *Server) Clamped() (clamps []observe.Clamp) {
	for i := range s.classes {
		clamps = s.classes[i].AppendClamps(clamps, s.classes[i].clamps)
	}
	for i, call := range s.set.Calls {
		clamps = call.AppendClamps(clamps, s.calls.clamps[i])
	}
	return clamps
}
