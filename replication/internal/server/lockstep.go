package server

import (
	"math/bits"
	"slices"

	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/store"
)

// A slot whose object changes in every tick, and is sent and delivered in every tick,
// holds nothing of its own: its baselines are the rows on the object's track in the last
// two ticks acknowledged. Such a slot is in lockstep. No stage reads or writes it, and its
// updates are not queued for their fates. Anything unusual makes it step out, which
// replays what was skipped. The packets are the same either way.

// lockstep is a connection's slots that are in lockstep. They are in neither pending nor due.
type lockstep struct {
	inStep   mem.Bits
	steppers int
	follows  []uint32 // by slot: its track, or zero
	stepped  uint32   // the tick in which they were last sent
	late     []lateSend
}

// lateSend is an update that went out in lockstep, and was still in flight when its slot stepped out.
type lateSend struct {
	slot, tick uint32
	row        store.Row
}

const (
	// minStreak is the ticks in a row that make it worth stepping in.
	minStreak = 8
	// maxLag is the ticks of round trip that a track covers, with one more for a slot to step out in.
	maxLag = trackTicks - 4
)

// ackedTick returns the newest tick whose delta for a slot has a known fate, if it had one in every tick.
func (c *conn) ackedTick(n uint32) uint32 {
	if n < c.resolved.below {
		return c.resolved.tick
	}
	return c.resolved.tick - 1
}

// stepIn ends a connection's tick. Of some slots just sent, it adds those that hold only what lockstep implies.
func (s *Server) stepIn(c *conn, sent []uint32) {
	if c.stepped = s.tick; s.tick-c.resolved.tick > maxLag {
		return
	}
	for _, n := range sent {
		sl, acked := &c.slots[n], c.ackedTick(n)
		k, class := s.trackOf[sl.object], &s.classes[sl.class]
		if s.rowsAt(s.tick)[k] == 0 || s.tracks[k].since >= acked || sl.flags&(passed|subobject|needFull) != passed ||
			sl.audience != class.usual || sl.baseTick != acked || sl.gap != 1 || uint32(sl.streak) < s.tick-acked {
			continue
		}
		c.inStep, c.follows = s.memory.masks.Resize(c.inStep, len(c.pending)), s.memory.words.Resize(c.follows, len(c.slots))
		c.inStep.Set(n)
		c.follows[n], c.steppers = k, c.steppers+1
		c.viewer.Find(s.objects[sl.object].place).Release()
		// It keeps the sum that each tick would give it, which its subobjects follow.
		s.accumulate(c, n, class.constant)
	}
}

// keepStep starts a connection's prioritize stage. Only the slots whose objects have simply changed again stay in lockstep.
func (s *Server) keepStep(c *conn) {
	if s.tick-c.resolved.tick > maxLag || c.travels != s.travels {
		s.breakStep(c)
	}
	if c.steppers == 0 || len(s.broken) == 0 {
		return
	}
	rows := s.rowsAt(s.tick)
	for page, word := range c.inStep {
		for ; word != 0; word &= word - 1 {
			if n := uint32(64*page + bits.TrailingZeros64(word)); rows[c.follows[n]] == 0 {
				s.stepOut(c, n)
			}
		}
	}
}

// breakStep takes all of a connection's slots out of lockstep.
func (s *Server) breakStep(c *conn) {
	for page := 0; c.steppers > 0; page++ {
		for c.inStep[page] != 0 {
			s.stepOut(c, uint32(64*page+bits.TrailingZeros64(c.inStep[page])))
		}
	}
}

// stepOut writes to a slot all that it missed since it stepped in, in the tick that sentTick still holds.
func (s *Server) stepOut(c *conn, n uint32) {
	sl, k := &c.slots[n], c.follows[n]
	c.inStep.Clear(n)
	c.follows[n], c.steppers = 0, c.steppers-1
	if entry := c.viewer.Find(s.objects[sl.object].place); entry.Passed() {
		entry.Hold(n)
	}
	joined, acked := sl.sentTick, c.ackedTick(n)
	if sl.sum, sl.streak = 0, 0; joined == c.stepped {
		return
	}
	sl.flags, sl.sentTick, sl.since = sl.flags|inFlight, c.stepped, c.stepped
	if acked > joined {
		sl.older = s.rowsAt(acked - 1)[k]
		sl.rebase(s.rowsAt(acked)[k], acked)
	}
	for tick := max(joined, acked) + 1; tick <= c.stepped; tick++ {
		c.late = s.memory.late.Append(c.late, lateSend{n, tick, s.rowsAt(tick)[k]})
	}
}

// stepOutDue is stepOut during serialize. It leaves the slots as prioritize would have.
func (s *Server) stepOutDue(c *conn, slots []uint32) {
	for _, n := range slots {
		s.stepOut(c, n)
		s.accumulate(c, n, s.constants[c.slots[n].class])
	}
	s.pend(c, slots)
}

// slotNow returns a slot with the ticks and the sum that it would have out of lockstep.
func (c *conn) slotNow(n uint32) slot {
	sl := c.slots[n]
	if c.inStep.Has(n) {
		sl.sentTick, sl.since, sl.baseTick, sl.sum = c.stepped, c.stepped, c.ackedTick(n), 0
	}
	return sl
}

// awaitsFate reports whether any update that went out in lockstep is in flight.
func (c *conn) awaitsFate() bool {
	for page, word := range slices.Backward(c.inStep) {
		if word != 0 {
			return len(c.late) > 0 || c.ackedTick(uint32(64*page+bits.Len64(word)-1)) != c.stepped
		}
	}
	return len(c.late) > 0
}

// resolveLate applies the fate of a packet to the late sends that it carried.
func (s *Server) resolveLate(c *conn, f flight, delivered bool) {
	c.late = slices.DeleteFunc(c.late, func(sent lateSend) bool {
		switch {
		case sent.tick != f.tick || sent.slot >= f.below:
			return false
		case delivered:
			c.slots[sent.slot].deltaArrived(sent.row, f.tick)
		default:
			s.updateLost(c, sent.slot, f.tick)
		}
		return true
	})
}
