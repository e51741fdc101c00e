// Package inbound paces the calls that one client makes.
//
// Calls bunch up whenever the network or the server stalls, and a backlog is not a flood.
// So there are two limits. A Meter measures calls against the time over which the client
// can have made them, and a client that passes it is closed. A Queue then runs them no
// faster than the limit by the server's own clock, and makes the rest wait.
package inbound

import (
	"fmt"
	"slices"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
)

const (
	// backlogSeconds is the longest stall whose calls can all wait, if they were made at the full rate.
	backlogSeconds = 30
	// maxWaitingBytes bounds the calls that wait, each of which counts as callBytes and its arguments.
	maxWaitingBytes = 4 << 20
	callBytes       = 40
)

// Limit is how many calls a client may make.
type Limit struct {
	// PerSecond is also the most in one burst.
	PerSecond int
	TickRate  float64
}

func (l Limit) burst() float64 { return float64(l.PerSecond) }

func (l Limit) over(ticks uint32) float64 { return float64(ticks) * l.burst() / l.TickRate }

// Err returns the reason for closing a client that has passed the limit.
func (l Limit) Err() error {
	return fmt.Errorf("the client's calls are past the limit of %d a second", l.PerSecond)
}

// Meter is a token bucket that tells a flood from a backlog. The zero Meter has one burst in it.
type Meter struct {
	// spent is how far the bucket is below one burst. It is negative while time has been saved up.
	spent float64
	tick  uint32
}

// Advance returns the meter as it is for a packet that arrives in a tick, and whose
// sequence number is so many after the last. A client sends one packet a tick, so
// that number counts the time for which the server was stalled.
func (m Meter) Advance(l Limit, tick, packets uint32) Meter {
	elapsed := max(tick-m.tick, packets)
	return Meter{spent: max(m.spent-l.over(elapsed), -backlogSeconds*l.burst()), tick: tick}
}

// Room returns how many calls the packet may hold.
func (m Meter) Room(l Limit) int { return int(min(l.burst()-m.spent, 1<<30)) }

// Spend counts the calls of the packet. Saved time lasts only while the client has reliable calls
// to send, since a backlog of those may take many packets.
func (m *Meter) Spend(calls int, reliable bool) {
	m.spent += float64(calls)
	if !reliable {
		m.spent = max(m.spent, 0)
	}
}

// Call is a call from a client. With no Call it says that the client has loaded a world.
type Call struct {
	*layout.Call
	Object netid.Handle
	// Args is the flat form of the arguments.
	Args []uint32
}

// Queue runs a client's calls in order, within a limit. The zero Queue is ready.
type Queue struct {
	waiting []Call
	bytes   int
	spent   float64 // of one burst, as of tick
	tick    uint32
}

// Len returns how many calls wait.
func (q *Queue) Len() int { return len(q.waiting) }

// Run gives run as many calls as the limit allows in a tick: those that wait, and then the new ones.
// It keeps a copy of the rest. It stops for good if run returns false, and fails if too many wait.
func (q *Queue) Run(l Limit, tick uint32, arrived []Call, run func(Call) bool) error {
	q.spent = max(q.spent-l.over(tick-q.tick), 0)
	q.tick = tick
	for q.spent+1 <= l.burst() && len(q.waiting)+len(arrived) > 0 {
		q.spent++
		var call Call
		if len(q.waiting) > 0 {
			call = q.pop()
		} else {
			call, arrived = arrived[0], arrived[1:]
		}
		if !run(call) {
			return nil
		}
	}
	for _, call := range arrived {
		q.bytes += call.size()
		if q.bytes > maxWaitingBytes {
			return fmt.Errorf("%w, and those that wait are past the limit of %d MiB", l.Err(), maxWaitingBytes>>20)
		}
		if float64(len(q.waiting)) >= backlogSeconds*l.burst() {
			return l.Err()
		}
		call.Args = slices.Clone(call.Args)
		q.waiting = append(q.waiting, call)
	}
	return nil
}

func (q *Queue) pop() Call {
	call := q.waiting[0]
	q.bytes -= call.size()
	q.waiting = q.waiting[1:]
	if len(q.waiting) == 0 {
		q.waiting = nil
	}
	return call
}

func (c Call) size() int { return callBytes + 4*len(c.Args) }
