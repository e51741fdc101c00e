// Package level names the objects placed in a level, for a server and its clients alike.
//
// A level id can be used again, in the next world or once its object has ended. So the
// handle of a placed object also holds the number of its world and how many objects had
// its id before it in that world.
//
// The first object under an id is sent as its difference from the level that the client
// has loaded. A later one is sent whole, as a spawned object is, so that it does not
// matter when a client loads it again, or whether it does.
package level

import (
	"reflect"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// The high half of a handle holds the world, then the reloads, and then the bit that marks it as placed.
const (
	worldShift  = 32
	reloadShift = worldShift + 15

	// Worlds is how many worlds handles tell apart, after which their numbers repeat.
	Worlds = 1 << (reloadShift - worldShift)
	// MaxReloads is how many times one id can be used again in one world.
	MaxReloads = 1<<16 - 1
)

// First returns the handle of the first object under an id, in the world that follows a number of travels.
func First(id, travels uint32) netid.Handle {
	return netid.Placed(id) | netid.Handle(travels%Worlds)<<worldShift
}

// Next returns the handle of the object that takes the id of h, unless that is past MaxReloads.
// It compares greater than h.
func Next(h netid.Handle) (next netid.Handle, ok bool) {
	if h>>reloadShift&MaxReloads == MaxReloads {
		return h, false
	}
	return h + 1<<reloadShift, true
}

// Reloaded reports whether h is a placed object that is not the first under its id in its world.
func Reloaded(h netid.Handle) bool {
	_, placed := h.LevelID()
	return placed && h>>reloadShift&MaxReloads != 0
}

// Link rewrites the references in the state at p, which a level has just written.
// A level refers to its own objects as netid.Placed(id), and find gives their handles.
func Link(l *layout.Layout, p unsafe.Pointer, find func(id uint32) netid.Handle) {
	for i := range l.Fields {
		f := &l.Fields[i]
		at := f.In(p)
		switch {
		case f.Kind == schema.Ref:
			ref := (*netid.Handle)(at)
			if id, _ := ref.LevelID(); *ref == netid.Placed(id) {
				*ref = find(id)
			}
		case f.Elem != nil && f.HasRefs && f.Len(at) > 0:
			// The items may still be those of the game's own copy of the level.
			items := reflect.NewAt(f.Type, at).Elem()
			items.Set(reflect.AppendSlice(reflect.Zero(f.Type), items))
			for j := range f.Len(at) {
				Link(f.Elem, f.At(at, j), find)
			}
		}
	}
}
