package compare

import (
	"fmt"
	"math"

	"github.com/replbench/replbench/internal/results"
)

// worstHarm is the harm at the worse end of the change's 95% interval. Without
// pairs, that interval combines those of the two medians.
func (row *Row) worstHarm() float64 {
	switch {
	case row.Ratio != nil && row.direction == results.Higher:
		return 1 - row.Ratio.Lo
	case row.Ratio != nil:
		return row.Ratio.Hi - 1
	case row.Old.Center == 0 || row.sparse:
		return row.harm()
	}
	margin := math.Hypot(row.New.Hi-row.New.Center, row.Old.Center-row.Old.Lo)
	if row.direction == results.Higher {
		margin = math.Hypot(row.New.Center-row.New.Lo, row.Old.Hi-row.Old.Center)
	}
	return row.harm() + margin/math.Abs(row.Old.Center)
}

// isOpen reports whether a row that raises no alarm may still hide a regression.
func (r *Result) isOpen(row *Row) bool {
	if row.sparse {
		return row.Gates && row.leastHarm > r.Threshold
	}
	return row.Gates && !row.Exact && row.worstHarm() > r.Threshold
}

// tally counts the rows that can fail the gate, in all and by verdict.
func (r *Result) tally() (gating int, count map[Verdict]int) {
	count = map[Verdict]int{}
	for _, row := range r.Rows {
		if row.Gates {
			gating++
			count[row.Verdict]++
		}
	}
	return gating, count
}

// conclude gives the verdict of the whole comparison.
func (r *Result) conclude() {
	gating, count := r.tally()
	judged, doubtful := 0, 0
	for _, row := range r.Rows {
		switch {
		case !row.Gates || row.Exact:
		case row.Verdict != TooFew:
			judged++
		case row.harm() > r.Threshold:
			doubtful++
		}
	}
	needed := results.MinSamples
	for leastP(needed, needed)*float64(gating) > r.Alpha {
		needed++
	}
	again := fmt.Sprintf("Measure each side again with a count of %d or more.", needed)
	switch {
	case len(r.Lost) > 0:
		r.Verdict, r.ToDecide = Incomplete, "Measure those again, or leave them out of both sides."
	case count[Regression] > 0:
		r.Verdict = Regression
	case doubtful > 0 || judged == 0 && count[TooFew] > 0:
		r.Verdict, r.ToDecide = TooFew, again
	case count[Inconclusive] > 0:
		r.Verdict, r.ToDecide = Inconclusive, r.advice(r.countFor)
	case count[TooFew] > 0:
		r.Verdict, r.ToDecide = Inconclusive, again
	default:
		r.Verdict = Pass
	}
}

// countFor names the count that is factor times that of the inconclusive rows.
func (r *Result) countFor(factor float64) string {
	samples := 0
	for _, row := range r.Rows {
		if row.Verdict == Inconclusive {
			samples = max(samples, row.Old.N, row.New.N)
		}
	}
	return fmt.Sprintf("a count of %.0f", math.Ceil(float64(samples)*factor))
}

// hopeless is the factor on the samples beyond which more measuring is no useful advice.
const hopeless = 50

// advice says what would decide the inconclusive rows. An interval narrows with
// the root of the samples; more names the way to get a factor more of them.
func (r *Result) advice(more func(factor float64) string) string {
	factor, worst := 2.0, r.Threshold
	for _, row := range r.Rows {
		if row.Verdict != Inconclusive {
			continue
		}
		room := r.Threshold - row.harm() // The interval must fit under the threshold,
		if room < 0 {
			room = row.harm() * 0.7 // or else clear zero, with some left for the correction.
		}
		margin := (row.worstHarm() - row.harm()) / room
		if row.sparse || math.IsNaN(margin) {
			margin = 1
		}
		factor, worst = max(factor, margin*margin), max(worst, row.worstHarm())
	}
	text := "The noise is too great for this threshold, or the change lies right at it: use a quieter machine"
	if factor <= hopeless {
		text = "To decide it, measure again with about " + more(factor)
	}
	if worst < 1 {
		text += fmt.Sprintf("; a regression of up to %.0f%% is not ruled out", math.Ceil(worst*100))
	}
	return text + "."
}
