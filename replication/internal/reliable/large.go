package reliable

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/world"
)

// SendLarge takes a pending slot whose update no packet could hold. Its state goes through the stream of fragmented
// states, at once if that has room and otherwise in turn. The slot sends nothing else until the state has arrived.
func (w *Writer) SendLarge(c *Channel, t *slots.Table, n core.Slot) {
	w.channel = c
	w.table = t
	t.Hold(n, slots.AwaitsStream)
	c.large.Push(&c.memory.awaited, awaited{slot: n, tick: t.Slot(n).Entered})
	c.busy = true
	w.writeLargeStates()
}

func (w *Writer) writeLargeStates() {
	c, t := w.channel, w.table
	for c.large.Len() > 0 && c.fragments.Backlog() < lowBacklog && c.Ready() {
		next := c.large.Pop()
		s := t.Slot(next.slot)
		// The slot may have closed while it waited.
		if !s.Is(slots.AwaitsStream) || s.Entered != next.tick {
			continue
		}
		o := &w.world.Objects[s.Object]
		w.writeState(&c.fragments, next.slot, o.Row)
		state := awaited{end: c.fragments.End(), slot: next.slot, tick: w.world.Tick}
		c.fragments.awaited.Push(&c.memory.awaited, state)
		t.SentInStream(next.slot, o.Is(world.Dynamic), w.world.Tick)
	}
}
