package slots

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/netid"
)

// log is what a connection has sent and does not yet know the delivery status of, and the removals that it has to send.
// Packets are resolved in order, so each takes the oldest of the updates and of the removals in flight.
type log struct {
	updates  mem.Queue[sent]
	removals mem.Queue[removal]
	unsent   mem.Queue[core.Slot] // These removals wait for room in a packet.
	repeats  mem.Queue[repeat]
	lastSent int  // This is about how many updates the last tick sent.
	offered  bool // This says that some slot has had the flag Repeat.
}

// sent is an update in flight.
type sent struct {
	slot core.Slot // It has the bit sentFull for a full state.
	row  core.Row
}

// removal is one in flight. It has its object only so that the memory for that can be fetched early.
type removal struct {
	slot   core.Slot
	object core.Object
}

const sentFull core.Slot = 1 << 31

func (l *log) free(m *Memory) {
	l.updates.Free(&m.sent)
	l.removals.Free(&m.removals)
	l.unsent.Free(&m.numbers)
	l.repeats.Free(&m.repeats)
}

// InFlight returns how many updates await their delivery status.
func (t *Table) InFlight() int { return t.log.updates.Len() }

// Sent records the updates that this tick's packets carry, in their order.
func (t *Table) Sent(updates []core.Update, now core.Tick) {
	t.log.lastSent = len(updates) + 8
	t.log.updates.Reserve(&t.memory.sent, len(updates))
	for len(updates) > 0 {
		records := t.log.updates.Extend(len(updates))
		for i := range records {
			u := &updates[i]
			s := t.Slot(u.Slot)
			records[i] = sent{u.Slot, u.Row}
			if u.Full {
				records[i].slot |= sentFull
				s.Mention()
			}
			t.markSent(s, u.Dynamic, now)
		}
		updates = updates[len(records):]
	}
}

// markSent notes that the present state of a pending slot has gone out.
func (t *Table) markSent(s *Slot, dynamic bool, now core.Tick) {
	s.SentTick = now
	s.Flags &^= Lost | Repeat
	if !dynamic {
		t.dequeue(s)
		return
	}
	e := t.Queues[s.queue].At(s.entry - 1)
	*e.Since() = 0
	*e.Priority() = 0
}

// SentInStream notes that the present state of a slot has been added to the stream of fragmented states.
func (t *Table) SentInStream(n core.Slot, dynamic bool, now core.Tick) {
	s := t.Slot(n)
	s.Mention()
	t.markSent(s, dynamic, now)
	t.Hold(n, InStream)
}

// ArrivedInStream is told that a fragmented state has arrived. The slot may have closed since.
func (t *Table) ArrivedInStream(n core.Slot, row core.Row, tick core.Tick) {
	if s := t.Slot(n); s.Is(InStream) && s.SentTick == tick {
		t.Hold(n, 0)
		t.fullArrived(n, row, tick)
	}
}

// Delivered applies the arrival of the oldest packet in flight, which was sent in a tick with so many of each.
func (t *Table) Delivered(tick core.Tick, updates, removals int) {
	for updates > 0 {
		records := t.log.updates.Take(updates)
		updates -= len(records)
		for _, record := range records {
			if record.slot&sentFull != 0 {
				t.fullArrived(record.slot&^sentFull, record.row, tick)
				continue
			}
			s := t.Slot(record.slot)
			s.Older = s.Base
			s.Gap = uint8(min(tick-s.BaseTick, 255))
			s.Base = record.row
			s.BaseTick = tick
			s.Fresh = tick
		}
	}
	for range removals {
		// A removal may be in flight more than once. The first to arrive frees the slot, which may then be used again.
		n := t.log.removals.Pop().slot
		if t.Slot(n).Life == Despawning && t.Detail(n).Entered < tick {
			t.Finish(n)
		}
	}
}

func (t *Table) fullArrived(n core.Slot, row core.Row, tick core.Tick) {
	s := t.Slot(n)
	s.Base = row
	s.BaseTick = tick
	s.Fresh = tick
	s.Gap = 0
	if s.Life == Spawning {
		s.Life = Live
	}
	if tick >= t.roleChanged || tick >= t.Detail(n).MaskSince {
		s.Flags &^= NeedsFull
	}
}

// Lost is Delivered for a packet that was lost. What it carried is sent again, unless something newer has been since.
func (t *Table) Lost(tick core.Tick, updates, removals int, now core.Tick) {
	for range updates {
		n := t.log.updates.Pop().slot &^ sentFull
		if s := t.Slot(n); s.Life.Open() && s.SentTick == tick {
			s.Flags |= Lost
			t.Force(n, now)
		}
	}
	for range removals {
		n := t.log.removals.Pop().slot
		if s := t.Slot(n); s.Life == Despawning && s.SentTick == tick {
			t.queueRemoval(n)
		}
	}
}

// Remove arranges for the client to be told that a slot has closed.
func (t *Table) Remove(n core.Slot, reason netid.Reason) {
	t.Detail(n).Marks |= removed | Marks(reason)<<reasonShift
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
			return n, netid.Reason(t.Detail(n).Marks >> reasonShift), true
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
	s.SentTick = now
	t.log.removals.Push(&t.memory.removals, removal{n, t.Detail(n).Object})
}
