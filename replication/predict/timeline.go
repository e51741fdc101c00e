package predict

import "math"

// timeline places the server's ticks among the numbers of one object's inputs, so that a client knows
// how many steps a prop's state is behind its own object.
//
// The server runs an input in the tick in which it arrives, so jitter moves that tick to and fro. Following
// each move would make every prop stutter, so the timeline follows the mean, and only by whole ticks.
type timeline struct {
	offset uint32  // a tick less the number of the input that goes with it
	drift  float64 // by how much the mean of that difference is above offset
	number uint32  // of the last input that the server was seen to have run
	// measured says that offset comes from an input that was run, and not from the start of control.
	measured bool
}

const (
	// timelineWeight is that of one input in the mean.
	timelineWeight = 1.0 / 16
	// timelineSlack is the drift, in ticks, that moves the timeline. It is over a half, or it would move back at once.
	timelineSlack = 0.75
	// timelineJump is an error, in ticks, that is more than jitter, so that the mean starts again.
	timelineJump = 6
)

func newTimeline(tick, number uint32) timeline {
	return timeline{offset: tick - number, number: number}
}

// observe notes that the server's state of a tick followed from the input with a number.
func (t *timeline) observe(tick, number uint32) {
	if number == t.number {
		return
	}
	miss := float64(after(tick-number, t.offset))
	if !t.measured || math.Abs(miss) > timelineJump {
		t.drift = miss
	} else {
		t.drift += (miss - t.drift) * timelineWeight
	}
	t.number, t.measured = number, true
	if math.Abs(t.drift) > timelineSlack {
		whole := math.Round(t.drift)
		t.offset += uint32(int32(whole))
		t.drift -= whole
	}
}

// input returns the number that goes with a tick.
func (t *timeline) input(tick uint32) uint32 { return tick - t.offset }
