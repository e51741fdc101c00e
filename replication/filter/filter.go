// Package filter decides which objects are in a connection's scope.
//
// Always, Never and OwnerOnly are static: nothing overrides them. Grid and
// custom filters are dynamic: an object that they turn down is still in scope
// for its owner, through an inclusion group, or as a dependent.
package filter

import "github.com/replbench/replbench/replication/netid"

// Filter is what a class's options name. Implement it to write a dynamic
// filter, which is called once a tick for each connection, with all the objects
// of one class. With several workers it is called from several goroutines.
type Filter interface {
	// Filter sets b.Relevant[i] for each object that belongs in scope.
	Filter(b *Batch)
}

// Batch is the objects of one class as one connection sees them. The slices
// other than Views have one element an object, and last until Filter returns.
type Batch struct {
	Tick  uint32
	Conn  netid.ConnID
	Views []netid.View
	Class netid.ClassID

	Handles []netid.Handle
	// X, Y and Z are zero for a class with no position.
	X, Y, Z []float32
	// Owners holds the connection at the end of each chain of owners, or zero.
	Owners []netid.ConnID
	// CullDistances holds each object's own cull distance, or zero if it has been given none.
	CullDistances []float32

	// Relevant is the result. It starts out false.
	Relevant []bool
}

// Always puts every object in every scope. It is the default for a class with no position.
type Always struct{}

// Filter implements Filter.
func (Always) Filter(b *Batch) {
	for i := range b.Relevant {
		b.Relevant[i] = true
	}
}

// Never keeps objects on the server.
type Never struct{}

// Filter implements Filter.
func (Never) Filter(*Batch) {}

// OwnerOnly shows each object to the connection that owns it.
type OwnerOnly struct{}

// Filter implements Filter.
func (OwnerOnly) Filter(b *Batch) {
	for i, owner := range b.Owners {
		b.Relevant[i] = owner == b.Conn
	}
}

// Grid keeps the objects that are within a distance of any of a connection's
// views, the boundary included. It is the default for a class with a position.
type Grid struct {
	// Distance is the cull distance, 150 by default. Server.SetCullDistance
	// overrides it for one object.
	Distance float32
	// ThreeD counts height in the distance.
	ThreeD bool
}

// DefaultDistance is the cull distance of the zero Grid.
const DefaultDistance = 150

// Filter implements Filter by testing every object, for custom filters that
// build on it. A class that names a Grid itself gets the spatial index instead.
func (g Grid) Filter(b *Batch) {
	r := g.Distance
	if r == 0 {
		r = DefaultDistance
	}
	for _, v := range b.Views {
		for i := range b.Relevant {
			dx, dy, dz := b.X[i]-v.Position.X, b.Y[i]-v.Position.Y, b.Z[i]-v.Position.Z
			d := float32(dx*dx) + float32(dy*dy)
			if g.ThreeD {
				d += float32(dz * dz)
			}
			b.Relevant[i] = b.Relevant[i] || d <= r*r
		}
	}
}
