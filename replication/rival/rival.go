// Package rival has three other designs of replication, to measure the pipeline against.
//
// Each is a value for ServerOptions.Design, and carries everything that the
// pipeline does, to the same Client. They are this project's own versions of
// published designs: docs/comparisons.md says what they share with the pipeline.
package rival

import (
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/design"
)

// LegacyOptions configures Legacy.
type LegacyOptions struct {
	// IdleRate is how many times a second an object is considered while nothing
	// marks it dirty: at least 0.01, and 2 by default. It bounds how late such an
	// object enters or leaves the scope of a view that moves. At the tick rate or
	// above, every scope is the pipeline's.
	IdleRate float64
}

// Legacy is the design of Unreal Engine 3 and 4. Each connection tests every object
// that is due, and compares the relevant ones with its own copy of their state.
func Legacy(o LegacyOptions) replication.Design { return replication.Design(design.Legacy(o.IdleRate)) }

// Graph is the design of Unreal's Replication Graph. Persistent lists in the cells
// of a grid give each connection its candidates, and changes are found once a tick.
func Graph() replication.Design { return replication.Design(design.Graph()) }

// Snapshot is the design of Quake 3 and of Unity's Netcode for Entities. Each
// client is sent how its visible set differs from what it has acknowledged, in
// every tick until it acknowledges that too.
func Snapshot() replication.Design { return replication.Design(design.Snapshot()) }
