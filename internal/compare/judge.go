package compare

import (
	"cmp"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/replbench/replbench/internal/results"
)

// Row is one unit of one benchmark.
type Row struct {
	Benchmark string           `json:"benchmark"`
	Unit      string           `json:"unit"`
	Better    string           `json:"better"` // lower, higher or neither
	Gates     bool             `json:"gates"`  // whether it can fail the comparison
	Old       results.Interval `json:"old"`    // medians
	New       results.Interval `json:"new"`
	// Change is new over old, less 1. It is absent if old is zero and new is not.
	Change *float64 `json:"change,omitempty"`
	// Ratio is new over old from paired rounds, if there are any. Change is then its center, less 1.
	Ratio *results.Interval `json:"ratio,omitempty"`
	// Exact says that the unit is a count that no sample disputes, so it needs no test.
	Exact     bool    `json:"exact"`
	P         float64 `json:"p"`
	Corrected float64 `json:"p_corrected"`
	Verdict   Verdict `json:"verdict"`

	direction results.Direction
	// apart says that every sample of one side is beyond every sample of the
	// other: only more samples could lower P.
	apart bool
	// sparse marks a time that has one sample a pass, where the tick has one a turn.
	// A few such samples give no useful interval, so it is open only while each pair is worse.
	sparse bool
	// leastHarm is the harm in the best pair of a sparse row.
	leastHarm float64
}

// pairing says how the samples of the two sides belong together.
type pairing int

const (
	unpaired pairing = iota
	byRound          // Every round did the same work, in a process of its own.
	byTurn           // Each turn played other ticks, in a process that stayed alive.
	byPass           // The figure is of all the turns of one pass.
)

func (r *Result) pairing(b results.Benchmark, unit string) pairing {
	switch {
	case !r.Paired:
		return unpaired
	case b.Config.Get(tookTurns.Key) != tookTurns.Value:
		return byRound
	case unit == results.Time || isStage(unit):
		return byTurn
	}
	return byPass
}

func (r *Result) addRows(p pair, before, after *results.File) {
	oldUnits, newUnits := results.UnitsOf(p.before.Samples), results.UnitsOf(p.after.Samples)
	for _, unit := range oldUnits {
		if !slices.Contains(newUnits, unit) {
			r.warnf("Some benchmarks have %s only in %s.", unit, r.Old)
			continue
		}
		row := Row{Benchmark: p.name, Unit: unit, direction: before.Better(unit)}
		if after.Units[unit].Get("better") != "" {
			row.direction = after.Better(unit)
		}
		row.Better = row.direction.String()
		row.Gates = row.direction != results.Neither && !explains(unit, oldUnits)
		declared := before.Units[unit].Get("assume") == "exact" || after.Units[unit].Get("assume") == "exact"
		olds, news := results.Values(p.before.Samples, unit), results.Values(p.after.Samples, unit)
		row.test(olds, news, declared, r.pairing(p.before, unit))
		r.Rows = append(r.Rows, row)
	}
	for _, unit := range newUnits {
		if !slices.Contains(oldUnits, unit) {
			r.warnf("Some benchmarks have %s only in %s.", unit, r.New)
		}
	}
}

// explains reports whether a unit only takes apart or restates the benchmark's
// time. Work that moves between stages is no regression.
func explains(unit string, units []string) bool {
	restates := isStage(unit) || unit == results.P50 || unit == results.Max || unit == "B/s"
	return restates && slices.Contains(units, results.Time)
}

func isStage(unit string) bool {
	return slices.ContainsFunc(results.Stages[:], func(s string) bool { return unit == results.StageUnit(s) })
}

// test sets the medians, the change and the p-value.
func (row *Row) test(before, after []float64, declaredExact bool, pairs pairing) {
	row.Old, row.New = results.Median(before), results.Median(after)
	change := 0.0
	if row.New.Center != row.Old.Center {
		change = (row.New.Center - row.Old.Center) / math.Abs(row.Old.Center)
	}
	if !math.IsInf(change, 0) {
		row.Change = &change
	}
	oldMin, oldMax := slices.Min(before), slices.Max(before)
	newMin, newMax := slices.Min(after), slices.Max(after)
	repeated := !results.IsTime(row.Unit) && min(len(before), len(after)) >= 3
	switch {
	case oldMin == oldMax && newMin == newMax && (declaredExact || repeated):
		row.Exact = true
		if change == 0 {
			row.P = 1
		}
	case pairs != unpaired && len(before) == len(after) && min(oldMin, newMin) > 0:
		row.testPairs(before, after, pairs)
	default:
		sample := func(v []float64) *benchmath.Sample { return benchmath.NewSample(v, &benchmath.DefaultThresholds) }
		row.P = benchmath.AssumeNothing.Compare(sample(before), sample(after)).P
		row.apart = oldMax < newMin || newMax < oldMin
	}
}

// leastSparse is the fewest passes from which a sparse row can raise an alarm.
const leastSparse = 4

func (row *Row) testPairs(before, after []float64, pairs pairing) {
	estimate := results.PairedRatio
	if pairs == byTurn && len(before) > 1 {
		estimate = ratioOfMeans
	}
	ratio, p := estimate(after, before)
	row.Ratio, row.P = &ratio, p
	row.Change = new(ratio.Center - 1)
	if pairs != byPass {
		return
	}
	row.sparse, row.leastHarm = true, math.Inf(1)
	for i := range before {
		row.leastHarm = min(row.leastHarm, -float64(row.direction)*(after[i]/before[i]-1))
	}
	if len(before) < leastSparse {
		row.Ratio, row.P = nil, 1
	}
}

// ratioOfMeans estimates the mean of a over the mean of b, from pairs. Nothing is
// trimmed: turns play different ticks, so a rare slow one may be the regression itself.
func ratioOfMeans(a, b []float64) (ratio results.Interval, p float64) {
	base := stat.Mean(b, nil)
	center := stat.Mean(a, nil) / base
	residuals := make([]float64, len(a))
	for i := range a {
		residuals[i] = (a[i] - center*b[i]) / base
	}
	n := float64(len(a))
	standardError := stat.StdErr(stat.StdDev(residuals, nil), n)
	t := distuv.StudentsT{Sigma: 1, Nu: n - 1}
	half := standardError * t.Quantile((1+results.Confidence)/2)
	p = 1
	if center != 1 {
		p = 2 * t.Survival(math.Abs(center-1)/standardError)
	}
	return results.Interval{Center: center, Lo: center - half, Hi: center + half, N: len(a)}, p
}

// change is signed, and infinite from a zero.
func (row *Row) change() float64 {
	if row.Change == nil {
		return math.Copysign(math.Inf(1), row.New.Center)
	}
	return *row.Change
}

// harm is the change in the direction that is worse.
func (row *Row) harm() float64 {
	if row.direction == results.Neither {
		return 0
	}
	return -float64(row.direction) * row.change()
}

// judge corrects the p-values and gives each row its verdict.
func (r *Result) judge() {
	var gating, others []*Row
	for i := range r.Rows {
		row := &r.Rows[i]
		row.Corrected = row.P
		if row.Exact {
			continue
		}
		if row.Gates {
			gating = append(gating, row)
		} else {
			others = append(others, row)
		}
	}
	correct(gating)
	correct(others)
	work := []string{results.Changes, results.Updates, results.Relevant}
	for i := range r.Rows {
		row := &r.Rows[i]
		row.Verdict = r.verdict(row)
		if (row.Verdict == Unchanged || row.Verdict == Small) && r.isOpen(row) {
			row.Verdict = Inconclusive
		}
		if row.Verdict == Changed && slices.Contains(work, row.Unit) {
			r.warnf("The work changed (%s), so read the times beside it.", row.Unit)
		}
	}
}

// correct is Benjamini and Hochberg's correction. It ranks the rows that got
// worse apart from the rest, so that improvements elsewhere never make an alarm easier.
func correct(family []*Row) {
	slices.SortStableFunc(family, func(a, b *Row) int { return cmp.Compare(a.P, b.P) })
	for _, worse := range []bool{true, false} {
		side := slices.DeleteFunc(slices.Clone(family), func(row *Row) bool { return (row.harm() > 0) != worse })
		least := 1.0
		for i, row := range slices.Backward(side) {
			least = min(least, row.P*float64(len(family))/float64(i+1))
			row.Corrected = least
		}
	}
}

func (r *Result) verdict(row *Row) Verdict {
	large := math.Abs(row.change()) > r.Threshold
	switch {
	case row.Corrected > r.Alpha:
		if !row.Exact && !row.sparse && (leastP(row.Old.N, row.New.N) > r.Alpha || row.apart && large) {
			return TooFew
		}
		return Unchanged
	case !large:
		return Small
	case row.direction == results.Neither:
		return Changed
	case row.harm() < 0:
		return Better
	case row.Gates:
		return Regression
	}
	return Worse
}

// leastP is the p-value of the U test when samples of these sizes do not overlap.
func leastP(n1, n2 int) float64 {
	return 2 * math.Exp(-combin.LogGeneralizedBinomial(float64(n1+n2), float64(n1)))
}
