package rank

import (
	"math/bits"
	"slices"

	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
)

// chooser is the memory for choosing.
type chooser struct {
	// cutoff returns the least key among the limit largest.
	cutoff func(limit int) uint64

	flags []uint16 // This holds Queue.Chosen for all of this tick's connections.
	keys  []uint64
}

func (c *chooser) reserve() {
	c.flags = mem.Room(c.flags, mem.Busy(len(c.flags)))
	c.keys = mem.Spare(c.keys)
}

// Choose sets Queue.Chosen, for the connection just swept, to its eligible entries. If there are more than limit,
// it chooses those with the largest accumulators, and among equals the lowest slots.
// The flags last until the next tick.
func (r *Ranker) Choose(eligible, limit int) {
	c := &r.chooser
	for i := range r.table.Queues {
		q := &r.table.Queues[i]
		q.Chosen = nil
		if eligible > 0 {
			from := len(c.flags)
			c.flags = mem.Extended(c.flags, from+len(q.Chunks))
			q.Chosen = c.flags[from:]
		}
	}
	switch {
	case eligible == 0:
	case eligible <= limit:
		r.flag(vec.Eligible)
	default:
		cutoff := c.cutoff(limit)
		if r.flag(Priority(cutoff)) > limit {
			r.unflagTies(cutoff)
		}
	}
}

// flag chooses the entries whose accumulator is at least least, and returns their number.
func (r *Ranker) flag(least float32) (count int) {
	for i := range r.table.Queues {
		q := &r.table.Queues[i]
		for from := 0; from < len(q.Chosen); from += vec.Strip {
			strip := q.Chunks[from:min(from+vec.Strip, len(q.Chosen))]
			count += r.Sweeper.Select(strip, least, q.Chosen[from:])
		}
	}
	general := &r.table.Queues[slots.General]
	for k, flags := range general.Chosen {
		for ; flags != 0; flags &= flags - 1 {
			i := bits.TrailingZeros16(flags)
			if r.table.Slot(general.Chunks[k].Slot[i] & vec.Number).Is(slots.Held) {
				general.Chosen[k] &^= 1 << i
				count--
			}
		}
	}
	return count
}

func keyOf(chunk *vec.Chunk, flags uint16) uint64 {
	i := bits.TrailingZeros16(flags) % vec.ChunkLen
	return Key(chunk.Priority[i], uint32(chunk.Slot[i]&vec.Number))
}

// listKeys returns the keys of the chosen entries, of which there are so many.
func (r *Ranker) listKeys(count int) []uint64 {
	keys := mem.Sized(r.chooser.keys, count)
	r.chooser.keys = keys
	next := 0
	for _, q := range r.table.Queues {
		for k, flags := range q.Chosen {
			for chunk := &q.Chunks[k]; flags != 0; flags &= flags - 1 {
				keys[next] = keyOf(chunk, flags)
				next++
			}
		}
	}
	return keys
}

func (r *Ranker) unflagTies(cutoff uint64) {
	for _, q := range r.table.Queues {
		for k, flags := range q.Chosen {
			for chunk := &q.Chunks[k]; flags != 0; flags &= flags - 1 {
				if keyOf(chunk, flags) < cutoff {
					q.Chosen[k] &^= flags & -flags
				}
			}
		}
	}
}

// selectCutoff looks only at the accumulators near or above the last cutoff, if there are enough of those.
// The guess affects only speed.
func (r *Ranker) selectCutoff(limit int) uint64 {
	least := r.state.cutoff
	count := 0
	for step := float32(1.0 / 64); count < limit && (least != vec.Eligible || count == 0); step = min(3*step, 0.5) {
		least = max(least-least*step, vec.Eligible)
		count = r.flag(least)
	}
	cutoff := Top(r.listKeys(count), min(limit, count))
	r.state.cutoff = Priority(cutoff)
	return cutoff
}

func (r *Ranker) sortCutoff(limit int) uint64 {
	keys := r.listKeys(r.flag(vec.Eligible))
	slices.Sort(keys)
	return keys[max(0, len(keys)-limit)]
}
