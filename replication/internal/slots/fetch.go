package slots

import (
	"math/bits"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/world"
)

// These methods ask for memory that a stage is about to use. Where one miss leads to another, each step has a method.

// mostFetched bounds what is fetched of one list. A longer one is dense or new, and the hardware keeps up with it.
const mostFetched = 192

// mostChunks bounds the same of a send queue.
const mostChunks = 128

func head[T any](s []T) []T { return s[:min(len(s), mostFetched)] }

// FetchDirectory is the first step toward evaluating some objects.
func (t *Table) FetchDirectory(f *mem.Fetcher, objects []core.Object) {
	mem.FetchSlice(t.slots)
	mem.FetchSlice(t.used)
	mem.FetchSlice(t.Forced)
	mem.FetchSlice(t.dormant)
	for _, object := range head(objects) {
		t.byObject.Fetch(f, uint32(object))
	}
}

// FetchFound is the second step. It asks for the objects' slots, and for the free slots that the others would get.
func (t *Table) FetchFound(f *mem.Fetcher, objects []core.Object) {
	unknown := 0
	for _, object := range head(objects) {
		if n, ok := t.byObject.Get(uint32(object)); ok {
			mem.Fetch(f, t.Slot(core.Slot(n)))
		} else {
			unknown++
		}
	}
	for kind, from := range t.roomFrom {
		left := unknown
		for page := int(from); page < len(t.used) && left > 0; page++ {
			if t.dormant.Has(uint32(page)) != (kind == 1) {
				continue
			}
			for free := ^t.used[page]; free != 0 && left > 0; free &= free - 1 {
				mem.Fetch(f, t.Slot(core.Slot(pageLen*page+bits.TrailingZeros64(free))))
				left--
			}
		}
	}
}

// FetchLog is the first step toward the prioritize stage.
func (t *Table) FetchLog() {
	mem.FetchSlice(t.slots)
	mem.FetchSlice(t.used)
	mem.FetchSlice(t.Forced)
	mem.FetchSlice(t.Queues)
	mem.FetchSlice(t.log.fulls.Run(0, min(t.log.fulls.Len(), 32)))
	mem.FetchSlice(t.log.removals.Run(0, min(t.log.removals.Len(), 16)))
}

// FetchNews is the second step. It asks for the slots of the oldest so many full states and removals in flight,
// for those of some notices, and for the send queues.
func (t *Table) FetchNews(f *mem.Fetcher, fulls, removals int, notices []Notice) {
	for i := range min(fulls, mostFetched) {
		mem.Fetch(f, t.Slot(*t.log.fulls.At(i)))
	}
	for i := range min(removals, mostFetched) {
		removal := t.log.removals.At(i)
		mem.Fetch(f, t.Slot(removal.slot))
		t.byObject.Fetch(f, uint32(removal.object))
	}
	for _, notice := range head(notices) {
		mem.Fetch(f, t.Slot(notice.Slot))
	}
	for _, q := range t.Queues {
		mem.FetchAll(q.Chunks[:min(len(q.Chunks), mostChunks)])
	}
}

// FetchUnsent is the first step toward writing packets.
func (t *Table) FetchUnsent(deltas int) {
	mem.FetchSlice(t.log.deltas.Run(t.log.deltas.Len(), min(deltas, mostFetched)))
	mem.FetchSlice(t.log.fulls.Run(t.log.fulls.Len(), 2))
	if t.log.unsent.Len() > 0 {
		mem.FetchSlice(t.log.unsent.Run(0, t.log.unsent.Len()))
		mem.FetchSlice(t.log.removals.Run(t.log.removals.Len(), t.log.unsent.Len()))
	}
	mem.FetchSlice(t.slots)
}

// FetchSlots is the second step. It asks for the slots of some full states, and of the removals that wait.
func (t *Table) FetchSlots(f *mem.Fetcher, fulls []core.Slot) {
	for _, n := range head(fulls) {
		mem.Fetch(f, t.Slot(n))
	}
	for i := range min(t.log.unsent.Len(), mostFetched) {
		mem.Fetch(f, t.Slot(*t.log.unsent.At(i)))
	}
}

// FetchChanges asks for the slots that the filter stage opened or marked as leaving, and for their objects.
func (t *Table) FetchChanges(f *mem.Fetcher, w *world.World, opened []Opened, leaving []core.Slot) {
	for _, o := range head(opened) {
		mem.Fetch(f, t.Slot(o.Slot))
		mem.Fetch(f, &w.Objects[o.Object])
	}
	for _, n := range head(leaving) {
		mem.Fetch(f, t.Slot(n))
	}
}
