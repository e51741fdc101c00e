package predict

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/replbench/replbench/replication"
)

// ClockOptions configures a Clock.
type ClockOptions struct {
	// TickRate is the server's, 30 by default.
	TickRate float64
	// Buffer is how many ticks the picture is kept behind the arriving packets on a
	// steady link. Jitter adds to it. The default, 2, rides out the loss of one packet.
	Buffer float64
	// Extrapolate is how many ticks objects keep moving when packets stop. Zero
	// means 4, and a negative value none.
	Extrapolate float64
}

// How a Clock follows the link. The times are in seconds.
const (
	smoothing  = 1.0 / 16 // the weight of one arrival
	deviations = 3        // of jitter that the buffer covers
	maxJitter  = 0.5      // that it covers
	catchUp    = 0.5      // the time constant with which the picture closes on its target
	maxSlew    = 0.25     // how much faster or slower than real time it may run for that
	jump       = 0.5      // an error past which the estimate starts again, and the picture skips ahead
)

// Clock estimates the server's time from the arrival of its packets, and chooses
// the moment to draw. Its times are in server ticks.
type Clock struct {
	client  *replication.Client
	options ClockOptions

	newest uint32  // the client's tick at the last Update
	local  float64 // the time of the last Update
	offset float64 // the mean of an arriving packet's tick less local time
	jitter float64 // the mean deviation from it
	render float64
}

// NewClock returns a clock that starts with the client's first packet.
func NewClock(c *replication.Client, o ClockOptions) (*Clock, error) {
	o = ClockOptions{cmp.Or(o.TickRate, 30), cmp.Or(o.Buffer, 2), max(cmp.Or(o.Extrapolate, 4), 0)}
	if !(o.TickRate >= 1 && o.TickRate <= 1000 && o.Buffer > 0 && o.Buffer <= 100 && o.Extrapolate <= 100) {
		return nil, fmt.Errorf("the clock's options are %+v: give a tick rate of 1 to 1,000, and the others up to 100 ticks", o)
	}
	return &Clock{client: c, options: o}, nil
}

// Update advances the clock. Call it once a frame, after the client's Apply, with
// the time since any fixed moment.
func (c *Clock) Update(now time.Duration) {
	rate, first := c.options.TickRate, c.newest == 0
	elapsed := max(now.Seconds()*rate-c.local, 0)
	c.local = now.Seconds() * rate
	if tick := c.client.Tick(); tick != c.newest {
		c.newest = tick
		if miss := float64(tick) - c.local - c.offset; first || math.Abs(miss) > jump*rate {
			c.offset += miss
		} else {
			c.offset += miss * smoothing
			c.jitter += (math.Abs(miss) - c.jitter) * smoothing
		}
	}
	if c.newest == 0 {
		return
	}
	target := c.Server() - c.options.Buffer - min(deviations*c.jitter, maxJitter*rate)
	behind := target - (c.render + elapsed)
	next := target
	if !first && behind <= jump*rate {
		next = c.render + elapsed + elapsed*min(max(behind/max(catchUp*rate, elapsed), -maxSlew), maxSlew)
	}
	// Waiting at the end of extrapolation means never having to go back after a stall.
	c.render = min(next, float64(c.newest)+c.options.Extrapolate)
}

// Server returns the tick that a packet arriving now would have, on average. The
// server itself is half a round trip past that. It is zero before the first packet.
func (c *Clock) Server() float64 {
	if c.newest == 0 {
		return 0
	}
	return c.local + c.offset
}

// Render returns the moment to draw, which never goes back. A shot can carry it,
// for the server to know what the player saw.
func (c *Clock) Render() float64 { return c.render }
