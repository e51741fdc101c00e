package world

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
)

// wheelTicks is the length of the timer wheel. An object whose turn is further off is passed over until it comes.
const wheelTicks = 256

// turns is a timer wheel of the awake objects that are polled. Each tick has a doubly linked list.
type turns struct {
	first   [wheelTicks]core.Object
	entries []turn // These are by object, as far as the last one that was ever polled.
}

type turn struct {
	previous, next core.Object
	period, tick   core.Tick
}

func (t *turns) insert(object core.Object, period, tick core.Tick) {
	t.entries = mem.Extended(t.entries, int(object)+1)
	first := &t.first[tick%wheelTicks]
	t.entries[object] = turn{next: *first, period: period, tick: tick}
	t.entries[*first].previous = object
	*first = object
}

func (t *turns) remove(object core.Object) {
	entry := t.entries[object]
	t.entries[entry.next].previous = entry.previous
	if entry.previous == 0 {
		t.first[entry.tick%wheelTicks] = entry.next
	} else {
		t.entries[entry.previous].next = entry.next
	}
}

// Polled reports whether an object has a poll rate, awake or not.
func (w *World) Polled(object core.Object) bool { return w.pollPeriod(object) != 0 }

func (w *World) pollPeriod(object core.Object) core.Tick {
	o := &w.Objects[object]
	if o.Is(overridden) && w.overrides[object].PollRate != 0 {
		return pollPeriod(w.overrides[object].PollRate, w.options.TickRate)
	}
	return w.Classes[o.Class].pollPeriod
}

// schedule gives an object its next turn if it is polled, alive and awake, and otherwise takes its turn away.
// Turns are staggered by index.
func (w *World) schedule(object core.Object) {
	o := &w.Objects[object]
	if o.Set(polled, false) {
		w.turns.remove(object)
	}
	period := w.pollPeriod(object)
	if period == 0 || o.Is(Dormant) || o.Life != Alive {
		return
	}
	o.Flags |= polled
	next := w.Tick + 1
	wait := (core.Tick(object)%period + period - next%period) % period
	w.turns.insert(object, period, next+wait)
}

// markDue marks the objects whose turn it is.
func (w *World) markDue() {
	t := &w.turns
	for object := t.first[w.Tick%wheelTicks]; object != 0; {
		entry := t.entries[object]
		if entry.tick == w.Tick {
			t.remove(object)
			t.insert(object, entry.period, w.Tick+entry.period)
			if o := &w.Objects[object]; !o.Is(dirty) {
				o.Flags |= due
				w.MarkDirty(object)
			}
		}
		object = entry.next
	}
}
