package replay

import (
	"unsafe"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// Entry is one recorded operation. It and its slices last until the next one.
type Entry struct {
	// Event is as the server gave it, except that Class is set for any event with a Handle.
	observe.Event
	// Changes holds, for OpWrite, the fields that changed. For OpSpawn it holds
	// those that differ from their defaults, and for OpCall every argument.
	Changes []Change
	// Moved says that the object spawned with a position or changed it, to Position.
	Moved    bool
	Position netid.Vec3
	// Ended lists the objects that the operation ended, subobjects included.
	Ended []netid.Handle
}

// Change is the new value of one field.
type Change struct {
	Field int
	// Words is the value, for Record.SetQuantized.
	Words []uint32
	// Refs lists the object references in Words, but none inside a custom value.
	Refs []Ref
}

// Ref is an object reference, which takes two words of a Change.
type Ref struct {
	// Word is the index of the first.
	Word int
	To   netid.Handle
}

// Journal reads a recording as the server's operations, with no condition or filter applied.
type Journal struct {
	cursor cursor
	entry  Entry
	refs   []Ref
}

// Journal starts to read the operations from the first tick.
func (r *Recording) Journal() *Journal { return &Journal{cursor: r.newCursor()} }

// Next calls visit for each operation of the next tick. It returns io.EOF after
// the last tick, and another error for a damaged file.
func (j *Journal) Next(visit func(*Entry)) error {
	ended := 0
	return j.cursor.step(func(event *observe.Event, o *object) {
		e, w := &j.entry, j.cursor.world
		*e = Entry{Event: *event, Changes: e.Changes[:0], Ended: e.Ended[:0]}
		for ; ended < len(w.ended); ended++ {
			e.Ended = append(e.Ended, w.ended[ended].handle)
		}
		if o != nil {
			e.Class = o.classID()
		}
		switch e.Op {
		case observe.OpSpawn, observe.OpWrite:
			j.listChanges(o.class)
		case observe.OpCall:
			j.listChanges(w.set.Calls[e.Call].Layout)
		}
		visit(e)
	})
}

func (j *Journal) listChanges(l *layout.Layout) {
	e := &j.entry
	state, listed := j.cursor.dec.state, j.cursor.dec.fields
	j.refs = j.refs[:0]
	for i := range l.Fields {
		f := &l.Fields[i]
		words := state[:f.Size(state)]
		state = state[len(words):]
		changed := len(listed) > 0 && listed[0] == i
		if changed {
			listed = listed[1:]
		}
		if changed || e.Op == observe.OpCall {
			from := len(j.refs)
			j.findRefs(f, words, 0)
			e.Changes = append(e.Changes, Change{i, words, j.refs[from:]})
		}
		if f.Position && (e.Op == observe.OpSpawn || e.Op == observe.OpWrite && changed) {
			e.Moved = true
			f.Dequantize(unsafe.Pointer(&e.Position), words) // A Vec2 is the start of a Vec3.
		}
	}
}

// findRefs lists the references of the value of f at words[at:], and returns where it ends.
func (j *Journal) findRefs(f *layout.Field, words []uint32, at int) int {
	if f.Kind == schema.Ref {
		j.refs = append(j.refs, Ref{at, layout.JoinHandle(words[at], words[at+1])})
	}
	if f.Elem == nil || !f.HasRefs {
		return at + f.Size(words[at:])
	}
	items := words[at]
	for at++; items > 0; items-- {
		for i := range f.Elem.Fields {
			at = j.findRefs(&f.Elem.Fields[i], words, at)
		}
	}
	return at
}
