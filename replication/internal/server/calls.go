package server

import (
	"fmt"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/reliable"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// Call makes a call from the server.
func (s *Server) Call(call *layout.Call, h netid.Handle, args unsafe.Pointer) error {
	object, err := s.world.Find(h)
	switch {
	case err != nil:
		return err
	case call.Direction == schema.Client && !s.Connected(s.relations.Owner(object)):
		return fmt.Errorf("%w: %s is a client call, and no connection owns %v", wire.ErrRefused, call.Name, h)
	case s.calls.Len() == reliable.MaxQueuedCalls:
		return fmt.Errorf("%w: past the limit of %d calls in one tick", wire.ErrRefused, reliable.MaxQueuedCalls)
	}
	words := s.calls.Quantize(call, args)
	s.journal.add(observe.Event{Op: observe.OpCall, Call: netid.CallID(call.ID), Handle: h, Args: words})
	if call.Direction != schema.Server {
		s.queueCall(call, object, words)
	}
	if call.Direction != schema.Client {
		p := s.arguments[call.ID].Reuse()
		call.Dequantize(p, words)
		s.opt.OnCall(call, h, 0, p)
		s.arguments[call.ID].Return(p)
	}
	return nil
}

// queueCall queues a client call or a multicast for the next tick.
// Those who may not see the object now must not get it, even if they have the object in scope by then.
func (s *Server) queueCall(call *layout.Call, object core.Object, args []uint32) {
	to := reliable.Recipients{Connects: s.connects}
	last := &s.lastMulticast
	var allowed mem.Set[uint32]
	if call.Direction == schema.Client {
		to.Only = s.relations.Owner(object)
		last = &s.lookup(to.Only).lastCall
		if !s.relations.Permits(object, to.Only) {
			to.Connects = 0
		}
	} else {
		allowed = s.permitted(object)
	}
	if call.Reliable {
		*last = s.world.Tick + 1
	}
	s.calls.Add(call, object, args, to, allowed)
}

// permitted returns the indexes of the open connections from which no static filter keeps an object.
// It returns nothing if that is all the connections that take part in the next tick.
func (s *Server) permitted(object core.Object) mem.Set[uint32] {
	if s.open == len(s.conns) && !s.relations.Restricted(object) {
		return nil
	}
	allowed := mem.Set[uint32](mem.Sized(s.scratch.allowed, len(s.byIndex)/64+1))
	clear(allowed)
	for _, c := range s.conns {
		if c.state == open && s.relations.Permits(object, c.id) {
			allowed.Add(c.index())
		}
	}
	s.scratch.allowed = allowed
	return allowed
}

// CallFrom makes a server call for the server's own player.
func (s *Server) CallFrom(id netid.ConnID, call *layout.Call, h netid.Handle, args unsafe.Pointer) error {
	if _, err := s.findConn(id); err != nil {
		return err
	}
	if call.Direction != schema.Server {
		return fmt.Errorf("%w: %s is a %v call, which only the server makes",
			wire.ErrRefused, call.Name, call.Direction)
	}
	return s.runFrom(id, call, h, s.calls.Quantize(call, args))
}

// runFrom runs a client's call if the client may make it, and otherwise tells OnError.
func (s *Server) runFrom(id netid.ConnID, call *layout.Call, h netid.Handle, words []uint32) error {
	err := s.tryCall(id, call, h, words)
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%w: %s: %w", wire.ErrRefused, call.Name, err)
	if s.opt.OnError != nil {
		s.opt.OnError(id, err)
	}
	return err
}

func (s *Server) tryCall(id netid.ConnID, call *layout.Call, h netid.Handle, words []uint32) error {
	object, err := s.world.Find(h)
	if err != nil {
		return err
	}
	if s.relations.Owner(object) != id {
		return fmt.Errorf("the connection does not own %v", h)
	}
	p := s.arguments[call.ID].Reuse()
	defer s.arguments[call.ID].Return(p)
	call.Dequantize(p, words)
	if err := call.Refuses(p); err != nil {
		return err
	}
	s.journal.add(observe.Event{Op: observe.OpCall, Call: netid.CallID(call.ID), Handle: h, Args: words, Conn: id})
	s.opt.OnCall(call, h, id, p)
	return nil
}
