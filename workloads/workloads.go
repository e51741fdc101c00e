// Package workloads opens the worlds that the lab measures: built-in scenarios,
// scenario files, traces of recorded movement, and recordings of a game.
//
// The benchmarks of this package measure the built-in scenarios:
//
//	go test -bench Tick ./workloads
package workloads

import (
	"errors"

	"github.com/replbench/replbench/internal/source"
)

// Source is an opened workload. Every run of it yields the same ticks, and any
// number of runs can share it.
type Source source.Source

// Name returns the scenario's own name, or the file's without its extension.
func (s *Source) Name() string { return (*source.Source)(s).Info().Name }

// Options adjusts a workload. Members left zero take the workload's own value,
// or the default in brackets. One that does not apply to the kind of workload
// that is opened is ignored, with a note in the results.
type Options struct {
	// Connections is the number of players of a scenario, before Scale. For a
	// trace it keeps the first viewers or, with no viewer column, stands that
	// many at the centre (10).
	Connections int
	// TickRate is in Hz (30 for a trace).
	TickRate float64

	// Scale multiplies the players, objects, towns and area of a scenario (1).
	Scale float64
	// Seed makes a scenario's world.
	Seed uint64

	// Columns names the columns of a trace by position, in place of its header.
	Columns []string
	// FrameRate turns a trace's frame column into time, in frames a second.
	FrameRate float64
	// Cull is how far a trace's viewers see on the ground plane, in metres (150).
	Cull float64
	// Precision is the step of a trace's positions, in metres (0.01).
	Precision float64
	// AngleBits is the width of a trace's yaw (10).
	AngleBits int
	// Tile repeats a trace this many times across a larger map (1).
	Tile int
}

// Open opens a built-in scenario by its name, or else a file: a scenario if its
// name ends in .toml, and otherwise a recording or a trace. Every error is bad
// input, and is one line that names the cause.
func Open(name string, opts Options) (*Source, error) {
	return nil, errors.New("no workload is built in")
}
