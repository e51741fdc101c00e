package client

import (
	"fmt"

	"github.com/replbench/replbench/replication/internal/layout"
)

const (
	// maxHeldWords bounds the calls that have arrived and not yet run, in words of arguments.
	maxHeldWords = 16 << 20
	// callWords is what a call counts for besides its arguments.
	callWords = 16
	// patience is how many ticks a call waits for a reference, which may be to an object that never comes.
	patience = 150
)

// heldCall is a call that has arrived.
type heldCall struct {
	*layout.Call
	args         []uint32
	after, since uint32 // the tick of the state that it needs, and that of its arrival
}

var errHeld = fmt.Errorf("the calls that wait to run are past the limit of %d MiB", 4*maxHeldWords>>20)

func (c *Client) hold(s *stay, o *op, args []uint32) {
	if c.held += callWords + len(args); c.held > maxHeldWords {
		_ = c.fail(errHeld) // Receive returns it.
	}
	call := heldCall{o.call, c.words.Resize(nil, len(args)), o.tick, c.tick}
	copy(call.args, args)
	s.calls = append(s.calls, call)
	c.touch(s)
}

func (c *Client) freeCall(call heldCall) {
	c.held -= callWords + len(call.args)
	c.words.Free(call.args)
}

// runCalls runs those of a stay's calls that need not wait.
// A reliable call that waits holds up the reliable ones after it.
func (c *Client) runCalls(s *stay) {
	kept, inLine := s.calls[:0], false
	for _, call := range s.calls {
		o, patient := s.object, c.tick-call.since < patience
		hasState := o != nil && o.tick >= call.after
		var wait bool
		switch {
		case s.void:
		case s.ended && !s.changed:
			// Nothing more is coming. A reliable call has had all the state that the server may send.
			hasState = hasState || o != nil && call.Reliable
		case !hasState:
			wait = call.Reliable || patient && (call.AfterState || s.changed)
		default:
			wait = call.Reliable && inLine || call.AfterState && patient && !c.allResolved(o, call)
		}
		if wait {
			kept, inLine = append(kept, call), inLine || call.Reliable
			continue
		}
		if hasState {
			c.run(o, call)
		}
		c.freeCall(call)
	}
	s.calls = kept
}

// CallTick returns the tick of the packet that brought the running call, or zero if none is running.
func (c *Client) CallTick() uint32 { return c.callTick }

func (c *Client) run(o *object, call heldCall) {
	p := c.argPools[call.ID].Reuse()
	if call.Dequantize(p, call.args); call.Refuses(p) == nil {
		for _, tap := range c.taps {
			tap.Call(o.handle, call.Call, call.args)
		}
		c.callTick = call.since
		c.opt.OnCall(call.Call, o.handle, 0, p)
		c.callTick = 0
	}
	c.argPools[call.ID].Return(p)
}

// allResolved reports whether the client has all that an object and a call's arguments refer to.
func (c *Client) allResolved(o *object, call heldCall) bool {
	all := true
	check := func(f *layout.Field, value []uint32) {
		for _, t := range c.targets(f, value) {
			all = c.resolved(t) && all
		}
	}
	for i := range o.class.Fields {
		if f := &o.class.Fields[i]; f.HasRefs {
			check(f, c.blocks.Value(f, o.row))
		}
	}
	args := call.args
	for i := range call.Fields {
		f := &call.Fields[i]
		check(f, args)
		args = args[f.Size(args):]
	}
	return all
}
