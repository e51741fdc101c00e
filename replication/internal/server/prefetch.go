package server

import (
	"math/bits"

	"github.com/replbench/replbench/replication/internal/mem"
)

// A tick reads more memory than a core's caches hold, and most of its time would go in
// waiting for one miss after another. Each stage therefore asks for its memory in
// batches, where it can a connection or two ahead. Nothing here changes a result.

// usualRow is the words to ask for of a row whose class is not at hand.
const usualRow = 8

// prefetchSlots asks for what reconsider will read of some objects.
func (w *worker) prefetchSlots(c *conn, objects []uint32) {
	objects = objects[:min(len(objects), 256)]
	mem.PrefetchAt(w.s.objects, objects, 1)
	for _, i := range objects {
		c.byObject.Prefetch(i)
	}
	w.hints = w.hints[:0]
	for _, i := range objects {
		if n, ok := c.byObject.Get(i); ok {
			w.hints = append(w.hints, n)
		}
	}
	mem.PrefetchAt(c.slots, w.hints, 1)
	mem.PrefetchAt(c.details, w.hints, 1)
}

// prefetchRows asks for the rows that some objects have, and for those that they will get.
func (s *Server) prefetchRows(c *class, objects []uint32) {
	w := s.workers[0]
	w.hints = s.rows.AppendNext(w.hints[:0], c.ID, len(objects))
	for _, i := range objects {
		w.hints = append(w.hints, uint32(s.states[i].row))
	}
	s.rows.Prefetch(w.hints, c.Words)
}

// prefetchSet asks for about count slots: one by one if they are few, and else for the stretches that hold them.
func (w *worker) prefetchSet(c *conn, set mem.Bits, count int) {
	if count <= fewUpdates {
		w.hints = set.Append(w.hints[:0])
		mem.PrefetchAt(c.slots, w.hints, 1)
		return
	}
	for page, word := range set {
		if word != 0 {
			mem.Prefetch(c.slots[64*page+bits.TrailingZeros64(word) : 64*page+bits.Len64(word)])
		}
	}
}

// prefetchPending asks for what the prioritize stage reads first. What was sent in the last tick is likely to change again.
func (w *worker) prefetchPending() {
	if len(w.s.marked) == 0 {
		return
	}
	if c := w.after; c != nil {
		c.viewer.Prefetch()
		mem.Prefetch(c.pending)
		mem.Prefetch(c.due)
		mem.Prefetch(c.pinned[:min(len(c.pinned), 64)])
	}
	if c := w.next; c != nil {
		w.prefetchSet(c, c.pending, c.dueSlots())
		w.prefetchSet(c, c.due, c.dueSlots())
	}
}

// prefetchDue asks for the slots that the connection after next will send, and for the baselines of the next.
func (w *worker) prefetchDue() {
	if c := w.after; c != nil && c.dueCount > 0 {
		w.prefetchSet(c, c.due, c.dueSlots())
	}
	c := w.next
	if c == nil {
		return
	}
	if mem.Prefetch(c.flights.Run(c.flights.Len(), 1)); c.dueCount == 0 {
		return
	}
	mem.Prefetch(c.steppers)
	count := c.dueSlots()
	if mem.Prefetch(c.sends.Run(c.sends.Len(), min(count, 512))); count <= fewUpdates {
		w.list = c.due.Append(w.list[:0])
		w.prefetchBaselines(c, w.list)
	}
}

// prefetchBaselines asks for the rows that the deltas of some slots will read,
// unless the last connection found most of its deltas already encoded.
func (w *worker) prefetchBaselines(c *conn, slots []uint32) {
	mostlyShared := w.encoded < w.wanted/4
	if w.encoded, w.wanted = 0, len(slots); mostlyShared {
		return
	}
	rows := sized(w.hints, 3*len(slots))
	for j, n := range slots {
		sl := &c.slots[n]
		rows[3*j], rows[3*j+1], rows[3*j+2] = uint32(sl.base), uint32(sl.older), uint32(w.s.states[sl.object].row)
	}
	w.hints = rows
	w.s.rows.Prefetch(rows, usualRow)
}

func (s *Server) prefetchSends(c *conn, f flight) {
	w, sends := s.workers[0], c.sends.Run(0, int(f.sends))
	if len(sends) > fewUpdates {
		mem.Prefetch(sends)
		w.prefetchSet(c, c.due, len(sends)) // So many are much the same in every tick.
		return
	}
	w.hints = sized(w.hints, len(sends))
	for i, sent := range sends {
		w.hints[i] = sent.slot &^ (sentFull | sentRemoval)
	}
	mem.PrefetchAt(c.slots, w.hints, 1)
}
