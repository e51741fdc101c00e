package server

import (
	"encoding/binary"

	"github.com/replbench/replbench/replication/internal/wire"
)

// run is the deltas of one packet, each after the gap from the slot before.
type run struct {
	partial uint64 // the bits of the last byte
	at      uint   // bits written
	next    uint32 // the slot after the last
	bytes   [runBytes + 8]byte
}

// runBytes is a power of two above wire.MaxPacket, so that a mask stands in for a bounds check.
const runBytes = 1 << 14

// shortGaps holds the usual gaps by order, each as code<<8 | bits.
var shortGaps = func() (table [maxGapOrder + 1][128]uint32) {
	for order := range table {
		for gap := range table[order] {
			code, n := wire.GapCode(uint32(gap), uint(order))
			table[order][gap] = uint32(code<<8) | uint32(n)
		}
	}
	return table
}()

// join replaces r with as many deltas as fit in room bits. It returns their number and
// the bits written. long holds the bodies of more than wordBits.
func (r *run) join(deltas []item, long []byte, order, room uint) (count, size int) {
	r.partial, r.at, r.next = 0, 0, 0
	for {
		count += r.joinShort(deltas[count:], &shortGaps[order], room)
		if count == len(deltas) || !r.joinAny(&deltas[count], long, order, room) {
			break
		}
		count++
	}
	return count, int(r.at)
}

// joinShort adds deltas for as long as each fits in a word with its gap. It calls nothing, so it stays in registers.
func (r *run) joinShort(deltas []item, gaps *[128]uint32, room uint) (count int) {
	partial, at, next := r.partial, r.at, r.next
	for ; count < len(deltas); count++ {
		it := &deltas[count]
		skipped := it.slot - next
		if skipped >= uint32(len(gaps)) {
			break
		}
		gap := gaps[skipped]
		n := uint(uint8(gap)) + uint(it.bits)
		if n > wordBits || at+n > room {
			break
		}
		used := at & 7
		partial |= (it.code<<(gap&63) | uint64(gap>>8)) << used
		binary.LittleEndian.PutUint64(r.bytes[at>>3%runBytes:][:8], partial)
		partial, at, next = partial>>((used+n)&56), at+n, it.slot+1
	}
	r.partial, r.at, r.next = partial, at, next
	return count
}

// joinAny adds one delta, if it fits.
func (r *run) joinAny(it *item, long []byte, order, room uint) bool {
	gap, n := wire.GapCode(it.slot-r.next, order)
	left := uint(it.bits)
	if r.at+n+left > room {
		return false
	}
	r.put(gap, n)
	if r.next = it.slot + 1; left <= wordBits {
		r.put(it.code, left)
		return true
	}
	for from := it.code; left > 0; from += wordBits / 8 {
		n = min(left, wordBits)
		r.put(binary.LittleEndian.Uint64(long[from:from+8])&(1<<(n&63)-1), n) // long has 8 bytes to spare.
		left -= n
	}
	return true
}

func (r *run) put(code uint64, n uint) {
	used := r.at & 7
	r.partial |= code << used
	binary.LittleEndian.PutUint64(r.bytes[r.at>>3%runBytes:][:8], r.partial)
	r.partial, r.at = r.partial>>((used+n)&56), r.at+n
}
