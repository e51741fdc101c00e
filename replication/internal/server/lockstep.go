package server

import (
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
	steppers []stepper // in order of slot; it includes those in strays
	strays   []uint32  // slots that have stepped out since the list was last warm
	stepped  uint32    // the tick in which they were last sent
	late     []lateSend
}

type stepper struct{ slot, track uint32 }

func (l *lockstep) stepping() int { return len(l.steppers) - len(l.strays) }

// dueSlots returns how many of the updates that are due will touch their slots.
func (c *conn) dueSlots() int { return c.dueCount - c.stepping() }

// stepperAt returns how many steppers are below a slot.
func stepperAt(steppers []stepper, n uint32) (at int) {
	// Unlike slices.BinarySearchFunc, this has no branch to mispredict.
	for size := len(steppers); size > 0; size /= 2 {
		at += (size + 1) / 2 & int(int32(steppers[at+(size-1)/2].slot-n)>>31)
	}
	return at
}

// tidySteppers drops the strays.
func (l *lockstep) tidySteppers() {
	if len(l.strays) > 8 {
		l.steppers = slices.DeleteFunc(l.steppers, func(p stepper) bool { return !l.inStep.Has(p.slot) })
	} else {
		for _, n := range l.strays {
			at := stepperAt(l.steppers, n)
			l.steppers = append(l.steppers[:at], l.steppers[at+1:]...)
		}
	}
	l.strays = l.strays[:0]
}

// lateSend is an update that went out in lockstep, and was still in flight when its slot stepped out.
type lateSend struct {
	slot, tick uint32
	row        store.Row
}

const (
	// minTrack is the ticks for which an object must have kept changing before stepping in is worth it.
	minTrack = 8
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

// stepIn ends a connection's tick. It is given slots just sent, in order, and adds those that it can.
func (s *Server) stepIn(c *conn, sent []uint32) {
	if c.stepped = s.tick; len(sent)+len(c.strays) == 0 {
		return
	}
	c.tidySteppers()
	joining := slices.DeleteFunc(sent, func(n uint32) bool { return !s.inPace(c, n) })
	// Both lists are in order, so they merge from the back.
	old := len(c.steppers)
	c.steppers = s.memory.steppers.Resize(c.steppers, old+len(joining))
	for j, n := range slices.Backward(joining) {
		sl, at := &c.slots[n], stepperAt(c.steppers[:old], n)
		copy(c.steppers[at+j+1:], c.steppers[at:old])
		c.steppers[at+j], old = stepper{n, s.trackOf[sl.object]}, at
		c.inStep = s.memory.masks.Resize(c.inStep, len(c.pending))
		c.inStep.Set(n)
		c.viewer.Find(s.objects[sl.object].place).Release()
		// It keeps the sum that each tick would give it, which its subobjects follow.
		s.accumulate(c, n, s.rankings[sl.class].constant)
	}
}

// inPace reports whether a slot that was just sent holds only what lockstep implies.
func (s *Server) inPace(c *conn, n uint32) bool {
	sl, acked := &c.slots[n], c.ackedTick(n)
	if s.tick-c.resolved.tick > maxLag || sl.baseTick != acked || sl.gap != 1 || uint32(sl.streak) < s.tick-acked ||
		sl.flags&(subobject|needFull) != 0 || sl.audience != s.classes[sl.class].usual {
		return false
	}
	k := s.trackOf[sl.object]
	since := s.tracks[k].since
	return s.rowsAt(s.tick)[k] != 0 && since < acked && s.tick-since >= minTrack
}

// keepStep starts a connection's prioritize stage. Only the slots whose objects have simply changed again stay in lockstep.
func (s *Server) keepStep(c *conn) {
	if s.tick-c.resolved.tick > maxLag || c.travels != s.travels {
		s.breakStep(c)
	}
	if len(s.broken) == 0 {
		return
	}
	rows := s.rowsAt(s.tick)
	for _, p := range c.steppers {
		if rows[p.track] == 0 && c.inStep.Has(p.slot) {
			s.stepOut(c, p.slot)
		}
	}
}

// breakStep takes all of a connection's slots out of lockstep.
func (s *Server) breakStep(c *conn) {
	for _, p := range c.steppers {
		if c.inStep.Has(p.slot) {
			s.stepOut(c, p.slot)
		}
	}
	c.steppers, c.strays = c.steppers[:0], c.strays[:0]
}

// stepOut writes to a slot all that it missed since it stepped in, in the tick that sentTick still holds.
func (s *Server) stepOut(c *conn, n uint32) {
	sl := &c.slots[n]
	c.inStep.Clear(n)
	c.strays = s.memory.words.Append(c.strays, n)
	if entry := c.viewer.Find(s.objects[sl.object].place); sl.flags&passed != 0 && entry.Passed() {
		entry.Hold(n)
	}
	k, joined, acked := s.trackOf[sl.object], sl.sentTick, c.ackedTick(n)
	if sl.sum, sl.streak = 0, uint8(min(uint32(sl.streak)+c.stepped-joined, 255)); joined == c.stepped {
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
		s.accumulate(c, n, s.rankings[c.slots[n].class].constant)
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
	return len(c.late) > 0 || slices.ContainsFunc(c.steppers, func(p stepper) bool { return c.ackedTick(p.slot) != c.stepped })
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
