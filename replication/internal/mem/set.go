package mem

import "math/bits"

// Set is a set of small numbers, with one bit for each.
type Set[T ~uint32] []uint64

// Has reports whether i is in the set. Any i may be asked for.
func (s Set[T]) Has(i T) bool { return int(i>>6) < len(s) && s[i>>6]>>(i&63)&1 != 0 }

// Add adds i, which must be below 64*len(s).
func (s Set[T]) Add(i T) { s[i>>6] |= 1 << (i & 63) }

// Remove removes i, which must be below 64*len(s).
func (s Set[T]) Remove(i T) { s[i>>6] &^= 1 << (i & 63) }

// With returns the set with i added or removed, grown if need be.
func (s Set[T]) With(i T, on bool) Set[T] {
	for int(i>>6) >= len(s) {
		s = append(s, 0)
	}
	s.Remove(i)
	if on {
		s.Add(i)
	}
	return s
}

// Append appends the numbers in the set, in order.
func (s Set[T]) Append(dst []T) []T {
	for i, word := range s {
		dst = AppendBits(dst, T(64*i), word)
	}
	return dst
}

// AppendBits appends base plus the index of each set bit, in order.
func AppendBits[T ~uint32](dst []T, base T, word uint64) []T {
	for ; word != 0; word &= word - 1 {
		dst = append(dst, base+T(bits.TrailingZeros64(word)))
	}
	return dst
}
