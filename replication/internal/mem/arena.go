// Package mem holds containers that grow without a call to the allocator in a
// steady tick.
package mem

import (
	"math/bits"
	"sync"
	"unsafe"
)

const (
	minSlabBytes  = 32 << 10
	generousBytes = 256 << 10
)

// Arena hands out slices of power-of-two capacity from large slabs, and takes
// them back. Thousands of slices that each grow now and then thus share one
// high-water mark. It is safe for concurrent use, and the zero Arena is ready.
type Arena[T any] struct {
	mu         sync.Mutex
	slab, next []T
	total      int // elements in all slabs

	// Free slices, as one linked list for each capacity. Links are indexes into
	// nodes plus one, and spare lists the nodes that hold nothing.
	heads [40]int32
	nodes []node[T]
	spare int32
}

type node[T any] struct {
	s    []T
	next int32
}

// Resize returns s with length n. New elements are zero.
func (a *Arena[T]) Resize(s []T, n int) []T {
	if n > cap(s) {
		s = a.move(s, n)
	}
	if n > len(s) {
		clear(s[len(s):n])
	}
	return s[:n]
}

// Append is the built-in append for a slice from a.
func (a *Arena[T]) Append(s []T, v T) []T {
	if len(s) == cap(s) {
		s = a.move(s, len(s)+1)
	}
	return append(s, v)
}

// Copy returns dst, which came from a, with the elements of src in place of its own.
func (a *Arena[T]) Copy(dst, src []T) []T {
	if cap(dst) < len(src) {
		dst = a.move(dst[:0], len(src))
	}
	return append(dst[:0], src...)
}

// Free takes back a slice that came from a, and returns nil.
func (a *Arena[T]) Free(s []T) []T {
	if cap(s) == 0 {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.spare == 0 {
		a.nodes = append(a.nodes, node[T]{})
		a.spare = int32(len(a.nodes))
	}
	at, head := a.spare, &a.heads[bits.Len(uint(cap(s)-1))]
	a.spare = a.nodes[at-1].next
	a.nodes[at-1] = node[T]{s[:0], *head}
	*head = at
	return nil
}

// Capacity returns that of the slice which an arena hands out for n elements.
func Capacity(n int) int { return 1 << orderFor(n) }

func orderFor(n int) int { return bits.Len(uint(max(n, 4) - 1)) }

func (a *Arena[T]) move(s []T, n int) []T {
	t := append(a.take(orderFor(n)), s...)
	a.Free(s)
	return t
}

func (a *Arena[T]) take(order int) []T {
	a.mu.Lock()
	defer a.mu.Unlock()
	if at := a.heads[order]; at != 0 {
		free := &a.nodes[at-1]
		a.heads[order], free.next, a.spare = free.next, a.spare, at
		return free.s
	}
	n := 1 << order
	if len(a.slab) < n {
		if a.slab, a.next = a.next, nil; len(a.slab) < n {
			a.slab = a.newSlab(max(n, a.step()))
		}
	}
	s := a.slab[:0:n]
	a.slab = a.slab[n:]
	return s
}

// step returns the length of the next slab. A large arena varies less for its size than a small one.
func (a *Arena[T]) step() int {
	var elem T
	return min(a.total/4, a.total/32+generousBytes/int(unsafe.Sizeof(elem)))
}

func (a *Arena[T]) newSlab(n int) []T {
	var elem T
	n = max(n, minSlabBytes/int(unsafe.Sizeof(elem)))
	a.total += n
	return make([]T, n)
}

// Reserve sets a whole slab aside, so that slow growth later needs no allocation.
func (a *Arena[T]) Reserve() { a.ReserveMore(0) }

// ReserveMore is Reserve for an arena that keeps growing for a while. It adds up to so many elements to the slab.
func (a *Arena[T]) ReserveMore(most int) {
	if a.total == 0 {
		return
	}
	more := min(most, a.total/2)
	// Each slice that grows leaves a smaller one, which needs a node.
	a.nodes = Room(a.nodes, len(a.nodes)+more/32)
	if a.next == nil {
		a.next = a.newSlab(a.step() + more)
	}
}
