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
	// TickRate is how many ticks pass in a second of the time given to Update. Leave it zero for the rate
	// that the server sends. Set it only to play a recording faster or slower than it happened.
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

	newest  uint32  // the client's tick at the last Update
	local   float64 // the time of the last Update
	offset  float64 // the mean of an arriving packet's tick less local time
	jitter  float64 // the mean deviation from it
	render  float64 // below zero in the first ticks of a server
	resetAt float64 // the client's tick at the last Reset, before which nothing is known

	*drawing // It is a pointer so that a Clock stays comparable.
}

// drawing is what a Clock keeps for the interpolators that use it.
type drawing struct {
	layers    []layer
	waiting   []waitingCall // in order of arrival
	claimants []claimant
}

// layer is an Interpolator of any class.
type layer interface {
	reset()
	sweep()
	drawnAt(h replication.Handle) (moment float64, ok bool)
	appendClaims(dst []claimant, aim replication.View) []claimant
}

// NewClock returns a clock that starts with the client's first packet.
func NewClock(c *replication.Client, o ClockOptions) (*Clock, error) {
	o.Buffer = cmp.Or(o.Buffer, 2)
	o.Extrapolate = max(cmp.Or(o.Extrapolate, 4), 0)
	validRate := o.TickRate == 0 || o.TickRate >= 1 && o.TickRate <= 1000
	if !(validRate && o.Buffer > 0 && o.Buffer <= 100 && o.Extrapolate <= 100) {
		const advice = "give a tick rate of 1 to 1,000, and the others up to 100 ticks"
		return nil, fmt.Errorf("the clock's options are %+v: %s", o, advice)
	}
	return &Clock{client: c, options: o, drawing: new(drawing)}, nil
}

// rate returns the ticks in a second.
func (c *Clock) rate() float64 { return cmp.Or(c.options.TickRate, c.client.TickRate(), 30) }

// Update advances the clock, and runs the handlers of HandleDrawn. Call it once a frame, after
// the client's Apply, with the time since any fixed moment.
func (c *Clock) Update(now time.Duration) {
	if c.client.Tick() < c.newest {
		c.Reset() // Only a seek in a recording takes a client back.
	}
	if c.client.Tick() == 0 {
		return
	}
	c.advance(now)
	c.runCalls()
	for _, l := range c.layers {
		l.sweep()
	}
}

func (c *Clock) advance(now time.Duration) {
	rate, first := c.rate(), c.newest == 0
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
	target := c.Server() - c.options.Buffer - min(deviations*c.jitter, maxJitter*rate)
	behind := target - (c.render + elapsed)
	next := target
	if !first && behind <= jump*rate {
		next = c.render + elapsed + elapsed*min(max(behind/max(catchUp*rate, elapsed), -maxSlew), maxSlew)
	}
	// Waiting at the end of extrapolation means never having to go back after a stall.
	c.render = min(next, float64(c.newest)+c.options.Extrapolate)
}

// Reset starts the clock and its interpolators again from what the client holds, and drops the calls that wait
// to be drawn. Call it after a seek in a recording. Update does so itself if the client's tick has gone back.
func (c *Clock) Reset() {
	c.newest, c.jitter = 0, 0
	c.resetAt = float64(c.client.Tick())
	c.render = c.resetAt - c.options.Buffer
	c.waiting = nil
	for _, l := range c.layers {
		l.reset()
	}
}

// Server returns the tick that a packet arriving now would have, on average. The
// server itself is half a round trip past that. It is zero before the first packet.
func (c *Clock) Server() float64 {
	if c.newest == 0 {
		return 0
	}
	return c.local + c.offset
}

// Render returns the moment to draw. It starts at zero, and only a Reset takes it back.
// Some objects are drawn later, so a shot should carry a Sight and not this.
func (c *Clock) Render() float64 { return max(c.render, 0) }
