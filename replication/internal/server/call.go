package server

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// maxQueuedCalls bounds the calls that a server makes between two ticks.
const maxQueuedCalls = 1 << 20

// callQueue holds the calls made since the last tick, each encoded once.
type callQueue struct {
	queued  []queuedCall
	newest  []uint32 // by object: its newest call, plus one
	words   []uint32
	bits    bitstream.Writer
	allowed []uint64
	pools   []*store.Pool // of arguments for handlers, by call
	clamps  [][]uint64    // by call and field
}

type queuedCall struct {
	*layout.Call
	object   uint32
	earlier  uint32       // the object's call before it, plus one
	only     netid.ConnID // the one connection that gets it, if any
	connects uint64       // so far, when it was made
	// allowed is its part of callQueue.allowed, if a static filter then applied: the connections that the filter let see the object.
	allowed         pair
	words, at, bits int // where its arguments are, as words and as bytes, and their length in bits
}

// delivery is one call for one slot.
type delivery struct {
	call, slot uint32
	after      uint32 // the tick of the state that must be applied first, or 0
}

func (q *callQueue) init(set *layout.Set) {
	for _, call := range set.Calls {
		q.pools, q.clamps = append(q.pools, store.NewPool(call.Layout)), append(q.clamps, make([]uint64, len(call.Fields)))
	}
}

// on reports whether an object has calls.
func (q *callQueue) on(object uint32) bool {
	return int(object) < len(q.newest) && q.newest[object] != 0
}

func (q *callQueue) reset() {
	for i := range q.queued {
		q.newest[q.queued[i].object] = 0
	}
	q.queued, q.words, q.allowed = q.queued[:0], q.words[:0], q.allowed[:0]
	q.bits.Reset()
}

// appendFor appends the calls on a slot's object that its connection may have.
func (q *callQueue) appendFor(dst []delivery, c *conn, n uint32) []delivery {
	if object := c.slots[n].object; q.on(object) {
		for i := q.newest[object]; i != 0; i = q.queued[i-1].earlier {
			call := &q.queued[i-1]
			allowed := mem.Bits(q.allowed[call.allowed.a:call.allowed.b])
			if (call.only == 0 || call.only == c.id) && c.serial < call.connects && (len(allowed) == 0 || allowed.Has(uint32(c.id))) {
				dst = append(dst, delivery{call: i - 1, slot: n})
			}
		}
	}
	return dst
}

// quantizeArgs appends the flat form of a call's arguments to the queue's words, and returns it.
func (s *Server) quantizeArgs(call *layout.Call, args unsafe.Pointer) []uint32 {
	q, at := &s.calls, len(s.calls.words)
	q.words = s.quantizer.Counted(q.words, call.Layout, args, q.clamps[call.ID])
	return q.words[at:]
}

// Call makes a call from the server.
func (s *Server) Call(call *layout.Call, h netid.Handle, args unsafe.Pointer) error {
	i, err := s.find(h)
	switch {
	case err != nil:
		return err
	case call.Direction == schema.Client && !s.Connected(s.objects[i].conn):
		return fmt.Errorf("%w: %s is a client call, and no connection owns %v", wire.ErrRefused, call.Name, h)
	case len(s.calls.queued) == maxQueuedCalls:
		return fmt.Errorf("%w: past the limit of %d calls in one tick", wire.ErrRefused, maxQueuedCalls)
	}
	words := s.quantizeArgs(call, args)
	s.journal(observe.Event{Op: observe.OpCall, Call: netid.CallID(call.ID), Handle: h, Args: words})
	if call.Direction != schema.Server {
		s.enqueue(call, i, words)
	}
	if call.Direction != schema.Client {
		p := s.calls.pools[call.ID].Reuse()
		call.Dequantize(p, words)
		s.opt.OnCall(call, h, 0, p)
		s.calls.pools[call.ID].Return(p)
	}
	return nil
}

func (s *Server) enqueue(call *layout.Call, i uint32, words []uint32) {
	q, o := &s.calls, &s.objects[i]
	if len(q.newest) < len(s.objects) {
		q.newest = append(q.newest, make([]uint32, cap(s.objects)-len(q.newest))...)
	}
	queued := queuedCall{Call: call, object: i, earlier: q.newest[i], connects: s.connects, words: len(q.words) - len(words), at: q.bits.Len() / 8}
	wire.WriteFlat(&q.bits, call.Layout, words)
	queued.bits = q.bits.Len() - 8*queued.at
	q.bits.Align()
	if call.Direction == schema.Client {
		queued.only = o.conn
	}
	// Those who may not see the object now must not get the call, even if they have it in scope by the tick.
	if o.links != nil || s.classes[o.class].visibility >= ownerOnly {
		from, n := len(q.allowed), len(s.connSlots)/64+1
		q.allowed = slices.Grow(q.allowed, n)[:from+n]
		clear(q.allowed[from:])
		for _, c := range s.conns {
			if (queued.only == 0 || queued.only == c.id) && s.permits(c, o) {
				mem.Bits(q.allowed[from:]).Set(uint32(c.id))
			}
		}
		queued.allowed = pair{uint32(from), uint32(from + n)}
	}
	if call.AfterState {
		s.markDirty(i)
	}
	q.queued = append(q.queued, queued)
	q.newest[i] = uint32(len(q.queued))
}

// permits reports whether no static filter keeps an object, or its root, from a connection.
func (s *Server) permits(c *conn, o *object) bool {
	if _, barred := s.barred(c, o); barred {
		return false
	}
	return o.root() == 0 || s.permits(c, &s.objects[o.root()])
}

// CallFrom makes a server call for the server's own player.
func (s *Server) CallFrom(id netid.ConnID, call *layout.Call, h netid.Handle, args unsafe.Pointer) error {
	if _, err := s.findConn(id); err != nil {
		return err
	}
	if call.Direction != schema.Server {
		return fmt.Errorf("%w: %s is a %v call, which only the server makes", wire.ErrRefused, call.Name, call.Direction)
	}
	return s.runFrom(id, call, h, s.quantizeArgs(call, args))
}

// runFrom runs a client's call, if the client may make it.
func (s *Server) runFrom(id netid.ConnID, call *layout.Call, h netid.Handle, words []uint32) error {
	i, err := s.find(h)
	if err == nil && s.objects[i].conn != id {
		err = fmt.Errorf("the connection does not own %v", h)
	}
	if err == nil {
		p := s.calls.pools[call.ID].Reuse()
		call.Dequantize(p, words)
		if err = call.Refuses(p); err == nil {
			s.journal(observe.Event{Op: observe.OpCall, Call: netid.CallID(call.ID), Handle: h, Args: words, Conn: id})
			s.opt.OnCall(call, h, id, p)
		}
		s.calls.pools[call.ID].Return(p)
	}
	if err == nil {
		return nil
	}
	if err = fmt.Errorf("%w: %s: %w", wire.ErrRefused, call.Name, err); s.opt.OnError != nil {
		s.opt.OnError(id, err)
	}
	return err
}

// queueCall gives a connection one call to send.
func (w *worker) queueCall(c *conn, d delivery) {
	s, sl := w.s, &c.slots[d.slot]
	call := &s.calls.queued[d.call]
	if ends := s.objects[sl.object].flags&(ending|flushing) == ending || sl.flags&leaving != 0; ends && !call.Reliable && sl.flags&(told|loaded) == 0 {
		c.droppedCalls++ // The client will never have the object to run it on.
		return
	}
	if sl.flags&(told|spawned) == 0 || call.AfterState && c.pending.Has(d.slot) {
		c.urge(d.slot, s.tick)
		d.after = s.tick
	} else if sl.flags&(inFlight|inBulk) != 0 {
		d.after = sl.sentTick
	}
	switch {
	case call.Reliable:
		sl.flags |= called | told
		w.startMessage(wire.MessageCall)
		w.writeCall(&w.scratch, c, d)
		w.endMessage(c, &c.control)
	case !c.ready() || sl.flags&blocked != 0:
		c.droppedCalls++
	default:
		sl.flags |= told
		c.unreliable = s.memory.calls.Append(c.unreliable, d)
	}
}

// callBits bounds what writeCall takes.
func (s *Server) callBits(d delivery) int {
	const index = 12
	call := &s.calls.queued[d.call]
	n := wire.SlotBits(d.slot) + index + call.bits
	if call.AfterState {
		n += 1 + wire.TickBits
	}
	return n
}

func (w *worker) writeCall(out *bitstream.Writer, c *conn, d delivery) {
	q := &w.s.calls
	call := &q.queued[d.call]
	wire.WriteSlot(out, d.slot)
	wire.WriteIndex(out, call.ID, len(w.s.set.Calls))
	if call.AfterState {
		if out.WriteBool(d.after != 0); d.after != 0 {
			out.WriteBits(uint64(d.after), wire.TickBits)
		}
	}
	if t := w.tracer; t != nil {
		t.about(w.s, c, d.slot, observe.CauseCall)
		t.field(out, observe.BitsID, call.Name, "")
	}
	out.WriteRun(q.bits.Bytes()[call.at:], call.bits)
	if t := w.tracer; t != nil {
		t.field(out, observe.BitsValue, call.Name, call.Format(q.words[call.words:]))
	}
}
