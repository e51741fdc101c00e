package world

import (
	"fmt"

	"github.com/replbench/replbench/replication/internal/core"
)

// Check returns the first invariant that does not hold just after Finish. It is for tests.
func (w *World) Check() error {
	alive := 0
	for i := range w.Objects {
		if err := w.checkObject(core.Object(i)); err != nil {
			return fmt.Errorf("object %d: %w", i, err)
		}
		if w.Objects[i].Life == Alive {
			alive++
		}
	}
	if alive != w.Alive {
		return fmt.Errorf("%d objects are alive, and %d are counted", alive, w.Alive)
	}
	return nil
}

func (w *World) checkObject(object core.Object) error {
	o := &w.Objects[object]
	var broken string
	switch {
	case w.Spots[object].Changed != 0:
		broken = "its change outlasts the tick"
	case o.Life == Dead:
	case o.Life != Alive:
		broken = "it has ended, and has not been freed"
	case w.Classes[o.Class].Members[o.member] != object:
		broken = "its class does not list it"
	case o.Is(dirty | Called):
		broken = "it is still dirty, or still has calls"
	case o.Is(Seen) && (o.Row == 0 || o.Is(stale)):
		broken = "it is in a scope, and has not been polled"
	case o.Is(Dynamic) && o.track == 0:
		broken = "it is dynamic, and could never become static"
	case o.track != 0 && (w.tracks.objects[o.track] != object || w.tracks.in(w.Tick)[o.track] != o.Row):
		broken = "its track does not have its row"
	case o.Is(polled) != (w.Polled(object) && !o.Is(Dormant)):
		broken = "its turn does not match its poll rate"
	case o.Is(polled) && w.turns.entries[object].tick <= w.Tick:
		broken = "its turn has been missed"
	}
	if broken != "" {
		return fmt.Errorf("%s: %+v", broken, *o)
	}
	return nil
}
