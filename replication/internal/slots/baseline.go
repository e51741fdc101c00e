package slots

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/world"
)

// HasBaseline reports whether a slot that has been pending since a tick can be sent a delta.
//
// A client that has acknowledged everything holds all that it may see of the row from just before that tick.
// That row becomes the baseline here, since the store has it however old the real one is.
func (s *Slot) HasBaseline(w *world.World, o *world.Object, since core.Tick) bool {
	if s.Is(NeedsFull) {
		return false
	}
	if s.Acknowledged() && since-1 > s.Fresh {
		s.advance(w, o, since-1)
	}
	return w.Tick-s.Fresh <= w.Rows.Keep
}

// BaselineIsPlain reports whether HasBaseline would be true and would change nothing. It may say no when that is so.
func (s *Slot) BaselineIsPlain(since, now core.Tick) bool {
	return !s.Is(NeedsFull) && now-s.Fresh <= vec.RenewTicks && (since-1 <= s.Fresh || !s.Acknowledged())
}

func (s *Slot) advance(w *world.World, o *world.Object, to core.Tick) {
	if w.Tick-to <= w.Rows.Keep {
		s.Base = w.RowAt(o, to)
		s.Fresh = to
	}
}

// Waiter is a slot that has been pending for a multiple of vec.RenewTicks.
type Waiter struct {
	Slot   *Slot
	Object core.Object
	Since  core.Tick
}

// Renew copies the baseline of a waiting slot if the store would drop it before the next look. Otherwise a starved
// connection would be sent whole states, just when it can least afford them.
func (waiter Waiter) Renew(w *world.World) {
	s, o := waiter.Slot, &w.Objects[waiter.Object]
	if s.HasBaseline(w, o, waiter.Since) && w.Tick-s.Fresh+vec.RenewTicks > w.Rows.Keep {
		s.Base = w.Rows.Renew(int(o.Class), s.Base, w.Tick)
		s.Fresh = w.Tick
	}
}
