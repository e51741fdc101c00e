package packet

import (
	"math/bits"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/rank"
	"github.com/replbench/replbench/replication/internal/wire"
)

const maxGapOrder = 1<<wire.GapOrderBits - 1

// aloneBits bounds what an update takes in a packet that holds no other.
func aloneBits(u *core.Update, full bool) int {
	if full {
		return int(u.Bits)
	}
	_, gap := wire.GapCode(uint32(u.Slot), 0)
	return int(u.Bits) + max(int(gap), maxGapOrder+1)
}

// keep leaves in the batch only the updates that pass a test. The slots of the rest stay pending.
func (w *Writer) keep(test func(u *core.Update, full bool) bool) {
	b := w.batch
	for _, list := range [...]*[]core.Update{&b.Fulls, &b.Deltas} {
		kept := (*list)[:0]
		for i := range *list {
			if u := &(*list)[i]; test(u, list == &b.Fulls) {
				kept = append(kept, *u)
			} else {
				b.Bits -= int(u.Bits)
				b.Unsend(u.Slot)
			}
		}
		*list = kept
	}
}

// divertLarge hands the updates that no packet could hold to the channel, and returns how many there were.
func (w *Writer) divertLarge() (count int) {
	const longestGapBits = 64
	capacity := w.link.capacity()
	if w.batch.Largest+longestGapBits <= capacity {
		return 0
	}
	w.large = w.large[:0]
	w.keep(func(u *core.Update, full bool) bool {
		fits := aloneBits(u, full) <= capacity
		if !fits {
			w.large = append(w.large, u.Slot)
		}
		return fits
	})
	for _, n := range w.large {
		w.messages.SendLarge(w.channel, w.table, n)
	}
	return len(w.large)
}

// cost is the rank of an update and its size, with and without other updates in its packet.
type cost struct {
	key         uint64
	bits, alone int32
}

// trim drops from the batch the updates of least priority until the rest fit their share, and returns their size.
func (w *Writer) trim() (used int) {
	l, b := w.link, w.batch
	count := len(b.Fulls) + len(b.Deltas)
	if count == 0 {
		return 0
	}
	used = b.Bits + len(b.Deltas)*l.gapBits
	l.meanBits = used/count + 1
	l.measured = true
	room := l.forUpdates >> l.backOff
	if used <= room {
		return used
	}
	w.costs = w.costs[:0]
	keyOf := func(u *core.Update) uint64 { return rank.Key(b.Priority(u.Slot), uint32(u.Slot)) }
	for i := range b.Fulls {
		u := &b.Fulls[i]
		w.costs = append(w.costs, cost{keyOf(u), int32(u.Bits), int32(u.Bits)})
	}
	for i := range b.Deltas {
		u := &b.Deltas[i]
		w.costs = append(w.costs, cost{keyOf(u), int32(u.Bits) + int32(l.gapBits), int32(aloneBits(u, false))})
	}
	// Usually only a few must go, so a heap finds them sooner than a sort.
	costs := w.costs
	for i := len(costs)/2 - 1; i >= 0; i-- {
		siftDown(costs, i)
	}
	// The last one left may take the whole share, so that backing off cannot hold it up for ever.
	for len(costs) > 0 && used > room && (len(costs) > 1 || int(costs[0].alone) > l.forUpdates) {
		used -= int(costs[0].bits)
		costs[0] = costs[len(costs)-1]
		costs = costs[:len(costs)-1]
		siftDown(costs, 0)
	}
	least := ^uint64(0)
	if len(costs) > 0 {
		least = costs[0].key
	}
	w.keep(func(u *core.Update, _ bool) bool { return keyOf(u) >= least })
	return min(used, l.forUpdates)
}

// siftDown moves the i'th of a heap to its place, with the least key on top. Package container/heap would allocate.
func siftDown(heap []cost, i int) {
	for child := 2*i + 1; child < len(heap); child = 2*i + 1 {
		if child+1 < len(heap) && heap[child+1].key < heap[child].key {
			child++
		}
		if heap[i].key < heap[child].key {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
		i = child
	}
}

// writeUpdates writes the full states as entries, and then the deltas. The ends of packets waste some room, so it may
// have to drop a few.
func (w *Writer) writeUpdates() {
	l, b := w.link, w.batch
	chosen := len(b.Fulls) + len(b.Deltas)
	sent := b.Fulls[:0]
	for _, u := range b.Fulls {
		if !w.fit(int(u.Bits)) {
			b.Unsend(u.Slot)
			continue
		}
		if u.Bits <= core.InlineBits {
			w.out.WriteBits(u.Code, int(u.Bits))
		} else {
			w.out.WriteRun(b.Bodies[u.Code:], int(u.Bits))
		}
		w.open.Fulls++
		sent = append(sent, u)
	}
	b.Fulls = sent
	if len(b.Deltas) > 0 {
		count := w.writeDeltas(b.Deltas)
		for _, u := range b.Deltas[count:] {
			b.Unsend(u.Slot)
		}
		b.Deltas = b.Deltas[:count]
	}
	if len(b.Fulls)+len(b.Deltas) < chosen {
		l.backOff = min(l.backOff+1, 32)
	} else if chosen > 0 {
		l.backOff = 0
	}
}

// writeDeltas writes as many deltas as the budget allows, in order, and returns their number.
func (w *Writer) writeDeltas(deltas []core.Update) (sent int) {
	order := gapOrder(deltas)
	gapBits := 0
	for sent < len(deltas) {
		rest := deltas[sent:]
		_, gap := wire.GapCode(uint32(rest[0].Slot), order)
		if !w.fit(wire.MaxCountBits + int(gap) + int(rest[0].Bits)) {
			break
		}
		count := w.run.join(rest[:min(len(rest), wire.MaxDeltas)], w.batch.Bodies, order, uint(w.free()-wire.MaxCountBits))
		wire.WriteCount(&w.out, count, order)
		w.out.WriteRun(w.run.bytes[:], int(w.run.at))
		w.open.Deltas += uint16(count)
		w.seal()
		sent += count
		gapBits += int(w.run.gapBits)
	}
	if sent > 0 {
		w.link.gapBits = min(gapBits/sent+1, 16)
	}
	return sent
}

// gapOrder returns the order of code that suits the gaps between slots: a little below their usual width, in a sample.
func gapOrder(deltas []core.Update) uint {
	widths, count := 0, 0
	step := len(deltas)/32 + 1
	for i := 1; i < len(deltas); i += step {
		widths += bits.Len32(uint32(deltas[i].Slot - deltas[i-1].Slot - 1))
		count++
	}
	if count == 0 {
		widths = bits.Len32(uint32(deltas[0].Slot))
		count = 1
	}
	return uint(min(max(0, (2*widths-count)/(2*count)), maxGapOrder))
}
