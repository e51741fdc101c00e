package server

import (
	"fmt"

	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// stream is a reliable stream to a client.
type stream struct {
	ack.Sender
	awaited mem.Queue[awaited]
	notes   []note // for OnPacket
}

// awaited is a slot that waits for its stream to arrive up to an offset.
type awaited struct {
	end        uint64
	slot, tick uint32
	row        store.Row
}

func (st *stream) free(m *memory) {
	st.Free(&m.streams)
	st.awaited.Free(&m.awaited)
}

// lowBacklog is the backlog, in bytes, below which a stream takes messages that can wait.
const lowBacklog = 32 << 10

var errBacklog = fmt.Errorf("the reliable data that the client has not acknowledged is past the limit of %d bytes", ack.MaxBacklog)

func (w *worker) startMessage(m wire.Message) {
	w.scratch.Reset()
	w.scratch.WriteBits(uint64(m), wire.MessageBits)
	if t := w.tracer; t != nil {
		t.start(0)
	}
}

// endMessage adds the message in scratch to a stream.
func (w *worker) endMessage(c *conn, st *stream) {
	from := st.End()
	if !st.Add(&w.s.memory.streams, w.scratch.Bytes()) {
		c.failure = errBacklog
	} else if t := w.tracer; t != nil {
		t.keep(&w.scratch, st, from)
	}
}

// tellEnd closes a slot after its reliable calls, and if need be with its last state.
func (w *worker) tellEnd(c *conn, n uint32, reason netid.Reason, withState bool) {
	s := w.s
	w.startMessage(wire.MessageEnd)
	wire.WriteSlot(&w.scratch, n)
	w.scratch.WriteBits(uint64(s.tick), wire.TickBits)
	w.scratch.WriteBits(uint64(reason), wire.ReasonBits)
	st := &s.states[c.slots[n].object]
	row := st.row
	// What changed, or came into view, as it left scope is not for this connection.
	if sl, d := &c.slots[n], &c.details[n]; sl.flags&leaving != 0 {
		if st.changed == s.tick {
			row = st.prev
		}
		if d.fullSince == s.tick {
			sl.audience = d.earlier
		}
	}
	withState = withState && row != 0
	w.scratch.WriteBool(withState)
	if t := w.tracer; t != nil {
		t.about(s, c, n, observe.CauseRemoval)
		t.field(&w.scratch, observe.BitsID, "", "")
	}
	if withState {
		w.writeFull(&w.scratch, c, n, row, true)
	}
	w.endMessage(c, &c.control)
	c.control.awaited.Push(&s.memory.awaited, awaited{end: c.control.End(), slot: n})
}

// tellTravel closes every slot but those that it lists, and holds back all else until the client has loaded the world.
func (w *worker) tellTravel(c *conn) {
	s := w.s
	w.startMessage(wire.MessageTravel)
	w.scratch.WriteBits(uint64(s.tick), wire.TickBits)
	wire.WriteText(&w.scratch, s.world)
	w.scratch.WriteUint(uint32(len(c.slots)))
	next := 0
	for n := range c.slots {
		if sl := &c.slots[n]; sl.flags&told != 0 && (sl.flags&open != 0 || s.survives(sl.object, c.details[n].handle)) {
			w.scratch.WriteUint(uint32(n-next) + 1)
			next = n + 1
		}
	}
	w.scratch.WriteUint(0)
	w.endMessage(c, &c.control)
	for _, n := range w.travellers {
		c.control.awaited.Push(&s.memory.awaited, awaited{end: c.control.End(), slot: n})
	}
	w.travellers = w.travellers[:0]
	c.gates, c.travels, c.goneTold = append(c.gates, c.control.End()), s.travels, 0
	c.droppedCalls, c.unreliable = c.droppedCalls+uint64(len(c.unreliable)), c.unreliable[:0]
}

// survives reports whether the object of a closing slot is kept through a travel, and so must not be said to end with its world.
func (s *Server) survives(i uint32, h netid.Handle) bool {
	_, placed := h.LevelID()
	return !placed && s.objects[i].handle == h && s.objects[i].flags&oldWorld == 0
}

// tellGone names the placed objects that have ended, a few at a time if there are many.
func (w *worker) tellGone(c *conn) {
	const most = 64
	for gone := w.s.gone; c.goneTold < len(gone) && c.control.Backlog() < lowBacklog; {
		ids := gone[c.goneTold:min(c.goneTold+most, len(gone))]
		w.startMessage(wire.MessageGone)
		w.scratch.WriteUint(uint32(len(ids)))
		for _, id := range ids {
			w.scratch.WriteUint(id)
		}
		if t := w.tracer; t != nil {
			t.subject.Cause = observe.CauseRemoval
			t.field(&w.scratch, observe.BitsID, "", "")
		}
		w.endMessage(c, &c.control)
		c.goneTold += len(ids)
	}
}

// sendInBulk sends a state that no packet can hold, if the stream has room. The
// slot sends nothing else until it has arrived, and holds up no other.
func (w *worker) sendInBulk(c *conn, n uint32) {
	s, sl := w.s, &c.slots[n]
	// The first slot to be turned away keeps its turn for as long as it asks in every tick.
	if c.bulkTurn.a != n && c.bulkTurn.b > s.tick {
		return
	}
	if c.bulkTurn = (pair{n, 0}); c.bulk.Backlog() >= lowBacklog {
		c.bulkTurn.b = s.tick + 2
		return
	}
	row := s.states[sl.object].row
	w.startMessage(wire.MessageState)
	wire.WriteSlot(&w.scratch, n)
	w.scratch.WriteBits(uint64(s.tick), wire.TickBits)
	if t := w.tracer; t != nil {
		t.about(s, c, n, cause(sl, true))
	}
	w.writeFull(&w.scratch, c, n, row, true)
	w.endMessage(c, &c.bulk)
	c.bulk.awaited.Push(&s.memory.awaited, awaited{c.bulk.End(), n, s.tick, row})
	w.markSent(c, []item{{slot: n | sentFull}})
	sl.flags |= inBulk
	w.inBulk = append(w.inBulk, n)
}

// settleStreams acts on the messages that are now known to have arrived.
func (c *conn) settleStreams() {
	for q := &c.control.awaited; q.Len() > 0 && q.At(0).end <= c.control.Acked; {
		c.finish(q.Pop().slot)
	}
	for q := &c.bulk.awaited; q.Len() > 0 && q.At(0).end <= c.bulk.Acked; {
		a := q.Pop()
		if sl := &c.slots[a.slot]; sl.flags&inBulk != 0 && sl.sentTick == a.tick {
			sl.flags &^= inBulk
			c.fullArrived(a.slot, a.row, a.tick)
		}
	}
}
