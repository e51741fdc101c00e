package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

// Cause says where a benchmark that regressed spends its extra time.
type Cause struct {
	Benchmark string   `json:"benchmark"`
	Stages    []Growth `json:"stages,omitempty"`
	Functions []Growth `json:"functions,omitempty"`
	// Samples counts those of both CPU profiles, if there are any.
	Samples int `json:"profile_samples,omitempty"`
}

// Growth is the time that a stage or a function gained, as a fraction of the benchmark's old time.
type Growth struct {
	Name  string  `json:"name"`
	Share float64 `json:"share"`
}

// largest keeps the growths that explain at least a tenth of a change, in order.
func largest(growths []Growth, change float64) []Growth {
	growths = slices.DeleteFunc(growths, func(g Growth) bool { return g.Share < change/10 })
	slices.SortFunc(growths, func(a, b Growth) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Name, b.Name))
	})
	return growths[:min(len(growths), 5)]
}

// slower returns the regressions in time, the worst first.
func (r *Result) slower() []Row {
	rows := slices.DeleteFunc(slices.Clone(r.Rows), func(row Row) bool {
		return row.Verdict != Regression || row.Unit != results.Time || row.Change == nil
	})
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(b.harm(), a.harm()) })
	return rows
}

// findStages names the stages that grew significantly, for each tick that regressed.
func (r *Result) findStages() {
	for _, whole := range r.slower() {
		var stages []Growth
		for _, row := range r.Rows {
			if row.Benchmark != whole.Benchmark || !isStage(row.Unit) || row.Corrected > r.Alpha {
				continue
			}
			gained := row.New.Center
			if row.Change != nil {
				gained = *row.Change * row.Old.Center
			}
			stages = append(stages,
				Growth{strings.TrimSuffix(row.Unit, results.StageUnit("")), gained / whole.Old.Center})
		}
		if stages = largest(stages, whole.harm()); len(stages) > 0 {
			r.cause(whole.Benchmark).Stages = stages
		}
	}
}

// cause returns a benchmark's entry in Causes, which it adds if there is none.
func (r *Result) cause(benchmark string) *Cause {
	at := slices.IndexFunc(r.Causes, func(c Cause) bool { return c.Benchmark == benchmark })
	if at < 0 {
		at = len(r.Causes)
		r.Causes = append(r.Causes, Cause{Benchmark: benchmark})
	}
	return &r.Causes[at]
}

func (c *Cause) sentences() []string {
	list := func(growths []Growth) string {
		var items []string
		for _, g := range growths {
			items = append(items, fmt.Sprintf("%s %+.1f%%", g.Name, g.Share*100))
		}
		return strings.Join(items, ", ")
	}
	lines := []string{"What grew in " + c.Benchmark + ", as a share of its old time:"}
	if len(c.Stages) > 0 {
		lines = append(lines, "Stages: "+list(c.Stages))
	}
	if len(c.Functions) > 0 {
		lines = append(lines, fmt.Sprintf("Functions, from %d CPU samples: %s", c.Samples, list(c.Functions)))
	} else if c.Samples > 0 {
		lines = append(lines,
			fmt.Sprintf("No function stands out in %d CPU samples. A longer --profile-time takes more.", c.Samples))
	}
	return lines
}
