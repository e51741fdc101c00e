package server

import (
	"math/bits"
	"slices"

	"github.com/replbench/replbench/replication/internal/rank"
	"github.com/replbench/replbench/replication/internal/wire"
)

// selection is a worker's memory for choosing one connection's updates.
type selection struct {
	items, fulls []item // the deltas and the full updates, each in order of slot
	deltas       []item // items, and those of the slots in lockstep
	stepBits     int    // of the latter
	inBulk       []uint32
	dropped      int // of items, those that no packet could take after all
	keys         []uint64
	bySlot       []item
}

func (s *selection) chosen() int { return len(s.deltas) + len(s.fulls) }

// fewUpdates is how many are worth prefetching a connection early, before it is known which will be sent.
const fewUpdates = 128

// choose encodes the eligible updates of the highest priority that fit in room
// bits, leaves only those in c.due, and returns the bits that they take.
func (w *worker) choose(c *conn, room int) int {
	if c.dueCount == 0 {
		return 0
	}
	if c.dueCount*c.meanBits <= room && c.caution == 0 {
		if used := w.chooseAll(c); used <= room {
			return used
		}
		w.fulls, w.stepBits = w.fulls[:0], 0
	}
	// The budget binds, so the slots in lockstep must compete like any others.
	if c.stepping() > 0 {
		w.list = c.inStep.Append(w.list[:0])
		w.s.stepOutDue(c, w.list)
	}
	w.list = c.due.Append(w.list[:0])
	return w.chooseTop(c, room)
}

// cost returns about how many bits an update takes in a packet.
func (c *conn) cost(it *item) int {
	if it.full() {
		return int(it.bits)
	}
	return int(it.bits) + c.gapBits
}

func (w *worker) chooseAll(c *conn) (used int) {
	w.list = c.due.Append(w.list[:0])
	items, count := sized(w.items, len(w.list)), 0
	// A connection that gets many updates is in a crowd, where others have encoded most of them.
	crowded := len(w.list) > fewUpdates
	if crowded {
		w.prefetchBaselines(c, w.list)
	}
	for list := w.list; len(list) > 0; list = list[1:] {
		if crowded {
			n, bits := w.takeShared(c, list, items[count:])
			if count, used, list = count+n, used+bits+n*c.gapBits, list[n:]; len(list) == 0 {
				break
			}
		}
		it := &items[count]
		if !w.encode(c, list[0], it) {
			continue
		}
		if used += c.cost(it); it.full() {
			w.fulls = append(w.fulls, *it)
		} else {
			count++
		}
	}
	if w.items, w.deltas = items[:count], items[:count]; c.stepping() > 0 {
		w.stepBits = w.addSteppers(c)
		used += w.stepBits + c.stepping()*c.gapBits
	}
	if w.chosen() > 0 {
		c.meanBits = used/w.chosen() + 1
	}
	return used
}

// chooseTop selects in rounds, each of about as many as should fit, so that it
// encodes little more than it sends. Only the round that overflows is sorted.
func (w *worker) chooseTop(c *conn, room int) (used int) {
	keys, count := sized(w.keys, c.dueCount)[:0], 0
	for _, n := range w.list {
		keys = append(keys, rank.Key(c.slots[n].sum, n))
	}
	w.keys, w.bySlot = keys, sized(w.bySlot, len(c.slots))
	clear(c.due)
	sorted := w.s.rival.sort(keys)
	wary := room >> c.caution
	for overflow := room <= 0; len(keys) > 0 && !overflow; {
		k := min(max(wary-used, 0)/c.meanBits*7/8+2, len(keys))
		if k < len(keys) && !sorted {
			rank.Top(keys, k)
		}
		w.list = w.list[:0]
		for _, key := range keys[:k] {
			w.list = append(w.list, rank.Index(key))
		}
		w.prefetchBaselines(c, w.list)
		round, total := keys[:0], 0
		for _, key := range keys[:k] {
			if it := &w.bySlot[rank.Index(key)]; w.encode(c, rank.Index(key), it) {
				round, total = append(round, key), total+c.cost(it)
			}
		}
		if keys, overflow = keys[k:], used+total > wary; overflow {
			slices.Sort(round)
		}
		for _, key := range slices.Backward(round) {
			it := &w.bySlot[rank.Index(key)]
			// The first may take all the room, so that caution cannot hold it back for ever.
			if cost := c.cost(it); used+cost <= wary || count == 0 && int(it.bits)+it.idBits() <= room {
				used, count = used+cost, count+1
				c.due.Set(it.number())
			} else {
				break
			}
		}
	}
	w.items = sized(w.items, count)[:0]
	for page, due := range c.due {
		for ; due != 0; due &= due - 1 {
			if it := &w.bySlot[64*page+bits.TrailingZeros64(due)]; it.full() {
				w.fulls = append(w.fulls, *it)
			} else {
				w.items = append(w.items, *it)
			}
		}
	}
	if w.deltas = w.items; count > 0 {
		c.meanBits = used/count + 1
	}
	return min(used, room)
}

// idBits bounds what a packet that holds only this update spends to name it.
func (it *item) idBits() int {
	if it.full() {
		return 0
	}
	_, n := wire.GapCode(it.slot, 0)
	return max(int(n), maxGapOrder+1)
}
