package rank

import (
	"math/bits"
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
)

// chooser is the memory for choosing.
type chooser struct {
	// top leaves in keys those of the limit largest accumulators.
	top func(limit int)

	chosen []core.Choice // These are for all of this tick's connections.
	bySlot []core.Choice
	set    mem.Set[core.Slot] // It is empty between connections.
	keys   []uint64
}

func (c *chooser) reserve() {
	c.chosen = mem.Room(c.chosen, min(mem.Busy(len(c.chosen)), max(len(c.chosen), 1<<16)))
	c.keys = mem.Room(c.keys, len(c.bySlot))
}

// Choose returns the eligible slots of the connection just swept, in order of slot. If there are more than limit, it
// returns those with the largest accumulators, and among equals the lowest. The slice lasts until the next tick.
func (r *Ranker) Choose(eligible, limit int) []core.Choice {
	if eligible == 0 {
		return nil
	}
	c, words := &r.chooser, r.table.Len()/64
	c.bySlot = mem.Sized(c.bySlot, r.table.Len())
	c.set = mem.Extended(c.set, words)
	if eligible <= limit {
		r.collect(vec.Eligible)
	} else {
		c.top(limit)
	}
	for _, key := range c.keys {
		c.set.Add(core.Slot(Index(key)))
	}
	from := len(c.chosen)
	c.chosen = slices.Grow(c.chosen, len(c.keys))[:from+len(c.keys)]
	chosen := c.chosen[from:]
	count := 0
	for page, word := range c.set[:words] {
		c.set[page] = 0
		for ; word != 0; word &= word - 1 {
			chosen[count] = c.bySlot[64*page+bits.TrailingZeros64(word)]
			count++
		}
	}
	return chosen
}

// collect lists in keys, and describes in bySlot, the slots whose accumulator is at least least.
func (r *Ranker) collect(least float32) {
	c, t := &r.chooser, r.table
	c.keys = c.keys[:0]
	for i := range t.Queues {
		for chunks := t.Queues[i].Chunks; len(chunks) > 0; {
			strip := chunks[:min(len(chunks), vec.Strip)]
			chunks = chunks[len(strip):]
			r.sweeper.Select(strip, least, &r.columns)
			c.addFlagged(strip, &r.columns.Flagged)
		}
		if i == slots.General && len(c.keys) > 0 {
			c.keys = slices.DeleteFunc(c.keys, r.held)
		}
	}
}

func (r *Ranker) held(key uint64) bool { return r.table.Slot(core.Slot(Index(key))).Is(slots.Held) }

func (c *chooser) addFlagged(strip []vec.Chunk, flagged *[vec.Strip]uint16) {
	count := len(c.keys)
	keys := slices.Grow(c.keys, len(strip)*vec.ChunkLen)
	keys = keys[:cap(keys)]
	bySlot := c.bySlot
	// One word holds the flags of four chunks, which leaves fewer ends of loops to mispredict.
	for k := 0; k < len(strip); k += 4 {
		var word uint64
		for j := range min(4, len(strip)-k) {
			word |= uint64(flagged[(k+j)%vec.Strip]) << (vec.ChunkLen * j & 63)
		}
		for ; word != 0; word &= word - 1 {
			bit := uint(bits.TrailingZeros64(word))
			chunk, i := &strip[uint(k)+bit/vec.ChunkLen], bit%vec.ChunkLen
			n := chunk.Slot[i] &^ vec.Owned
			bySlot[n] = core.Choice{Slot: n, Object: chunk.Object[i], Since: chunk.Since[i], Priority: chunk.Priority[i]}
			keys[count] = Key(chunk.Priority[i], uint32(n))
			count++
		}
	}
	c.keys = keys[:count]
}

// selectTop looks only at the accumulators near or above the last cutoff, if there are enough of those.
// The guess affects only speed.
func (r *Ranker) selectTop(limit int) {
	c := &r.chooser
	least := r.state.cutoff
	for step := float32(1.0 / 32); ; step = min(4*step, 0.5) {
		least = max(least-least*step, vec.Eligible)
		r.collect(least)
		if len(c.keys) >= limit || least == vec.Eligible {
			break
		}
	}
	limit = min(limit, len(c.keys))
	r.state.cutoff = Priority(Top(c.keys, limit))
	c.keys = c.keys[:limit]
}

func (r *Ranker) sortTop(limit int) {
	c := &r.chooser
	r.collect(vec.Eligible)
	slices.Sort(c.keys)
	c.keys = c.keys[:copy(c.keys, c.keys[len(c.keys)-limit:])]
}
