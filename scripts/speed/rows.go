package main

import (
	"strings"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/workloads"
)

// schedule is how many ticks each phase of a comparison has. The rows that share one are measured together.
type schedule struct {
	name                 string
	warmup, timed, audit int
	// rounds is how many times the whole is repeated for each -count. Zero means once.
	rounds int
}

// side is one engine on one world.
type side struct {
	program string // It is revision or tree.
	source  string
	// flag and value are one further flag of `replbench run`.
	flag, value string
}

// The two programs that scripts/speed.sh builds.
const (
	revision = "revision"
	tree     = "tree"
)

// row is one line of the table: how many times as fast subject is as baseline, in a unit of time.
type row struct {
	name              string
	schedule          schedule
	baseline, subject side
	unit              string
}

// The schedules have each world's own warm-up and measured ticks, except that a
// trace keeps its last ticks for the audit, and scale10 measures a fifth of royale's.
var (
	royale    = schedule{name: "royale", warmup: 120, timed: 300, audit: 60}
	joining   = schedule{name: "joining", timed: 120, rounds: 10}
	endgame   = schedule{name: "endgame", warmup: 450, timed: 150, audit: 30}
	crowd     = schedule{name: "crowd", warmup: 120, timed: 60, audit: 10}
	yardstick = schedule{name: "the yardstick", warmup: 60, timed: 250, audit: 30}
	drop      = schedule{name: "drop", timed: 450, audit: 30}
	scale10   = schedule{name: "scale10", warmup: 120, timed: 60, audit: 10}
	churn     = schedule{name: "churn", warmup: 120, timed: 300, audit: 30}
)

var rows = []row{
	acrossRevisions("royale", royale, side{source: "royale"}),
	acrossRevisions("endgame", endgame, side{source: "endgame"}),
	acrossRevisions("crowd", crowd, side{source: "crowd"}),
	acrossRevisions("spread", yardstick, side{source: "spread.csv"}),
	acrossRevisions("clustered", yardstick, side{source: "clustered.csv"}),
	acrossRevisions("drop", drop, side{source: "drop"}),
	acrossRevisions("scale10", scale10, side{source: "royale", flag: "scale", value: "10"}),
	acrossRevisions("join", joining, side{source: "royale"}).in(results.Max),
	acrossRevisions("churn", churn, side{source: "churn"}),
	acrossRevisions("mobile", royale, side{source: "royale", flag: "link", value: "mobile"}),
	acrossRevisions("hostile", royale, side{source: "royale", flag: "link", value: "hostile"}),
	acrossRevisions("error", royale, side{source: "royale", flag: "priority", value: "error"}),
	acrossRevisions("decode", royale, side{source: "royale"}).in(results.ClientTime),
	acrossRevisions("legacy", royale, side{source: "royale", flag: "engine", value: "legacy"}),
	acrossRevisions("graph", royale, side{source: "royale", flag: "engine", value: "graph"}),
	acrossRevisions("snapshot", royale, side{source: "royale", flag: "engine", value: "snapshot"}),

	withinTree("royale-scalar", royale, "kernels", "scalar"),
	withinTree("endgame-scalar", endgame, "kernels", "scalar"),
	withinTree("crowd-scalar", crowd, "kernels", "scalar"),
	withinTree("royale-legacy", royale, "engine", "legacy"),
	withinTree("royale-graph", royale, "engine", "graph"),
	withinTree("royale-snapshot", royale, "engine", "snapshot"),
	withinTree("workers", crowd, "workers", "2").reversed(),
	{"idle", royale, side{program: tree, source: "royale"}, side{program: tree, source: "idle"}, results.Time},
}

// acrossRevisions compares the revision with the tree.
func acrossRevisions(name string, s schedule, world side) row {
	r := row{name, s, world, world, results.Time}
	r.baseline.program = revision
	r.subject.program = tree
	return r
}

// withinTree compares the tree with a flag to the tree without it, on the world that the schedule is named for.
func withinTree(name string, s schedule, flag, value string) row {
	return row{name, s, side{tree, s.name, flag, value}, side{program: tree, source: s.name}, results.Time}
}

func (r row) in(unit string) row {
	r.unit = unit
	return r
}

func (r row) reversed() row {
	r.baseline, r.subject = r.subject, r.baseline
	return r
}

// matrix has the members of the release's measure.Matrix that a side needs.
type matrix struct {
	Sources []string
	Axes    map[string][]string
	Open    workloads.Options
}

func (s side) matrix() matrix {
	m := matrix{Sources: []string{s.source}, Axes: map[string][]string{}}
	if s.flag != "" {
		m.Axes[s.flag] = []string{s.value}
	}
	if s.yardstick() != "" {
		m.Axes["link"] = []string{"perfect"}
		m.Axes["priority"] = []string{"flat"}
		m.Open = workloads.Options{Precision: 0.0382, AngleBits: 16}
	}
	return m
}

// yardstick returns the name of the side's world in scripts/yardstick, or nothing for a built-in scenario.
func (s side) yardstick() string {
	name, isTrace := strings.CutSuffix(s.source, ".csv")
	if !isTrace {
		return ""
	}
	return name
}
