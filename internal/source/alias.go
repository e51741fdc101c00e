package source

import "github.com/replbench/replbench/replication/observe"

// Code is the kind of an Op.
type Code = observe.Op

// These are short names for the operations of package observe.
const (
	OpWrite        = observe.OpWrite
	OpSpawn        = observe.OpSpawn
	OpDestroy      = observe.OpDestroy
	OpFlushDestroy = observe.OpFlushDestroy
	OpTearOff      = observe.OpTearOff
	OpDormant      = observe.OpDormant
	OpOwner        = observe.OpOwner
	OpAutonomous   = observe.OpAutonomous
	OpPhysics      = observe.OpPhysics
	OpCondition    = observe.OpCondition
	OpCullDistance = observe.OpCullDistance
	OpHidden       = observe.OpHidden
	OpDependent    = observe.OpDependent
	OpNewGroup     = observe.OpNewGroup
	OpDeleteGroup  = observe.OpDeleteGroup
	OpMember       = observe.OpMember
	OpAllow        = observe.OpAllow
	OpConnect      = observe.OpConnect
	OpDisconnect   = observe.OpDisconnect
	OpViews        = observe.OpViews
	OpCall         = observe.OpCall
	OpTravel       = observe.OpTravel
)
