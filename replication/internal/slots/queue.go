package slots

import (
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/vec"
)

// General is the send queue for the slots that need more than the kernels do. Plain Go ranks it.
const General = 0

// Queue is a send queue: the entries of the slots that share a prioritizer, in no particular order.
type Queue struct {
	Chunks []vec.Chunk
	// Chosen has a word for each chunk, with a bit for each entry that the prioritize stage has chosen to send.
	// It is nil if there are none, and means nothing once they have been taken.
	Chosen []uint16
	// Len counts the entries in use.
	Len uint32
	// free is one more than the place of the first free entry, or zero. Each holds the next in its column Slot.
	free uint32
	// own says that the chunks were made for a burst of spawns, and are not from the arena, which would keep them.
	own bool
}

// Entry points at one entry of a send queue, until an entry is added to that queue or it is compacted.
type Entry struct {
	Chunk *vec.Chunk
	Index uint32
}

// Since returns the tick of the oldest change not yet sent, or zero if nothing is pending.
func (e Entry) Since() *core.Tick { return &e.Chunk.Since[e.Index%vec.ChunkLen] }

// Priority returns the accumulator.
func (e Entry) Priority() *float32 { return &e.Chunk.Priority[e.Index%vec.ChunkLen] }

// Object returns the object in the slot.
func (e Entry) Object() core.Object { return e.Chunk.Object[e.Index%vec.ChunkLen] }

// Slot returns the number of the slot.
func (e Entry) Slot() core.Slot { return e.Chunk.Slot[e.Index%vec.ChunkLen] & vec.Number }

// Irregular reports whether the entry has that flag.
func (e Entry) Irregular() bool { return e.Chunk.Slot[e.Index%vec.ChunkLen]&vec.Irregular != 0 }

func (e Entry) markIrregular() { e.Chunk.Slot[e.Index%vec.ChunkLen] |= vec.Irregular }

// Owned reports whether the connection owns the object.
func (e Entry) Owned() bool { return e.Chunk.Slot[e.Index%vec.ChunkLen]&vec.Owned != 0 }

// At returns the entry at a place in the queue.
func (q *Queue) At(place uint32) Entry {
	return Entry{&q.Chunks[place/vec.ChunkLen], place % vec.ChunkLen}
}

// Entry returns the entry of a slot, if it has one.
func (t *Table) Entry(s *Slot) (Entry, bool) {
	if s.entry == 0 {
		return Entry{}, false
	}
	return t.Queues[s.queue()].At(s.entry - 1), true
}

// Pending reports whether a slot has something to send.
func (t *Table) Pending(s *Slot) bool {
	e, ok := t.Entry(s)
	return ok && *e.Since() != 0
}

// enqueue returns the entry of an open slot, which it adds if need be. It marks the entry as irregular.
func (t *Table) enqueue(n core.Slot) Entry {
	s := t.Slot(n)
	q := &t.Queues[s.queue()]
	if s.entry != 0 {
		e := q.At(s.entry - 1)
		e.markIrregular()
		return e
	}
	if q.free == 0 {
		if q.own && len(q.Chunks) == cap(q.Chunks) {
			t.moveChunks(q, slices.Grow(q.Chunks, 1), true)
		}
		q.Chunks = t.memory.chunks.Resize(q.Chunks, len(q.Chunks)+1)
		q.freeFrom(uint32(len(q.Chunks)-1) * vec.ChunkLen)
	}
	s.entry = q.free
	e := q.At(s.entry - 1)
	i := e.Index % vec.ChunkLen
	q.free = uint32(e.Chunk.Slot[i])
	q.Len++
	if s.Is(Owned) {
		n |= vec.Owned
	}
	e.Chunk.Object[i] = s.Object
	e.Chunk.Mask[i] = s.Mask
	e.Chunk.Slot[i] = n | vec.Irregular
	e.Chunk.SetAcks(i, s.acks)
	return e
}

// burstLen is how many slots must open in one tick to count as a burst.
const burstLen = 256

// ExpectSpawns makes room in the queues for a burst of slots that have just opened.
func (t *Table) ExpectSpawns(opened []Opened) {
	if len(opened) < burstLen {
		return
	}
	var counts [256]int
	for _, o := range opened {
		counts[t.Slot(o.Slot).queue()]++
	}
	for i := range t.Queues {
		q := &t.Queues[i]
		if need := (int(q.Len)+counts[i])/vec.ChunkLen + 1; counts[i] >= burstLen && need > cap(q.Chunks) {
			t.moveChunks(q, append(make([]vec.Chunk, 0, need+need/16+2), q.Chunks...), true)
		}
	}
}

// moveChunks gives a queue a copy of its chunks, and lets go of the old ones.
func (t *Table) moveChunks(q *Queue, chunks []vec.Chunk, own bool) {
	if !q.own {
		t.memory.chunks.Free(q.Chunks)
	}
	q.Chunks = chunks
	q.own = own
}

// freeFrom makes the entries from a place to the end the only free ones.
func (q *Queue) freeFrom(first uint32) {
	q.free = 0
	for place := uint32(len(q.Chunks)) * vec.ChunkLen; place > first; place-- {
		q.release(place - 1)
	}
}

func (q *Queue) release(place uint32) {
	chunk, i := &q.Chunks[place/vec.ChunkLen], place%vec.ChunkLen
	chunk.Object[i] = 0
	chunk.Since[i] = 0
	chunk.Priority[i] = 0
	chunk.Slot[i] = core.Slot(q.free)
	q.free = place + 1
}

// dequeue drops the entry of a slot, if it has one, with anything that was pending.
func (t *Table) dequeue(s *Slot) {
	if s.entry != 0 {
		q := &t.Queues[s.queue()]
		e := q.At(s.entry - 1)
		s.acks = e.Chunk.Acks(e.Index)
		q.release(s.entry - 1)
		q.Len--
		s.entry = 0
	}
}

// requeue gives a slot new flags and a new home, and makes its entry agree with those and with its mask.
func (t *Table) requeue(n core.Slot, flags Flags, home uint8) {
	s := t.Slot(n)
	var since core.Tick
	var priority float32
	e, queued := t.Entry(s)
	if queued {
		since = *e.Since()
		priority = *e.Priority()
		t.dequeue(s)
	}
	s.Flags = flags
	s.home = home
	if queued {
		e = t.enqueue(n)
		*e.Since() = since
		*e.Priority() = priority
	}
}

// Compact closes the gaps in a queue if they would take much of a sweep.
func (t *Table) Compact(q *Queue) {
	places := uint32(len(q.Chunks)) * vec.ChunkLen
	if q.own && 3*mem.Capacity(len(q.Chunks)) < cap(q.Chunks) {
		// The burst is nearly over.
		t.moveChunks(q, t.memory.chunks.Copy(nil, q.Chunks), false)
	}
	if q.Len == 0 {
		q.Chunks = q.Chunks[:0]
		q.free = 0
		return
	}
	if places-q.Len < q.Len/8+vec.ChunkLen*3/2 {
		return
	}
	hole := uint32(0)
	for place := q.Len; place < places; place++ {
		from, i := &q.Chunks[place/vec.ChunkLen], place%vec.ChunkLen
		if from.Object[i] == 0 {
			continue
		}
		for q.At(hole).Object() != 0 {
			hole++
		}
		to, j := &q.Chunks[hole/vec.ChunkLen], hole%vec.ChunkLen
		to.Object[j] = from.Object[i]
		to.Mask[j] = from.Mask[i]
		to.Since[j] = from.Since[i]
		to.Priority[j] = from.Priority[i]
		to.Slot[j] = from.Slot[i]
		to.SetAcks(j, from.Acks(i))
		t.Slot(from.Slot[i] & vec.Number).entry = hole + 1
	}
	q.Chunks = q.Chunks[:(q.Len+vec.ChunkLen-1)/vec.ChunkLen]
	q.freeFrom(q.Len)
}

// MarkPending gives an open slot a change to send.
func (t *Table) MarkPending(n core.Slot, now core.Tick) Entry {
	e := t.enqueue(n)
	if *e.Since() == 0 {
		*e.Since() = now
	}
	t.Slot(n).Flags &^= Repeat
	return e
}

// Force gives an open slot something to send, and makes it eligible at once.
func (t *Table) Force(n core.Slot, now core.Tick) {
	priority := t.MarkPending(n, now).Priority()
	*priority = max(*priority, 1)
}

// Notify acts on the news of the objects that a connection holds.
func (t *Table) Notify(notices []Notice, now core.Tick) {
	for _, notice := range notices {
		s := t.Slot(notice.Slot)
		switch {
		case notice.Changed&s.Mask != 0:
			t.MarkPending(notice.Slot, now)
		case notice.Dynamic || t.Pending(s):
			t.enqueue(notice.Slot)
		default:
			t.dequeue(s)
		}
	}
}

// Hold sets or clears AwaitsStream and InStream, to leave only those given.
func (t *Table) Hold(n core.Slot, flags Flags) {
	s := t.Slot(n)
	t.requeue(n, s.Flags&^(AwaitsStream|InStream)|flags, s.home)
}

// Waiting appends the slots that have something to send, but for repeats, in no particular order.
func (t *Table) Waiting(dst []core.Choice) []core.Choice {
	for _, q := range t.Queues {
		for k := range q.Chunks {
			chunk := &q.Chunks[k]
			for i, since := range chunk.Since {
				if n := chunk.Slot[i] & vec.Number; since != 0 && !t.Slot(n).Is(Repeat) {
					dst = append(dst, core.Choice{Slot: n, Since: since, Priority: chunk.Priority[i]})
				}
			}
		}
	}
	return dst
}

// Backlog returns how many slots Waiting would append.
func (t *Table) Backlog() (n int) {
	for _, q := range t.Queues {
		for k := range q.Chunks {
			chunk := &q.Chunks[k]
			for i, since := range &chunk.Since {
				if since != 0 && (!t.log.offered || !t.Slot(chunk.Slot[i]&vec.Number).Is(Repeat)) {
					n++
				}
			}
		}
	}
	return n
}
