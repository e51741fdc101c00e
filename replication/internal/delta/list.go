package delta

import (
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/internal/world"
)

// member is one connection. Its spans are of the encoder's lists of the same names.
type member struct {
	table         *slots.Table
	chosen, fulls span
	// wanted is how many deltas had been listed after its own.
	wanted int
}

type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

// deltas returns the part of chosen that is deltas. The full states follow it.
func (m *member) deltas() span { return span{m.chosen.from, m.chosen.to - m.fulls.len()} }

// key is all that the bits of a delta depend on, besides its object and the tick.
type key uint64

func makeKey(b vec.Baseline, mask core.Mask) key { return key(b)<<32 | key(mask) }

func (k key) baseline() vec.Baseline { return vec.Baseline(k >> 32) }
func (k key) mask() core.Mask        { return core.Mask(k) }

// listed is the last delta that was listed for an object.
type listed struct {
	key  key
	tick core.Tick
	code uint32
}

// wanted is a delta to encode.
type wanted struct {
	key    key
	object core.Object
}

// irregularEntry is a chosen entry of which the Slot must be asked what to send.
type irregularEntry struct {
	key    key
	object core.Object
	slot   core.Slot
	place  int // This is its place in Encoder.chosen.
}

// List takes the entries that have been chosen for a connection, and marks them as sent.
// It returns a number by which to name the connection for the rest of the tick. EndLists must follow the last.
func (e *Encoder) List(t *slots.Table, sweeper vec.Sweeper) (number int) {
	e.EndLists()
	m := member{table: t, chosen: span{from: len(e.chosen.Slots)}}
	for i := range t.Queues {
		q := &t.Queues[i]
		for from := 0; from < len(q.Chosen); from += vec.Strip {
			chunks := q.Chunks[from:min(from+vec.Strip, len(q.Chosen))]
			if count := sweeper.Take(chunks, q.Chosen[from:], e.world.Tick, t.Known(), &e.strip.Taken); count > 0 {
				e.listTaken(count)
			}
		}
		q.Chosen = nil
	}
	m.chosen.to = len(e.chosen.Slots)
	m.fulls = span{len(e.fulls), len(e.fulls)}
	// The irregular entries wait for the next call, while these arrive.
	for _, entry := range e.irregular {
		mem.Fetch(e.fetcher, t.Slot(entry.slot))
		mem.Fetch(e.fetcher, &e.world.Objects[entry.object])
		mem.Fetch(e.fetcher, &e.last[entry.object])
	}
	e.fetcher.Flush()
	e.members = append(e.members, m)
	return len(e.members) - 1
}

// EndLists finishes the last List.
func (e *Encoder) EndLists() {
	if len(e.members) == 0 {
		return
	}
	m := &e.members[len(e.members)-1]
	// Going backwards lets each full state move to the end, past only entries that are done.
	for _, entry := range slices.Backward(e.irregular) {
		e.listIrregular(m, entry)
	}
	e.irregular = e.irregular[:0]
	m.wanted = len(e.wanted)
}

// Chosen returns what was chosen for a connection. It lasts until the next tick.
func (e *Encoder) Chosen(number int) slots.Chosen {
	chosen := e.members[number].chosen
	return e.chosen.Slice(chosen.from, chosen.to)
}

// Object returns the object of the i'th entry that was chosen for a connection.
func (e *Encoder) Object(number, i int) core.Object {
	m := &e.members[number]
	if place := m.chosen.from + i; place < m.deltas().to {
		return e.wanted[e.codeOf[place]].object
	}
	return m.table.Slot(e.chosen.Slots[m.chosen.from+i] & vec.Number).Object
}

// strip is the scratch of listTaken. Its lengths are powers of two, so that a mask stands in for a bounds check.
type strip struct {
	vec.Taken
	codes           [stripLen]uint32
	wanted          [stripLen]wanted
	irregular, rest [stripLen]uint16
}

const stripLen = vec.Strip * vec.ChunkLen

// listTaken lists the deltas of a strip that has just been taken.
func (e *Encoder) listTaken(count int) {
	s := &e.strip
	// Where most deltas have been shared so far, a short loop deals with those first. This affects only speed.
	rest := everyPlace[:count]
	if 4*len(e.wanted) < len(e.codeOf) {
		rest = s.shareListed(count, e.last, e.world.Tick)
	}
	wanted, irregular := s.share(rest, e.last, uint32(len(e.wanted)), e.world.Tick, e.world.Rows.Keep)
	e.wanted = append(e.wanted, s.wanted[:wanted]...)
	for _, i := range s.irregular[:irregular] {
		k := makeKey(s.Baseline[i], s.Mask[i])
		e.irregular = append(e.irregular, irregularEntry{k, s.Object[i], s.Slot[i] & vec.Number, len(e.codeOf) + int(i)})
	}
	e.codeOf = append(e.codeOf, s.codes[:count]...)
	e.chosen.Append(&s.Taken, count)
}

// everyPlace lists the places of a strip.
var everyPlace = func() (places [stripLen]uint16) {
	for i := range places {
		places[i] = uint16(i)
	}
	return places
}()

// shareListed gives its code to each ordinary update whose delta is listed already, and returns the places of the rest.
func (s *strip) shareListed(count int, last []listed, now core.Tick) []uint16 {
	rest := uint(0)
	for i := range uint(min(count, stripLen)) {
		i %= stripLen
		l := &last[s.Object[i]]
		s.codes[i] = l.code
		if l.key != makeKey(s.Baseline[i], s.Mask[i]) || l.tick != now || s.Slot[i]&vec.Irregular != 0 {
			s.rest[rest%stripLen] = uint16(i)
			rest++
		}
	}
	return s.rest[:rest]
}

// share is the path of an ordinary update. It reads neither the Slot nor the object, and calls nothing. Whether a delta
// is new has no pattern, so there is no branch on that. New ones are numbered from first.
func (s *strip) share(places []uint16, last []listed, first uint32, now, keep core.Tick) (wanted, irregular uint32) {
	for _, i := range places {
		i %= stripLen
		b := s.Baseline[i]
		if s.Slot[i]&vec.Irregular != 0 || b.FreshAge() > keep || b.Gap() == vec.Copied {
			s.irregular[irregular%stripLen] = i
			irregular++
			continue
		}
		k, object := makeKey(b, s.Mask[i]), s.Object[i]
		l := &last[object]
		differs := uint64(l.key^k) | uint64(l.tick^now)
		isNew := uint32(int64(differs|-differs) >> 63)
		code := l.code ^ (l.code^(first+wanted))&isNew
		l.key = k
		l.tick = now
		l.code = code
		s.codes[i] = code
		s.wanted[wanted%stripLen].key = k
		s.wanted[wanted%stripLen].object = object
		wanted -= isNew
	}
	return wanted, irregular
}

// want lists a new delta, and returns the place that its code will have.
func (e *Encoder) want(k key, object core.Object) (code uint32) {
	e.wanted = append(e.wanted, wanted{k, object})
	return uint32(len(e.wanted) - 1)
}

// listIrregular gives an irregular entry a delta, or else makes it a full state.
func (e *Encoder) listIrregular(m *member, entry irregularEntry) {
	w, t, k := e.world, m.table, entry.key
	s, b := t.Slot(entry.slot), k.baseline()
	e.chosen.Slots[entry.place] |= t.TakeIrregular(s, w.Objects[entry.object].Is(world.Dynamic))
	if s.Is(slots.NeedsFull) || b.FreshAge() > w.Rows.Keep {
		e.fulls = append(e.fulls, entry.slot)
		e.fullObjects = append(e.fullObjects, entry.object)
		m.fulls.to++
		end := m.deltas().to
		e.chosen.Swap(entry.place, end)
		e.codeOf[entry.place] = e.codeOf[end]
		return
	}
	if wire.Slope(b.Age(), b.Gap()) == 0 {
		k = makeKey(b.Unpredicted(), k.mask())
	}
	l := &e.last[entry.object]
	switch {
	case b.Gap() == vec.Copied:
		*l = listed{code: e.want(makeKey(vec.CopiedBaseline, k.mask()), entry.object)}
		e.copies = append(e.copies, copied{l.code, t.Baseline(entry.slot, w)})
	case l.key != k || l.tick != w.Tick || !e.shares:
		*l = listed{k, w.Tick, e.want(k, entry.object)}
	}
	e.codeOf[entry.place] = l.code
}

// copied gives a wanted delta a baseline that is a copy, which no tick leads to.
type copied struct {
	code uint32
	base core.Row
}
