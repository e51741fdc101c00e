package mem

import "math/bits"

// Table maps uint32 to uint32 by open addressing, in memory from an Arena.
// Unlike a built-in map it does not allocate under steady churn.
type Table struct {
	cells []uint64 // key+1 in the high half; zero is empty
	n     int
}

func (t *Table) home(key uint32) int {
	return int(key * 0x9E3779B1 >> (32 - bits.TrailingZeros(uint(len(t.cells)))))
}

// find returns the cell that holds key, or the empty one where it belongs.
func (t *Table) find(key uint32) int {
	i := t.home(key)
	for t.cells[i] != 0 && uint32(t.cells[i]>>32) != key+1 {
		i = (i + 1) & (len(t.cells) - 1)
	}
	return i
}

// Get returns the value for key.
func (t *Table) Get(key uint32) (value uint32, ok bool) {
	if t.n == 0 {
		return 0, false
	}
	cell := t.cells[t.find(key)]
	return uint32(cell), cell != 0
}

// Fetch asks for the memory that Get will read for a key.
func (t *Table) Fetch(f *Fetcher, key uint32) {
	if t.n > 0 {
		Fetch(f, &t.cells[t.home(key)])
	}
}

// Add adds a key that is not in t.
func (t *Table) Add(a *Arena[uint64], key, value uint32) {
	t.Expect(a, t.n+1)
	t.cells[t.find(key)] = uint64(key+1)<<32 | uint64(value)
	t.n++
}

// Expect makes room for n keys in all.
func (t *Table) Expect(a *Arena[uint64], n int) {
	if cellsFor(n) > len(t.cells) {
		t.grow(a, n)
	}
}

// cellsFor returns the least number of cells for n keys. A large table gives up some speed to save memory.
func cellsFor(n int) int { return n + min(n/2, 512+n/8) + 1 }

func (t *Table) grow(a *Arena[uint64], n int) {
	old := t.cells
	t.cells = a.Resize(nil, 1<<bits.Len(uint(max(cellsFor(n)-1, 15))))
	for _, cell := range old {
		if cell != 0 {
			t.cells[t.find(uint32(cell>>32)-1)] = cell
		}
	}
	a.Free(old)
}

// Delete removes a key that is in t.
func (t *Table) Delete(key uint32) {
	mask := len(t.cells) - 1
	hole := t.find(key)
	// Pull back each later cell of the run that the hole would cut off from its home.
	for i := (hole + 1) & mask; t.cells[i] != 0; i = (i + 1) & mask {
		if (i-t.home(uint32(t.cells[i]>>32)-1))&mask >= (i-hole)&mask {
			t.cells[hole], hole = t.cells[i], i
		}
	}
	t.cells[hole] = 0
	t.n--
}

// Free empties t and returns its memory.
func (t *Table) Free(a *Arena[uint64]) { *t = Table{cells: a.Free(t.cells)} }
