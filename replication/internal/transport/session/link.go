// Package session is what every transport does for one connection, at either end:
// the greeting, bounded queues, the time-out, back-pressure and the goodbye.
//
// A transport supplies a [Link], whose calls block. A [Session] runs it on goroutines,
// and gives the game's goroutine calls that never wait. [Conn] joins a session to a
// client, and package lobby joins sessions to servers. This package also builds for
// browsers, so it imports no network library.
package session

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/replbench/replbench/replication/internal/wire"
)

// Link is one connection of some transport. Its errors are best given as an *Ending.
// Send and Receive each have one caller at a time, and the other methods may run alongside them.
type Link interface {
	// Control returns the connection's reliable stream, and may wait for the peer to open it.
	Control() (io.ReadWriter, error)
	// Send sends one packet of the engine's. Last is set on the last of a tick.
	Send(packet []byte, last bool) error
	// Receive waits for one, which the caller then owns.
	Receive() ([]byte, error)

	// MaxPacket returns the size of the largest packet that Send takes now.
	MaxPacket() int
	// Room returns how many more bytes the link can get under way within a tick. It is
	// zero or less if what Send has already taken will need that long.
	Room(tick time.Duration) int
	// RTT returns the smoothed round trip, or zero if this end cannot measure it.
	RTT() time.Duration
	// Count adds the link's traffic to a total.
	Count(total *Stats)

	// Close ends the connection, and so every call that waits on it.
	Close(e *Ending)
}

// Stats is quicnet.Stats, which documents it.
type Stats struct {
	BytesSent, PacketsSent         uint64
	BytesReceived, PacketsReceived uint64
	Dropped                        uint64
	DroppedReceived                uint64
}

const (
	defaultTimeout = 10 * time.Second
	// JoinTimeout bounds a transport's handshake, and then the greeting with its answer.
	JoinTimeout = 20 * time.Second
)

// Timeout checks how long a peer may be silent, and gives the default for zero.
func Timeout(timeout time.Duration) (time.Duration, error) {
	if timeout < 0 {
		return 0, fmt.Errorf("the time-out is %v: give a positive one, or zero for %v", timeout, defaultTimeout)
	}
	return cmp.Or(timeout, defaultTimeout), nil
}

// PacketSize checks a limit on the engine's packets, and gives the default for zero.
func PacketSize(bytes int) (int, error) {
	bytes = cmp.Or(bytes, wire.DefaultPacket)
	if bytes < wire.MinPacket || bytes > wire.MaxPacket {
		return 0, fmt.Errorf("the packet size is %d: give %d to %d bytes", bytes, wire.MinPacket, wire.MaxPacket)
	}
	return bytes, nil
}

// Cadence measures how often a game sends, so that a link's rate can be shared out by the tick.
type Cadence struct {
	last time.Time
	mean time.Duration
}

// Tick returns the smoothed time between sends.
func (c *Cadence) Tick() time.Duration { return cmp.Or(c.mean, time.Second/30) }

// Mark notes a send. A pause of the game counts as two ticks at most.
func (c *Cadence) Mark() {
	now := time.Now()
	tick := c.Tick()
	if !c.last.IsZero() {
		sample := min(now.Sub(c.last), 2*tick)
		c.mean = max(tick+(sample-tick)/8, 100*time.Microsecond)
	}
	c.last = now
}
