package reliable

import (
	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/delta"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// docs/wire.md gives the layout of each message.

func (w *Writer) start(kind wire.Message) {
	w.message.Reset()
	w.message.WriteBits(uint64(kind), wire.MessageBits)
	w.spans.Start()
}

// finish adds the message to a stream, and returns how many bytes that took.
func (w *Writer) finish(s *stream) int {
	c, from := w.channel, s.End()
	c.busy = true
	if !s.Add(&c.memory.Streams, w.message.Bytes()) {
		c.Failure = errStateBacklog
		return 0
	}
	if w.spans != nil {
		s.keepAccount(w.spans, from, len(w.message.Bytes()))
	}
	return int(s.End() - from)
}

func (w *Writer) writeCallMessage(d delivery) {
	c := w.channel
	w.start(wire.MessageCall)
	args := w.calls.write(&w.message, d, c.Version)
	w.accountCall(w.spans, w.table, d, args, w.message.Len())
	w.finish(&c.control)
	c.callsEnd = c.control.End()
	if w.calls.queued[d.call].AfterState {
		c.callsAfter = max(c.callsAfter, d.after)
	}
	if c.control.Backlog()-c.stateBytes > ack.MaxBacklog {
		c.Failure = errCallBacklog
	}
}

// writeEnd despawns a slot after its reliable calls, and if need be with its last state.
func (w *Writer) writeEnd(n core.Slot, reason netid.Reason, withState bool) {
	c, s := w.channel, w.table.Slot(n)
	var row core.Row
	if withState {
		o := &w.world.Objects[s.Object]
		row = o.Row
		// What changed as it left scope is not for this connection.
		if s.Is(slots.Leaving) && o.Changed == w.world.Tick {
			row = o.Previous
		}
	}
	w.start(wire.MessageEnd)
	wire.WriteSlot(&w.message, uint32(n))
	w.message.WriteBits(uint64(w.world.Tick), wire.TickBits)
	w.message.WriteBits(uint64(reason), wire.ReasonBits)
	w.message.WriteBool(row != 0)
	w.encoder.About(w.spans, w.table, n, observe.CauseRemoval)
	w.spans.UpTo(w.message.Len(), observe.BitsID, "", "")
	if row != 0 {
		w.encoder.WriteFull(&w.message, w.table, delta.State{Slot: n, Row: row, Identity: true}, w.spans)
	}
	bytes := w.finish(&c.control)
	if withState && s.Is(slots.Called) {
		// A call that has arrived may be waiting for this state.
		c.callsEnd = c.control.End()
	}
	c.stateBytes += bytes
	c.control.awaited.Push(&c.memory.awaited, awaited{end: c.control.End(), slot: n, bytes: uint32(bytes)})
}

// writeState writes the present state of a slot to a stream.
func (w *Writer) writeState(s *stream, n core.Slot, row core.Row) {
	w.start(wire.MessageState)
	wire.WriteSlot(&w.message, uint32(n))
	w.message.WriteBits(uint64(w.world.Tick), wire.TickBits)
	resend := w.table.Slot(n).Is(slots.Lost | slots.Repeat)
	w.encoder.About(w.spans, w.table, n, delta.Cause(w.table.Slot(n), resend, true))
	w.encoder.WriteFull(&w.message, w.table, delta.State{Slot: n, Row: row, Identity: true}, w.spans)
	w.finish(s)
}

// writeTravel closes every slot but those that it lists, and holds back all else until the client has loaded the world.
func (w *Writer) writeTravel() {
	c, t := w.channel, w.table
	w.start(wire.MessageTravel)
	w.message.WriteBits(uint64(w.world.Tick), wire.TickBits)
	wire.WriteText(&w.message, w.world.Level.Name)
	w.message.WriteUint(w.world.Level.Travels)
	w.message.WriteUint(uint32(t.Len()))
	next := core.Slot(0)
	for n := range core.Slot(t.Len()) {
		if w.stays(n) {
			w.message.WriteUint(uint32(n-next) + 1)
			next = n + 1
		}
	}
	w.message.WriteUint(0)
	w.finish(&c.control)
	for _, n := range w.travellers {
		c.control.awaited.Push(&c.memory.awaited, awaited{end: c.control.End(), slot: n})
	}
	w.travellers = w.travellers[:0]
	c.gates = append(c.gates, c.control.End())
	c.travels = w.world.Level.Travels
	c.goneTold = 0
	c.FinishCalls(0)
}

// stays reports whether the client must keep a slot through a travel. It must also keep one that is
// despawning for another reason, so that an object which goes on is not said to end with its world.
func (w *Writer) stays(n core.Slot) bool {
	switch w.table.Slot(n).Life {
	case slots.Spawning, slots.Live:
		return true
	case slots.Despawning:
		s := w.table.Slot(n)
		o := &w.world.Objects[s.Object]
		return o.Handle == s.Handle && o.Level == 0 && !o.Is(world.OldWorld)
	default:
		return false
	}
}

// writeGone names the placed objects that have ended, a few at a time if there are many.
func (w *Writer) writeGone() {
	const most = 64
	c, level := w.channel, &w.world.Level
	for c.goneTold < level.Ended && c.control.Backlog() < lowBacklog && c.Version != nil {
		handles := make([]netid.Handle, 0, most)
		for gone := range level.GoneAfter(c.goneTold) {
			c.goneTold = gone.Number
			if gone.Since <= c.Version.Number {
				handles = append(handles, gone.Handle)
			}
			if len(handles) == most {
				break
			}
		}
		if len(handles) == 0 {
			return
		}
		w.start(wire.MessageGone)
		w.message.WriteUint(uint32(len(handles)))
		for _, h := range handles {
			wire.WriteHandle(&w.message, h)
		}
		w.spans.About(observe.CauseRemoval, 0, "")
		w.spans.UpTo(w.message.Len(), observe.BitsID, "", "")
		w.finish(&c.control)
	}
}
