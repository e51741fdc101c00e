package client

import (
	"maps"
	"slices"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
)

// Tap is told all that a client gives its game, in quantized form. It is the inverse of a Feed.
// The slices that it is given last until it returns.
type Tap interface {
	// State gives an object that has spawned, has been loaded or has had an update.
	State(s State)
	// Call gives a call that is about to run.
	Call(h netid.Handle, call *layout.Call, args []uint32)
	// Remove says that the server's hold on an object has ended. A placed one that is out of scope stays.
	Remove(h netid.Handle, why netid.Reason)
	// Travel says that the old world's objects are gone, and the game is about to load the next.
	Travel(world string)
	// Applied marks the end of an Apply.
	Applied()
}

// State is all that a client knows of one object.
type State struct {
	Handle, Root      netid.Handle
	Class             *layout.Layout
	Owned, Autonomous bool
	// Words is the flat form of every field.
	Words []uint32
	// Orphan tells a Feed that a subobject has outlasted its root, and so must not wait for it.
	Orphan bool
}

// AddTap gives a tap the last travel, the state of each object, roots first, and from then on whatever happens.
func (c *Client) AddTap(tap Tap) {
	if c.travels > 0 || c.world != "" {
		tap.Travel(c.world)
	}
	handles := slices.Sorted(maps.Keys(c.objects))
	for _, roots := range []bool{true, false} {
		for _, h := range handles {
			if o := c.objects[h]; o.role != netid.RoleAuthority && (o.root == 0) == roots {
				tap.State(c.stateOf(o))
			}
		}
	}
	c.taps = append(c.taps, tap)
}

// RemoveTap undoes AddTap.
func (c *Client) RemoveTap(tap Tap) {
	c.taps = slices.DeleteFunc(slices.Clone(c.taps), func(other Tap) bool { return other == tap })
}

func (c *Client) tapState(o *object) {
	for _, tap := range c.taps {
		tap.State(c.stateOf(o))
	}
}

func (c *Client) stateOf(o *object) State {
	c.flat = c.flat[:0]
	for i := range o.class.Fields {
		f := &o.class.Fields[i]
		value := c.blocks.Value(f, o.row)
		c.flat = append(c.flat, value[:f.Size(value)]...)
	}
	return State{
		Handle: o.handle, Root: o.root, Class: o.class.Layout,
		Owned: o.owned, Autonomous: o.role == netid.RoleAutonomous, Words: c.flat,
	}
}
