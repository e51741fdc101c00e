package slots

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
)

// A server's caches go cold between ticks. These methods ask for memory that is about to be used, so that the misses
// overlap. They change no result.

// PrefetchObjects asks for what Find reads first of some objects.
func (t *Table) PrefetchObjects(objects []core.Object) {
	for _, object := range objects {
		t.byObject.Prefetch(uint32(object))
	}
}

// PrefetchDirectory asks for the memory that leads to the slots, and to a free one.
func (t *Table) PrefetchDirectory() {
	mem.Prefetch(t.slots)
	mem.Prefetch(t.details)
	mem.Prefetch(t.used)
	mem.Prefetch(t.Forced)
}

// PrefetchIndex asks for the memory that the other methods here read.
func (t *Table) PrefetchIndex() {
	mem.Prefetch(t.slots)
	mem.Prefetch(t.Queues)
	mem.Prefetch(t.log.updates.Run(0, min(t.log.updates.Len(), 64)))
}

// PrefetchChosen asks for what encoding and sending will use of some slots.
func (t *Table) PrefetchChosen(h *mem.Hints, choices []core.Choice) {
	for i := range choices {
		mem.Hint(h, t.Slot(choices[i].Slot))
	}
	h.Flush()
	mem.Prefetch(t.log.updates.Run(t.log.updates.Len(), len(choices)))
}

// PrefetchSweep asks for what the prioritize stage will use: the slots of the oldest so many updates in flight,
// those of some notices, and the start of each queue.
func (t *Table) PrefetchSweep(h *mem.Hints, updates int, notices []Notice) {
	const mostChunks = 24
	for i := range min(updates, 256) {
		mem.Hint(h, t.Slot(t.log.updates.At(i).slot&^sentFull))
	}
	for i := range notices {
		mem.Hint(h, t.Slot(notices[i].Slot))
	}
	h.Flush()
	for _, q := range t.Queues {
		mem.Prefetch(q.Chunks[:min(len(q.Chunks), mostChunks)])
	}
}
