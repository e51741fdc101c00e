// Package wire is the codec that a server and a client share. docs/wire.md gives the format.
package wire

import (
	"errors"
	"math/bits"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
)

// Version is that of the wire format. Peers must have the same.
const Version = 2

// Limits of the protocol.
const (
	MinPacket     = 256
	DefaultPacket = 1200
	MaxPacket     = 9000
	// Overhead is the IP and UDP headers, which the budget counts.
	Overhead = 28
	// MaxSlots bounds the numbers by which a connection knows the objects in its scope.
	MaxSlots = 1 << 22
	// MaxUpstream bounds the bytes of a client's reliable calls that are not yet acknowledged.
	MaxUpstream = 256 << 10
	// MaxText bounds the name of a world and the reason for a close.
	MaxText = 200
)

// Kind is the first KindBits bits of a packet. Hello and Close keep their first
// bytes in every Version, so that any two versions can refuse each other.
type Kind uint8

// The kinds of packet.
const (
	Data  Kind = iota // either way
	Probe             // down: a header that repeats the newest sequence number
	Hello             // up
	Close             // down

	KindBits = 2
)

// Tag starts each entry of a packet that is not a delta.
type Tag uint8

// The tags. Upstream has only TagEnd, TagCall and TagControl.
const (
	TagEnd     Tag = iota
	TagFull        // state with no baseline
	TagRemove      // an object has left
	TagCall        // an unreliable call
	TagControl     // a segment of the stream of calls, endings and travel
	TagBulk        // a segment of the stream of states larger than a packet
	TagAck         // how far the client's stream has arrived

	// TagBits is the width of any tag but TagEnd, which is one bit.
	TagBits = 4
)

// WriteTag writes a tag.
func WriteTag(w *bitstream.Writer, t Tag) {
	if w.WriteBool(t != TagEnd); t != TagEnd {
		w.WriteBits(uint64(t-1), TagBits-1)
	}
}

// ReadTag reads a tag.
func ReadTag(r *bitstream.Reader) Tag {
	if !r.ReadBool() {
		return TagEnd
	}
	return Tag(r.ReadBits(TagBits-1)) + 1
}

// Message is the first MessageBits bits of a message of a stream.
type Message uint8

// The messages. Upstream has only MessageCall, and MessageTravel as the answer to one.
const (
	MessageCall   Message = iota
	MessageState          // state with no baseline, and its tick
	MessageEnd            // an object has left, after its calls and last state
	MessageGone           // an object placed in the level has ended
	MessageTravel         // the world has been replaced

	MessageBits = 3
	ReasonBits  = 2
	TickBits    = 32
)

// The lanes of numbers that are not state.
var (
	slotLane = layout.Lane{Span: MaxSlots - 1, Bits: 22, Code: layout.Small, Order: 8}
	seqLane  = layout.Lane{Span: 1<<32 - 1, Bits: 32, Code: layout.Small, Order: 15}
	ageLane  = layout.Lane{Span: 1<<32 - 1, Bits: 32, Code: layout.Small, Order: 2}
)

// WriteSlot writes the number by which a connection knows an object.
func WriteSlot(w *bitstream.Writer, slot uint32) { writeLane(w, &slotLane, slot) }

// SlotBits returns what WriteSlot takes.
func SlotBits(slot uint32) int { return laneBits(&slotLane, slot) }

// ReadSlot reads what WriteSlot wrote.
func ReadSlot(r *bitstream.Reader) uint32 { return readLane(r, &slotLane) }

// GapCode codes how many slots were skipped, in a Golomb code of the given order.
func GapCode(gap uint32, order uint) (code uint64, n uint) {
	m := uint64(gap) + 1<<(order&63)
	top := uint(bits.Len64(m|1)) - 1
	zeros := top - order
	return (m&^(1<<(top&63))<<1 | 1) << (zeros & 63), zeros + 1 + top
}

// GapOrderBits is the width of the order of a packet's gaps.
const GapOrderBits = 3

// ReadGap reads what GapCode gave.
func ReadGap(r *bitstream.Reader, order uint) uint32 {
	zeros := uint(min(bits.TrailingZeros64(r.Peek()), 23))
	if r.ReadBits(int(zeros)+1) == 0 {
		r.Fail(errRange)
	}
	return uint32(r.ReadBits(int(zeros+order)) + 1<<(zeros+order) - 1<<order)
}

// WriteHandle writes a handle.
func WriteHandle(w *bitstream.Writer, h netid.Handle) {
	lo, hi := layout.SplitHandle(h)
	writeLane(w, &layout.HandleLanes[0], lo)
	writeLane(w, &layout.HandleLanes[1], hi)
}

// ReadHandle reads a handle.
func ReadHandle(r *bitstream.Reader) netid.Handle {
	lo := readLane(r, &layout.HandleLanes[0])
	return layout.JoinHandle(lo, readLane(r, &layout.HandleLanes[1]))
}

// WriteIndex writes one of n choices, such as a class.
func WriteIndex(w *bitstream.Writer, i, n int) { w.WriteBits(uint64(i), bits.Len(uint(n-1))) }

// ReadIndex reads what WriteIndex wrote, and reports whether all is well so far.
func ReadIndex(r *bitstream.Reader, n int) (int, bool) {
	i := r.ReadBits(bits.Len(uint(max(n, 1) - 1)))
	if i >= uint64(n) {
		r.Fail(errRange)
	}
	return int(i), r.Err() == nil
}

// WriteText writes at most MaxText bytes of s.
func WriteText(w *bitstream.Writer, s string) {
	s = s[:min(len(s), MaxText)]
	w.WriteBits(uint64(len(s)), 8)
	for i := range len(s) {
		w.WriteBits(uint64(s[i]), 8)
	}
}

// ReadText reads what WriteText wrote.
func ReadText(r *bitstream.Reader) string { return string(r.ReadRun(nil, 8*int(r.ReadBits(8)))) }

var errTrailing = errors.New("data follows the end")

// Finish checks that only padding is left, and returns r's error.
func Finish(r *bitstream.Reader) error {
	if r.Len() >= 8 || r.Peek() != 0 {
		r.Fail(errTrailing)
	}
	return r.Err()
}
