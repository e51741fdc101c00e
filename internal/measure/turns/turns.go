// Package turns lets `compare --git` keep a benchmark of package lab alive in a
// process of each revision, and have the two take turns every few ticks.
//
//  1. With [Variable] set to [List], the benchmark measures nothing, and reports
//     [Version] in the unit [Unit]. That shows which benchmarks can take turns.
//  2. With the variable set to [Play], it calls [Serve], which reads one [Request]
//     a line from standard input, and answers each with one [Reply].
//  3. [Pass] plays up to the first measured tick. The first pass also audits.
//  4. [Turn] plays one slice of ticks. The reply to the last one has the figures.
//
// The two ends come from different revisions, so any change here needs a new Version.
package turns

import "github.com/replbench/replbench/internal/results"

// These tell a benchmark that compare runs it, and tell compare what the benchmark can do.
const (
	Variable = "REPLBENCH_COMPARE"
	List     = "list"
	Play     = "play"
	Unit     = "turns-version"
	Version  = 1
)

// Request is what the benchmark is to do next.
type Request string

// The requests. Profile plays a whole pass under the CPU profiler.
const (
	Pass    Request = "pass"
	Turn    Request = "turn"
	Profile Request = "profile"
)

// Marker comes before the JSON of a Reply, since the benchmark may print too.
const Marker = "replbench-reply "

// StageLabel is the key of a profile sample's stage. Samples outside the timer have none.
const StageLabel = "stage"

// Reply answers a Request. An empty one says that the benchmark waits for its turn.
type Reply struct {
	// Slices has the mean time of a tick and of its stages, for each turn of a finished pass.
	Slices []results.Sample
	// Whole has the other figures of that pass.
	Whole results.Sample
	// Profile is in pprof's format.
	Profile []byte
}
