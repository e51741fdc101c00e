package delta

import (
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/wire"
)

// Chosen is the entries that were chosen for a connection, as they were before they were sent. It lasts for the tick.
type Chosen struct {
	// Slots may have flags beside vec.Number.
	Slots []core.Slot
	// Since is the tick of the oldest change that each carries, or zero for a repeat.
	Since    []core.Tick
	Priority []float32
}

// member is one connection of a group. Its spans are of the encoder's lists of the same names.
type member struct {
	table                   *slots.Table
	chosen                  Chosen
	items, irregular, fulls span
}

type span struct{ from, to int }

// item is a delta for one slot.
type item struct {
	slot core.Slot
	code uint32 // This is its place in Encoder.codes.
}

// key is all that the bits of a delta depend on, besides its object and the tick.
type key struct {
	baseline vec.Baseline
	mask     core.Mask
}

// listed is the last delta that was listed for an object.
type listed struct {
	key
	tick core.Tick
	code uint32
}

// wanted is a delta that has yet to be encoded.
type wanted struct {
	key
	object core.Object
	code   uint32
}

// irregular is a chosen entry of which the Slot must be asked what to send.
type irregular struct {
	key
	object core.Object
	slot   core.Slot
}

// List adds a connection to the group, with the entries that have been chosen for it.
func (e *Encoder) List(t *slots.Table) Chosen {
	m := member{table: t, items: span{from: len(e.items)}, irregular: span{from: len(e.irregular)}}
	all, taken := &e.chosen, &e.taken
	first := len(all.Slots)
	for i := range t.Queues {
		q := &t.Queues[i]
		for from := 0; from < len(q.Chosen); from += vec.Strip {
			strip := q.Chunks[from:min(from+vec.Strip, len(q.Chosen))]
			count := e.sweeper.Take(strip, q.Chosen[from:], e.world.Tick, t.Known(), taken)
			if count > 0 {
				all.Slots = append(all.Slots, taken.Slot[:count]...)
				all.Since = append(all.Since, taken.Since[:count]...)
				all.Priority = append(all.Priority, taken.Priority[:count]...)
				e.listTaken(count)
			}
		}
	}
	m.chosen = Chosen{all.Slots[first:], all.Since[first:], all.Priority[first:]}
	m.items.to = len(e.items)
	m.irregular.to = len(e.irregular)
	for _, entry := range e.irregular[m.irregular.from:] {
		mem.Fetch(e.fetcher, t.Slot(entry.slot))
		mem.Fetch(e.fetcher, &e.world.Objects[entry.object])
		mem.Fetch(e.fetcher, &e.last[entry.object])
	}
	// Any of the irregular entries may yet become an item.
	e.items = mem.Extended(e.items, len(e.items)+m.irregular.to-m.irregular.from)
	e.members = append(e.members, m)
	return m.chosen
}

// listTaken is the path of an ordinary update. It reads neither the Slot nor the object.
func (e *Encoder) listTaken(count int) {
	taken, last := &e.taken, e.last
	now, keep := e.world.Tick, e.world.Rows.Keep
	items := slices.Grow(e.items, count)
	next := len(items)
	items = items[:next+count]
	for i, slot := range taken.Slot[:count] {
		k, object := key{taken.Baseline[i], taken.Mask[i]}, taken.Object[i]
		if slot&vec.Irregular != 0 {
			e.irregular = append(e.irregular, irregular{k, object, slot & vec.Number})
			continue
		}
		l := &last[object]
		if l.key != k || l.tick != now {
			if k.baseline.FreshAge() > keep || k.baseline.Gap() == vec.Copied {
				e.irregular = append(e.irregular, irregular{k, object, slot})
				continue
			}
			*l = listed{k, now, e.want(k, object)}
		}
		items[next] = item{slot, l.code}
		next++
	}
	e.items = items[:next]
}

// want lists a new delta, and returns the place that its code will have.
func (e *Encoder) want(k key, object core.Object) (code uint32) {
	code = uint32(len(e.codes) + len(e.wanted))
	e.wanted = append(e.wanted, wanted{k, object, code})
	return code
}

// listIrregular makes each irregular entry of a member an item or a full state.
func (e *Encoder) listIrregular(m *member) {
	t, w := m.table, e.world
	m.fulls.from = len(e.fulls)
	for _, entry := range e.irregular[m.irregular.from:m.irregular.to] {
		s, k := t.Slot(entry.slot), entry.key
		if s.Is(slots.NeedsFull) || k.baseline.FreshAge() > w.Rows.Keep {
			e.fulls = append(e.fulls, entry.slot)
			o := &w.Objects[entry.object]
			mem.FetchValue(e.fetcher, t.Detail(entry.slot))
			w.Rows.Fetch(e.fetcher, o.Row, e.classes[o.Class].layout.Words)
			continue
		}
		l := &e.last[entry.object]
		if wire.Slope(k.baseline.Age(), k.baseline.Gap()) == 0 {
			k.baseline = k.baseline.Unpredicted()
		}
		switch {
		case entry.baseline.Gap() == vec.Copied:
			*l = listed{code: e.want(k, entry.object)}
			e.copies = append(e.copies, copied{l.code, t.Baseline(s, w)})
		case l.key != k || l.tick != w.Tick || !e.shares:
			*l = listed{k, w.Tick, e.want(k, entry.object)}
		}
		e.items[m.items.to] = item{entry.slot, l.code}
		m.items.to++
	}
	m.fulls.to = len(e.fulls)
}

// copied gives a wanted delta a baseline that is a copy, which no tick leads to.
type copied struct {
	code uint32
	base core.Row
}
