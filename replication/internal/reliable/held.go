package reliable

import (
	"slices"

	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
)

// heldCalls is the calls that were made for a connection before its version was known.
type heldCalls struct {
	calls []heldCall
	bytes int
}

type heldCall struct {
	*layout.Call
	object core.Object
	handle netid.Handle
	args   []uint32
}

// HoldsCalls reports whether reliable calls wait for the channel's version to be known.
func (c *Channel) HoldsCalls() bool { return len(c.held.calls) > 0 }

// Hold keeps this tick's reliable calls for a channel whose version is not known.
func (q *Calls) Hold(c *Channel) {
	q.hold(c, false)
	if c.held.bytes > ack.MaxBacklog {
		c.Failure = errCallBacklog
	}
}

func (q *Calls) hold(c *Channel, unreliableToo bool) {
	const headBytes = 8
	for i := range q.queued {
		call := &q.queued[i]
		if !call.Reliable && !unreliableToo || !call.isFor(c, q.allowed) {
			continue
		}
		args := q.words[call.words:]
		handle := q.world.Objects[call.object].Handle
		args = slices.Clone(args[:call.Size(args)])
		c.held.calls = append(c.held.calls, heldCall{call.Call, call.object, handle, args})
		c.held.bytes += headBytes + call.bits/8
	}
}

// Release queues again, for a channel alone, the calls that were held for it on objects that still exist.
// It reports whether any were held.
func (q *Calls) Release(c *Channel) bool {
	if !c.HoldsCalls() {
		return false
	}
	// The calls made since the last tick must follow the older ones, so they too are queued again.
	q.hold(c, true)
	for i := range q.queued {
		if call := &q.queued[i]; call.isFor(c, q.allowed) {
			call.except = append(call.except, c.conn)
		}
	}
	for _, call := range c.held.calls {
		if q.world.Objects[call.object].Handle == call.handle {
			q.words = append(q.words, call.args...)
			q.Add(call.Call, call.object, call.args, Recipients{Only: c.conn, Connects: c.serial + 1}, nil)
		}
	}
	c.held = heldCalls{}
	return true
}
