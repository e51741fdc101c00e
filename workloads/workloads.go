// Package workloads opens the worlds that the lab measures: built-in scenarios,
// scenario files, traces of recorded movement, and recordings of a game.
//
// The benchmarks of this package measure the built-in scenarios:
//
//	go test -bench Tick ./workloads
package workloads

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/workloads/internal/scenario"
	"github.com/replbench/replbench/workloads/internal/trace"
)

// Source is an opened workload. Every run of it yields the same ticks, and any
// number of runs can share it.
type Source source.Source

// Name returns the built-in scenario's name, or the file's without its extension.
func (s *Source) Name() string { return (*source.Source)(s).Info().Name }

// Options adjusts a workload. Members left zero take the workload's own value,
// or the default in brackets. One that does not apply to the kind of workload
// that is opened is ignored, with a note in the results.
type Options struct {
	// Connections is the number of players of a scenario, at any Scale. For a
	// trace it keeps the first viewers or, with no viewer column, stands that
	// many at the centre (10). For a recording it keeps the first to join.
	Connections int
	// TickRate is in Hz (30 for a trace).
	TickRate float64

	// Scale multiplies the players, objects, towns and area of a scenario (1).
	Scale float64
	// Seed makes a scenario's world, and the link's losses.
	Seed uint64
	// Set replaces values of a scenario, each as in "Projectile.cull=80". docs/scenarios.md
	// describes the paths. For any other kind of workload it is an error.
	Set []string

	// Columns names the columns of a trace by position, in place of its header,
	// or chooses some of them by name, as in "id=player".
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
	// Unit is that of a trace's positions: m, cm, mm, km, ft, yd, or deg for
	// longitude and latitude (what the header says, or else m).
	Unit string
	// DateOrder is dmy or mdy, for a trace with dates such as 01/02/2026.
	DateOrder string
}

// check refuses a value that no workload takes. It names each option by its flag.
func (o *Options) check() error {
	for _, v := range []struct {
		flag          string
		value, lo, hi float64
	}{
		{"--connections", float64(o.Connections), 1, scenario.MaxPlayers},
		{"--tick-rate", o.TickRate, 1, 1000},
		{"--scale", o.Scale, 0.001, 10000},
		{"--frame-rate", o.FrameRate, 0.001, 1e9},
		{"--cull", o.Cull, 0.01, 1e6},
		{"--precision", o.Precision, 1e-6, 1e3},
		{"--angle-bits", float64(o.AngleBits), 2, 20},
		{"--tile", float64(o.Tile), 1, 1 << 20},
	} {
		if v.value != 0 && !(v.value >= v.lo && v.value <= v.hi) {
			return fmt.Errorf("%s %.10g is out of range: give %.10g to %.10g", v.flag, v.value, v.lo, v.hi)
		}
	}
	if o.Unit != "" && !slices.Contains(trace.Units, o.Unit) {
		return fmt.Errorf("unknown --unit %q: choose from %s", o.Unit, strings.Join(trace.Units, ", "))
	}
	if o.DateOrder != "" && !slices.Contains(trace.DateOrders, o.DateOrder) {
		return fmt.Errorf("unknown --date-order %q: choose from %s", o.DateOrder, strings.Join(trace.DateOrders, ", "))
	}
	return nil
}

// kind is a kind of workload.
type kind string

const (
	scenarioKind  kind = "scenario"
	traceKind     kind = "trace"
	recordingKind kind = "recording"
)

// ignored returns a note on the options that are set and do not apply to a kind of workload.
func (o *Options) ignored(k kind) []string {
	var flags []string
	for _, v := range []struct {
		flag         string
		set, applies bool
	}{
		{"--tick-rate", o.TickRate != 0, k != recordingKind},
		{"--scale", o.Scale != 0 && o.Scale != 1, k == scenarioKind},
		{"--columns", len(o.Columns) > 0, k == traceKind},
		{"--frame-rate", o.FrameRate != 0, k == traceKind},
		{"--unit", o.Unit != "", k == traceKind},
		{"--date-order", o.DateOrder != "", k == traceKind},
		{"--cull", o.Cull != 0, k == traceKind},
		{"--precision", o.Precision != 0, k == traceKind},
		{"--angle-bits", o.AngleBits != 0, k == traceKind},
		{"--tile", o.Tile > 1, k == traceKind},
	} {
		if v.set && !v.applies {
			flags = append(flags, v.flag)
		}
	}
	if flags == nil {
		return nil
	}
	return []string{fmt.Sprintf("ignored for a %s: %s", k, strings.Join(flags, ", "))}
}
