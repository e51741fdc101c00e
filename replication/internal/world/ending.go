package world

import (
	"math"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/netid"
)

// Life says whether an object is alive, and if not how it ended.
//
// An object that ends has a stale handle at once. It stays where it is through the next tick, which takes its calls
// and its last state to those who see it, and is then Dead.
type Life uint8

// The stages of an object's life.
const (
	Alive Life = iota
	// Destroyed drops the changes that have not been sent.
	Destroyed
	// Travelled is Destroyed because the world has been replaced.
	Travelled
	// Flushed and TornOff send the last state.
	Flushed
	TornOff
	Dead
)

// SendsLastState reports whether l is Flushed or TornOff.
func (l Life) SendsLastState() bool { return l == Flushed || l == TornOff }

// DropsChanges reports whether l is Destroyed or Travelled.
func (l Life) DropsChanges() bool { return l == Destroyed || l == Travelled }

// Reason returns what a client is told of an object that has ended.
func (l Life) Reason() netid.Reason {
	switch l {
	case TornOff:
		return netid.TornOff
	case Travelled:
		return netid.Travelled
	default:
		return netid.Destroyed
	}
}

// End ends a live object.
func (w *World) End(object core.Object, how Life) {
	o := &w.Objects[object]
	o.Life = how
	w.Ending = append(w.Ending, object)
	w.Alive--
	if o.Set(polled, false) {
		w.turns.remove(object)
	}
	if how.SendsLastState() {
		w.MarkDirty(object)
	}
	if o.Level != 0 {
		w.Level.end(o.Handle)
	}
}

// maxGeneration is where an index is retired, so that a stale handle stays stale.
const maxGeneration = math.MaxInt32

// reap frees the objects whose end this tick has told.
//
// An index is free again a fixed two ticks after its object ended, and not when acknowledgements allow.
// Otherwise the handles that one client is sent would depend on what the others see.
func (w *World) reap() {
	for _, object := range w.Freed {
		o := &w.Objects[object]
		if o.generation < maxGeneration {
			class := &w.Classes[o.Class]
			class.free = w.lists.Append(class.free, object)
		}
	}
	for _, object := range w.Ending {
		w.free(object)
	}
	w.Freed, w.Ending = w.Ending, w.Freed[:0]
}

func (w *World) free(object core.Object) {
	o := &w.Objects[object]
	class := &w.Classes[o.Class]
	if o.Row != 0 {
		w.Rows.Retire(class.ID, o.Row, w.Tick)
	}
	if o.Level != 0 {
		w.Rows.Retire(class.ID, o.Level, w.Tick)
		if !o.Is(OldWorld) {
			w.Level.free(o.Handle, class.Since)
		}
	}
	if o.Is(overridden) {
		delete(w.overrides, object)
	}
	last := len(class.Members) - 1
	moved := class.Members[last]
	class.Members[o.member] = moved
	w.Objects[moved].member = o.member
	class.Members = class.Members[:last]
	class.pool.Put(o.Memory)
	*o = Object{Class: o.Class, Life: Dead, generation: o.generation}
}
