package world

import (
	"fmt"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/netid"
)

// Level is what the server and its clients both load: the name of the world, and the objects placed in it.
type Level struct {
	Name string
	// Travels counts the times that the world has been replaced.
	Travels uint32
	// Gone lists the level ids of this world's placed objects that have ended, oldest first.
	Gone []uint32

	placed map[uint32]core.Object // It is by level id, and holds zero for an object that has ended.
}

func (l *Level) end(h netid.Handle) {
	id, _ := h.LevelID()
	l.placed[id] = 0
}

func (l *Level) free(h netid.Handle) {
	id, _ := h.LevelID()
	l.Gone = append(l.Gone, id)
}

func (w *World) findPlaced(h netid.Handle) (core.Object, error) {
	if id, placed := h.LevelID(); placed {
		if object := w.Level.placed[id]; object != 0 && w.Objects[object].Handle == h {
			return object, nil
		}
	}
	return 0, staleError(h)
}

// Place adds an object of the level, with the state that load writes. The class must have passed CheckSpawn.
func (w *World) Place(class int, id uint32, load func(unsafe.Pointer)) (core.Object, error) {
	if _, taken := w.Level.placed[id]; taken {
		return 0, fmt.Errorf("level id %d has been used in this world: give each placed object its own", id)
	}
	object := w.Spawn(class)
	w.Level.placed[id] = object
	w.Objects[object].Handle = netid.Placed(id)
	load(w.Objects[object].Memory)
	o := &w.Objects[object]
	o.Level = w.snapshot(o)
	o.Row = w.snapshot(o)
	return object, nil
}

// snapshot returns a new row with an object's state as it is now.
func (w *World) snapshot(o *Object) core.Row {
	class := &w.Classes[o.Class]
	words := w.Rows.Draft(class.ID, w.Tick)
	for i := range class.Fields {
		f := &class.Fields[i]
		value := w.quantizeField(class, f, o)
		if f.Variable() {
			words[f.Word] = w.Rows.Blocks.Add(value)
		} else {
			copy(words[f.Word:], value)
		}
	}
	return w.Rows.Publish(class.ID, 0, w.Tick)
}

// Travel starts a new world. The caller has ended every object that does not go with it.
func (w *World) Travel(name string) {
	for _, object := range w.Ending {
		w.Objects[object].Flags |= OldWorld
	}
	clear(w.Level.placed)
	w.Level.Name = name
	w.Level.Travels++
	w.Level.Gone = w.Level.Gone[:0]
}
