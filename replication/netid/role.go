package netid

// Role is what one side may do with its copy of an object.
type Role uint8

// The roles.
const (
	RoleNone       Role = iota // this side has no copy
	RoleSimulated              // a client follows the server
	RoleAutonomous             // the owning client also predicts it
	RoleAuthority              // this copy is the truth: on the server, or torn off
)

// String returns the role in lower case.
func (r Role) String() string {
	return [...]string{"none", "simulated", "autonomous", "authority"}[r&3]
}

// Mode is the part that a process plays in a game.
type Mode uint8

// The modes.
const (
	ModeDedicated  Mode = iota // a server with no player of its own
	ModeListen                 // a server with its own player and remote ones
	ModeStandalone             // a server with only its own player
	ModeClient                 // a remote player
)

// String returns the mode in lower case.
func (m Mode) String() string {
	return [...]string{"dedicated", "listen", "standalone", "client"}[m&3]
}

// Reason says why an object left a client.
type Reason uint8

// The reasons.
const (
	Destroyed  Reason = iota
	OutOfScope        // it may return under the same handle
	TornOff           // the client keeps its copy, with authority
	Travelled         // it belonged to the world that the server left
)

// String returns the reason in lower case.
func (r Reason) String() string {
	return [...]string{"destroyed", "out of scope", "torn off", "travelled"}[r&3]
}
