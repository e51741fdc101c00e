package vec

import (
	"math/bits"

	"github.com/replbench/replbench/replication/internal/core"
)

// Acks is what a slot knows of the updates that it has sent.
//
// An update that arrives costs nothing at the time. Its bit stays in Flight, and Fold later turns the bits of all the
// ticks whose delivery status is known into a baseline. Only a loss visits the slot at once, to clear its bit.
type Acks struct {
	// Sent is the tick of the newest update, and Base that of the newest one that is known to have arrived.
	Sent, Base core.Tick
	// Fresh is a tick in which the object, as far as the client may see it, was as it was in Base.
	// The object's row of that tick serves as the baseline, so an old Base needs no old row.
	Fresh core.Tick
	// Flight has the bit 8+n set for an update that was sent n ticks before Sent, and is neither folded nor lost.
	// Its low byte is the gap: the ticks from the baseline before Base to Base, or zero if that is of no use.
	Flight uint32
}

const (
	// FlightTicks is how many ticks Flight spans. An update that takes longer must be acknowledged by itself.
	FlightTicks = 32 - gapBits

	gapBits = 8
	gapMask = 1<<gapBits - 1
	// Copied is a gap which says that the baseline is a copy, made in the tick Fresh.
	Copied = gapMask
)

// Gap returns the low byte of Flight.
func (a Acks) Gap() uint32 { return a.Flight & gapMask }

// SetGap replaces the low byte of Flight.
func (a *Acks) SetGap(gap uint32) { a.Flight = a.Flight&^gapMask | gap }

// Acknowledged reports whether the newest update has arrived, or none has been sent.
func (a Acks) Acknowledged() bool { return a.Sent == a.Base }

// Fold takes as arrived every update in Flight up to a tick.
func (a *Acks) Fold(known core.Tick) {
	unknown := min(max(a.Sent, known)-known, FlightTicks)
	arrived := a.Flight >> gapBits >> unknown << unknown
	if arrived == 0 {
		return
	}
	if earlier := arrived & (arrived - 1); earlier != 0 {
		a.Base = a.Sent - core.Tick(bits.TrailingZeros32(earlier))
	}
	a.Flight ^= arrived << gapBits
	a.Arrive(a.Sent - core.Tick(bits.TrailingZeros32(arrived)))
}

// Arrive makes the update of a tick the baseline.
func (a *Acks) Arrive(tick core.Tick) {
	a.SetGap(uint32(min(tick-a.Base, Copied-1)))
	a.Base = tick
	a.Fresh = tick
}

// Forget clears the bit of the update of a tick.
func (a *Acks) Forget(tick core.Tick) { a.Flight &^= 1 << gapBits << (a.Sent - tick) }

// Refresh is told the tick of a slot's oldest change that has not been sent.
// A client that has acknowledged everything holds all that it may see of the row from just before that.
func (a *Acks) Refresh(since core.Tick) {
	if a.Acknowledged() {
		a.Fresh = max(a.Fresh, since-1)
	}
}

// Send notes an update.
func (a *Acks) Send(now core.Tick) {
	a.Flight = a.Flight&^gapMask<<(now-a.Sent) | 1<<gapBits | a.Gap()
	a.Sent = now
}

// Unsend undoes Send, given what Sent was before. It cannot restore the bits that had grown too old for Flight.
func (a *Acks) Unsend(before core.Tick) {
	a.Flight = a.Flight>>gapBits>>(a.Sent-before)<<gapBits | a.Gap()
	a.Sent = before
}

// Baseline is all of Acks on which the bits of a delta depend, in one word.
type Baseline uint32

// Baseline returns the baseline of an update in a tick.
func (a Acks) Baseline(now core.Tick) Baseline {
	return Baseline(uint32(min(now-a.Fresh, 1<<16-1))<<16 | uint32(min(now-a.Base, 1<<8-1))<<8 | a.Gap())
}

// CopiedBaseline stands for any baseline that is a copy. It names no tick of which there is a row.
const CopiedBaseline Baseline = 1<<32 - 1

// FreshAge returns the ticks since Acks.Fresh, up to 65,535.
func (b Baseline) FreshAge() core.Tick { return core.Tick(b >> 16) }

// Age returns the ticks since Acks.Base, up to 255.
func (b Baseline) Age() uint32 { return uint32(b) >> 8 & 0xFF }

// Gap returns Acks.Gap.
func (b Baseline) Gap() uint32 { return uint32(b) & gapMask }

// Unpredicted returns b without what only prediction needs.
func (b Baseline) Unpredicted() Baseline { return b &^ 0xFFFF }

// Acks returns those of the i'th entry.
func (c *Chunk) Acks(i uint32) Acks {
	i %= ChunkLen
	return Acks{c.Sent[i], c.Base[i], c.Fresh[i], c.Flight[i]}
}

// SetAcks replaces those of the i'th entry.
func (c *Chunk) SetAcks(i uint32, a Acks) {
	i %= ChunkLen
	c.Sent[i] = a.Sent
	c.Base[i] = a.Base
	c.Fresh[i] = a.Fresh
	c.Flight[i] = a.Flight
}
