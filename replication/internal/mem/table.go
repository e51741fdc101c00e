package mem

import "math/bits"

// Table maps uint32 to uint32 by open addressing, in memory from an Arena.
// Unlike a built-in map it does not allocate under steady churn.
//
// A cell holds one more than its key above its value, or zero if it is empty. It takes one word while the keys and
// values are small enough to share one, as objects and their slots nearly always are, and otherwise two.
type Table struct {
	words []uint32
	n     int32
	// allKeys and allValues have each bit that a key plus one, or a value, has ever had.
	allKeys, allValues uint32
	order              uint8 // There are 1<<order cells.
	valueBits          uint8 // This is wide if a cell takes two words.
}

const wide = 32

func (t *Table) cell(i uint32) uint64 {
	if t.valueBits == wide {
		return uint64(t.words[2*i]) | uint64(t.words[2*i+1])<<32
	}
	return uint64(t.words[i])
}

func (t *Table) setCell(i uint32, cell uint64) {
	if t.valueBits == wide {
		t.words[2*i] = uint32(cell)
		t.words[2*i+1] = uint32(cell >> 32)
	} else {
		t.words[i] = uint32(cell)
	}
}

func (t *Table) key(cell uint64) uint32   { return uint32(cell>>(t.valueBits&63)) - 1 }
func (t *Table) value(cell uint64) uint32 { return uint32(cell & (1<<(t.valueBits&63) - 1)) }
func (t *Table) home(key uint32) uint32   { return key * 0x9E3779B1 >> (-t.order & 31) }
func (t *Table) wrap(i uint32) uint32     { return i & (1<<(t.order&31) - 1) }

// find returns the cell that holds key, or the empty one where it belongs, and its place.
func (t *Table) find(key uint32) (cell uint64, i uint32) {
	for i = t.home(key); ; i = t.wrap(i + 1) {
		cell = t.cell(i)
		if cell == 0 || t.key(cell) == key {
			return cell, i
		}
	}
}

// Get returns the value for key.
func (t *Table) Get(key uint32) (value uint32, ok bool) {
	if t.n == 0 {
		return 0, false
	}
	cell, _ := t.find(key)
	return t.value(cell), cell != 0
}

// Fetch asks for the memory that Get will read for a key.
func (t *Table) Fetch(f *Fetcher, key uint32) {
	if t.n > 0 {
		Fetch(f, &t.words[t.home(key)<<(t.valueBits/wide)])
	}
}

// Add adds a key that is not in t. The largest uint32 is not a key.
func (t *Table) Add(a *Arena[uint32], key, value uint32) {
	t.n++
	t.allKeys |= key + 1
	t.allValues |= value
	if cellsFor(int(t.n)) > 1<<t.order || !t.fits() {
		t.rebuild(a, int(t.n))
	}
	t.put(key, value)
}

func (t *Table) put(key, value uint32) {
	_, i := t.find(key)
	t.setCell(i, uint64(key+1)<<(t.valueBits&63)|uint64(value))
}

// fits reports whether a cell has room for every key and value.
func (t *Table) fits() bool {
	return t.valueBits == wide || t.allValues>>t.valueBits == 0 && t.allKeys>>(wide-t.valueBits) == 0
}

// Expect makes room for n keys in all.
func (t *Table) Expect(a *Arena[uint32], n int) {
	if cellsFor(n) > 1<<t.order {
		t.rebuild(a, n)
	}
}

// cellsFor returns the least number of cells for n keys.
func cellsFor(n int) int { return n + n/2 + 1 }

// rebuild moves the table to new cells, with room for n keys.
func (t *Table) rebuild(a *Arena[uint32], n int) {
	const leastOrder = 4
	old := *t
	t.order = max(t.order, leastOrder, uint8(bits.Len(uint(cellsFor(n)-1))))
	// The values are usually indexes of as many things as there are keys.
	t.valueBits = max(t.order, uint8(bits.Len32(t.allValues)))
	if !t.fits() {
		t.valueBits = wide
	}
	t.words = a.Resize(nil, 1<<(t.order+t.valueBits/wide))
	for i := range uint32(len(old.words)) >> (old.valueBits / wide) {
		if cell := old.cell(i); cell != 0 {
			t.put(old.key(cell), old.value(cell))
		}
	}
	a.Free(old.words)
}

// Delete removes a key that is in t.
func (t *Table) Delete(key uint32) {
	_, hole := t.find(key)
	// Pull back each later cell of the run that the hole would cut off from its home.
	for i := t.wrap(hole + 1); t.cell(i) != 0; i = t.wrap(i + 1) {
		if cell := t.cell(i); t.wrap(i-t.home(t.key(cell))) >= t.wrap(i-hole) {
			t.setCell(hole, cell)
			hole = i
		}
	}
	t.setCell(hole, 0)
	t.n--
}

// Free empties t and returns its memory.
func (t *Table) Free(a *Arena[uint32]) { *t = Table{words: a.Free(t.words)} }
