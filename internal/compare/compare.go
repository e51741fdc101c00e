// Package compare answers "did my change regress?" for any Go benchmarks: from
// two files with [Files], or by building and interleaving two revisions with [Git].
package compare

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

// Options sets the gate.
type Options struct {
	Threshold float64 // the least change that counts, as a fraction
	Alpha     float64 // the chance of a false alarm over all the comparisons together
}

// Verdict is the judgement of one row, or of the whole comparison.
type Verdict string

// The verdicts.
const (
	Regression Verdict = "regression"
	// Worse is in a unit that explains the figures and never fails the gate, such as one stage's time.
	Worse   Verdict = "worse"
	Better  Verdict = "better"
	Changed Verdict = "changed" // in a unit with no better direction
	// Small is significant, and within the threshold.
	Small     Verdict = "within threshold"
	Unchanged Verdict = "no significant change"
	TooFew    Verdict = "too few samples to judge"
	Pass      Verdict = "no regression" // of the whole comparison
)

// Result is a comparison. It is also the JSON form.
type Result struct {
	Format    int     `json:"format"`
	Old       string  `json:"old"`
	New       string  `json:"new"`
	Threshold float64 `json:"threshold"`
	Alpha     float64 `json:"alpha"`
	Paired    bool    `json:"paired"`
	// Verdict is Regression, Pass, or TooFew if a regression cannot be told from noise.
	Verdict  Verdict  `json:"verdict"`
	Rows     []Row    `json:"rows"`
	OnlyOld  []string `json:"only_old"`
	OnlyNew  []string `json:"only_new"`
	Warnings []string `json:"warnings"`
}

// Files compares two benchmark files or result folders.
func Files(oldPath, newPath string, o Options) (*Result, error) {
	before, oldRun, err := open(oldPath)
	if err != nil {
		return nil, err
	}
	after, newRun, err := open(newPath)
	if err != nil {
		return nil, err
	}
	r, err := compare(before, after, o, false)
	if err == nil && oldRun != nil && newRun != nil {
		r.warnOfSettings(oldRun, newRun)
	}
	return r, err
}

func open(path string) (*results.File, *results.Run, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		f, err := results.ReadFile(path)
		return f, nil, err
	}
	run, err := results.Read(path)
	if err != nil {
		return nil, nil, err
	}
	f := run.Bench()
	f.Name = path
	if len(f.Benchmarks) == 0 {
		return nil, nil, fmt.Errorf("%s has no benchmark results; give a folder that `replbench run` wrote", path)
	}
	return f, run, nil
}

// compare judges the benchmarks that both files have. If paired, sample i of one
// file ran next to sample i of the other.
func compare(before, after *results.File, o Options, paired bool) (*Result, error) {
	r := &Result{Format: 1, Old: before.Name, New: after.Name, Threshold: o.Threshold, Alpha: o.Alpha, Paired: paired,
		OnlyOld: []string{}, OnlyNew: []string{}, Warnings: append([]string{}, results.Cautions(before, after)...)}
	for _, p := range r.match(before.Benchmarks, after.Benchmarks) {
		r.warnOfConfig(p)
		r.addRows(p, before, after)
	}
	if len(r.Rows) == 0 {
		return nil, fmt.Errorf("%s and %s have no benchmark and unit in common: one starts with %q, the other with %q",
			r.Old, r.New, before.Benchmarks[0].Name, after.Benchmarks[0].Name)
	}
	if !slices.ContainsFunc(r.Rows, func(row Row) bool { return row.Gates }) {
		return nil, fmt.Errorf("nothing to judge: no unit is known to be better higher or lower; add a line such as \"Unit %s better=lower\"", r.Rows[0].Unit)
	}
	r.judge()
	return r, nil
}

// pair is one benchmark in both files.
type pair struct {
	name          string
	before, after results.Benchmark
}

func bareName(b results.Benchmark) string {
	_, _, procs := results.ParseName(b.Name)
	return strings.TrimSuffix(b.Name, procs)
}

// match pairs benchmarks by name and package, and lists the rest. Other
// configuration is ignored, and so is GOMAXPROCS where it is the only difference.
func (r *Result) match(before, after []results.Benchmark) []pair {
	olds, news := map[string][]results.Benchmark{}, map[string][]int{}
	for _, b := range before {
		olds[bareName(b)] = append(olds[bareName(b)], b)
	}
	for i, b := range after {
		news[bareName(b)] = append(news[bareName(b)], i)
	}
	packages := results.GroupBy(slices.Concat(before, after), func(b results.Benchmark) string { return b.Config.Get("pkg") })
	packages = slices.DeleteFunc(packages, func(g []results.Benchmark) bool { return g[0].Config.Get("pkg") == "" })
	display := func(b results.Benchmark) string {
		if pkg := b.Config.Get("pkg"); len(packages) > 1 && pkg != "" {
			return pkg + "." + b.Name
		}
		return b.Name
	}
	var pairs []pair
	oneMachineEach := !mixedProcs(before) && !mixedProcs(after)
	taken := make([]bool, len(after))
	for _, b := range before {
		candidates := news[bareName(b)]
		alone := len(candidates) == 1 && len(olds[bareName(b)]) == 1 && oneMachineEach
		at := slices.IndexFunc(candidates, func(i int) bool {
			p, q := b.Config.Get("pkg"), after[i].Config.Get("pkg")
			return !taken[i] && (p == q || p == "" || q == "") && (alone || b.Name == after[i].Name)
		})
		if at < 0 {
			r.OnlyOld = append(r.OnlyOld, display(b))
			continue
		}
		taken[candidates[at]] = true
		pairs = append(pairs, pair{display(b), b, after[candidates[at]]})
	}
	for i, b := range after {
		if !taken[i] {
			r.OnlyNew = append(r.OnlyNew, display(b))
		}
	}
	return pairs
}

// mixedProcs reports whether the names end in different numbers, which then
// cannot be one machine's GOMAXPROCS.
func mixedProcs(benchmarks []results.Benchmark) bool {
	suffix := benchmarks[0].Name[len(bareName(benchmarks[0])):]
	return slices.ContainsFunc(benchmarks, func(b results.Benchmark) bool { return b.Name[len(bareName(b)):] != suffix })
}

func (r *Result) warnf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Warnings, text) {
		r.Warnings = append(r.Warnings, text)
	}
}

func (r *Result) warnOfConfig(p pair) {
	if a, b := p.before.Name, p.after.Name; a != b {
		n := len(bareName(p.before))
		r.warnf("The names end in %q and %q, so GOMAXPROCS differs.", a[n:], b[n:])
	}
	_, labels, _ := results.ParseName(p.before.Name)
	workload := labels.Get("workload")
	for _, c := range p.before.Config {
		switch now := p.after.Config.Get(c.Key); {
		case now == "" || now == c.Value:
		case c.Key == "scenario" || c.Key == results.ScenarioKey(workload) || workload == "" && strings.HasPrefix(c.Key, "scenario"):
			r.warnf("The scenario itself changed (%s: %s, now %s), so the two sides did different work.", c.Key, c.Value, now)
		case c.Key == "goos" || c.Key == "goarch":
			r.warnf("Results come from different systems: %s %s, now %s.", c.Key, c.Value, now)
		}
	}
}

func (r *Result) warnOfSettings(before, after *results.Run) {
	for _, key := range results.Varying([]results.Labels{before.Settings, after.Settings}) {
		r.warnf("The setting %s changed from %q to %q.", key, before.Settings.Get(key), after.Settings.Get(key))
	}
	for _, a := range before.Workloads {
		for _, b := range after.Workloads {
			if a.Name == b.Name && (a.Warmup != b.Warmup || a.Ticks != b.Ticks) {
				r.warnf("Different ticks of %s were measured: %d after %d of warm-up, now %d after %d.", a.Name, a.Ticks, a.Warmup, b.Ticks, b.Warmup)
			}
		}
	}
	if before.Method.Paced != after.Method.Paced {
		r.warnf("Only one of the runs was paced.")
	}
}
