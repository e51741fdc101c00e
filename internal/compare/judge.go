package compare

import (
	"cmp"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
	"gonum.org/v1/gonum/stat/combin"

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
		row.Better, row.Gates = row.direction.String(), row.direction != results.Neither && !explains(unit, oldUnits)
		declared := before.Units[unit].Get("assume") == "exact" || after.Units[unit].Get("assume") == "exact"
		row.test(results.Values(p.before.Samples, unit), results.Values(p.after.Samples, unit), declared, r.Paired)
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
	isStage := slices.ContainsFunc(results.Stages[:], func(s string) bool { return unit == results.StageUnit(s) })
	return (isStage || unit == results.P50 || unit == results.Max || unit == "B/s") && slices.Contains(units, results.Time)
}

// test sets the medians, the change and the p-value.
func (row *Row) test(before, after []float64, declaredExact, paired bool) {
	row.Old, row.New = results.Median(before), results.Median(after)
	change := 0.0
	if row.New.Center != row.Old.Center {
		change = (row.New.Center - row.Old.Center) / math.Abs(row.Old.Center)
	}
	if !math.IsInf(change, 0) {
		row.Change = &change
	}
	oldMin, oldMax, newMin, newMax := slices.Min(before), slices.Max(before), slices.Min(after), slices.Max(after)
	repeated := !results.IsTime(row.Unit) && min(len(before), len(after)) >= 3
	switch {
	case oldMin == oldMax && newMin == newMax && (declaredExact || repeated):
		if row.Exact = true; change == 0 {
			row.P = 1
		}
	case paired && len(before) == len(after) && min(oldMin, newMin) > 0:
		ratio, p := results.PairedRatio(after, before)
		row.Ratio, row.P, change = &ratio, p, ratio.Center-1
	default:
		sample := func(v []float64) *benchmath.Sample { return benchmath.NewSample(v, &benchmath.DefaultThresholds) }
		row.P = benchmath.AssumeNothing.Compare(sample(before), sample(after)).P
		row.apart = oldMax < newMin || newMax < oldMin
	}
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

// judge corrects the p-values and gives the verdicts.
func (r *Result) judge() {
	var gating, others []*Row
	for i := range r.Rows {
		row := &r.Rows[i]
		if row.Corrected = row.P; row.Exact {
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
	judged, doubtful := 0, 0
	r.Verdict = Pass
	for i := range r.Rows {
		row := &r.Rows[i]
		row.Verdict = r.verdict(row)
		switch {
		case row.Verdict == Regression:
			r.Verdict = Regression
		case row.Verdict == Changed && slices.Contains([]string{results.Changes, results.Updates, results.Relevant}, row.Unit):
			r.warnf("The work changed (%s), so read the times beside it.", row.Unit)
		case row.Gates && row.Verdict == TooFew && row.harm() > r.Threshold:
			doubtful++
		case row.Gates && row.Verdict != TooFew && !row.Exact:
			judged++
		}
	}
	if r.Verdict == Pass && (doubtful > 0 || judged == 0 && len(gating) > 0) {
		r.Verdict = TooFew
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
		if !row.Exact && (leastP(row.Old.N, row.New.N) > r.Alpha || row.apart && large) {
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
