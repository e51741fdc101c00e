// Package netid holds the names that a server and its clients share: of
// objects, connections, classes and calls.
package netid

import "fmt"

// Handle names one replicated object, with the same value on the server and on
// every client. It carries a generation, so a handle that outlives its object
// never names another one. The zero Handle names nothing.
//
// A struct field of this type replicates as an object reference.
type Handle uint64

// placedBit marks the handles of objects placed in the level. The other handles
// hold an index in the low half and a generation, from 1, in the high half.
const placedBit = 1 << 63

// Placed returns the handle of the level object with the given stable id. Both
// sides know it without a packet.
func Placed(id uint32) Handle { return placedBit | Handle(id) }

// LevelID returns the stable id of an object placed in the level.
func (h Handle) LevelID() (id uint32, placed bool) { return uint32(h), h&placedBit != 0 }

// String formats h as "index.generation" or "level:id".
func (h Handle) String() string {
	if id, placed := h.LevelID(); placed {
		return fmt.Sprintf("level:%d", id)
	}
	if h == 0 {
		return "none"
	}
	return fmt.Sprintf("%d.%d", uint32(h), uint32(h>>32))
}

// ConnID names one connection of a server. Like a Handle it is never reused.
// The zero ConnID names nothing.
type ConnID uint64

// ClassID is the index of a class in its registry, in order of registration.
type ClassID uint16

// CallID is the index of a call in its registry, in order of registration.
type CallID uint16

// Asset names something that a client loads by itself, such as a mesh. The game
// chooses the numbers. The zero Asset names nothing.
//
// A struct field of this type replicates as an asset reference.
type Asset uint32

// Vec2 is a point or direction on the ground plane.
type Vec2 struct{ X, Y float32 }

// Vec3 is a point or direction. Z is up, and the built-in defaults assume metres.
type Vec3 struct{ X, Y, Z float32 }

// Quat is a rotation. The zero Quat replicates as the identity.
type Quat struct{ X, Y, Z, W float32 }

// View is a place from which a connection sees the world.
type View struct {
	Position Vec3
	// Forward is a unit vector. Only view priority reads it.
	Forward Vec3
}
