package slots

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"math/bits"
)

// These methods ask for memory that a stage is about to use. Where one miss leads to another, each step has a method.

// mostFetched bounds what is fetched of one list. A longer one is dense or new, and the hardware keeps up with it.
const mostFetched = 192

// mostChunks bounds the same of a send queue.
const mostChunks = 24

func head[T any](s []T) []T { return s[:min(len(s), mostFetched)] }

// FetchDirectory is the first step toward evaluating some objects.
func (t *Table) FetchDirectory(f *mem.Fetcher, objects []core.Object) {
	mem.FetchSlice(f, t.slots)
	mem.FetchSlice(f, t.details)
	mem.FetchSlice(f, t.used)
	mem.FetchSlice(f, t.Forced)
	mem.FetchSlice(f, t.dormant)
	for _, object := range head(objects) {
		t.byObject.Fetch(f, uint32(object))
	}
}

// FetchFound is the second step. It asks for the objects' slots, and for the free slots that the others would get.
func (t *Table) FetchFound(f *mem.Fetcher, objects []core.Object) {
	unknown := 0
	for _, object := range head(objects) {
		if n, ok := t.byObject.Get(uint32(object)); ok {
			t.fetchWhole(f, core.Slot(n))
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
				t.fetchWhole(f, core.Slot(pageLen*page+bits.TrailingZeros64(free)))
				left--
			}
		}
	}
}

func (t *Table) fetchWhole(f *mem.Fetcher, n core.Slot) {
	mem.Fetch(f, t.Slot(n))
	mem.FetchValue(f, t.Detail(n))
}

// FetchLog is the first step toward the prioritize stage.
func (t *Table) FetchLog(f *mem.Fetcher) {
	mem.FetchSlice(f, t.slots)
	mem.FetchSlice(f, t.details)
	mem.FetchSlice(f, t.Queues)
	mem.FetchSlice(f, t.log.updates.Run(0, min(t.log.updates.Len(), t.log.lastSent)))
	mem.FetchSlice(f, t.log.removals.Run(0, min(t.log.removals.Len(), 8)))
}

// FetchNews is the second step. It asks for the slots of the oldest so many updates and removals in flight,
// for those of some notices, and for the send queues.
func (t *Table) FetchNews(f *mem.Fetcher, updates, removals int, notices []Notice) {
	for i := range min(updates, mostFetched) {
		n := t.log.updates.At(i).slot
		mem.Fetch(f, t.Slot(n&^sentFull))
	}
	for i := range min(removals, mostFetched) {
		removal := t.log.removals.At(i)
		t.fetchWhole(f, removal.slot)
		t.byObject.Fetch(f, uint32(removal.object))
	}
	for _, notice := range head(notices) {
		mem.Fetch(f, t.Slot(notice.Slot))
		if notice.Urgent {
			mem.FetchValue(f, t.Detail(notice.Slot))
		}
	}
	t.FetchQueues(f)
}

// FetchQueues asks for the start of each send queue.
func (t *Table) FetchQueues(f *mem.Fetcher) {
	for i := range t.Queues {
		chunks := t.Queues[i].Chunks
		mem.FetchSlice(f, chunks[:min(len(chunks), mostChunks)])
	}
}

// FetchDense asks for all the slots from the first of some choices to nearly the last, if most of those are chosen.
// It reports whether they are.
func (t *Table) FetchDense(f *mem.Fetcher, choices []core.Choice) bool {
	if len(choices) < mostFetched {
		return false
	}
	// The slots of a few static objects may lie far beyond the rest.
	first, last := choices[0].Slot, choices[len(choices)-len(choices)/8].Slot
	if int(last-first) > 3*len(choices) {
		return false
	}
	for _, page := range t.slots[first/pageLen : last/pageLen+1] {
		mem.FetchValue(f, page)
	}
	return true
}

// FetchLogEnd asks for the memory in which so many updates will be recorded as sent.
func (t *Table) FetchLogEnd(f *mem.Fetcher, updates int) {
	mem.FetchSlice(f, t.log.updates.Run(t.log.updates.Len(), updates))
}
