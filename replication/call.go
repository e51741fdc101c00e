package replication

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/schema"
)

// CallOptions says how a call travels. schema.Call documents the members.
type CallOptions struct {
	// Name defaults to that of the Go type of the arguments.
	Name       string
	Direction  schema.Direction
	Reliable   bool
	AfterState bool
	Since      int
}

// CallInfo describes a call that is being run.
type CallInfo struct {
	ID     CallID
	Object Handle
	// From is the connection that sent a server call, and else zero.
	From ConnID
}

// Call is a registered remote call whose arguments are the tagged struct A.
type Call[A any] struct{ call *layout.Call }

// RegisterCall adds a call. If *A has a method Validate() error, arguments that
// fail it are refused by the sender, and by the receiver if they arrive anyway.
func RegisterCall[A any](r *Registry, o CallOptions) (*Call[A], error) {
	t := reflect.TypeFor[A]()
	if o.Name == "" {
		o.Name = t.Name()
	}
	l, err := layout.FromStruct(o.Name, t, r.overrides, nil)
	if err != nil {
		return nil, err
	}
	l.Since = o.Since
	call := &layout.Call{Layout: l, Direction: o.Direction, Reliable: o.Reliable, AfterState: o.AfterState}
	type validator interface{ Validate() error }
	if reflect.TypeFor[*A]().Implements(reflect.TypeFor[validator]()) {
		call.Validate = func(p unsafe.Pointer) error { return any((*A)(p)).(validator).Validate() }
	}
	if err := r.addCall(call); err != nil {
		return nil, err
	}
	return &Call[A]{call}, nil
}

// ID returns the call's id.
func (c *Call[A]) ID() CallID { return CallID(c.call.ID) }

// Record returns any A as a Record of this call's arguments.
func (c *Call[A]) Record(args *A) Record { return Record{c.call.Layout, unsafe.Pointer(args)} }

func (c *Call[A]) check(p Peer) error {
	if calls := p.registry().set.Calls; c.call.ID >= len(calls) || calls[c.call.ID] != c.call {
		return fmt.Errorf("call %s is from another registry: use the one that made this server or client", c.call.Name)
	}
	return nil
}

// Send makes the call on an object, as Server.Call or Client.Call does.
func (c *Call[A]) Send(from Peer, h Handle, args A) error {
	if err := c.check(from); err != nil {
		return err
	}
	// The peer's own copy keeps args off the heap.
	held := &from.calls().args[c.call.ID]
	if *held == nil {
		*held = store.New(c.call.Layout)
	}
	*(*A)(*held) = args
	return from.Call(c.ID(), h, Record{c.call.Layout, *held})
}

// Handle sets what runs when the call reaches a peer: in Server.Receive, in
// Client.Apply, or for a server's own call before Send returns. args, and the slices in it, last until f returns.
func (c *Call[A]) Handle(on Peer, f func(info CallInfo, args *A)) error {
	if err := c.check(on); err != nil {
		return err
	}
	on.calls().handlers[c.call.ID] = func(info CallInfo, p unsafe.Pointer) { f(info, (*A)(p)) }
	return nil
}

// callTable is one peer's handlers, by CallID.
type callTable struct {
	handlers []func(CallInfo, unsafe.Pointer)
	args     []unsafe.Pointer
	every    func(CallInfo, Record)
}

func newCallTable(r *Registry, every func(CallInfo, Record)) callTable {
	n := len(r.set.Calls)
	return callTable{make([]func(CallInfo, unsafe.Pointer), n), make([]unsafe.Pointer, n), every}
}

func (t *callTable) run(call *layout.Call, h Handle, from ConnID, args unsafe.Pointer) {
	info := CallInfo{CallID(call.ID), h, from}
	if t.every != nil {
		t.every(info, Record{call.Layout, args})
	}
	if f := t.handlers[call.ID]; f != nil {
		f(info, args)
	}
}

// find returns a call, once it has checked that args are its own and valid.
func (r *Registry) find(id CallID, args Record) (*layout.Call, error) {
	if int(id) >= len(r.set.Calls) || r.set.Calls[id].Layout != args.layout {
		const advice = "make them with Registry.NewArgs"
		return nil, fmt.Errorf("%w: the arguments are not those of call %d: %s", ErrRefused, id, advice)
	}
	call := r.set.Calls[id]
	if err := call.Refuses(args.at); err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrRefused, call.Name, err)
	}
	return call, nil
}
