package rank

import "math"

// Key orders by priority, which must not be negative, and then by lower index.
func Key(priority float32, index uint32) uint64 {
	return uint64(math.Float32bits(priority))<<32 | uint64(^index)
}

// Index returns the index in a key.
func Index(key uint64) uint32 { return ^uint32(key) }

// Priority returns the priority in a key.
func Priority(key uint64) float32 { return math.Float32frombits(uint32(key >> 32)) }

// Top moves the k largest of the distinct keys to the front, and returns the least of those. k is at least 1.
func Top(keys []uint64, k int) uint64 {
	for lo, hi := 0, len(keys)-1; lo < hi; {
		// The median of three goes last, as the pivot.
		mid := lo + (hi-lo)/2
		a := keys[lo]
		b := keys[mid]
		c := keys[hi]
		pivot := max(min(a, b), min(max(a, b), c))
		switch pivot {
		case a:
			keys[lo] = c
		case b:
			keys[mid] = c
		}
		keys[hi] = pivot
		// Swapping always and advancing by the comparison leaves no branch to mispredict.
		at := lo
		for i := lo; i < hi; i++ {
			v := keys[i]
			keys[i], keys[at] = keys[at], v
			at += int((pivot - v) >> 63)
		}
		keys[hi], keys[at] = keys[at], pivot
		switch {
		case at < k-1:
			lo = at + 1
		case at > k-1:
			hi = at - 1
		default:
			return pivot
		}
	}
	return keys[k-1]
}
