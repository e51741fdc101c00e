package delta

import (
	"math/bits"
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/world"
)

// Batch is the encoded updates of one connection. Each list is in order of slot.
type Batch struct {
	Fulls, Deltas []core.Update
	// Bits is the size of them all, and Largest is at least that of the largest.
	Bits, Largest int
	// Bodies holds the updates that are longer than core.InlineBits, and then at least 8 spare bytes.
	Bodies []byte

	member     *member
	priorities []float32
}

// Priorities returns, by slot, the accumulators of the updates.
func (b *Batch) Priorities() []float32 {
	chosen := b.member.chosen
	b.priorities = mem.Sized(b.priorities, b.member.table.Len())
	for i, n := range chosen.Slots {
		b.priorities[n&vec.Number] = chosen.Priority[i]
	}
	return b.priorities
}

// Batch returns the updates of the i'th connection of a group that has been encoded. It lasts until the next Batch.
func (e *Encoder) Batch(i int) *Batch {
	b, m := &e.batch, &e.members[i]
	b.member = m
	items := e.items[m.items.from:m.items.to]
	b.Deltas = mem.Sized(b.Deltas, len(items))
	b.Bits, b.Largest = e.order.place(b.Deltas, items, e.codes, m.table.Len())

	b.Fulls = b.Fulls[:0]
	fulls := e.fulls[m.fulls.from:m.fulls.to]
	slices.Sort(fulls)
	for _, n := range fulls {
		u := core.Update{Slot: n}
		e.scratch.Reset()
		e.writeFullEntry(&e.scratch, m.table, n, nil)
		e.keepScratch(&u)
		b.Fulls = append(b.Fulls, u)
		b.Bits += int(u.Bits)
		b.Largest = max(b.Largest, int(u.Bits))
	}
	b.Bodies = e.bodies
	return b
}

// order sorts items with no comparison. The place of each is the number of lower slots in a set of them all.
type order struct {
	words []word // They are all zero between uses.
}

type word struct {
	slots uint64
	below int // This counts the slots in the earlier words.
}

func (o *order) reserve() { o.words = mem.Room(o.words, len(o.words)) }

// place fills dst with the deltas of some items, whose slots are below limit. It returns the sum of their sizes,
// and a bound on the largest.
func (o *order) place(dst []core.Update, items []item, codes []core.Update, limit int) (total, largest int) {
	if len(items) == 0 {
		return 0, 0
	}
	o.words = mem.Extended(o.words, limit/64)
	words := o.words[:limit/64]
	for _, it := range items {
		words[it.slot/64].slots |= 1 << (it.slot % 64)
	}
	below := 0
	for i := range words {
		words[i].below = below
		below += bits.OnesCount64(words[i].slots)
	}
	for _, it := range items {
		w, code := &words[it.slot/64], &codes[it.code]
		dst[w.below+bits.OnesCount64(w.slots&(1<<(it.slot%64)-1))] = core.Update{Code: code.Code, Bits: code.Bits, Slot: it.slot}
		total += int(code.Bits)
		largest |= int(code.Bits)
	}
	clear(words)
	return total, largest
}

// Commit records as sent the entries of the last Batch that are still chosen. They must be those left in its lists.
func (e *Encoder) Commit() {
	b, m, now := &e.batch, e.batch.member, e.world.Tick
	t := m.table
	t.MarkRepeats(m.chosen.Slots, m.chosen.Since)
	t.Sent(e.sweeper, b.Fulls, b.Deltas, now)
	for _, entry := range e.irregular[m.irregular.from:m.irregular.to] {
		if s := t.Slot(entry.slot); !s.Is(slots.Held) && !t.Pending(s) {
			t.SentIrregular(s, e.world.Objects[entry.object].Is(world.Dynamic))
		}
	}
}
