package world

import "github.com/replbench/replbench/replication/internal/core"

// An object starts static. It becomes dynamic when it changes twice within promoteTicks,
// and static again once it has not changed for demoteTicks.
const (
	promoteTicks = 2
	demoteTicks  = 30
)

// announce lists a static object that is changing in this tick, and makes it dynamic if it changed only just before.
func (w *World) announce(object core.Object) {
	o := &w.Objects[object]
	// An object's first row goes out with its spawn, of which its slots know already.
	if o.Row == 0 {
		return
	}
	w.Announced = append(w.Announced, object)
	if o.Changed != 0 && w.Tick-o.Changed <= promoteTicks && !w.options.AllStatic {
		o.Flags |= Dynamic
		if o.Set(listed, true) {
			w.dynamic = append(w.dynamic, object)
		}
	}
}

// demote looks at a share of the dynamic objects, and makes static those that have come to rest.
func (w *World) demote() {
	const roundTicks = 16
	for left := len(w.dynamic)/roundTicks + 1; left > 0 && len(w.dynamic) > 0; left-- {
		if w.nextDynamic >= len(w.dynamic) {
			w.nextDynamic = 0
		}
		object := w.dynamic[w.nextDynamic]
		o := &w.Objects[object]
		if o.Is(Dynamic) && w.Tick-o.Changed <= demoteTicks {
			w.nextDynamic++
			continue
		}
		if o.Set(Dynamic, false) {
			w.Announced = append(w.Announced, object)
		}
		o.Flags &^= listed
		last := len(w.dynamic) - 1
		w.dynamic[w.nextDynamic] = w.dynamic[last]
		w.dynamic = w.dynamic[:last]
	}
}
