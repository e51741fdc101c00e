package delta

import (
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
)

// Batch is the encoded updates of one connection. Each list is in order of slot.
type Batch struct {
	Fulls, Deltas []core.Update
	// Bits is the size of them all, and Largest is at least that of the largest.
	Bits, Largest int
	// Bodies holds the updates that are longer than core.InlineBits, and then at least 8 spare bytes.
	Bodies []byte

	table  *slots.Table
	chosen slots.Chosen
	// places holds by slot the place of each update in chosen. It is empty until it is needed.
	places []uint32
}

func (b *Batch) place(n core.Slot) int {
	if len(b.places) == 0 {
		b.places = mem.Sized(b.places, b.table.Len())
		for i, chosen := range b.chosen.Slots {
			b.places[chosen&vec.Number] = uint32(i)
		}
	}
	return int(b.places[n])
}

// Priority returns the accumulator with which a slot of the batch was chosen.
func (b *Batch) Priority(n core.Slot) float32 { return b.chosen.Priority[b.place(n)] }

// Unsend makes a slot of the batch pending again, since its update has found no room.
func (b *Batch) Unsend(n core.Slot) { b.table.Unsend(&b.chosen, b.place(n)) }

// FetchLists is the first step toward the Batch of a connection.
func (e *Encoder) FetchLists(number int) {
	m := &e.members[number]
	m.table.FetchUnsent(m.deltas().len())
	objects := e.fullObjects[m.fulls.from:m.fulls.to]
	mem.FetchAt(e.world.Objects, objects[:min(len(objects), 128)])
}

// FetchFulls is the second step.
func (e *Encoder) FetchFulls(number int) {
	m := &e.members[number]
	m.table.FetchSlots(e.fetcher, e.fulls[m.fulls.from:m.fulls.to])
	for _, object := range e.fullObjects[m.fulls.from:min(m.fulls.to, m.fulls.from+128)] {
		o := &e.world.Objects[object]
		e.world.Rows.Fetch(e.fetcher, o.Row, e.classes[o.Class].layout.Words)
	}
}

// Batch returns the updates of a connection. It lasts until the next Batch.
func (e *Encoder) Batch(number int) *Batch {
	b, m := &e.batch, &e.members[number]
	e.encodeUpTo(m.wanted)
	b.table = m.table
	b.chosen = e.Chosen(number)
	b.places = b.places[:0]
	deltas := m.deltas()
	b.Deltas = mem.Sized(b.Deltas, deltas.len())
	e.order.add(e.chosen.Slots[deltas.from:deltas.to], e.codeOf[deltas.from:deltas.to], m.table.Len())
	b.Bits, b.Largest = e.order.take(b.Deltas, e.codes)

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
