package quality

import (
	"iter"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netid"
)

// These methods answer for a stopped world without a server, to check an engine in another process.

// Live reports whether an object has been spawned and has not ended.
func (w *World) Live(h netid.Handle) bool {
	o := w.find(h)
	return o != nil && o.live
}

// MaySee reports whether an object is in a player's scope, or within rounding of it.
func (w *World) MaySee(p source.Player, h netid.Handle) bool {
	o := w.find(h)
	return o != nil && w.sees(p, o) != no
}

// MustSee visits the objects that are in a player's scope beyond doubt.
func (w *World) MustSee(p source.Player) iter.Seq[netid.Handle] {
	return func(yield func(netid.Handle) bool) {
		for _, o := range w.objects {
			if o != nil && w.sees(p, o) == yes && !yield(o.handle) {
				return
			}
		}
	}
}

// Shows reports whether a player who may see an object must end up with the current value of one of its fields.
func (w *World) Shows(p source.Player, h netid.Handle, field int) bool {
	o := w.find(h)
	return !o.withheld && w.shows(p, o, &w.info.Classes[o.class].Fields[field])
}
