package mem

import "slices"

// Sized returns a slice of length n in the memory of s, or in more if need be. Its elements have no particular value.
func Sized[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, Busy(n))
	}
	return s[:n]
}

// Extended returns s with at least n elements. Those that it has never had are zero.
func Extended[T any](s []T, n int) []T {
	if n <= len(s) {
		return s
	}
	return slices.Grow(s, n-len(s))[:n]
}

// Busy returns how many elements a list of n may come to in a busier tick. A short list varies the most for its length.
func Busy(n int) int { return n + min(2*n, 4096) + n/8 + 256 }

// Spare returns a list that is filled anew in each tick, with the capacity for a busier tick.
// It lets go of a far larger capacity, such as the tick in which everyone joined leaves behind.
func Spare[T any](s []T) []T {
	needed := min(Busy(len(s)), max(len(s), 8192))
	if cap(s) > 4*needed+16384 {
		s = slices.Clip(s)
	}
	return Room(s, needed)
}
