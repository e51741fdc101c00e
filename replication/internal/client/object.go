package client

import (
	"fmt"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
)

// object is a game object.
type object struct {
	mem          unsafe.Pointer
	row          []uint32 // what has been applied to mem
	class        *class
	stay         *stay // nil if it is torn off, or placed and out of scope
	handle, root netid.Handle
	tick         uint32
	member       int32
	role         netid.Role
	owned        bool
}

type class struct {
	*layout.Layout
	pool    *store.Pool
	members []*object
	hooks   []*Hook
	// watched says that some hook wants to know what changed.
	watched bool
}

func (c *Client) newObject(class *class, h netid.Handle, row []uint32) *object {
	o := recycle(&c.spareObjects)
	*o = object{mem: class.pool.Get(), row: c.words.Resize(nil, len(row)), class: class, handle: h,
		member: int32(len(class.members)), role: netid.RoleSimulated}
	copy(o.row, row)
	c.blocks.RetainRow(class.Layout, row)
	c.objects[h], class.members = o, append(class.members, o)
	c.notePlaced(h)
	c.arrive(target{handle: h})
	return o
}

// discard takes an object away from the game. Its memory lasts to the end of the running or the next Apply.
func (c *Client) discard(o *object) {
	c.unwatchAll(o)
	members := o.class.members
	last := members[len(members)-1]
	members[o.member], last.member = last, o.member
	o.class.members = members[:len(members)-1]
	delete(c.objects, o.handle)
	c.discarded = append(c.discarded, o)
}

func (c *Client) freeDiscarded() {
	for _, o := range c.discarded {
		c.blocks.ReleaseRow(o.class.Layout, o.row)
		c.words.Free(o.row)
		o.class.pool.Put(o.mem)
		*o = object{}
	}
	c.spareObjects, c.discarded = append(c.spareObjects, c.discarded...), c.discarded[:0]
}

var absent object

func (c *Client) lookup(h netid.Handle) *object {
	if o := c.objects[h]; o != nil {
		return o
	}
	return &absent
}

type missingError netid.Handle

func (e missingError) Error() string {
	return fmt.Sprintf("%v: the client does not have %v", wire.ErrStale, netid.Handle(e))
}

func (e missingError) Unwrap() error { return wire.ErrStale }

// Get returns an object.
func (c *Client) Get(h netid.Handle) (*layout.Layout, unsafe.Pointer, error) {
	if o := c.objects[h]; o != nil {
		return o.class.Layout, o.mem, nil
	}
	return nil, nil, missingError(h)
}

// StateTick returns the tick of an object's state.
func (c *Client) StateTick(h netid.Handle) uint32 { return c.lookup(h).tick }

// Role returns the client's role for an object.
func (c *Client) Role(h netid.Handle) netid.Role { return c.lookup(h).role }

// Owns reports whether the client owns an object.
func (c *Client) Owns(h netid.Handle) bool { return c.lookup(h).owned }

// Root returns the root of a subobject.
func (c *Client) Root(h netid.Handle) netid.Handle { return c.lookup(h).root }

// Len returns the number of objects.
func (c *Client) Len() int { return len(c.objects) }

// Objects visits the objects of a class. It goes backwards, so that the one visited may be released.
func (c *Client) Objects(class int, yield func(netid.Handle, unsafe.Pointer) bool) {
	if class >= len(c.classes) {
		return
	}
	members := &c.classes[class].members
	for i := len(*members) - 1; i >= 0; i = min(i, len(*members)) - 1 {
		if o := (*members)[i]; !yield(o.handle, o.mem) {
			return
		}
	}
}

// Release frees an object that was torn off.
func (c *Client) Release(h netid.Handle) error {
	switch o := c.objects[h]; {
	case o == nil:
		return missingError(h)
	case o.role != netid.RoleAuthority:
		return fmt.Errorf("%v is still the server's: release only what has been torn off", h)
	default:
		c.discard(o)
		return nil
	}
}
