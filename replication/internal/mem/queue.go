package mem

// Queue is a first-in, first-out ring whose memory comes from an Arena.
type Queue[T any] struct {
	ring       []T
	head, tail uint32 // counted without wrapping to the ring's length
}

// Len returns the number of elements.
func (q *Queue[T]) Len() int { return int(q.tail - q.head) }

// At returns the i'th oldest element.
func (q *Queue[T]) At(i int) *T { return &q.ring[(q.head+uint32(i))&uint32(len(q.ring)-1)] }

// Pop removes and returns the oldest element.
func (q *Queue[T]) Pop() T {
	v := q.ring[q.head&uint32(len(q.ring)-1)]
	q.head++
	return v
}

// Push adds an element.
func (q *Queue[T]) Push(a *Arena[T], v T) {
	if q.Len() == len(q.ring) {
		q.Reserve(a, 1)
	}
	q.PushReserved(v)
}

// PushReserved adds an element for which there is room.
func (q *Queue[T]) PushReserved(v T) {
	q.ring[q.tail&uint32(len(q.ring)-1)] = v
	q.tail++
}

// Extend adds and returns up to n of the elements reserved, as far as they lie together.
func (q *Queue[T]) Extend(n int) []T {
	run := q.Run(q.Len(), n)
	q.tail += uint32(len(run))
	return run
}

// Take removes and returns up to n of the oldest elements, as far as they lie together.
// They last until the next is added.
func (q *Queue[T]) Take(n int) []T {
	run := q.Run(0, min(n, q.Len()))
	q.head += uint32(len(run))
	return run
}

// Reserve makes room for n more elements.
func (q *Queue[T]) Reserve(a *Arena[T], n int) {
	held := q.Len()
	if held+n <= len(q.ring) {
		return
	}
	ring := a.Resize(nil, max(held+n, 16))
	ring = ring[:cap(ring)]
	for i := range held {
		ring[i] = *q.At(i)
	}
	a.Free(q.ring)
	*q = Queue[T]{ring: ring, tail: uint32(held)}
}

// Run returns up to n elements from the i'th oldest, as far as they lie together. They need not be in the queue.
func (q *Queue[T]) Run(i, n int) []T {
	if len(q.ring) == 0 {
		return nil
	}
	run := q.ring[(q.head+uint32(i))&uint32(len(q.ring)-1):]
	return run[:min(n, len(run))]
}

// Free empties q and returns its memory.
func (q *Queue[T]) Free(a *Arena[T]) { *q = Queue[T]{ring: a.Free(q.ring)} }

// Drop removes the n oldest elements.
func (q *Queue[T]) Drop(n int) { q.head += uint32(n) }
