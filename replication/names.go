package replication

import (
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
)

// The names that most games need, from package netid.
type (
	Handle  = netid.Handle
	ConnID  = netid.ConnID
	ClassID = netid.ClassID
	CallID  = netid.CallID
	Asset   = netid.Asset
	Vec2    = netid.Vec2
	Vec3    = netid.Vec3
	Quat    = netid.Quat
	View    = netid.View
	Role    = netid.Role
	Reason  = netid.Reason
)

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
