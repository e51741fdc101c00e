package replication

import (
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
)

// These are the names from package netid that most games need. Each has a declaration of its own, for go doc.

// Handle names one replicated object, with the same value on the server and on every client. [Class.Spawn] and
// [Class.Place] give one, and [Class.Get] and [Class.Edit] turn it into a pointer.
//
// Keep handles and not pointers. A handle is never used again, so once its object has ended it gives [ErrStale], as it
// does on a client that does not have the object in scope. The zero Handle names nothing.
//
// A field of this type replicates as a reference to an object. Handles can be compared, and be the keys of a map.
type Handle = netid.Handle

// ConnID names one connection of a server, and is never used again. [Server.Connect] gives one.
// The zero ConnID names nothing.
type ConnID = netid.ConnID

// ClassID is the index of a class in its [Registry], in order of registration.
type ClassID = netid.ClassID

// CallID is the index of a call in its [Registry], in order of registration.
type CallID = netid.CallID

// Asset names something that a client loads by itself, such as a mesh. The game chooses the numbers, and zero names
// nothing. A field of this type notifies again once the asset has loaded: see ClientOptions.HasAsset.
type Asset = netid.Asset

// Vec2 is a point or direction on the ground plane, with the float32 members X and Y.
type Vec2 = netid.Vec2

// Vec3 is a point or direction, with the float32 members X, Y and Z. Z is up, and the built-in defaults assume metres.
type Vec3 = netid.Vec3

// Quat is a rotation, with the float32 members X, Y, Z and W. The zero Quat replicates as the identity.
type Quat = netid.Quat

// View is a place from which a connection sees the world: see [Server.SetViews]. Filters and priorities measure
// distance from its Position. Its Forward is a unit vector, which among the built-in ones only priority.View reads.
type View = netid.View

// Role is what one side may do with its copy of an object: [netid.RoleAuthority] if that copy is the truth,
// [netid.RoleAutonomous] on the client that drives it, [netid.RoleSimulated] on one that follows it,
// and [netid.RoleNone] where there is no copy.
type Role = netid.Role

// Reason says why an object left a client: [netid.Destroyed], [netid.OutOfScope], [netid.TornOff] or [netid.Travelled].
type Reason = netid.Reason

// Errors to test for with errors.Is.
var (
	// ErrStale is for a handle that names no live object.
	ErrStale = wire.ErrStale
	// ErrClosed is for a connection that has ended or never was.
	ErrClosed = wire.ErrClosed
	// ErrMismatch is for a peer with another wire version or other classes or calls.
	ErrMismatch = wire.ErrMismatch
	// ErrRefused is for a call that its sender may not make, or whose arguments are invalid.
	ErrRefused = wire.ErrRefused
)
