package observe

import (
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// Event is one entry of a server's journal: an operation that succeeded. Doing
// the same operations on another server reproduces the game. Each Op says which
// members it sets, and slices last until the hook returns.
type Event struct {
	Op        Op
	Handle    netid.Handle
	Other     netid.Handle
	Conn      netid.ConnID
	Class     netid.ClassID
	Call      netid.CallID
	Group     uint32 // numbered from 1 in order of creation
	GroupKind GroupKind
	Field     int
	Condition schema.Condition
	On        bool
	Distance  float32
	Views     []netid.View
	Args      []uint32 // each field or argument as Record.AppendQuantized gives it, in order
	World     string
	Keep      []netid.Handle
	Overrides netid.Overrides
}

// Op is the kind of an Event.
type Op uint8

// The operations. Where an object ends, its subobjects end with no event of their own.
const (
	OpTick         Op = iota // the events before it are about to be replicated
	OpSpawn                  // Handle, which may be a placed one, Class, Args, and for a subobject its root as Other
	OpWrite                  // Handle, and Args: its state, which may have changed
	OpDestroy                // Handle
	OpFlushDestroy           // Handle
	OpTearOff                // Handle; also a temporary object, in its first tick
	OpDormant                // Handle, On
	OpOwner                  // Handle, and Other or Conn or neither
	OpAutonomous             // Handle, On
	OpPhysics                // Handle, On
	OpCondition              // Handle, Field, Condition
	OpCullDistance           // Handle, Distance
	OpHidden                 // Handle, Conn, On
	OpDependent              // Handle is the parent, Other the dependent; On adds
	OpNewGroup               // Group, GroupKind
	OpDeleteGroup            // Group
	OpMember                 // Group, Handle; On adds
	OpAllow                  // Group, Conn, On
	OpConnect                // Conn; On for a replay connection
	OpDisconnect             // Conn
	OpViews                  // Conn, Views
	OpCall                   // Call, Handle, Args, and Conn if a client sent it
	OpTravel                 // World, Keep
	OpOverrides              // Handle, Overrides
)

// GroupKind says what a group does to its members.
type GroupKind uint8

// The kinds of group.
const (
	// Exclusion hides members from every connection that the group does not allow.
	Exclusion GroupKind = iota
	// Inclusion shows members to the connections that the group allows, whatever
	// their dynamic filter says.
	Inclusion
	// ConditionGroup shows the NetGroup fields of members to the connections that
	// the group allows.
	ConditionGroup
)
