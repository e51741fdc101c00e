// Package mem holds containers that grow without a call to the allocator in a
// steady tick.
package mem

import (
	"math/bits"
	"sync"
	"unsafe"
)

const minSlabBytes = 32 << 10

// Arena hands out slices of power-of-two capacity from large slabs, and takes
// them back. Thousands of slices that each grow now and then thus share one
// high-water mark. It is safe for concurrent use, and the zero Arena is ready.
type Arena[T any] struct {
	mu    sync.Mutex
	slab  []T
	total int // elements in all slabs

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

// Free takes back a slice that came from a, and returns nil.
func (a *Arena[T]) Free(s []T) []T {
	if cap(s) == 0 {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.spare == 0 {
		if a.nodes == nil {
			a.nodes = make([]node[T], 0, 2048)
		}
		a.nodes = append(a.nodes, node[T]{})
		a.spare = int32(len(a.nodes))
	}
	at, head := a.spare, &a.heads[bits.Len(uint(cap(s)-1))]
	a.spare = a.nodes[at-1].next
	a.nodes[at-1] = node[T]{s[:0], *head}
	*head = at
	return nil
}

func (a *Arena[T]) move(s []T, n int) []T {
	t := append(a.take(bits.Len(uint(max(n, 4)-1))), s...)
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
		var elem T
		a.slab = make([]T, max(n, a.total/2, minSlabBytes/int(unsafe.Sizeof(elem))))
		a.total += len(a.slab)
	}
	s := a.slab[:0:n]
	a.slab = a.slab[n:]
	return s
}
