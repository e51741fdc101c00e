package slots

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/vec"
)

// A chosen slot is marked as sent at once, while its send queue is in the cache. The serialize stage then needs neither
// the queue nor the slot. It calls Unsend for the few that turn out not to fit.

// Chosen is the entries that were chosen for a connection, as they were before they were marked as sent.
type Chosen struct {
	// Slots may have flags beside vec.Number.
	Slots []core.Slot
	// Since is the tick of the oldest change that each carries, and Sent that of its previous update.
	Since, Sent []core.Tick
	Priority    []float32
}

// These flags in Chosen.Slots keep those of the Slot.
const (
	WasLost core.Slot = (vec.Number + 1) << iota
	WasRepeat
)

// Unsent is a flag in Chosen.Slots, which says that the entry has been made pending again.
const Unsent core.Slot = 1 << 31

// Append adds the first so many entries of a strip.
func (c *Chosen) Append(taken *vec.Taken, count int) {
	c.Slots = append(c.Slots, taken.Slot[:count]...)
	c.Since = append(c.Since, taken.Since[:count]...)
	c.Sent = append(c.Sent, taken.Sent[:count]...)
	c.Priority = append(c.Priority, taken.Priority[:count]...)
}

// Slice returns the entries from one place up to another.
func (c *Chosen) Slice(from, to int) Chosen {
	return Chosen{c.Slots[from:to], c.Since[from:to], c.Sent[from:to], c.Priority[from:to]}
}

// Swap exchanges two entries.
func (c *Chosen) Swap(i, j int) {
	c.Slots[i], c.Slots[j] = c.Slots[j], c.Slots[i]
	c.Since[i], c.Since[j] = c.Since[j], c.Since[i]
	c.Sent[i], c.Sent[j] = c.Sent[j], c.Sent[i]
	c.Priority[i], c.Priority[j] = c.Priority[j], c.Priority[i]
}

// Reserve sets memory aside for a busier tick.
func (c *Chosen) Reserve() {
	n := mem.Busy(len(c.Slots))
	c.Slots = mem.Fit(c.Slots, n)
	c.Since = mem.Fit(c.Since, n)
	c.Sent = mem.Fit(c.Sent, n)
	c.Priority = mem.Fit(c.Priority, n)
}

// TakeIrregular does the rest of marking an irregular entry as sent, and returns its flags for Chosen.Slots.
// Only the slot of a dynamic object keeps its entry.
func (t *Table) TakeIrregular(s *Slot, dynamic bool) (was core.Slot) {
	if s.Is(Lost) {
		was |= WasLost
	}
	if s.Is(Repeat) {
		was |= WasRepeat
	}
	s.Flags &^= Lost | Repeat
	switch e, _ := t.Entry(s); {
	case !dynamic:
		t.dequeue(s)
	case !s.Is(NeedsFull | Subobject):
		e.Chunk.Slot[e.Index] &^= vec.Irregular
	}
	return was
}

// Unsend makes the i'th of this tick's chosen entries pending again, as if it had not been chosen.
func (t *Table) Unsend(c *Chosen, i int) {
	n := c.Slots[i] & vec.Number
	c.Slots[i] |= Unsent
	s, e := t.Slot(n), t.enqueue(n)
	acks := e.Chunk.Acks(e.Index)
	acks.Unsend(c.Sent[i])
	e.Chunk.SetAcks(e.Index, acks)
	*e.Since() = c.Since[i]
	*e.Priority() = c.Priority[i]
	if c.Slots[i]&WasLost != 0 {
		s.Flags |= Lost
	}
	if c.Slots[i]&WasRepeat != 0 {
		s.Flags |= Repeat
	}
}
