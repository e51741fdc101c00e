package slots

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/netid"
)

// log is what a connection has sent and does not yet know the delivery status of, and the removals that it has to send.
// Packets are resolved in order, so each takes the oldest of each kind in flight.
type log struct {
	fulls, deltas mem.Queue[core.Slot]
	removals      mem.Queue[removal]
	unsent        mem.Queue[core.Slot] // These removals wait for room in a packet.
	repeats       mem.Queue[repeat]
	offered       bool // This says that some slot has had the flag Repeat.
}

// Load counts what some packets carry of the log.
type Load struct{ Fulls, Deltas, Removals uint16 }

// removal is one in flight. It has its object only so that the memory for that can be fetched early.
type removal struct {
	slot   core.Slot
	object core.Object
}

func (l *log) free(m *Memory) {
	l.fulls.Free(&m.numbers)
	l.deltas.Free(&m.numbers)
	l.removals.Free(&m.removals)
	l.unsent.Free(&m.numbers)
	l.repeats.Free(&m.repeats)
}

// Unresolved returns how many updates await their delivery status.
func (t *Table) Unresolved() int { return t.log.fulls.Len() + t.log.deltas.Len() }

// Sent records the updates that this tick's packets carry, in their order.
func (t *Table) Sent(fulls, deltas []core.Update) {
	for _, u := range fulls {
		t.log.fulls.Push(&t.memory.numbers, u.Slot)
		t.Slot(u.Slot).Mention()
	}
	t.log.deltas.Reserve(&t.memory.numbers, len(deltas))
	for len(deltas) > 0 {
		records := t.log.deltas.Extend(len(deltas))
		for i := range deltas[:len(records)] {
			records[i] = deltas[i].Slot
		}
		deltas = deltas[len(records):]
	}
}

// SentInStream notes that the present state of a pending slot has been added to the stream of fragmented states.
func (t *Table) SentInStream(n core.Slot, dynamic bool, now core.Tick) {
	s := t.Slot(n)
	s.Mention()
	acks := t.Acks(s)
	acks.Send(now)
	acks.Forget(now)
	t.setAcks(s, acks)
	e, _ := t.Entry(s)
	*e.Since() = 0
	*e.Priority() = 0
	t.TakeIrregular(s, dynamic)
	t.Hold(n, InStream)
}

// ArrivedInStream is told that a fragmented state has arrived. The slot may have closed since.
func (t *Table) ArrivedInStream(n core.Slot, tick core.Tick) {
	if s := t.Slot(n); s.Is(InStream) && t.Acks(s).Sent == tick {
		t.Hold(n, 0)
		t.fullArrived(n, tick)
	}
}

// Resolved is told that all the packets up to a tick have been passed to Delivered or Lost.
func (t *Table) Resolved(tick core.Tick) { t.known = tick }

// Delivered applies the arrival of the oldest packet in flight, which was sent in a tick.
// The flag whole says that the rest of that tick's packets will be resolved before anything is sent.
// Its deltas then need no visit, since folding will find them.
func (t *Table) Delivered(tick core.Tick, load Load, whole bool, now core.Tick) {
	for range load.Fulls {
		t.fullArrived(t.log.fulls.Pop(), tick)
	}
	if whole && now-tick < vec.FlightTicks {
		t.log.deltas.Drop(int(load.Deltas))
	} else {
		for range load.Deltas {
			t.arrived(t.Slot(t.log.deltas.Pop()), tick, false)
		}
	}
	for range load.Removals {
		// A removal may be in flight more than once. The first to arrive frees the slot, which may then be used again.
		n := t.log.removals.Pop().slot
		if s := t.Slot(n); s.Life == Despawning && s.Entered < tick {
			t.Finish(n)
		}
	}
}

func (t *Table) arrived(s *Slot, tick core.Tick, full bool) {
	acks := t.Acks(s)
	acks.Forget(tick)
	acks.Arrive(tick)
	if full {
		acks.SetGap(0)
	}
	t.setAcks(s, acks)
}

func (t *Table) fullArrived(n core.Slot, tick core.Tick) {
	s := t.Slot(n)
	t.arrived(s, tick, true)
	if s.Life == Spawning {
		s.Life = Live
	}
	if tick >= s.MaskSince {
		s.Flags &^= NeedsFull
	}
}

// Lost is Delivered for a packet that was lost. What it carried is sent again, unless something newer has been since.
func (t *Table) Lost(tick core.Tick, load Load, now core.Tick) {
	for range load.Fulls {
		t.updateLost(t.log.fulls.Pop(), tick, now)
	}
	for range load.Deltas {
		t.updateLost(t.log.deltas.Pop(), tick, now)
	}
	for range load.Removals {
		n := t.log.removals.Pop().slot
		if s := t.Slot(n); s.Life == Despawning && s.acks.Sent == tick {
			t.queueRemoval(n)
		}
	}
}

func (t *Table) updateLost(n core.Slot, tick, now core.Tick) {
	s := t.Slot(n)
	acks := t.Acks(s)
	acks.Forget(tick)
	t.setAcks(s, acks)
	if s.Life.Open() && acks.Sent == tick {
		s.Flags |= Lost
		t.Force(n, now)
	}
}

// Remove arranges for the client to be told that a slot has closed.
func (t *Table) Remove(n core.Slot, reason netid.Reason) {
	t.Slot(n).Flags |= removed | Flags(reason)<<reasonShift
	t.queueRemoval(n)
}

func (t *Table) queueRemoval(n core.Slot) {
	if s := t.Slot(n); !s.Is(Lost) {
		s.Flags |= Lost
		t.log.unsent.Push(&t.memory.numbers, n)
	}
}

// Removals returns how many removals wait to be sent, at most.
func (t *Table) Removals() int { return t.log.unsent.Len() }

// NextRemoval returns the removal that has waited longest, if there is one.
func (t *Table) NextRemoval() (n core.Slot, reason netid.Reason, ok bool) {
	for t.log.unsent.Len() > 0 {
		n = *t.log.unsent.At(0)
		if s := t.Slot(n); s.Life == Despawning && s.Is(Lost) {
			return n, netid.Reason(s.Flags >> reasonShift), true
		}
		// An earlier copy of it arrived while it waited.
		t.log.unsent.Pop()
	}
	return 0, 0, false
}

// RemovalSent records that the open packet carries what NextRemoval returned.
func (t *Table) RemovalSent(now core.Tick) {
	n := t.log.unsent.Pop()
	s := t.Slot(n)
	s.Flags &^= Lost
	s.acks = vec.Acks{Sent: now}
	t.log.removals.Push(&t.memory.removals, removal{n, s.Object})
}
