package delta

import (
	"encoding/binary"
	"math/bits"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/vec"
)

// pageLen is the number of slots that order looks at together.
const pageLen = 64

// order sorts the deltas of one connection by slot, with no comparison. It marks slots in bytes and not in bits,
// so that no mark waits for the one before.
type order struct {
	codes []uint32 // This is by slot, and counts only for one that is marked.
	// These are 1 for each slot that has a delta, and for its page. They are all zero between uses.
	marks, pages []byte
}

func (o *order) reserve() {
	o.codes = mem.Room(o.codes, len(o.codes))
	o.marks = mem.Room(o.marks, len(o.marks))
	o.pages = mem.Room(o.pages, len(o.pages))
}

// add is given the chosen slots, which are below limit, and the place of the code of each.
func (o *order) add(chosen []core.Slot, codeOf []uint32, limit int) {
	o.codes = mem.Extended(o.codes, limit)
	o.marks = mem.Extended(o.marks, limit)
	o.pages = mem.Extended(o.pages, limit/pageLen)
	codes, pages := o.codes[:limit], o.pages
	marks := o.marks[:limit]
	for i, code := range codeOf[:len(chosen)] {
		n := chosen[i] & vec.Number
		codes[n] = code
		marks[n] = 1
		pages[n/pageLen] = 1
	}
}

// take fills dst with the deltas that were added. It returns the sum of their sizes, and a bound on the largest.
func (o *order) take(dst, codes []core.Update) (total, largest int) {
	for page := 0; len(dst) > 0; page++ {
		if o.pages[page] == 0 {
			continue
		}
		o.pages[page] = 0
		first := core.Slot(page * pageLen)
		marked := takeMarks((*[pageLen]byte)(o.marks[first:]))
		count := bits.OnesCount64(marked)
		sum, bound := placePage(dst[:count], codes, (*[pageLen]uint32)(o.codes[first:]), marked, first)
		dst = dst[count:]
		total += int(sum)
		largest |= int(bound)
	}
	return total, largest
}

// takeMarks clears the marks of a page, and returns them as bits.
func takeMarks(marks *[pageLen]byte) (marked uint64) {
	// The product gathers the low bits of eight bytes in the top one.
	const gather = 0x0102040810204080
	for i := 0; i < pageLen; i += 8 {
		marked = marked>>8 | binary.LittleEndian.Uint64(marks[i:])*gather&(0xFF<<56)
	}
	*marks = [pageLen]byte{}
	return marked
}

func placePage(dst, codes []core.Update, codeOf *[pageLen]uint32, marked uint64, first core.Slot) (sum, bound uint32) {
	for i := range dst {
		at := core.Slot(bits.TrailingZeros64(marked)) % pageLen
		marked &= marked - 1
		u, code := &dst[i], &codes[codeOf[at]]
		size := code.Bits
		u.Code = code.Code
		u.Bits = size
		u.Slot = first + at
		sum += size
		bound |= size
	}
	return sum, bound
}
