package slots

import (
	"fmt"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/world"
)

// Check returns the first invariant of a table that does not hold at the end of a tick. It is for tests.
func (t *Table) Check(w *world.World) error {
	var open, closing, entries int
	for n := range core.Slot(t.Len()) {
		s := t.Slot(n)
		if s.Life == Free && !t.used.Has(n) {
			continue
		}
		if broken := t.checkSlot(n, w); broken != "" {
			return fmt.Errorf("slot %d: %s: %+v", n, broken, *s)
		}
		if s.Life.Open() {
			open++
		} else {
			closing++
		}
		if s.entry != 0 {
			entries++
		}
	}
	for i := range t.Queues {
		q := &t.Queues[i]
		free := 0
		for next := q.free; next != 0; free++ {
			e := q.At(next - 1)
			if e.Object() != 0 || *e.Since() != 0 || *e.Priority() != 0 {
				return fmt.Errorf("queue %d: the free entry %d is in use", i, next-1)
			}
			next = uint32(e.Chunk.Slot[e.Index])
		}
		if free+int(q.Len) != len(q.Chunks)*vec.ChunkLen {
			return fmt.Errorf("queue %d: %d entries are free and %d in use, in %d chunks", i, free, q.Len, len(q.Chunks))
		}
		entries -= int(q.Len)
	}
	if open != t.InScope || closing != t.Closing || entries != 0 {
		return fmt.Errorf("%d slots are open and %d closing, counted as %d and %d, and %d entries are astray",
			open, closing, t.InScope, t.Closing, entries)
	}
	return nil
}

func (t *Table) checkSlot(n core.Slot, w *world.World) (broken string) {
	s := t.Slot(n)
	newest, known := t.byObject.Get(uint32(s.Object))
	switch {
	case s.Life == Free || !t.used.Has(n):
		return "it is both free and in use"
	case (s.Superseded() || s.Is(displaced)) == (known && core.Slot(newest) == n):
		return "it is not the last in its object's line, or is not known as that"
	case s.Superseded() && !t.Slot(s.successor()).Is(Blocked):
		return "its successor does not wait for it"
	case s.Life.Open():
		return t.checkOpen(n, &w.Objects[s.Object])
	case s.entry != 0 || t.Forced.Has(n):
		return "it has closed, and is still queued or forced"
	case s.Life == Despawned && !s.Is(Blocked):
		return "it should have been freed"
	}
	return ""
}

func (t *Table) checkOpen(n core.Slot, o *world.Object) (broken string) {
	s := t.Slot(n)
	e, queued := t.Entry(s)
	switch {
	case o.Life != world.Alive || o.Handle != s.Handle || s.Is(Leaving):
		return "it should have closed"
	case s.Life != Live && !s.Is(NeedsFull):
		return "it could be sent a delta before its spawn is acknowledged"
	case s.Is(Lost) && !t.Pending(s):
		return "its lost update will not be sent again"
	case t.Acks(s).Base != 0 && s.Life != Live:
		return "it has a baseline before its spawn is acknowledged"
	case t.Acks(s).Sent == 0 && !s.Is(Loaded) && !t.Pending(s):
		return "its spawn will not be sent"
	case !queued && o.Is(world.Dynamic):
		return "the sweep would miss the changes of its object"
	case !queued:
	case !o.Is(world.Dynamic) && *e.Since() == 0:
		return "it is swept for nothing"
	case e.Object() != s.Object || e.Chunk.Slot[e.Index]&vec.Number != n:
		return "its entry is another's"
	case e.Chunk.Mask[e.Index] != s.Mask || e.Owned() != s.Is(Owned):
		return "its entry has an old role"
	case !e.Irregular() && (s.Is(NeedsFull|Lost|Repeat|Held|Subobject) || !o.Is(world.Dynamic)):
		return "it would be sent as an ordinary update, and is none"
	case *e.Since() == 0 && *e.Priority() != 0:
		return "it has priority and nothing to send"
	}
	return ""
}

// Check returns an error unless the lists hold exactly the open slots, of which there are so many. It is for tests.
func (h *Holders) Check(open int) error {
	for object, list := range h.lists {
		if seen := h.world.Objects[object].Is(world.Seen); seen != (len(list) > 0) {
			return fmt.Errorf("object %d has %d holders, and its flag Seen is %v", object, len(list), seen)
		}
		for i, holder := range list {
			t := h.tables[holder.Conn]
			if s := t.Slot(holder.Slot); !s.Life.Open() || int(s.Object) != object || int(s.holder) != i {
				return fmt.Errorf("holder %d of object %d is %+v, which is not an open slot for it", i, object, holder)
			}
		}
		open -= len(list)
	}
	if open != 0 {
		return fmt.Errorf("%d open slots are not listed as holders", open)
	}
	return nil
}
