package mem

// Buckets collects values under small keys, and then gives those of each key as one slice, in the order of adding.
// All the values share one buffer, so reading key after key walks memory in order.
type Buckets[T any] struct {
	keys   []uint32
	added  []T
	sorted []T
	starts []uint32 // The values of key k are sorted[starts[k]:starts[k+1]].
}

// Add adds a value, which Of returns after the next Sort.
func (b *Buckets[T]) Add(key uint32, value T) {
	b.keys = append(b.keys, key)
	b.added = append(b.added, value)
}

// Sort replaces the buckets with what has been added since the last Sort. Every key must be below limit.
func (b *Buckets[T]) Sort(limit int) {
	b.sorted = Sized(b.sorted, len(b.added))
	if len(b.added) == 0 {
		return
	}
	// The counts are kept two places up, so that placing the values leaves each start in its own place.
	starts := Sized(b.starts, limit+2)
	clear(starts)
	for _, key := range b.keys {
		starts[key+2]++
	}
	for k := 2; k < len(starts); k++ {
		starts[k] += starts[k-1]
	}
	for i, key := range b.keys {
		b.sorted[starts[key+1]] = b.added[i]
		starts[key+1]++
	}
	b.starts = starts
	b.keys = b.keys[:0]
	b.added = b.added[:0]
}

// Of returns the values of a key, which last until the next Sort.
func (b *Buckets[T]) Of(key uint32) []T {
	if len(b.sorted) == 0 {
		return nil
	}
	return b.sorted[b.starts[key]:b.starts[key+1]]
}

// Reserve sets memory aside for ticks that are busier than the last.
func (b *Buckets[T]) Reserve(limit int) {
	busy := Busy(len(b.sorted))
	b.keys = Fit(b.keys, busy)
	b.added = Fit(b.added, busy)
	b.sorted = Fit(b.sorted, busy)
	b.starts = Room(b.starts, limit+2)
}
