// Package compare answers "did my change regress?" for any Go benchmarks: from
// two files with [Files], or by building and interleaving two revisions with [Git].
package compare

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/replbench/replbench/internal/results"
)

// Options sets the gate.
type Options struct {
	Threshold float64 // the least change that counts, as a fraction
	Alpha     float64 // the chance of a false alarm over all the comparisons together
	// Ignore lists the configuration keys that do not keep results apart.
	Ignore []string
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
	// Inconclusive is no alarm, but too noisy to rule a regression out.
	Inconclusive Verdict = "inconclusive"
	Pass         Verdict = "no regression" // of the whole comparison
	// Incomplete is of the whole comparison, when a benchmark ran and cannot be compared.
	Incomplete Verdict = "incomplete"
)

// Result is a comparison. It is also the JSON form.
type Result struct {
	Format    int     `json:"format"`
	Old       string  `json:"old"`
	New       string  `json:"new"`
	Threshold float64 `json:"threshold"`
	Alpha     float64 `json:"alpha"`
	Paired    bool    `json:"paired"`
	// Verdict is the first that holds of Incomplete, Regression, TooFew, Inconclusive and Pass.
	Verdict Verdict `json:"verdict"`
	// ToDecide says what would settle a verdict of Incomplete, TooFew or Inconclusive.
	ToDecide string `json:"to_decide,omitempty"`
	// Lost describes the results that make the comparison Incomplete.
	Lost     []string `json:"lost,omitempty"`
	Causes   []Cause  `json:"causes,omitempty"`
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
	before.Ignore(o.Ignore...)
	after.Ignore(o.Ignore...)
	r := &Result{
		Format: 1, Old: before.Name, New: after.Name, Threshold: o.Threshold, Alpha: o.Alpha, Paired: paired,
		OnlyOld: []string{}, OnlyNew: []string{}, Warnings: append([]string{}, results.Cautions(before, after)...),
		Lost: slices.Concat(before.Lost, after.Lost),
	}
	for _, p := range r.match(before, after) {
		r.warnOfConfig(p)
		r.addRows(p, before, after)
	}
	if len(r.Rows) == 0 && len(r.Lost) > 0 {
		return nil, errors.New(r.Lost[0])
	}
	if len(r.Rows) == 0 {
		return nil, fmt.Errorf("%s and %s have no benchmark and unit in common: one starts with %q, the other with %q",
			r.Old, r.New, before.Benchmarks[0].Name, after.Benchmarks[0].Name)
	}
	if !slices.ContainsFunc(r.Rows, func(row Row) bool { return row.Gates }) {
		return nil, fmt.Errorf("nothing to judge: no unit is known to be better higher or lower; "+
			"add a line such as \"Unit %s better=lower\"", r.Rows[0].Unit)
	}
	r.judge()
	r.conclude()
	r.findStages()
	return r, nil
}
