package reliable

import (
	"cmp"
	"slices"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/delta"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/relations"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/trace"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
)

// Writer is one goroutine's means to write to channels.
type Writer struct {
	// Closed lists the slots that it has closed in this tick.
	Closed []slots.Holder

	world     *world.World
	relations *relations.Relations
	calls     *Calls
	encoder   *delta.Encoder
	channel   *Channel
	table     *slots.Table

	urgent     []core.Slot
	deliveries []delivery
	travellers []core.Slot // The next travel message closes these.
	message    bitstream.Writer
	spans      *trace.Spans // This is nil unless packets are traced.
}

// NewWriter returns a writer. With traced it keeps an account of each message, for the packets that carry it.
func NewWriter(
	w *world.World, related *relations.Relations, calls *Calls, encoder *delta.Encoder, traced bool,
) *Writer {
	writer := &Writer{world: w, relations: related, calls: calls, encoder: encoder}
	if traced {
		writer.spans = new(trace.Spans)
	}
	return writer
}

// Begin starts a tick.
func (w *Writer) Begin() { w.Closed = w.Closed[:0] }

// Reserve sets memory aside for busier ticks.
func (w *Writer) Reserve(connections int) {
	w.Closed = mem.Room(w.Closed, max(mem.Busy(len(w.Closed)), 8*connections))
	w.urgent = mem.Spare(w.urgent)
	w.deliveries = mem.Spare(w.deliveries)
	w.message.Grow(1024)
}

// Events gives a connection this tick's calls, and then closes the slots whose objects are leaving or ending.
// What belongs to a world that the server has left goes before the news of the travel, and the rest after it.
func (w *Writer) Events(c *Channel, t *slots.Table, notices []slots.Notice, leaving []core.Slot) {
	w.channel = c
	w.table = t
	w.urgent = append(w.urgent[:0], leaving...)
	for i := range notices {
		if notices[i].Urgent {
			w.urgent = append(w.urgent, notices[i].Slot)
		}
	}
	slices.Sort(w.urgent)
	w.urgent = slices.Compact(w.urgent)
	if c.travels != w.world.Level.Travels {
		w.callAndClose(true)
		w.writeTravel()
	}
	if len(w.urgent) > 0 {
		w.callAndClose(false)
	}
	w.writeGone()
	if c.busy {
		w.writeLargeStates()
	}
}

func (w *Writer) callAndClose(oldWorld bool) {
	w.deliveries = w.deliveries[:0]
	for _, n := range w.urgent {
		s := w.table.Slot(n)
		o := &w.world.Objects[s.Object]
		// A slot that opened and left within this tick's filter stage was never in scope.
		fleeting := s.Is(slots.Leaving) && s.Entered == w.world.Tick
		if o.Is(world.Called) && o.Is(world.OldWorld) == oldWorld && !fleeting {
			w.deliveries = w.calls.appendFor(w.deliveries, w.channel, n, s.Object)
		}
	}
	slices.SortFunc(w.deliveries, func(a, b delivery) int { return cmp.Compare(a.call, b.call) })
	for _, d := range w.deliveries {
		w.deliver(d)
	}
	for _, n := range w.urgent {
		s := w.table.Slot(n)
		switch o := &w.world.Objects[s.Object]; {
		case o.Is(world.OldWorld) != oldWorld:
		case s.Is(slots.Leaving):
			w.close(n, netid.OutOfScope, false)
		case o.Life != world.Alive:
			w.close(n, o.Life.Reason(), o.Life.SendsLastState())
		}
	}
}

// deliver gives the connection one call to send.
func (w *Writer) deliver(d delivery) {
	c, t, now := w.channel, w.table, w.world.Tick
	s, call := t.Slot(d.slot), &w.calls.queued[d.call]
	vanishes := s.Is(slots.Leaving) || w.world.Objects[s.Object].Life.DropsChanges()
	if vanishes && !call.Reliable && s.Life == slots.Entered && !s.Is(slots.Loaded) {
		c.DroppedCalls++ // The client will never have the object to run it on.
		return
	}
	if s.Life == slots.Entered || call.AfterState && t.Pending(s) {
		t.Force(d.slot, now)
		d.after = now
	} else if t.InFlight(s) {
		d.after = t.Acks(s).Sent
	}
	switch {
	case call.Reliable:
		s.Mention()
		s.Flags |= slots.Called
		w.writeCallMessage(d)
	case !c.Ready() || s.Is(slots.Blocked):
		c.DroppedCalls++
	default:
		s.Mention()
		c.unreliable = c.memory.deliveries.Append(c.unreliable, d)
	}
}

// close ends a slot, and arranges for the client to be told. With flush the client gets the last state first.
func (w *Writer) close(n core.Slot, reason netid.Reason, flush bool) {
	t := w.table
	s := t.Slot(n)
	called := s.Is(slots.Called)
	known := s.Life != slots.Entered
	// A despawn must not overtake a call, nor a fragmented state. The news of a travel overtakes neither.
	ordered := flush || called || s.Is(slots.InStream) && reason != netid.Travelled
	if ordered {
		if w.world.Objects[s.Object].Life == world.Travelled {
			reason = netid.Travelled
		}
		w.writeEnd(n, reason, (flush || called) && w.behind(s))
	}
	t.Close(n)
	w.Closed = append(w.Closed, slots.Holder{Conn: uint32(w.channel.conn), Slot: n})
	switch {
	case ordered:
	case !known:
		t.Finish(n)
	case reason == netid.Travelled:
		w.travellers = append(w.travellers, n)
	default:
		t.Remove(n, reason)
	}
}

// behind reports whether the client may lack the newest state of a slot.
func (w *Writer) behind(s *slots.Slot) bool {
	if !w.table.Acks(s).Acknowledged() || s.Is(slots.NeedsFull) {
		return true
	}
	// The sweep has yet to find this tick's change of a dynamic object.
	e, queued := w.table.Entry(s)
	return queued && (*e.Since() != 0 || w.world.Spots[e.Object()].Changed&s.Mask != 0)
}
