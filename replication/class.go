package replication

import (
	"fmt"
	"iter"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/client"
	"github.com/replbench/replbench/replication/internal/layout"
)

// Peer is a *Server or a *Client.
type Peer interface {
	// Get returns an object's state without marking it dirty.
	Get(h Handle) (Record, error)
	// Objects visits the objects of a class, in no promised order.
	Objects(class ClassID) iter.Seq2[Handle, Record]
	// Call sends a call on an object.
	Call(id CallID, h Handle, args Record) error
	// Role returns what this side may do with its copy of an object.
	Role(h Handle) Role

	registry() *Registry
	calls() *callTable
	// self returns the *Server or *Client, even from a type that embeds one.
	self() Peer
}

// Class is a registered struct type. The engine owns the memory of its objects:
// a *T stays valid, and at one address, until its object ends.
type Class[T any] struct{ layout *layout.Layout }

// ID returns the class's id.
func (c *Class[T]) ID() ClassID { return ClassID(c.layout.ID) }

// Record returns any T as a Record of this class.
func (c *Class[T]) Record(v *T) Record { return Record{c.layout, unsafe.Pointer(v)} }

func (c *Class[T]) check(p Peer) error {
	if classes := p.registry().set.Classes; c.layout.ID >= len(classes) || classes[c.layout.ID] != c.layout {
		const advice = "use the one that made this server or client"
		return fmt.Errorf("class %s is from another registry: %s", c.layout.Name, advice)
	}
	return nil
}

func (c *Class[T]) typed(r Record, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	if r.layout != c.layout {
		return nil, fmt.Errorf("the object is a %s, not this registry's %s", r.layout.Name, c.layout.Name)
	}
	return (*T)(r.at), nil
}

// Spawn starts to replicate a new object, with every field at its default. What
// is written to it before the next tick is its initial state.
//
//	h, pawn, err := pawns.Spawn(server, replication.SpawnOptions{Conn: owner})
//	pawn.Name = "Red"
//
// The handle names the object here and on every client. The pointer is valid until the object ends, but the server
// notices a later write only if the object is marked dirty, so make those through Edit.
func (c *Class[T]) Spawn(s *Server, o SpawnOptions) (Handle, *T, error) {
	if err := c.check(s); err != nil {
		return 0, nil, err
	}
	h, r, err := s.Spawn(c.ID(), o)
	return h, (*T)(r.at), err
}

// Place adds an object of the level, as Server.Place does.
func (c *Class[T]) Place(s *Server, id uint32, level T, o SpawnOptions) (Handle, error) {
	if err := c.check(s); err != nil {
		return 0, err
	}
	return s.Place(c.ID(), id, func(r Record) { *(*T)(r.at) = level }, o)
}

// Load adds an object of the level to a client, as Client.Load does.
func (c *Class[T]) Load(cl *Client, id uint32, level T) (Handle, error) {
	if err := c.check(cl); err != nil {
		return 0, err
	}
	return cl.Load(c.ID(), id, func(r Record) { *(*T)(r.at) = level })
}

// Get returns a server's or a client's copy of an object, without marking it dirty.
// The error is ErrStale if the object has ended, or if the client does not have it.
func (c *Class[T]) Get(p Peer, h Handle) (*T, error) { return c.typed(p.Get(h)) }

// Edit returns an object for writing. It marks the object dirty, so that the next tick sends what has changed.
func (c *Class[T]) Edit(s *Server, h Handle) (*T, error) { return c.typed(s.Edit(h)) }

// All visits the objects of the class without marking them dirty. The loop may
// end the object that it visits.
func (c *Class[T]) All(p Peer) iter.Seq2[Handle, *T] {
	return func(yield func(Handle, *T) bool) {
		c.each(p, yield)
	}
}

// each goes round Peer.Objects, since a loop body passed through an interface is allocated.
func (c *Class[T]) each(p Peer, yield func(Handle, *T) bool) {
	if c.check(p) != nil {
		return
	}
	visit := func(h Handle, at unsafe.Pointer) bool { return yield(h, (*T)(at)) }
	switch p := p.self().(type) {
	case *Server:
		p.core.Objects(c.layout.ID, visit)
	case *Client:
		p.core.Objects(c.layout.ID, visit)
	}
}

// EditAll is All, and marks each object that it visits dirty.
func (c *Class[T]) EditAll(s *Server) iter.Seq2[Handle, *T] {
	return func(yield func(Handle, *T) bool) {
		c.each(s, func(h Handle, v *T) bool { return s.MarkDirty(h) != nil || yield(h, v) })
	}
}

// OnSpawn adds a callback for each object that enters a client's scope.
// Callbacks run in Client.Apply, once all that has arrived has been applied.
func (c *Class[T]) OnSpawn(cl *Client, f func(h Handle, v *T)) error {
	return c.hook(cl, client.Hook{Spawn: func(h Handle, _ *layout.Layout, p unsafe.Pointer) { f(h, (*T)(p)) }})
}

// OnChange adds a callback for each change of an object. It runs after OnSpawn
// too, with the defaults as the previous state. prev lasts until f returns.
func (c *Class[T]) OnChange(cl *Client, f func(h Handle, prev, cur *T)) error {
	change := func(h Handle, _ *layout.Layout, prev, cur unsafe.Pointer) { f(h, (*T)(prev), (*T)(cur)) }
	return c.hook(cl, client.Hook{Change: change})
}

// OnRemove adds a callback for each object that leaves a client. v lasts until f
// returns, or for a torn-off object until Client.Release.
func (c *Class[T]) OnRemove(cl *Client, f func(h Handle, v *T, why Reason)) error {
	remove := func(h Handle, _ *layout.Layout, p unsafe.Pointer, why Reason) { f(h, (*T)(p), why) }
	return c.hook(cl, client.Hook{Remove: remove})
}

// Notify adds a callback for one field, or for a struct or array of them, named
// as in Go: "Move.Speed". It runs when the field changes, when it arrives with
// other than its default, and when an object or asset that it refers to arrives.
func (c *Class[T]) Notify(cl *Client, field string, f func(h Handle, v *T)) error {
	from, to, err := c.layout.Find(field)
	if err != nil {
		return err
	}
	return c.hook(cl, client.Hook{From: from, To: to, Notify: func(h Handle, p unsafe.Pointer) { f(h, (*T)(p)) }})
}

// ItemChange is what happened to one item of a fast array.
type ItemChange struct {
	Key int64
	// Index is the item's place in the array, or -1 if it was removed.
	Index int
	Added bool
}

// OnItem adds a callback for each item of a fast array that is added, changed or removed.
func (c *Class[T]) OnItem(cl *Client, field string, f func(h Handle, v *T, item ItemChange)) error {
	i, err := c.layout.FindFastArray(field)
	if err != nil {
		return err
	}
	item := func(h Handle, p unsafe.Pointer, key int64, index int, added bool) {
		f(h, (*T)(p), ItemChange{key, index, added})
	}
	return c.hook(cl, client.Hook{From: i, To: i + 1, Item: item})
}

func (c *Class[T]) hook(cl *Client, h client.Hook) error {
	if err := c.check(cl); err != nil {
		return err
	}
	cl.core.AddHook(c.layout.ID, h)
	return nil
}
