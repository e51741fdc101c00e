package packet

import (
	"encoding/binary"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/wire"
)

// run is the deltas of one packet, each after the gap from the slot before.
type run struct {
	partial uint64    // These are the bits of the last byte.
	at      uint      // This is how many bits have been written.
	gapBits uint      // This is how many of those are gaps.
	next    core.Slot // This is the slot after the last.
	bytes   [runBytes + 8]byte
}

// runBytes is a power of two above wire.MaxPacket, so that a mask stands in for a bounds check.
const runBytes = 1 << 14

// shortGaps holds the codes of the usual gaps by order, each as code<<8 | bits.
var shortGaps = func() (table [maxGapOrder + 1][128]uint32) {
	for order := range table {
		for gap := range table[order] {
			code, n := wire.GapCode(uint32(gap), uint(order))
			table[order][gap] = uint32(code<<8) | uint32(n)
		}
	}
	return table
}()

// join replaces the run with as many deltas as fit in room bits, and returns their number.
func (r *run) join(deltas []core.Update, bodies []byte, order, room uint) (count int) {
	r.partial = 0
	r.at = 0
	r.gapBits = 0
	r.next = 0
	for count < len(deltas) {
		count += r.joinShort(deltas[count:], &shortGaps[order], room)
		if count == len(deltas) || !r.joinAny(&deltas[count], bodies, order, room) {
			break
		}
		count++
	}
	return count
}

// joinShort adds deltas for as long as each fits in a word with its gap. It calls nothing, so it stays in registers.
func (r *run) joinShort(deltas []core.Update, gaps *[128]uint32, room uint) (count int) {
	partial, at := r.partial, r.at
	next, gapBits := r.next, r.gapBits
	for ; count < len(deltas); count++ {
		u := &deltas[count]
		skipped := u.Slot - next
		if skipped >= core.Slot(len(gaps)) {
			break
		}
		gap := gaps[skipped]
		n := uint(uint8(gap)) + uint(u.Bits)
		if n > core.InlineBits || at+n > room {
			break
		}
		used := at & 7
		partial |= (u.Code<<(gap&63) | uint64(gap>>8)) << used
		binary.LittleEndian.PutUint64(r.bytes[at>>3%runBytes:][:8], partial)
		partial >>= (used + n) & 56
		at += n
		gapBits += uint(uint8(gap))
		next = u.Slot + 1
	}
	r.partial, r.at = partial, at
	r.next, r.gapBits = next, gapBits
	return count
}

// joinAny adds one delta, if it fits.
func (r *run) joinAny(u *core.Update, bodies []byte, order, room uint) bool {
	gap, n := wire.GapCode(uint32(u.Slot-r.next), order)
	left := uint(u.Bits)
	if r.at+n+left > room {
		return false
	}
	r.put(gap, n)
	r.gapBits += n
	r.next = u.Slot + 1
	if left <= core.InlineBits {
		r.put(u.Code, left)
		return true
	}
	for from := u.Code; left > 0; from += core.InlineBits / 8 {
		n = min(left, core.InlineBits)
		r.put(binary.LittleEndian.Uint64(bodies[from:from+8])&(1<<(n&63)-1), n)
		left -= n
	}
	return true
}

func (r *run) put(code uint64, n uint) {
	used := r.at & 7
	r.partial |= code << used
	binary.LittleEndian.PutUint64(r.bytes[r.at>>3%runBytes:][:8], r.partial)
	r.partial >>= (used + n) & 56
	r.at += n
}
