// Package adapter measures an engine that runs in another process. docs/adapters.md is the protocol's manual.
//
// The data flows in four steps.
//  1. A [Script] turns each tick of a source into operations in JSON, and keeps the true values.
//  2. A [Session] gives them to the adapter's process, which runs its server and returns packets.
//  3. The session carries the packets over simulated links, and hands them to the adapter's clients.
//  4. In an audit, the adapter reports what its clients hold, which package quality holds against the truth.
package adapter

import (
	"encoding/json"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/observe"
)

// Protocol is the version of the messages below.
const Protocol = 1

// ID names an object, from 1. Unlike a source.Object it is never reused.
type ID uint32

// The requests. Each tick is DoLoad to DoDeliver, followed in an audit by DoReport.
const (
	DoHello   = "hello"
	DoLoad    = "load"
	DoServe   = "serve"
	DoSend    = "send"
	DoDeliver = "deliver"
	DoReport  = "report"
	DoState   = "state"
	DoWeigh   = "weigh"
)

// The transports that an engine may expect.
const (
	Datagrams = "datagrams"
	Stream    = "stream"
)

// The features that an adapter may say that it lacks.
const (
	Budget     = "budget"
	Calls      = "calls"
	Conditions = "conditions"
	Hysteresis = "hysteresis"
)

var features = []string{Budget, Calls, Conditions, Hysteresis}

// Request is one line from the lab.
type Request struct {
	Do string `json:"do"`
	*Game
	Ops     json.RawMessage `json:"ops,omitzero"`     // of DoLoad: a list of Op
	Uplink  json.RawMessage `json:"uplink,omitzero"`  // of DoDeliver: a list of Op
	Packets []Packet        `json:"packets,omitzero"` // of both
	Player  source.Player   `json:"player,omitzero"`  // of DoState
}

// Reply is one line from the adapter.
type Reply struct {
	// Error ends the run. Any reply may have it.
	Error string `json:"error,omitzero"`
	Engine
	Seconds *float64       `json:"seconds,omitzero"` // of DoServe and DoDeliver
	Packets []Packet       `json:"packets,omitzero"` // of DoSend and DoDeliver
	Calls   int            `json:"calls,omitzero"`   // of both: those that have just run
	Changes *int           `json:"changes,omitzero"` // of DoSend
	Updates *int           `json:"updates,omitzero"` // of DoSend
	Clients []ClientReport `json:"clients,omitzero"` // of DoReport
	Objects []ObjectState  `json:"objects,omitzero"` // of DoState
	Bytes   *float64       `json:"bytes,omitzero"`   // of DoWeigh
}

// Engine is the reply to DoHello.
type Engine struct {
	Protocol  int      `json:"protocol,omitzero"`
	Version   string   `json:"version,omitzero"`
	Transport string   `json:"transport,omitzero"`
	Lacks     []string `json:"lacks,omitzero"`
}

// Packet is a datagram, or one message of a stream, to or from a player's client.
type Packet struct {
	Player source.Player `json:"player"`
	Data   []byte        `json:"data"`
}

// ClientReport is what changed for one player in a tick.
type ClientReport struct {
	Player source.Player `json:"player"`
	// Entered and Left are the changes to the player's scope on the server.
	Entered []ID `json:"entered,omitzero"`
	Left    []ID `json:"left,omitzero"`
	// Held has an id, x, y and z for each object that reached the client or moved on it.
	Held []float64 `json:"held,omitzero"`
	// Ages has an id and a number of ticks for each object of which the client got a newer state:
	// how long ago the server sent it. It is read after Held.
	Ages []uint32 `json:"ages,omitzero"`
	// Gone lists the objects that the client dropped. It is read before Held.
	Gone []ID `json:"gone,omitzero"`
	// Waits has an id and a number of ticks for each object with something to send. See observe.Update.
	Waits []uint32 `json:"waits,omitzero"`
}

// ObjectState is an object as a client holds it.
type ObjectState struct {
	ID     ID                `json:"id"`
	Values []json.RawMessage `json:"values"`
}

// OpNames spells each operation.
var OpNames = [...]string{
	observe.OpSpawn:        "spawn",
	observe.OpWrite:        "write",
	observe.OpDestroy:      "destroy",
	observe.OpFlushDestroy: "flush_destroy",
	observe.OpTearOff:      "tear_off",
	observe.OpDormant:      "dormant",
	observe.OpOwner:        "owner",
	observe.OpAutonomous:   "autonomous",
	observe.OpPhysics:      "physics",
	observe.OpCondition:    "condition",
	observe.OpCullDistance: "cull_distance",
	observe.OpHidden:       "hidden",
	observe.OpDependent:    "dependent",
	observe.OpNewGroup:     "new_group",
	observe.OpDeleteGroup:  "delete_group",
	observe.OpMember:       "member",
	observe.OpAllow:        "allow",
	observe.OpConnect:      "connect",
	observe.OpDisconnect:   "disconnect",
	observe.OpViews:        "views",
	observe.OpCall:         "call",
	observe.OpTravel:       "travel",
	observe.OpOverrides:    "overrides",
}

// GroupKinds spells each kind of group.
var GroupKinds = [...]string{
	observe.Exclusion:      "exclusion",
	observe.Inclusion:      "inclusion",
	observe.ConditionGroup: "condition",
}

// BudgetTolerance is the factor by which an engine's mean rate may pass the budget and still count as keeping it.
const BudgetTolerance = 1.1
