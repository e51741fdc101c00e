// Package observe holds what a server tells about itself: statistics,
// explanations, packet traces and the journal of operations. All of it is plain
// data, and none of it costs anything until it is asked for.
package observe

import (
	"time"

	"github.com/replbench/replbench/replication/netid"
)

// Stage is a part of a tick.
type Stage uint8

// The stages, in the order of a tick.
const (
	StageFilter Stage = iota
	StagePoll
	StageQuantize
	StagePrioritize
	StageSerialize
	StageDone // the tick is over
)

// String returns the stage in lower case.
func (s Stage) String() string {
	return [...]string{"filter", "poll", "quantize", "prioritize", "serialize", "done"}[min(s, StageDone)]
}

// Stats describes the last tick.
type Stats struct {
	Tick    uint32
	Objects int // alive
	// Changed counts the objects in some scope whose quantized state changed.
	Changed int
	// Unseen counts the objects marked dirty that are in no scope, and so were not polled.
	Unseen   int
	Updates  int // object updates sent, summed over connections
	Relevant int // objects in scope, summed over connections
	Limited  int // connections whose budget held something back
}

// ConnStats describes one connection.
type ConnStats struct {
	Bytes   uint64 // sent so far, without IP and UDP headers
	Packets uint64 // sent so far
	Lost    uint64 // of those packets
	// DroppedCalls counts the unreliable calls that found no room in their tick.
	DroppedCalls uint64
	// RTT is the smoothed round trip. Under a transport such as quicnet it is the true ping. With none
	// the engine measures it in ticks, so it then includes the wait for a tick on each side.
	RTT time.Duration
	// Loss is the share lost of about the last hundred packets.
	Loss     float64
	Relevant int // objects in scope
	Backlog  int // objects with something to send
	// Ready says that the client has said hello and has loaded the current world.
	Ready bool
	// Version is that of the client's registry, once it has said hello. If the server has no mark
	// of that number, it is the next lower that the server has.
	Version int
	// Settled says that nothing waits to be sent or acknowledged, and that no
	// object stays in scope only through hysteresis.
	Settled bool
}

// Update is an object that had something to send to one connection in the last tick.
type Update struct {
	Handle netid.Handle
	Class  netid.ClassID
	// Waited is the ticks since its oldest unsent change: 0 in the tick of the change.
	Waited int
	Sent   bool // false if it still waits
	Spawn  bool // the client has not yet acknowledged the object
	// Priority is the value of its priority accumulator as the tick chose what to send.
	Priority float32
	// Wait says why it was not sent.
	Wait Wait
}

// Wait is why an object that had something to send was not sent in a tick.
type Wait uint8

// The reasons to wait.
const (
	WaitNone      Wait = iota // It was sent.
	WaitPriority              // Its accumulator has not reached 1.
	WaitBudget                // It was eligible, and the budget or the window of packets had no room for it.
	WaitClient                // The client has not said hello, or is loading a world.
	WaitDespawn               // It has entered scope again, and the client has yet to acknowledge that it left.
	WaitFragments             // Its state is larger than a packet, and waits for the stream that carries those.
)

// String describes the reason in a few words.
func (w Wait) String() string {
	return [...]string{"sent", "priority below 1", "cut by the budget", "client not ready",
		"earlier despawn not acknowledged", "larger than a packet"}[min(w, WaitFragments)]
}

// Clamp counts the values of one field that were outside its range or too long.
type Clamp struct {
	Class, Field string // Class is a call's name for its arguments
	Count        uint64
}

// Verdict names the filter that decided whether an object is in a scope.
type Verdict uint8

// The verdicts. Those from Always on put the object in scope.
const (
	Never      Verdict = iota // the class's filter is Never
	NotOwner                  // the class's filter is OwnerOnly
	Hidden                    // by SetHidden
	Excluded                  // by an exclusion group
	RootHidden                // a subobject whose root is not in scope
	Filtered                  // by the grid or a custom filter
	Always                    // the class's filter is Always
	Passed                    // by the grid or a custom filter
	Owned                     // the connection owns it
	Included                  // by an inclusion group
	Dependent                 // a parent is in scope
	Subobject                 // its root is in scope
	Hysteresis                // it passed within the last few ticks
)

// String describes the verdict in a few words.
func (v Verdict) String() string {
	return [...]string{"never relevant", "only for its owner", "hidden from this connection", "in an exclusion group",
		"root is out of scope", "turned down by its dynamic filter", "always relevant", "passed by its dynamic filter",
		"owned", "in an inclusion group", "dependent of an object in scope", "subobject of an object in scope",
		"kept by hysteresis"}[min(v, Hysteresis)]
}

// Explanation is the state of one object for one connection.
type Explanation struct {
	InScope bool
	Verdict Verdict
	// Pending says that it has something to send, and Priority is its sum so far.
	Pending  bool
	Priority float32
	// LastSent and LastAcked are the ticks of the newest update that was sent and
	// that was acknowledged since it entered scope. Zero means none.
	LastSent, LastAcked uint32
}
