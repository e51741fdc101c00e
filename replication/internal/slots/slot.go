// Package slots owns what each connection knows of the objects in its scope.
//
// An object that enters a scope gets a slot, whose number is its name on the wire. The slot records the baseline that
// the client has acknowledged. A slot with something to send also has an entry in a send queue, and so does every slot
// of a dynamic object. The prioritize stage sweeps only those queues, so a slot with no entry costs nothing.
//
// A Table is one connection's slots, queues and log of what is in flight. Holders leads the other way, from an object
// to its slots in all the tables, and so carries the news of a static object's change, a call or an ending.
package slots

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/netid"
)

// Life is how far a slot has come. It only moves down this list, though it may skip steps, and ends Free.
type Life uint8

// The stages of a slot's life.
const (
	Free Life = iota
	// Entered says that the object is in scope, and the client has been sent nothing about it.
	Entered
	// Spawning says that its state or a call has been sent, and no state has been acknowledged.
	Spawning
	// Live says that the client has acknowledged the object.
	Live
	// Despawning says that the object has left, and the client has yet to acknowledge that.
	Despawning
	// Despawned says that the client knows, and the slot waits only because it is Blocked.
	Despawned
)

// Open reports whether the object is in scope.
func (l Life) Open() bool { return l-Entered <= Live-Entered }

// Flags is a set of facts about a slot.
type Flags uint16

// The flags. The top two bits hold the reason of a removal.
const (
	// NeedsFull says that the client may lack the present condition mask, so no delta can be sent.
	NeedsFull Flags = 1 << iota
	// Lost says that the newest update or removal was lost, or that a removal waits to be sent.
	Lost
	// Repeat says that it is pending only in case an update in flight is lost.
	Repeat
	// Blocked says that the object has an earlier slot whose despawn the client has yet to acknowledge.
	Blocked
	// AwaitsStream says that its state is larger than a packet, and waits for room in the stream of fragmented states.
	// InStream says that it is on its way through that stream.
	AwaitsStream
	InStream
	Owned
	Subobject
	// Leaving says that the slot closes later in this tick.
	Leaving
	// Called says that it has had a reliable call, so it must close through the control stream.
	Called
	Autonomous
	// Loaded says that the level gave the client the object's initial state.
	Loaded
	// removed says that it closed by a removal, and not through the control stream.
	removed
	// displaced says that its object has ended, and that the index now leads to the slot of another.
	displaced

	reasonShift = 14

	// Held is the flags under which a slot is not ranked and sends no update.
	Held = Blocked | AwaitsStream | InStream
	// whileOpen is the flags that end when a slot closes.
	whileOpen = NeedsFull | Lost | Repeat | AwaitsStream | InStream | Owned | Subobject
)

// Slot is what one connection knows of one object. It fills one cache line.
type Slot struct {
	Handle netid.Handle
	Object core.Object
	Mask   core.Mask
	// Initial holds the condition groups that are sent only with the spawn.
	Initial core.Mask

	Entered core.Tick
	// MaskSince is the tick in which the slot's role last changed, or zero.
	MaskSince core.Tick
	// Expires is the tick in which hysteresis ends, or zero.
	Expires core.Tick

	acks vec.Acks // These count only while it has no entry.
	// link has two uses, to keep a slot within its line. While the slot is open it is the baseline, if the gap in its
	// Acks is vec.Copied. After that it is one more than the next slot of an object that has entered again, or zero.
	link uint32
	// entry is one more than its place in its send queue, or zero if it has none.
	entry uint32

	Class  uint16
	holder uint16 // This is its place in the object's list of holders.
	Flags  Flags
	Life   Life
	home   uint8 // This is its send queue while it is not Held.
}

// Is reports whether the slot has any of some flags.
func (s *Slot) Is(flags Flags) bool { return s.Flags&flags != 0 }

// queue returns the send queue in which the slot has its entry, or would.
func (s *Slot) queue() uint8 {
	if s.Is(Held) {
		return General
	}
	return s.home
}

// Superseded reports whether a slot has closed, and its object has entered again under another.
func (s *Slot) Superseded() bool { return !s.Life.Open() && s.link != 0 }

// successor returns the next slot of the object in one that is Superseded.
func (s *Slot) successor() core.Slot { return core.Slot(s.link - 1) }
