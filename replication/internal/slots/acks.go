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

// refreshed returns the Acks of a slot, with the newest Fresh that they can have.
func (t *Table) refreshed(s *Slot) vec.Acks {
	acks := t.Acks(s)
	if e, queued := t.Entry(s); queued && *e.Since() != 0 {
		acks.Refresh(*e.Since())
	}
	return acks
}

// Baseline returns the row that the client is known to hold for a slot that is pending or has just been chosen.
// It returns zero if the store has none.
func (t *Table) Baseline(n core.Slot, w *world.World) core.Row {
	s := t.Slot(n)
	switch acks := t.refreshed(s); {
	case acks.Base == 0 || w.Tick-acks.Fresh > w.Rows.Keep:
		return 0
	case acks.Gap() == vec.Copied:
		return core.Row(s.link)
	default:
		return w.RowAt(&w.Objects[s.Object], acks.Fresh)
	}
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
	acks := t.refreshed(s)
	if s.Is(NeedsFull) || w.Tick-acks.Fresh+vec.RenewTicks <= w.Rows.Keep {
		return
	}
	if row := t.Baseline(waiter.Slot, w); row != 0 {
		s.link = uint32(w.Rows.Renew(int(s.Class), row, w.Tick))
		acks.Fresh = w.Tick
		acks.SetGap(vec.Copied)
		t.setAcks(s, acks)
	}
}
