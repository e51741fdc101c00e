package packet

import (
	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/reliable"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/wire"
)

// pacing is what a link remembers in order to share out its budget.
type pacing struct {
	// room is the bits of entries that this tick can send, and forUpdates the updates' share of that.
	room, forUpdates int
	eligible         int // This is how many slots are eligible in this tick.

	limited  bool // This says that the budget held something back in the last tick.
	measured bool // This says that meanBits is no longer a guess.
	meanBits int  // This is the size of a recent update, with its id.
	gapBits  int  // This is the size of the id of a recent delta.
	// backOff halves the room for updates, after each tick that chose more than its packets could hold.
	backOff uint8
	// turn is who has the whole budget until it has sent something, and lastTurn who had it last.
	turn, lastTurn turn
	firstReliable  uint8 // This says which of the reliable kinds goes first.
}

const firstGuessBits = 96

type turn uint8

const (
	turnNeither turn = iota
	turnUpdates
	turnStreams
)

// capacity returns the bits of entries that any one packet can hold.
func (l *Link) capacity() int { return 8*l.size - l.overheadBits() }

// available returns the bits of entries that the budget and the window have room for.
func (l *Link) available() int {
	packets := ack.Window - 1 - int(l.seq-l.known)
	cost := l.size + wire.Overhead
	if l.tokens >= float64(packets*cost) {
		return packets * l.capacity()
	}
	tokens := int(l.tokens)
	return tokens/cost*l.capacity() + max(0, 8*(tokens%cost-wire.Overhead)-l.overheadBits())
}

const (
	removalBits = wire.TagBits + wire.ReasonBits
	// usualSlotBits is the width of a slot, for estimates.
	usualSlotBits = 15
)

// reliableBits returns about how much waits that is neither an update nor an unreliable call.
func reliableBits(t *slots.Table, c *reliable.Channel) (n int) {
	if c.OwesAck {
		n += reliable.AckBits
	}
	if c.Ready() {
		n += t.Removals() * (removalBits + usualSlotBits)
	}
	return n + c.Waiting(wire.TagControl) + c.Waiting(wire.TagBulk)
}

// Plan starts a link's tick, in which so many slots are eligible. It shares out the budget, of which updates and
// the rest each get half if they need it. It returns how many slots are eligible with repeats, and how many to choose.
func (l *Link) Plan(
	t *slots.Table, c *reliable.Channel, w *reliable.Writer, eligible int, now core.Tick,
) (all, limit int) {
	l.tokens += l.perTick
	if l.tokens > l.burst {
		l.tokens = l.burst
	}
	l.room = l.available()
	streams := reliableBits(t, c)
	others := streams
	for i := range c.Unreliable() {
		others += w.CallBits(c, i)
	}
	if t.RepeatsDue(now) {
		eligible += t.Repeat(l.spareUpdates(c, others+eligible*l.meanBits), now)
	}
	l.eligible = eligible

	if l.turn == turnUpdates && eligible == 0 || l.turn == turnStreams && streams == 0 {
		l.turn = turnNeither
	}
	switch l.turn {
	case turnUpdates:
		l.forUpdates = l.room
	case turnStreams:
		l.forUpdates = 0
	default:
		l.forUpdates = l.room - min(others, l.room/2)
	}
	return eligible, l.limit()
}

// limit returns how many updates are worth encoding. If too many are, the writer drops the least important. If too few
// are, the next tick has the rest of the budget. So when the budget binds it aims a little low, and seldom has to drop.
func (l *Link) limit() int {
	const (
		least = 32
		// A few large updates say little of the size of the next ones.
		largestMeanBits = 512
	)
	if l.eligible <= least {
		return least
	}
	likely := l.forUpdates >> l.backOff / min(l.meanBits, largestMeanBits)
	if !l.limited {
		// The last tick is a poor guide to the first of a burst, so this one errs on the side of too many.
		margin := likely * 5 / 3
		if !l.measured {
			// A link's first updates are spawns, which cost the most to encode and are seldom smaller than the guess.
			margin = min(margin, 2*least)
		}
		return max(likely+margin, least)
	}
	if l.eligible <= likely {
		return likely
	}
	return max(likely-likely/8, least)
}

// lossy reports whether the link loses so many packets that spawns and removals are worth repeating.
func (l *Link) lossy() bool {
	const share = 0.12
	// The smoothed loss starts from zero, so a young link is judged by its count.
	young := l.known < 100 && l.Stats.Lost >= 4 && float64(l.Stats.Lost) >= 2*share*float64(l.known)
	return young || l.Stats.Loss >= share
}

// spareUpdates returns how many repeats fit in what is left of the budget after so many bits.
// They take no more than half of that, and no more than one packet.
func (l *Link) spareUpdates(c *reliable.Channel, needed int) int {
	if !c.Ready() {
		return 0
	}
	return min((l.room-needed)/2, l.capacity()) / firstGuessBits
}

// takeTurns lets whichever side sent nothing save up the budget for its next item.
func (p *pacing) takeTurns(updatesStarved, streamsStarved bool) {
	switch {
	case p.turn == turnUpdates && !updatesStarved, p.turn == turnStreams && !streamsStarved:
		p.lastTurn = p.turn
		p.turn = turnNeither
	case p.turn != turnNeither:
	case updatesStarved && (!streamsStarved || p.lastTurn != turnUpdates):
		p.turn = turnUpdates
	case streamsStarved:
		p.turn = turnStreams
	}
}
