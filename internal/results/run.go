// Package results is the form of a run in memory and on disk, the Go benchmark
// format in and out, and the statistics that every other part of the lab shares.
//
// A measurer fills in a [Run] and calls [Run.Analyze], which derives the ratios,
// the verdicts and the standard notes. [Run.Write] and [Read] store and load it,
// [Merge] joins shards, and [Run.Table] prints it.
package results

import "time"

// Format is the version of the result folder that this package writes.
const Format = 1

// Run is everything that one command measured. Samples are stored in bench.txt,
// ticks in ticks.csv, and the rest in run.json.
type Run struct {
	Command string    `json:"command,omitempty"` // what reproduces the run
	Started time.Time `json:"started,omitzero"`
	Machine Machine   `json:"machine"`
	Method  Method    `json:"method"`
	// Settings are those that all variants share, such as link=broadband.
	Settings Labels `json:"settings,omitempty"`
	// Config holds the settings that are not the default, as ConfigLines writes them.
	Config    Labels     `json:"config,omitempty"`
	Workloads []Workload `json:"workloads,omitempty"`
	Shard     Shard      `json:"shard,omitzero"`
	// Variants are in the user's order: the first of each [Labels.Group] is its baseline.
	Variants []Variant  `json:"variants"`
	Maps     []WorldMap `json:"maps,omitempty"`
	Capacity []Capacity `json:"capacity,omitempty"`
	// Failures are the cells that are not among the Variants, because they failed.
	Failures []Failure `json:"failures,omitempty"`
	// Notes holds the measurer's own remarks; Analyze adds the standard ones.
	Notes []Note `json:"notes,omitempty"`
	// Extra holds the other lines of bench.txt, such as kernel benchmarks and peers.
	Extra []Benchmark `json:"-"`

	Ratios   []Ratio   `json:"ratios,omitempty"`   // set by Analyze
	Verdicts []Verdict `json:"verdicts,omitempty"` // set by Analyze
}

// Machine is where a run was measured.
type Machine struct {
	CPU     string   `json:"cpu"` // as `go test` prints it
	Cores   int      `json:"cores,omitempty"`
	Tiers   []string `json:"tiers,omitempty"`
	OS      string   `json:"goos"`
	Arch    string   `json:"goarch"`
	Go      string   `json:"go,omitempty"`
	Version string   `json:"replbench,omitempty"`
}

// Method is how a run was measured.
type Method struct {
	Count      int  `json:"count"`                 // samples of each variant
	SliceTicks int  `json:"slice_ticks,omitempty"` // ticks that a variant runs before the next takes its turn
	Paced      bool `json:"paced,omitempty"`       // ticks ran in real time
	// Clock is "cpu" if times are CPU time, and empty if they are time on the wall.
	Clock string `json:"clock,omitempty"`
}

// Workload describes one source.
type Workload struct {
	Name        string  `json:"name"` // the value of its variants' workload label
	Hash        string  `json:"hash"` // of the scenario or the trace
	Description string  `json:"description,omitempty"`
	Synthetic   bool    `json:"synthetic"` // generated or tiled, not recorded
	TickRate    float64 `json:"tick_rate"` // Hz
	Warmup      int     `json:"warmup"`    // ticks
	Ticks       int     `json:"ticks"`     // measured in each sample
}

// Shard is part Index, from 1, of a matrix split Count ways. Zero is the whole.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Variant is one cell of the matrix.
type Variant struct {
	// Labels are workload, engine and kernels, then each axis that varies.
	Labels      Labels `json:"labels"`
	Connections int    `json:"connections"`
	PacketHash  string `json:"packet_hash,omitempty"`
	CPU         string `json:"cpu,omitempty"` // set by Merge, where it is not the run's
	// Adapter is nil unless the engine ran in another process.
	Adapter *Adapter `json:"adapter,omitempty"`
	// Unequal says what part of the workload this variant does not carry. If it
	// is set, the variant is in no ratio and no verdict.
	Unequal string    `json:"unequal,omitempty"`
	Quality []Quality `json:"quality,omitempty"`

	// TickRate is in Hz, and Cap is the link's budget for one client in bits a second,
	// or zero for none. Results of the first release have neither.
	TickRate float64 `json:"tick_rate,omitempty"`
	Cap      int     `json:"cap,omitempty"`
	// Checks has one entry for each requirement, in the order in which they were given.
	Checks  []Check  `json:"checks,omitempty"`
	Clients []Client `json:"clients,omitempty"`
	// Bytes splits Payload by class and field, largest first.
	Bytes []FieldBytes `json:"bytes,omitempty"`
	// Kernels has an entry for each kernel and size of batch that was timed alone.
	Kernels []KernelTime `json:"kernels,omitempty"`

	Steady []Sample `json:"-"` // the lines of BenchmarkTick
	Join   []Sample `json:"-"` // the lines of BenchmarkJoin
	Ticks  []Tick   `json:"-"` // the rows of ticks.csv
}

// Tick is one server tick of one sample.
type Tick struct {
	Sample int // from 0
	// Slice numbers, from 1 in each sample, the turn in which the tick ran. The
	// variants of a group run a slice back to back. Zero means not interleaved.
	Slice  int
	Tick   int
	Warmup bool                 // not part of the steady figures
	Stages [len(Stages)]float64 // seconds, in the order of Stages
	// Bytes, as a mean over the clients.
	Payload, Wire, Up float64
	Changes, Updates  int
	Limited           int // connections whose budget held something back
}

// Seconds is the whole tick.
func (t Tick) Seconds() (sum float64) {
	for _, s := range t.Stages {
		sum += s
	}
	return sum
}

// NoteKind lets a script tell notes apart.
type NoteKind string

// The kinds of note. Analyze derives all but Remark and Warning.
const (
	Remark          NoteKind = "remark"
	Warning         NoteKind = "warning"
	Synthetic       NoteKind = "synthetic"
	BudgetIdle      NoteKind = "budget-never-binds"
	UnequalWork     NoteKind = "unequal-work"
	ReplicationOnly NoteKind = "replication-only"
	Designs         NoteKind = "designs"
	FewSamples      NoteKind = "few-samples"
	NothingSeen     NoteKind = "nothing-seen"
	FailedCell      NoteKind = "failed"
)

// Note is a sentence that travels with the results.
type Note struct {
	Kind NoteKind `json:"kind"`
	Text string   `json:"text"`
}

// Ratio is a baseline's time over a variant's, from interleaved slices: above 1,
// the variant is faster.
type Ratio struct {
	Base    string   `json:"base"` // as Labels.String gives it
	Variant string   `json:"variant"`
	Unit    string   `json:"unit"` // Time or a StageUnit
	Speedup Interval `json:"speedup"`
}

// Verdict compares a variant's bytes or quality with its baseline's, seed by seed.
type Verdict struct {
	Base    string `json:"base"` // as Labels.String gives it, without the seed
	Variant string `json:"variant"`
	Unit    string `json:"unit"`
	Seeds   int    `json:"seeds"`
	Wins    int    `json:"wins"` // seeds on which the variant is better
	Losses  int    `json:"losses"`
	// BaseMean is the baseline's mean over the seeds, and Difference the variant's less that.
	BaseMean   float64  `json:"base_mean"`
	Difference Interval `json:"difference"`
	Outcome    string   `json:"outcome"` // better, worse, same (within 1%), unclear or "one seed"
}

// WorldMap is the world from above at one tick, with one client's scope.
type WorldMap struct {
	Workload string     `json:"workload"`
	Tick     int        `json:"tick"`
	Viewer   Point      `json:"viewer"`
	Classes  []MapClass `json:"classes"`
}

// Point is x and y in metres.
type Point [2]float32

// MapClass holds the positions of one class. Write thins Outside to a few
// thousand points in all, and keeps all of Inside.
type MapClass struct {
	Name    string  `json:"name"`
	Inside  []Point `json:"inside,omitempty"` // in the client's scope
	Outside []Point `json:"outside,omitempty"`
}
