package predict

import (
	"errors"
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// maxWaitingCalls bounds the calls that wait for a clock that is not being updated.
const maxWaitingCalls = 4096

// waitingCall is a call that has arrived, and that the picture has yet to reach.
type waitingCall struct {
	object, root replication.Handle
	tick         float64
	run          func()
}

// HandleDrawn is Call.Handle for a call that must match the picture, such as the flash of a shot. f runs in
// Clock.Update, once the call's object is drawn at the tick of the call. Interpolator.Get still gives the object
// then, even if it ended in that tick. A call on an autonomous object, which is drawn in the present, does not wait.
func HandleDrawn[A any](
	clock *Clock, r *replication.Registry, call *replication.Call[A], f func(info replication.CallInfo, args *A),
) error {
	calls := r.Calls()
	if int(call.ID()) >= len(calls) {
		return errors.New("the call is from another registry: use the one that registered it")
	}
	descriptor := calls[call.ID()]
	if descriptor.Direction == schema.Server {
		return errors.New("call " + descriptor.Name + " goes to the server, which draws nothing: use Call.Handle")
	}
	var words []uint32
	return call.Handle(clock.client, func(info replication.CallInfo, args *A) {
		// The engine reuses the arguments, so the copy needs memory of its own for their slices.
		kept := new(A)
		for i, field := range descriptor.Args {
			copyField(call.Record(kept), call.Record(args), i, field.Kind, &words)
		}
		clock.wait(info.Object, func() { f(info, kept) })
	})
}

func (c *Clock) wait(h replication.Handle, run func()) {
	call := waitingCall{object: h, root: c.client.Root(h), tick: float64(c.client.CallTick()), run: run}
	if c.client.Role(h) == netid.RoleAutonomous {
		call.tick = 0
	}
	c.waiting = append(c.waiting, call)
	if len(c.waiting) > maxWaitingCalls {
		oldest := c.waiting[0]
		c.waiting = c.waiting[1:]
		oldest.run()
	}
}

// runCalls runs the calls that the picture has reached. A handler may reset the clock.
func (c *Clock) runCalls() {
	var due []waitingCall
	c.waiting = slices.DeleteFunc(c.waiting, func(call waitingCall) bool {
		if call.tick > max(c.drawnAt(call.object, call.root), 0) {
			return false
		}
		due = append(due, call)
		return true
	})
	for _, call := range due {
		call.run()
	}
}

// drawnAt returns the moment of the first of some objects that an interpolator has, or else the clock's own.
func (c *Clock) drawnAt(objects ...replication.Handle) float64 {
	for _, h := range objects {
		for _, l := range c.layers {
			if moment, ok := l.drawnAt(h); ok {
				return moment
			}
		}
	}
	return c.render
}
