// Package store owns the memory of state: game objects, the immutable rows that
// serve as baselines, and the blocks that hold variable-length values.
package store

import (
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
)

// Blocks holds immutable flat values, shared between rows by reference count.
// Block 0 is the empty value, and is not counted. The zero Blocks is ready.
type Blocks struct {
	blocks []block // block n is at n-1
	free   uint32
	arena  mem.Arena[uint32]
}

type block struct {
	value []uint32
	refs  uint32 // or, once free, the next free block
}

var empty = []uint32{0}

// Get returns the value of a block.
func (b *Blocks) Get(id uint32) []uint32 {
	if id == 0 {
		return empty
	}
	return b.blocks[id-1].value
}

// Add copies value into a new block with one reference.
func (b *Blocks) Add(value []uint32) uint32 {
	if value[0] == 0 {
		return 0
	}
	id := b.free
	if id != 0 {
		b.free = b.blocks[id-1].refs
	} else {
		if b.blocks == nil {
			b.blocks = make([]block, 0, 256)
		}
		b.blocks = append(b.blocks, block{})
		id = uint32(len(b.blocks))
	}
	b.blocks[id-1] = block{b.arena.Resize(nil, len(value)), 1}
	copy(b.blocks[id-1].value, value)
	return id
}

// Retain adds a reference to a block.
func (b *Blocks) Retain(id uint32) {
	if id != 0 {
		b.blocks[id-1].refs++
	}
}

// Release drops a reference to a block.
func (b *Blocks) Release(id uint32) {
	if id == 0 {
		return
	}
	at := &b.blocks[id-1]
	if at.refs--; at.refs == 0 {
		at.value, at.refs, b.free = b.arena.Free(at.value), b.free, id
	}
}

// RetainRow adds a reference to each block of a row.
func (b *Blocks) RetainRow(l *layout.Layout, row []uint32) {
	for _, word := range l.Blocks {
		b.Retain(row[word])
	}
}

// ReleaseRow drops a reference to each block of a row.
func (b *Blocks) ReleaseRow(l *layout.Layout, row []uint32) {
	for _, word := range l.Blocks {
		b.Release(row[word])
	}
}

// Value returns the flat value of f in a row.
func (b *Blocks) Value(f *layout.Field, row []uint32) []uint32 {
	if f.Variable() {
		return b.Get(row[f.Word])
	}
	return row[f.Word : f.Word+len(f.Lanes)]
}

// Same reports whether f has the same value in two rows.
func (b *Blocks) Same(f *layout.Field, x, y []uint32) bool {
	if f.Variable() && x[f.Word] == y[f.Word] {
		return true
	}
	u, v := b.Value(f, x), b.Value(f, y)
	if len(u) != len(v) {
		return false
	}
	for i := range u {
		if u[i] != v[i] {
			return false
		}
	}
	return true
}
