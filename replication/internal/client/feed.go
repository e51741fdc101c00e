package client

import (
	"errors"
	"maps"
	"slices"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
)

// Feed gives a client what packets would, and leaves the rest to Apply. It takes only valid flat forms.
type Feed struct {
	c       *Client
	stays   map[netid.Handle]*stay
	entry   entry
	travels uint32
}

// Set returns the client's classes and calls.
func (c *Client) Set() *layout.Set { return c.set }

// Feed takes over a client that has had no packet.
func (c *Client) Feed() (*Feed, error) {
	if c.answered || c.fed {
		return nil, errors.New("the client already follows a server or a recording: make a new one")
	}
	c.fed = true
	return &Feed{c: c, stays: map[netid.Handle]*stay{}}, nil
}

// Applying reports whether one of the client's callbacks is running.
func (f *Feed) Applying() bool { return f.c.running }

// SetTick sets the tick of all that follows.
func (f *Feed) SetTick(tick uint32) { f.c.tick = tick }

// State gives an object's whole state, which spawns it if need be.
func (f *Feed) State(given State) {
	c, s := f.c, f.stays[given.Handle]
	l, state := given.Class, given.Words
	if s == nil {
		s = recycle(&c.spareStays)
		s.layout, s.shown = l, ^uint32(0)
		s.handle, s.root = given.Handle, given.Root
		f.stays[given.Handle] = s
	}
	s.owned, s.autonomous = given.Owned, given.Autonomous
	s.orphan = given.Orphan
	f.entry = append(f.entry[:0], make([]uint32, entryHead)...)
	f.entry[entryTick] = c.tick
	for i := range l.Fields {
		field := &l.Fields[i]
		value := state[:field.Size(state)]
		if state = state[len(value):]; field.Variable() {
			f.entry = append(f.entry, c.blocks.Add(value))
		} else {
			f.entry = append(f.entry, value...)
		}
	}
	c.record(s, f.entry)
	c.blocks.ReleaseRow(l, f.entry.row())
}

// Call gives a call on an object that has had a State.
func (f *Feed) Call(h netid.Handle, call *layout.Call, args []uint32) {
	if s := f.stays[h]; s != nil {
		f.c.hold(s, &op{call: call}, args)
	}
}

// End removes an object after its state and its calls. It may be one that the game loaded.
func (f *Feed) End(h netid.Handle, why netid.Reason) {
	_, placed := h.LevelID()
	if s := f.stays[h]; s != nil {
		s.ended, s.reason = true, why
		f.c.touch(s)
		delete(f.stays, h)
	} else if placed && why != netid.Travelled {
		f.c.gone = append(f.c.gone, h)
	}
}

// Leave takes an object out of scope, if it is in it.
func (f *Feed) Leave(h netid.Handle) {
	if f.stays[h] != nil {
		f.End(h, netid.OutOfScope)
	}
}

// Travel replaces the world, whose objects have had their End. Apply must run before the next State.
func (f *Feed) Travel(world string) { f.c.journeys = append(f.c.journeys, journey{world, f.travels}) }

// SetWorld gives the number that the handles of placed objects have in the world of each
// later Travel. It is the count of the server's travels.
func (f *Feed) SetWorld(travels uint32) { f.travels = travels }

// SetTickRate sets the server's ticks a second.
func (f *Feed) SetTickRate(rate float64) { f.c.tickRate = rate }

// Sweep prepares for a jump in time. It drops the calls that wait, releases what
// was torn off, and ends the other objects for which keep gives false.
func (f *Feed) Sweep(keep func(h netid.Handle, l *layout.Layout) (bool, netid.Reason)) {
	c := f.c
	for _, s := range c.touched {
		for _, call := range s.calls {
			c.freeCall(call)
		}
		s.calls = s.calls[:0]
	}
	for _, h := range slices.Sorted(maps.Keys(c.objects)) {
		if o := c.objects[h]; o.role == netid.RoleAuthority {
			c.discard(o)
		} else if kept, why := keep(h, o.class.Layout); !kept {
			f.End(h, why)
		}
	}
	for h, s := range f.stays {
		if s.object == nil { // It found its handle taken, which it may no longer be.
			f.End(h, netid.OutOfScope)
		}
	}
}
