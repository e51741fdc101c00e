package wire

import (
	"math"
	"math/bits"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
)

// Header starts a Data or Probe packet from the server.
type Header struct {
	Kind Kind
	Seq  uint32
	// Unknown counts the packets before this one whose fate the server does not
	// know. The one before those is what every delta in the packet is relative to.
	Unknown uint32
	// Ticks is the time since the newest packet known to be delivered, or since tick 0.
	Ticks uint32
	Plain bool // the deltas use no prediction
	// TickRate follows the header of a Data packet for as long as none is known to be delivered, and is otherwise zero.
	TickRate float64
}

// MaxHeaderBits bounds a Header whose sequence number is at most seq, with a tick rate or without.
func MaxHeaderBits(seq uint32, tickRate bool) int {
	const unknownBits = 19 // for a count within the window
	n := KindBits + laneBits(&seqLane, seq) + unknownBits + MaxLaneBits + 1
	if tickRate {
		n += maxRateBits
	}
	return n
}

// Bits returns what Write takes.
func (h *Header) Bits() int {
	n := KindBits + laneBits(&seqLane, h.Seq) + laneBits(&ageLane, h.Unknown)
	if h.Kind == Probe {
		return n
	}
	n += laneBits(&ageLane, h.Ticks) + 1
	switch {
	case h.TickRate == 0:
		return n
	case wholeRate(h.TickRate):
		return n + 1 + wholeRateBits
	}
	return n + maxRateBits
}

// Write writes h.
func (h *Header) Write(w *bitstream.Writer) {
	w.WriteBits(uint64(h.Kind), KindBits)
	WriteSeq(w, h.Seq)
	writeLane(w, &ageLane, h.Unknown)
	if h.Kind == Probe {
		return
	}
	writeLane(w, &ageLane, h.Ticks)
	w.WriteBool(h.Plain)
	if h.TickRate != 0 {
		writeTickRate(w, h.TickRate)
	}
}

// ReadHeader reads a header after its kind, and up to its tick rate.
func ReadHeader(r *bitstream.Reader, kind Kind) Header {
	h := Header{Kind: kind, Seq: ReadSeq(r), Unknown: readLane(r, &ageLane)}
	if kind == Data {
		h.Ticks, h.Plain = readLane(r, &ageLane), r.ReadBool()
	}
	return h
}

// WriteSeq writes a whole sequence number, so that no packet is mistaken for another however late it comes.
func WriteSeq(w *bitstream.Writer, seq uint32) { writeLane(w, &seqLane, seq) }

// ReadSeq reads what WriteSeq wrote.
func ReadSeq(r *bitstream.Reader) uint32 { return readLane(r, &seqLane) }

// The bounds of a tick rate, and the widths of its two forms.
const (
	MinTickRate = 1
	MaxTickRate = 1000

	wholeRateBits = 10
	maxRateBits   = 1 + 64
)

func wholeRate(rate float64) bool { return rate == math.Trunc(rate) }

func writeTickRate(w *bitstream.Writer, rate float64) {
	w.WriteBool(wholeRate(rate))
	if wholeRate(rate) {
		w.WriteBits(uint64(rate), wholeRateBits)
	} else {
		w.WriteBits(math.Float64bits(rate), 64)
	}
}

// ReadTickRate reads the end of a header that has one.
func ReadTickRate(r *bitstream.Reader) (rate float64) {
	if r.ReadBool() {
		rate = float64(r.ReadBits(wholeRateBits))
	} else {
		rate = math.Float64frombits(r.ReadBits(64))
	}
	if !(rate >= MinTickRate && rate <= MaxTickRate) {
		r.Fail(errRange)
	}
	return rate
}

// Widths of the count of deltas that ends a Data packet.
const (
	countWidthBits = 4
	// TrailerBits ends a packet with no deltas.
	TrailerBits = 1 + countWidthBits
	// MaxDeltas is the most that one packet can count.
	MaxDeltas = 1<<15 - 1
	// MaxCountBits bounds what a count and an order add to TrailerBits.
	MaxCountBits = 14 + GapOrderBits
)

// WriteCount ends the tagged entries, and gives the number of deltas and the order of their gaps.
func WriteCount(w *bitstream.Writer, n int, order uint) {
	width := bits.Len(uint(n))
	w.WriteBits(uint64(width)<<1, TrailerBits)
	if n > 0 {
		w.WriteBits(uint64(n)<<GapOrderBits|uint64(order), GapOrderBits+width-1)
	}
}

// ReadCount reads what WriteCount wrote, after TagEnd.
func ReadCount(r *bitstream.Reader) (n int, order uint) {
	width := int(r.ReadBits(countWidthBits))
	if width == 0 {
		return 0, 0
	}
	order = uint(r.ReadBits(GapOrderBits))
	return 1<<(width-1) | int(r.ReadBits(width-1)), order
}

// Identity says which object a slot holds.
type Identity struct {
	Handle, Root netid.Handle
	Class        int
}

// Write writes id for a schema with the given number of classes.
func (id Identity) Write(w *bitstream.Writer, classes int) {
	WriteHandle(w, id.Handle)
	WriteIndex(w, id.Class, classes)
	if w.WriteBool(id.Root != 0); id.Root != 0 {
		WriteHandle(w, id.Root)
	}
}

// ReadIdentity reads an identity. It is valid only if r has no error after.
func ReadIdentity(r *bitstream.Reader, classes int) (id Identity) {
	id.Handle = ReadHandle(r)
	id.Class, _ = ReadIndex(r, classes)
	if r.ReadBool() {
		id.Root = ReadHandle(r)
	}
	if id.Handle == 0 {
		r.Fail(errRange)
	}
	return id
}

// Standing is what a full update says of a connection: its role for the object, and its condition masks.
type Standing struct {
	Owned, Autonomous bool
	// Audience is the mask of the condition groups that this update and the deltas after it carry,
	// and Initial that of those that only this update does.
	Audience, Initial uint32
}

// Write writes s for a class that has the given groups in the peer's version.
func (s Standing) Write(w *bitstream.Writer, groups []uint32) {
	w.WriteBool(s.Owned)
	if s.Owned {
		w.WriteBool(s.Autonomous)
	}
	for _, group := range groups[1:] {
		present := (s.Audience|s.Initial)&group != 0
		w.WriteBool(present)
		if present {
			w.WriteBool(s.Audience&group != 0)
		}
	}
}

// ReadStanding reads a standing.
func ReadStanding(r *bitstream.Reader, l *layout.Layout) Standing {
	s := Standing{Owned: r.ReadBool(), Audience: l.Groups[0]}
	s.Autonomous = s.Owned && r.ReadBool()
	for _, group := range l.Groups[1:] {
		if !r.ReadBool() {
			continue
		}
		if r.ReadBool() {
			s.Audience |= group
		} else {
			s.Initial |= group
		}
	}
	return s
}
