// Package scenario reads scenario files: TOML that describes a game's map,
// players, classes and calls. docs/scenarios.md is the reference.
//
// A Scenario is checked and resolved: counts are scaled, and times are in ticks.
package scenario

import (
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// Version is the newest format that this package reads.
const Version = 1

// Limits on a scenario, after scaling. They are checked before any world is made.
const (
	MaxFileBytes = 1 << 20
	MaxPlayers   = 1 << 14
	MaxObjects   = 1 << 21
	MaxValues    = 1 << 25 // fields, items and words of text, over all objects and one tick's calls
	MaxTowns     = 1 << 16
	maxTicks     = 1 << 30
)

// Ceiling is the room that a position has above the highest hill and its own height, in metres.
const Ceiling = 50

// None is the index of a class that was not named.
const None = -1

// Scenario is a game to generate.
type Scenario struct {
	Info    source.Info
	Map     Map
	Players Players
	Classes []Class // as Info.Classes
	Calls   []Call  // as Info.Calls
}

// Map is a square around the origin. Lengths are in metres.
type Map struct {
	Size       float64
	Hills      float64 // from the lowest valley to the highest top
	HillSize   float64 // from one top to the next
	Towns      int
	TownRadius float64
	ZoneRadius float64 // of the circle at the centre
}

// Players describes the connections. Each sits in a seat, which a new player
// takes over when one leaves.
type Players struct {
	Count    int
	JoinOver int // ticks
	Squad    int // seats
	Match    int // seats
	Replace  Rate
}

// Rate is how often something happens among the objects of a class.
type Rate struct {
	// PerTick counts over the whole class, and is at most its population.
	PerTick float64
	// InTurn takes the objects one after another, so that each has a steady
	// period. Otherwise they are picked at random.
	InTurn bool
}

// Range is the numbers from Lo to Hi.
type Range struct{ Lo, Hi float64 }

// Class is a population of constant size: an object that ends is replaced.
type Class struct {
	Count int
	// PerPlayer objects in a row belong to each seat, unless it is 0.
	PerPlayer int
	Root      int // the class of which this is a subobject, or None
	From      int // the class at whose objects these spawn, or None

	Owned, View    bool
	Squad, InMatch bool // members of their seat's inclusion group, or exclusion group

	InZone, InTowns float64 // shares; the others are anywhere
	Motion          Motion

	Lifetime Range // in ticks; zero for no limit
	Replace  Rate
	End      observe.Op

	Fields []Field
}

// Motion is how the objects of a class move.
type Motion struct {
	Kind     MotionKind
	Speed    Range   // m/s
	Moving   float64 // share of the time
	Turn     float64 // degrees a second, at most
	Height   float64 // m above the ground
	Jump     Rate
	Teleport Rate
}

// MotionKind is a way to move.
type MotionKind uint8

// The kinds of motion.
const (
	Still MotionKind = iota
	Walk
	Drive
	Fly
	Ballistic
)

// Field is a descriptor and where its values come from.
type Field struct {
	schema.Field
	Follows Quantity
	Values  Range // of a number that follows nothing
	Change  Rate
	Step    Range // added by a change; zero for a new random value
	To      int   // the class that a Ref names, or None
	Items   []Field
}

// Quantity is a part of an object's motion that a field can follow.
type Quantity uint8

// The quantities.
const (
	Nothing Quantity = iota
	Position
	Velocity
	Yaw
	Pitch
	Rotation
	Spin
)

// Call says when a call is made, and on what.
type Call struct {
	Class int
	Rate  Rate
	AtEnd bool
	Args  []Field
}
