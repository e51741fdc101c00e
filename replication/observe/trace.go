package observe

import "github.com/replbench/replbench/replication/netid"

// PacketTrace accounts for every bit of one packet from the server. It and its
// slices last until the hook returns.
type PacketTrace struct {
	Conn netid.ConnID
	Tick uint32
	// Seq numbers the connection's packets from 1. It is 0 for the packets that are
	// never acknowledged: probes of a full window, and the notice of a close.
	Seq  uint32
	Data []byte
	// Spans are in the order of the bits, and add up to 8*len(Data).
	Spans []Span
}

// Span is a run of bits with one purpose.
type Span struct {
	Bits  int
	Kind  BitKind
	Cause Cause
	// Handle and Class are the object that the bits are about, if any.
	Handle netid.Handle
	Class  string
	// Field is the name of a field or of a call, if the bits are about one.
	Field string
	// Value is the whole value that a field has after the packet, as text.
	Value string
}

// BitKind says what bits hold.
type BitKind uint8

// The kinds of bits.
const (
	BitsHeader BitKind = iota // framing and padding
	BitsID                    // which object, class or call
	BitsMask                  // which fields follow
	BitsValue
)

// String returns "header", "id", "mask" or "value".
func (k BitKind) String() string { return [...]string{"header", "id", "mask", "value"}[k&3] }

// Cause says why bits were sent.
type Cause uint8

// The causes.
const (
	CausePacket     Cause = iota // the packet's own overhead
	CauseSpawn                   // the client has not acknowledged the object
	CauseDelta                   // a change against an acknowledged baseline
	CauseNoBaseline              // the baseline is too old, other fields are visible, or no packet holds the change
	CauseResend                  // an earlier packet was lost
	CauseCall
	CauseRemoval // the object left, with its last state if it was flushed
)

// String returns the cause in lower case.
func (c Cause) String() string {
	return [...]string{"packet", "spawn", "delta", "no baseline", "resend", "call", "removal"}[min(c, CauseRemoval)]
}
