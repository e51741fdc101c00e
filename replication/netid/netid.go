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

// placedBit marks the handles of objects placed in the level. They hold the level id
// in the low half, and tell its uses apart in the high half. The other handles hold
// an index in the low half and a generation, from 1, in the high half.
const placedBit = 1 << 63

// Placed returns the handle of the first object that a server's first world places
// under a stable id. Both sides know it without a packet. An object that takes the
// id after a travel, or after that one has ended, has another handle: see
// Server.Placed and Client.Placed in package replication.
func Placed(id uint32) Handle { return placedBit | Handle(id) }

// LevelID returns the stable id of an object placed in the level.
func (h Handle) LevelID() (id uint32, placed bool) { return uint32(h), h&placedBit != 0 }

// String formats h as "index.generation" or "level:id". A later use of a level id is "level:id.generation".
func (h Handle) String() string {
	id, placed := h.LevelID()
	generation := uint32(h &^ placedBit >> 32)
	switch {
	case h == 0:
		return "none"
	case !placed:
		return fmt.Sprintf("%d.%d", id, generation)
	case generation == 0:
		return fmt.Sprintf("level:%d", id)
	}
	return fmt.Sprintf("level:%d.%d", id, generation)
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
