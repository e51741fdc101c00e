package world

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/level"
	"github.com/replbench/replbench/replication/netid"
)

// Level is what the server and its clients both load: the name of the world, and the objects placed in it.
type Level struct {
	Name string
	// Travels counts the times that the world has been replaced.
	Travels uint32
	// Ended counts the placed objects of this world that have ended and been freed.
	Ended int

	ids  map[uint32]levelID
	gone []Gone // These are oldest first, and lack some that a later one under the same id has made needless.
}

// levelID is the newest use of one id in this world.
type levelID struct {
	handle netid.Handle
	object core.Object // This is zero once it has ended.
	gone   Gone        // This is the newest to have been freed, if any has.
}

// Gone says that a placed object has ended, and so has each one before it under its id.
type Gone struct {
	Handle netid.Handle
	// Number is what Level.Ended became when it was freed.
	Number int
	// Since is the oldest version that has the class of any of those objects.
	Since int
}

// GoneAfter visits what a client must be told if it knows of the first so many ends, oldest first.
func (l *Level) GoneAfter(told int) iter.Seq[Gone] {
	return func(yield func(Gone) bool) {
		from, _ := slices.BinarySearchFunc(l.gone, told+1, func(g Gone, n int) int { return cmp.Compare(g.Number, n) })
		for _, gone := range l.gone[from:] {
			if !l.needless(gone) && !yield(gone) {
				return
			}
		}
	}
}

func (l *Level) needless(g Gone) bool {
	id, _ := g.Handle.LevelID()
	return l.ids[id].gone != g
}

// Placed returns the live object under an id, or zero.
func (l *Level) Placed(id uint32) netid.Handle {
	if use := l.ids[id]; use.object != 0 {
		return use.handle
	}
	return 0
}

func (l *Level) end(h netid.Handle) {
	id, _ := h.LevelID()
	use := l.ids[id]
	use.object = 0
	l.ids[id] = use
}

// free takes note of an object that has ended, whose class was added in a version.
func (l *Level) free(h netid.Handle, since int) {
	id, _ := h.LevelID()
	use := l.ids[id]
	if use.gone.Handle != 0 {
		since = min(since, use.gone.Since)
	}
	l.Ended++
	use.gone = Gone{Handle: h, Number: l.Ended, Since: since}
	l.ids[id] = use
	l.gone = append(l.gone, use.gone)
	if len(l.gone) > 2*len(l.ids) {
		l.gone = slices.DeleteFunc(l.gone, l.needless)
	}
}

// first returns the handle of the first object under an id.
func (l *Level) first(id uint32) netid.Handle { return level.First(id, l.Travels) }

// presentOrNext returns the live object under an id, or else the handle that the next will have.
func (l *Level) presentOrNext(id uint32) netid.Handle {
	use, used := l.ids[id]
	switch {
	case !used:
		return l.first(id)
	case use.object != 0:
		return use.handle
	}
	next, _ := level.Next(use.handle) // Place checks the limit.
	return next
}

func (w *World) findPlaced(h netid.Handle) (core.Object, error) {
	if id, placed := h.LevelID(); placed {
		if use := w.Level.ids[id]; use.object != 0 && use.handle == h {
			return use.object, nil
		}
	}
	return 0, staleError(h)
}

// Place adds an object of the level, with the state that load writes. The class must have passed CheckSpawn.
func (w *World) Place(class int, id uint32, load func(unsafe.Pointer)) (core.Object, error) {
	l := &w.Level
	use, h := l.ids[id], l.presentOrNext(id)
	switch {
	case use.object != 0:
		return 0, fmt.Errorf("level id %d is taken: give each placed object its own", id)
	case h == use.handle:
		return 0, fmt.Errorf("level id %d has been placed again for the limit of %d times in one world: "+
			"spawn the object instead", id, level.MaxReloads)
	}
	object := w.Spawn(class)
	l.ids[id] = levelID{handle: h, object: object, gone: use.gone}
	w.Objects[object].Handle = h
	if level.Reloaded(h) {
		w.loadAgain(object, load)
		return object, nil
	}
	load(w.Objects[object].Memory)
	o := &w.Objects[object]
	level.Link(w.Classes[class].Layout, o.Memory, l.first)
	o.Level = w.snapshot(o)
	o.Row = w.snapshot(o)
	return object, nil
}

// loadAgain loads an object that a client may not have. Its state is sent, and against the defaults of its class.
func (w *World) loadAgain(object core.Object, load func(unsafe.Pointer)) {
	w.Objects[object].Level = w.snapshot(&w.Objects[object])
	load(w.Objects[object].Memory)
	o := &w.Objects[object]
	level.Link(w.Classes[o.Class].Layout, o.Memory, w.Level.presentOrNext)
	o.Row = w.snapshot(o)
	o.Touched = ^core.Mask(0)
}

// snapshot returns a new row with an object's state as it is now.
func (w *World) snapshot(o *Object) core.Row {
	class := &w.Classes[o.Class]
	row := w.Rows.Add(class.ID, w.Tick)
	words := w.Rows.Get(row, class.Words)
	for i := range class.Fields {
		f := &class.Fields[i]
		value := w.quantizeField(class, f, o)
		if f.Variable() {
			words[f.Word] = w.Rows.Blocks.Add(value)
		} else {
			copy(words[f.Word:], value)
		}
	}
	return row
}

// Travel starts a new world. The caller has ended every object that does not go with it.
func (w *World) Travel(name string) {
	for _, object := range w.Ending {
		w.Objects[object].Flags |= OldWorld
	}
	clear(w.Level.ids)
	w.Level.Name = name
	w.Level.Travels++
	w.Level.Ended = 0
	w.Level.gone = w.Level.gone[:0]
}

// HasPlaced reports whether any object has been placed in this world.
func (l *Level) HasPlaced() bool { return len(l.ids) > 0 }
