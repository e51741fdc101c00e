package slots

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/world"
)

// Acks returns what a slot has sent and what of that has arrived.
// They are kept in its entry while it has one, so that an ordinary update never touches the Slot.
func (t *Table) Acks(s *Slot) vec.Acks {
	acks := s.acks
	if e, queued := t.Entry(s); queued {
		acks = e.Chunk.Acks(e.Index)
	}
	acks.Fold(t.known)
	return acks
}

func (t *Table) setAcks(s *Slot, acks vec.Acks) {
	if e, queued := t.Entry(s); queued {
		e.Chunk.SetAcks(e.Index, acks)
	} else {
		s.acks = acks
	}
}

// InFlight reports whether the newest update of a slot awaits its delivery status.
func (t *Table) InFlight(s *Slot) bool { return !t.Acks(s).Acknowledged() && !s.Is(Lost) }

// Known returns the newest tick for all of whose packets the table has been given the delivery status.
func (t *Table) Known() core.Tick { return t.known }

// Baseline returns the row that the client of a pending slot is known to hold, or zero if the store has none.
func (t *Table) Baseline(s *Slot, w *world.World) core.Row {
	e, _ := t.Entry(s)
	acks := t.Acks(s)
	acks.Refresh(*e.Since())
	switch {
	case acks.Base == 0 || w.Tick-acks.Fresh > w.Rows.Keep:
		return 0
	case acks.Gap() == vec.Copied:
		return s.copied
	}
	return w.RowAt(&w.Objects[e.Object()], acks.Fresh)
}

// Waiter is a slot that has been pending for a multiple of vec.RenewTicks.
type Waiter struct {
	Table *Table
	Slot  core.Slot
}

// Renew copies the baseline of a waiting slot if the store would drop it before the next look. Otherwise a starved
// connection would be sent whole states, just when it can least afford them.
func (waiter Waiter) Renew(w *world.World) {
	t := waiter.Table
	s := t.Slot(waiter.Slot)
	e, _ := t.Entry(s)
	acks := t.Acks(s)
	acks.Refresh(*e.Since())
	if s.Is(NeedsFull) || w.Tick-acks.Fresh+vec.RenewTicks <= w.Rows.Keep {
		return
	}
	if row := t.Baseline(s, w); row != 0 {
		s.copied = w.Rows.Renew(int(w.Objects[e.Object()].Class), row, w.Tick)
		acks.Fresh = w.Tick
		acks.SetGap(vec.Copied)
		t.setAcks(s, acks)
	}
}
