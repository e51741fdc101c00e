// Package condition holds the rules that say which viewers see a field. The server applies them to connections,
// package replay to the viewer of a recording, and package predict to the owner of a predicted object.
//
// The checkers in replicationtest and the lab keep rules of their own, so that a mistake here cannot hide itself.
package condition

import "github.com/replbench/replbench/replication/schema"

// Viewer is what the rules know of one viewer's relation to one object.
type Viewer struct {
	// Owner says that the viewer owns the object, or the root of a subobject.
	Owner bool
	// Autonomous says that the viewer owns the object and drives it. Every other viewer simulates it.
	Autonomous bool
	// Physics says that the object is under physics.
	Physics bool
	// Replay says that the viewer is a replay connection.
	Replay bool
	// InGroup says that a condition group holds the object and allows the viewer. Only schema.NetGroup reads it.
	InGroup bool
}

// Shows reports whether a viewer is kept up to date with a field whose condition is c.
// A Custom or Dynamic field shows until it is switched, and then the caller passes what it was switched to.
func Shows(c schema.Condition, v Viewer) bool {
	switch c {
	case schema.None, schema.CustomCondition, schema.Dynamic:
		return true
	case schema.OwnerOnly, schema.InitialOrOwner:
		return v.Owner
	case schema.SkipOwner:
		return !v.Owner
	case schema.SimulatedOnly:
		return !v.Autonomous
	case schema.AutonomousOnly:
		return v.Autonomous
	case schema.SimulatedOrPhysics:
		return !v.Autonomous || v.Physics
	case schema.ReplayOrOwner:
		return v.Replay || v.Owner
	case schema.ReplayOnly:
		return v.Replay
	case schema.SimulatedOnlyNoReplay:
		return !v.Replay && !v.Autonomous
	case schema.SimulatedOrPhysicsNoReplay:
		return !v.Replay && (!v.Autonomous || v.Physics)
	case schema.SkipReplay:
		return !v.Replay
	case schema.NetGroup:
		return v.InGroup
	default:
		return false
	}
}

// Initial reports whether every viewer gets the field once, as the object enters its scope, whatever Shows says.
func Initial(c schema.Condition) bool {
	return c == schema.InitialOnly || c == schema.InitialOrOwner
}
