package source

import (
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// Object names a live object of a run, from 1. Numbers are dense and index
// slices: one that ends in a tick may name a new object from the next tick on.
type Object uint32

// Player names a connection of a run, from 1, in order of joining. Numbers are
// never reused. Player 1 is the lab's client 0.
type Player uint32

// Group names a group of a run, from 1. Numbers are dense.
type Group uint32

// Span is a range of one of a Tick's slices.
type Span struct{ From, To uint32 }

// Tick is the operations of one tick. Only its texts hold pointers, and it
// keeps its memory from tick to tick. Readers never change it, so every variant
// of a run can play the same one.
type Tick struct {
	// Ops is what the game does to the server, in order.
	Ops []Op
	// Uplink is the calls that clients make, each an OpCall with its Player.
	Uplink []Op

	// Joined and Left repeat the OpConnect and OpDisconnect of Ops.
	Joined, Left []Player
	// Moves is the true position of each object that spawned with one, or moved.
	Moves []Move

	// What the spans of Ops, Uplink and Writes refer to.
	Writes []Write
	Views  []netid.View
	Words  []uint32
	Text   []string // made here, so that the server is not charged for them
	// Overrides holds what each OpOverrides refers to.
	Overrides []netid.Overrides

	open *Op // the one that the Set methods add to
}

// Move is where an object now is.
type Move struct {
	Object   Object
	Position netid.Vec3
}

// Op is one operation. Its Code is one of those in a server's journal, but it names
// things by a run's own numbers, which are the same for every engine. Where an object
// ends, its subobjects end too, with no Op of their own. Each Code reads these members:
//
//	OpSpawn         Object, Index (class), Arg (serial), Span, and Other if it has a root.
//	                On marks an object placed in the level, whose Arg is also its stable id.
//	OpWrite         Object, Span, Arg (0 or Unmarked). On flushes a dormant object afterwards.
//	OpDestroy       Object
//	OpFlushDestroy  Object
//	OpTearOff       Object
//	OpDormant       Object, On
//	OpOwner         Object, and Other or Player or neither
//	OpAutonomous    Object, On
//	OpPhysics       Object, On
//	OpCondition     Object, Index (field), Arg (schema.Condition)
//	OpCullDistance  Object, Arg (the bits of a float32)
//	OpHidden        Object, Player, On
//	OpDependent     Object is the parent and Other the dependent. On adds.
//	OpNewGroup      Arg (Group), Index (observe.GroupKind)
//	OpDeleteGroup   Arg (Group)
//	OpMember        Arg (Group), Object. On adds.
//	OpAllow         Arg (Group), Player, On
//	OpConnect       Player, and On for a replay connection
//	OpDisconnect    Player
//	OpViews         Player, Span of Views
//	OpCall          Object, Index (call), Span (arguments), and Player in Uplink
//	OpTravel        Span of Words (the Objects kept), and Text[Arg] (the world's name)
//	OpOverrides     Object, and Overrides[Arg]
type Op struct {
	Code   observe.Op
	On     bool
	Index  uint16 // of a class, call or field, or a kind of group
	Object Object
	Other  Object
	Player Player
	Arg    uint32
	Span   Span // of Writes, unless the Code says otherwise
}

// Unmarked is the Arg of an OpWrite that marks nothing dirty, and leaves the change for a poll to find.
const Unmarked = 1

// Write sets one field of an object or one argument of a call.
type Write struct {
	Form  Form
	Field uint16
	// Item, unless it is 0, makes the target field Sub of item Item-1 of the array Field.
	Item, Sub uint16
	V         [4]uint32
}

// Form says how to read Write.V.
type Form uint8

// The forms.
const (
	FormInt   Form = iota // a Bool, Int, Uint or Asset: the low and high half of an int64
	FormFloat             // a Float or Angle: the bits of a float32
	FormVec2              // the bits of two float32
	FormVec3              // of three
	FormQuat              // of four
	FormRef               // an Object, or 0
	FormText              // a String or Bytes: Text[V[0]]
	FormLen               // the length of an Array or FastArray
	// FormWords is any field as quantized words, Words[V[0]:V[1]]. Words[V[2]:V[3]]
	// lists where in them references start: the first word of each holds an Object.
	FormWords
)

// Reset empties t and keeps its memory.
func (t *Tick) Reset() {
	*t = Tick{
		Ops: t.Ops[:0], Uplink: t.Uplink[:0], Joined: t.Joined[:0], Left: t.Left[:0], Moves: t.Moves[:0],
		Writes: t.Writes[:0], Views: t.Views[:0], Words: t.Words[:0], Text: t.Text[:0], Overrides: t.Overrides[:0],
	}
}
