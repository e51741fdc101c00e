package slots

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/vec"
)

// On a link that loses many packets, a spawn or a removal that waited for news of its loss would wait a round trip
// for each try. So it is sent again every few ticks until it is acknowledged, as far as the budget has room to spare.

// repeatTicks is the time from a send to its repeat.
const repeatTicks = 3

// repeat is a spawn or a removal that was sent in a tick.
type repeat struct {
	slot core.Slot
	tick core.Tick
}

// PlanRepeats notes the spawns among this tick's full states, and its removals, which are the newest so many in flight.
func (t *Table) PlanRepeats(updates []core.Update, removals int, now core.Tick) {
	for i := range updates {
		if u := &updates[i]; t.Slot(u.Slot).Life == Spawning {
			t.log.repeats.Push(&t.memory.repeats, repeat{u.Slot, now})
		}
	}
	for i := t.log.removals.Len() - removals; i < t.log.removals.Len(); i++ {
		t.log.repeats.Push(&t.memory.repeats, repeat{t.log.removals.At(i).slot, now})
	}
}

// RepeatsDue reports whether Repeat has anything to look at.
func (t *Table) RepeatsDue(now core.Tick) bool {
	return t.log.repeats.Len() > 0 && now-t.log.repeats.At(0).tick >= repeatTicks
}

// Repeat sends again at most room of the spawns and removals that are due and not yet acknowledged, and forgets the
// rest. It returns how many slots it made eligible.
func (t *Table) Repeat(room int, now core.Tick) (eligible int) {
	for t.RepeatsDue(now) {
		r := t.log.repeats.Pop()
		s := t.Slot(r.slot)
		if room <= 0 || t.Acks(s).Sent != r.tick || s.Is(Lost|Held) {
			continue
		}
		switch s.Life {
		case Despawning:
			// The slot may have closed since its spawn was sent, and that through the control stream.
			if s.Is(removed) {
				t.queueRemoval(r.slot)
				room--
			}
		case Spawning:
			priority := t.Offer(r.slot, now).Priority()
			if *priority < vec.Eligible {
				*priority = 1
				eligible++
				room--
			}
		}
	}
	return eligible
}

// Offer makes an open slot pending in case its update in flight is lost. One that is pending already stays as it is.
func (t *Table) Offer(n core.Slot, now core.Tick) Entry {
	e := t.enqueue(n)
	if *e.Since() == 0 {
		*e.Since() = now
		t.Slot(n).Flags |= Repeat
		t.log.offered = true
	}
	return e
}

// Withdraw undoes Offer for the slot of a static object, unless that has had a real change since.
func (t *Table) Withdraw(n core.Slot) {
	if s := t.Slot(n); s.Is(Repeat) {
		s.Flags &^= Repeat
		t.dequeue(s)
	}
}
