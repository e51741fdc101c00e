package mem

import (
	"slices"
	"unsafe"
)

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
func Spare[T any](s []T) []T { return Fit(s, min(Busy(len(s)), max(len(s), 8192))) }

// Fit is Room and Shrunk together.
func Fit[T any](s []T, needed int) []T { return Room(Shrunk(s, needed), needed) }

// Shrunk returns s, or a smaller copy if it has far more capacity than is needed.
// The tick in which everyone joins leaves such lists behind.
func Shrunk[T any](s []T, needed int) []T {
	const negligibleBytes = 16 << 10
	needed = max(needed, len(s))
	if cap(s) > 3*needed+negligibleBytes/int(unsafe.Sizeof(s[0])) {
		return Room(slices.Clip(s), needed)
	}
	return s
}

// Room returns s with capacity for a good deal more than the elements needed.
func Room[T any](s []T, needed int) []T {
	if needed+max(needed/8, 128) <= cap(s) {
		return s
	}
	// slices.Grow would add a further quarter or more, and would touch every page of the spare capacity.
	return append(make([]T, 0, max(needed+max(needed/4, 256), len(s))), s...)
}
