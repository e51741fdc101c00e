// Package source is the contract between a workload and the lab. A Source
// describes a game and yields its operations a tick at a time, outside the
// timer. An Applier plays them into a server, inside it.
package source

import (
	"strconv"
	"strings"
	"time"

	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
)

// Source is an opened workload. It is immutable, so any number of runs can share it.
//
// It has no exported field, so that workloads.Source, which is defined as this
// type, shows users none of this package. Convert: (*source.Source)(s).
type Source struct {
	info  Info
	start func() Stream
}

// New returns a Source whose runs come from start.
func New(info Info, start func() Stream) *Source { return &Source{info, start} }

// Info returns the description, which the caller must not change.
func (s *Source) Info() *Info { return &s.info }

// Start begins a fresh run. Every run yields the same ticks, on every architecture.
func (s *Source) Start() Stream { return s.start() }

// Stream is one run of a Source.
type Stream interface {
	// Next appends the next tick's operations to t, which the caller has Reset.
	// The first tick builds the world. Past Info.Length the ticks are empty.
	Next(t *Tick) error
}

// Info is everything about a Source that is known before its first tick.
type Info struct {
	// Name is a built-in's, or the file's without its extension. It is the user's text.
	Name        string
	Description string
	// Hash identifies the content, in hex. For a scenario it ignores comments,
	// layout and the Options; for a trace it covers the rows.
	Hash      string
	Synthetic bool
	Notes     []string // for the user, such as columns that were ignored
	Warnings  []string // notes on what may make the figures mislead
	// Settings are the options that the source was opened with, which Hash leaves out.
	Settings []Setting

	TickRate float64 // in Hz
	Warmup   int     // default ticks before measuring
	Ticks    int     // default measured ticks
	Length   int     // ticks that the source has in all, or 0 if it never ends
	Seed     uint64
	Link     Link
	// Connections is the most players that are connected at once.
	Connections int
	// Hysteresis is how many ticks an object stays in scope after a dynamic filter
	// turns it down. Zero is none.
	Hysteresis int

	// Interpolation is how many ticks behind its newest news a client draws. Zero is the lab's default.
	Interpolation int
	// Require holds the source's own requirements, in the form that --require takes.
	Require []string

	Classes []Class       // by netid.ClassID
	Calls   []schema.Call // by netid.CallID

	// Origin is added to a replicated position to give the source's own. It is
	// zero unless a trace lies too far out for float32.
	Origin [3]float64
	// Labels names the object with a serial number. Nil means the number itself.
	Labels func(serial uint32) string
}

// Setting is one option, by the name of its flag or its path in a scenario.
type Setting struct{ Key, Value string }

// Label returns the source's own id of the object that was spawned with a serial number.
func (in *Info) Label(serial uint32) string {
	if in.Labels == nil {
		return strconv.FormatUint(uint64(serial), 10)
	}
	return in.Labels(serial)
}

// Class is a descriptor and how its objects replicate.
type Class struct {
	schema.Class
	// These are as in replication.ClassOptions.
	Filter     filter.Filter
	Priority   priority.Prioritizer
	OwnerBoost float32
	PollRate   float64
	Dormant    bool
	Autonomous bool
}

// Dumped returns the indexes of the fields that a dump shows, or -1 for one that
// the class lacks: the position, and the numbers named yaw and health in any case.
func (c *Class) Dumped() (position, yaw, health int) {
	position, yaw, health = -1, -1, -1
	for i, f := range c.Fields {
		number := f.Kind == schema.Int || f.Kind == schema.Uint || f.Kind == schema.Float || f.Kind == schema.Angle
		switch {
		case f.Position:
			position = i
		case number && strings.EqualFold(f.Name, "yaw"):
			yaw = i
		case number && strings.EqualFold(f.Name, "health"):
			health = i
		}
	}
	return position, yaw, health
}

// Link is the network that a source asks for. Flags override it.
type Link struct {
	Preset string // empty for the lab's default
	// The others override the preset unless they are nil.
	RTT, Jitter *time.Duration
	Loss        *float64 // 0 to 1
	Reorder     *float64 // 0 to 1
	Bandwidth   *int     // bits a second; 0 is no budget
}
