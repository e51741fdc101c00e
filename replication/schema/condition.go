package schema

// Condition says which connections see a field. When it turns true the current
// value is sent. When it turns false the client keeps the last value it got.
//
// An object is autonomous on the connection that owns it if its class or
// Server.SetAutonomous says so, and simulated everywhere else.
type Condition uint8

// The conditions.
const (
	None                       Condition = iota // everyone
	InitialOnly                                 // everyone, once, as the object enters scope
	OwnerOnly                                   // the owning connection
	SkipOwner                                   // all but the owning connection
	SimulatedOnly                               // where the object is simulated
	AutonomousOnly                              // where the object is autonomous
	SimulatedOrPhysics                          // where it is simulated, and everyone while it is under physics
	InitialOrOwner                              // the owner always, and the others once
	CustomCondition                             // everyone, until Server.SetCondition turns it to Never
	ReplayOrOwner                               // replays and the owning connection
	ReplayOnly                                  // replays
	SimulatedOnlyNoReplay                       // SimulatedOnly, but not replays
	SimulatedOrPhysicsNoReplay                  // SimulatedOrPhysics, but not replays
	SkipReplay                                  // all but replays
	Dynamic                                     // whatever Server.SetCondition last set; None at first
	Never                                       // no one
	NetGroup                                    // connections allowed in a condition group that holds the object
)

var conditionNames = []string{"None", "InitialOnly", "OwnerOnly", "SkipOwner", "SimulatedOnly", "AutonomousOnly",
	"SimulatedOrPhysics", "InitialOrOwner", "Custom", "ReplayOrOwner", "ReplayOnly", "SimulatedOnlyNoReplay",
	"SimulatedOrPhysicsNoReplay", "SkipReplay", "Dynamic", "Never", "NetGroup"}

// String returns the condition's name, as tags spell it.
func (c Condition) String() string { return name(conditionNames, int(c)) }

// MarshalText returns the condition's name.
func (c Condition) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads a condition's name, in any case.
func (c *Condition) UnmarshalText(text []byte) error {
	return parse(c, "condition", conditionNames, text)
}
