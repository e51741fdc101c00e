package profile

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication/observe"
)

const (
	module = "github.com/replbench/replbench/"
	engine = module + "replication/internal/server."
	// stageLabel is the key of each sample's stage.
	stageLabel = "stage"
)

// entrances are the functions by which the harness enters what it times, with the stage that each starts in.
var entrances = map[string]string{
	module + "replication.(*Server).Tick":       "other",
	module + "replication.(*Server).Receive":    "receive",
	module + "internal/source.(*Applier).Apply": "other",
}

// stageOf returns the stage that a function runs, or nothing. Every design and the
// workers name that method after its stage. It places the samples that have no
// label: all allocations, and the time of the workers.
func stageOf(function string) string {
	method := function[strings.LastIndex(function, ".")+1:]
	if strings.HasPrefix(function, engine) && slices.Contains(results.Stages[:observe.StageDone], method) {
		return method
	}
	return ""
}

// byStage keeps the samples that are the server's. Each gets its stage as a label
// and as its root, in place of the harness's frames.
func byStage(p *pprof.Profile) *pprof.Profile {
	p.Sample = slices.DeleteFunc(p.Sample, func(s *pprof.Sample) bool { return !attribute(s) })
	for _, s := range p.Sample {
		for _, l := range s.Location { // The harness may have inlined an entrance.
			l.Line = slices.DeleteFunc(l.Line, func(line pprof.Line) bool { return inHarness(line.Function.Name) })
		}
	}
	p = p.Compact()
	f := newFrames(p)
	for _, s := range p.Sample {
		s.Location = append(s.Location, f.named("["+s.Label[stageLabel][0]+"]"))
	}
	return p
}

func inHarness(function string) bool {
	return strings.HasPrefix(function, module+"internal/measure.") || strings.HasPrefix(function, module+"internal/profile.")
}

// attribute labels a sample and cuts its stack at the entrance, and reports whether it is the server's.
func attribute(s *pprof.Sample) bool {
	names := functions(s)
	at := slices.IndexFunc(names, func(name string) bool { return entrances[name] != "" })
	if at < 0 && len(names) > 0 && strings.HasPrefix(names[len(names)-1], engine) {
		at = len(names) - 1 // a worker's goroutine
	}
	if at < 0 || slices.ContainsFunc(names[:at], inHarness) { // The second is a hook, such as the stopwatch.
		return false
	}
	stage := cmp.Or(entrances[names[at]], "other")
	for _, name := range names[:at+1] {
		stage = cmp.Or(stageOf(name), stage)
	}
	if labelled := s.Label[stageLabel]; len(labelled) > 0 {
		stage = labelled[0]
	}
	s.Label = map[string][]string{stageLabel: {stage}}
	kept := 0
	for ; at >= 0; kept++ {
		at -= len(s.Location[kept].Line)
	}
	s.Location = s.Location[:kept]
	return true
}

// Stages is a profile of the server alone, with what it covers.
type Stages struct {
	*pprof.Profile
	// Ticks is how many measured ticks the samples are from.
	Ticks int
}

// The values of a sample: its count, and its nanoseconds or bytes.
const (
	countValue = iota
	sizeValue
)

type weight [2]int64

func (s Stages) total() (sum weight) {
	for _, sample := range s.Sample {
		sum = weight{sum[countValue] + sample.Value[countValue], sum[sizeValue] + sample.Value[sizeValue]}
	}
	return sum
}

func (s Stages) each(n int64) float64 { return ratio(float64(n), float64(s.Ticks)) }

// table returns the n heaviest keys, where show gives the cells of a weight.
func (s Stages) table(header []string, n int, key func(*pprof.Sample) [2]string, show func(weight) []string) results.Grid {
	sums := map[[2]string]weight{}
	for _, sample := range s.Sample {
		k := key(sample)
		sums[k] = weight{sums[k][countValue] + sample.Value[countValue], sums[k][sizeValue] + sample.Value[sizeValue]}
	}
	keys := slices.SortedFunc(maps.Keys(sums), func(a, b [2]string) int {
		return cmp.Or(cmp.Compare(sums[b][sizeValue], sums[a][sizeValue]), slices.Compare(a[:], b[:]))
	})
	g, whole := results.Grid{Header: header}, s.total()[sizeValue]
	for _, k := range keys[:min(n, len(keys))] {
		g.Rows = append(g.Rows, slices.Concat([]string{k[0], percent(sums[k][sizeValue], whole)}, show(sums[k]), []string{k[1]}))
	}
	return g
}

// top returns a table of the stages, and one of the n heaviest functions.
func (s Stages) top(title string, n int, columns []string, show func(weight) []string) []results.Grid {
	header := slices.Concat([]string{"stage", "share"}, columns)
	stages := s.table(header, len(results.Stages), func(x *pprof.Sample) [2]string { return [2]string{x.Label[stageLabel][0]} }, show)
	stages.Title = title
	return []results.Grid{stages, s.table(append(slices.Clip(header), "function"), n, func(x *pprof.Sample) [2]string {
		return [2]string{x.Label[stageLabel][0], leaf(x)}
	}, show)}
}

var typeArguments = regexp.MustCompile(`\[.+\]`)

// leaf returns the short name of the function that a sample was in.
func leaf(s *pprof.Sample) string {
	names := functions(s)
	if names[0] == "runtime.asyncPreempt" { // It stands for the function that it interrupted.
		names = names[1:]
	}
	return path.Base(typeArguments.ReplaceAllString(names[0], "[...]"))
}

// TopCPU returns the tables of a CPU profile.
func (s Stages) TopCPU(n int) []results.Grid {
	show := func(w weight) []string { return []string{results.Show(s.each(w[sizeValue])/1e9, results.Time)} }
	total := s.total()
	return s.top(fmt.Sprintf("CPU: about %s a tick, from %d samples in %d ticks", show(total)[0], total[countValue], s.Ticks), n, []string{"time/tick"}, show)
}

// TopAllocs returns the tables of a profile of allocations.
func (s Stages) TopAllocs(n int) []results.Grid {
	show := func(w weight) []string {
		return []string{results.Number(s.each(w[countValue])), results.Number(s.each(w[sizeValue]))}
	}
	total := s.total()
	return s.top(fmt.Sprintf("Allocations: %d of %d bytes in %d ticks", total[countValue], total[sizeValue], s.Ticks), n, []string{"allocs/tick", "B/tick"}, show)
}

// Samples returns the number of samples or allocations.
func (s Stages) Samples() int64 { return s.total()[countValue] }
