// Package priority decides which changed objects a connection is sent first.
//
// Each tick, an object with something to send adds its priority to a sum. It is
// eligible once the sum reaches 1, and the sum starts again when it is sent. So
// 1 means every tick and 0.1 every tenth, and when the budget binds the largest
// sums go first. An object that enters scope starts out eligible.
package priority

import (
	"github.com/replbench/replbench/replication/internal/kernel"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/simd"
)

// Floor is the least priority that an object gets, whatever its Prioritizer
// says, so that every change is sent within a bounded time.
const Floor = 1.0 / 64

// Prioritizer is what a class's options name. Implement it to write your own,
// which is called once a tick for each connection, with the objects of one class
// that have something to send. With several workers it is called from several
// goroutines.
type Prioritizer interface {
	// Prioritize sets every element of b.Priority.
	Prioritize(b *Batch)
}

// Batch is the objects of one class that wait to be sent to one connection. The
// slices other than Views have one element an object, and last until Prioritize returns.
type Batch struct {
	Tick  uint32
	Conn  netid.ConnID
	Views []netid.View
	Class netid.ClassID
	// Kernels is the server's tier for this stage.
	Kernels simd.Tier
	// CustomKernels is the server's option of that name. Sphere and View prefer it to Kernels.
	CustomKernels *simd.Custom

	Handles []netid.Handle
	// X, Y and Z are zero for a class with no position.
	X, Y, Z []float32
	// Owned says whether this connection owns the object.
	Owned []bool
	// Waited is the ticks since the oldest change that has not been sent.
	Waited []uint32
	// Moved says whether the object has moved since it was last sent, or if the
	// client lacks it, since the last batch. One new to the scope counts as moved.
	Moved []bool
	// LastSent and LastAcked are the ticks of the newest update that was sent
	// and that was acknowledged. Zero means none.
	LastSent, LastAcked []uint32
	// Sent and Acked are the positions in those updates, or NaN where there was none
	// or it is no longer of use: a spawn that was lost, a baseline that was dropped.
	Sent, Acked []netid.Vec3

	// Priority is the result.
	Priority []float32

	kernels kernel.Set
	further [chunk]float32 // Priorities from a view other than the first.
}

// Flat gives every object the same priority. It is the default for a class with no position.
type Flat struct {
	// Priority is 1 by default.
	Priority float32
}

// Sphere falls off with distance from the nearest view. It is the default for a
// class with a position. Members left zero take the defaults in brackets.
type Sphere struct {
	InnerRadius float32 // Inner applies up to here (20)
	OuterRadius float32 // priority falls linearly to Outer here (100)
	Inner       float32 // (1)
	Outer       float32 // (0.2)
	Outside     float32 // beyond OuterRadius (0.1)
}

// View favours what a connection looks at. An object gets the highest priority
// of the shapes that hold it. Members left zero take the defaults in brackets.
type View struct {
	InnerRadius float32 // of the sphere around the view that gives Inner (20)
	OuterRadius float32 // of the sphere that gives Outer (50)
	ConeAngle   float32 // the cone's full opening, in degrees, below 180 (90)
	ConeLength  float32 // priority falls linearly from ConeNear to ConeFar over this distance (150)
	SightRadius float32 // of the line of sight, which is as long as the cone and gives Sight (2)
	Inner       float32 // (1)
	Outer       float32 // (0.3)
	ConeNear    float32 // (1)
	ConeFar     float32 // (0.2)
	Sight       float32 // (1)
	Outside     float32 // in none of the shapes (0.1)
}

// Error spends the budget where a client's picture is most wrong: on the objects
// that have moved furthest since they were last sent, for their distance from
// the view. Members left zero take the defaults in brackets.
type Error struct {
	// Tolerance is the error, as a share of the distance, that has priority 1 (0.02).
	Tolerance float32
	// Near is the distance below which an object gains no more weight (10).
	Near float32
	// Least is the priority of a change that moves nothing (0.2).
	Least float32
	// Missing is the error that an object counts as while the client lacks it (2).
	// One that is not moving counts ten times that.
	Missing float32
}

// CountLimit makes only a few objects of a class eligible in each tick.
type CountLimit struct {
	// Count is how many, 2 by default.
	Count int
	// RoundRobin takes the objects in the order in which they began to wait, rather
	// than the least recently sent.
	RoundRobin bool
}
