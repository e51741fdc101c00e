package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

// finding is a claim, and the work and quality that it has to be read with.
type finding struct {
	Claim, Detail string
	// figures are the kinds of figure that show the claim, with the best first.
	figures []string
}

const mostFindings = 6

// findings returns what the run shows, with the most telling first.
func findings(r *results.Run) []finding {
	var all []finding
	for i := range r.Capacity {
		all = append(all, capacityFinding(r, &r.Capacity[i]))
	}
	groups := slices.DeleteFunc(r.Groups(), func(g []*results.Variant) bool {
		return searchOf(r, g[0]) != nil || g[0].Median(results.Time).N == 0
	})
	// Seeds repeat a finding, and the verdicts speak for them.
	var firsts [][]*results.Variant
	for _, seeds := range results.GroupBy(groups, func(g []*results.Variant) string {
		return g[0].Labels.Group().Without("seed").String()
	}) {
		firsts = append(firsts, seeds[0])
	}
	for _, workload := range results.GroupBy(firsts, func(g []*results.Variant) string {
		return g[0].Labels.Get("workload")
	}) {
		if variants := slices.Concat(workload...); len(workload) > 1 && len(variants) == len(workload) {
			all = append(all, sweepFinding(r, variants))
			continue
		}
		for _, group := range workload {
			all = append(all, groupFindings(r, group)...)
		}
	}
	if len(all) > mostFindings {
		all = append(all[:mostFindings], finding{Claim: "The other settings are in the tables below."})
	}
	return all
}

func show(v *results.Variant, unit string) string { return results.Show(v.Median(unit).Center, unit) }

// place names the work that some labels describe.
func place(r *results.Run, labels results.Labels) string {
	return slices.Concat(labels, r.Settings.Only("scale", "connections")).Short()
}

// apart names two variants by the labels in which they differ.
func apart(a, b *results.Variant) (string, string) {
	keys := results.Varying([]results.Labels{a.Labels, b.Labels})
	return a.Labels.Only(keys...).Short(), b.Labels.Only(keys...).Short()
}

// groupFindings compares the variants that did the same work. Speed leads only where it is sure,
// and the variants are not a choice between priorities.
func groupFindings(r *results.Run, group []*results.Variant) []finding {
	speed, sure := speedFinding(r, group)
	quality, differs := qualityFinding(r, group)
	switch keys := results.Varying(variantLabels(group)); {
	case !differs:
		return []finding{speed}
	case sure && !slices.Equal(keys, []string{"priority"}):
		return []finding{speed, quality}
	}
	return []finding{quality, speed}
}

// speedFinding sets the baseline against the fastest of the others, and reports whether it shows a difference.
func speedFinding(r *results.Run, group []*results.Variant) (f finding, sure bool) {
	var fast *results.Variant
	var gain results.Interval
	for _, v := range group {
		if ratio, ok := r.Speedup(v, results.Time); ok && ratio.Speedup.Center > gain.Center {
			fast, gain = v, ratio.Speedup
		}
	}
	if fast == nil {
		v := r.Baseline(group[0])
		return finding{
			Claim:   fmt.Sprintf("A tick of %s takes %s.", place(r, v.Labels), show(v, results.Time)),
			Detail:  workAndQuality(v),
			figures: []string{stagesFigure},
		}, false
	}
	slow := r.Baseline(fast)
	if gain.Center < 1 {
		fast, slow = slow, fast
		gain = results.Interval{Center: 1 / gain.Center, Lo: 1 / gain.Hi, Hi: 1 / gain.Lo, N: gain.N}
	}
	where := place(r, fast.Labels.Group())
	a, b := apart(fast, slow)
	times := show(fast, results.Time) + " a tick against " + show(slow, results.Time)
	f.figures = []string{ratiosFigure, stagesFigure}
	switch {
	case !hasInterval(gain):
		f.Claim = fmt.Sprintf("On %s, there are too few samples to compare %s and %s in speed.", where, a, b)
		f.Detail = fmt.Sprintf("They took %s. A comparison takes --count %d.", times, results.MinPairedSamples)
	case gain.Lo <= 1.01: // The same code differs from itself by a percent, even interleaved.
		f.Claim = fmt.Sprintf("On %s, this run cannot tell %s from %s in speed: %s, with %s.",
			where, a, b, gain.Times(), times)
	default:
		f.Claim = fmt.Sprintf("On %s, %s is %s as fast as %s: %s.", where, a, gain.Times(), b, times)
		sure = true
	}
	if hasInterval(gain) && r.OnlyKernelsDiffer(fast) && r.OnlyKernelsDiffer(slow) {
		f.figures = slices.Insert(f.figures, 0, gainsFigure)
	}
	if samePackets(fast, slow) {
		f.Detail = sentence(" ", f.Detail, "Both send the same packets.", workAndQuality(fast))
	} else {
		f.Detail = sentence(" ", f.Detail, workOfBoth(fast, slow))
	}
	return f, sure
}

// qualityFinding sets the variant with the least error against that with the most, if they differ by a tenth,
// or by a quarter in one class.
func qualityFinding(r *results.Run, group []*results.Variant) (f finding, differs bool) {
	errorOf := func(v *results.Variant) float64 { return v.Median(results.Error).Center }
	group = slices.DeleteFunc(slices.Clone(group), func(v *results.Variant) bool {
		return v.Unequal != "" || math.IsNaN(errorOf(v))
	})
	if len(group) < 2 {
		return f, false
	}
	byError := func(a, b *results.Variant) int { return cmp.Compare(errorOf(a), errorOf(b)) }
	least := slices.MinFunc(group, byError)
	most := slices.MaxFunc(group, byError)
	keys := results.Varying([]results.Labels{least.Labels.Without(speedKeys...), most.Labels.Without(speedKeys...)})
	byClass, classDiffers := classErrors(least, most)
	if len(keys) == 0 || errorOf(least) >= 0.9*errorOf(most) && !classDiffers {
		return f, false
	}
	name := func(v *results.Variant) string {
		if slices.Equal(keys, []string{"priority"}) {
			return "the " + v.Labels.Get("priority") + " priority"
		}
		return v.Labels.Only(keys...).Short()
	}
	return finding{
		Claim: fmt.Sprintf("On %s, the mean position error is %s with %s, against %s with %s.",
			place(r, least.Labels.Group()), show(least, results.Error), name(least), show(most, results.Error),
			name(most)),
		Detail: sentence(" ", byClass,
			fmt.Sprintf("A client gets %s a tick against %s, and misses %s objects against %s.",
				show(least, results.Payload), show(most, results.Payload),
				show(least, results.Missing), show(most, results.Missing)),
			"The errors are of one seed."),
		figures: []string{errorByClassFigure},
	}, true
}

// classErrors compares two variants in each class that moves, which a mean over all classes can hide.
// It also reports whether one class differs by a quarter. With many classes it leaves the figures to the plot.
func classErrors(a, b *results.Variant) (text string, differs bool) {
	var parts []string
	for _, own := range a.Quality {
		at := slices.IndexFunc(b.Quality, func(q results.Quality) bool { return q.Class == own.Class && q.Band == "" })
		x, moves := own.Values[results.Error]
		if !moves || own.Band != "" || at < 0 {
			continue
		}
		y, moves := b.Quality[at].Values[results.Error]
		if !moves {
			continue
		}
		differs = differs || min(x, y) < 0.75*max(x, y)
		parts = append(parts, fmt.Sprintf("%s %s against %s",
			own.Class, results.Show(x, results.Error), results.Show(y, results.Error)))
	}
	if len(parts) < 2 || len(parts) > mostListed {
		return "", differs
	}
	return "By class: " + strings.Join(parts, ", ") + ".", differs
}

// sweepFinding goes from the first to the last of one design's settings, such as its links or its players.
func sweepFinding(r *results.Run, variants []*results.Variant) finding {
	first, last := variants[0], variants[len(variants)-1]
	from, to := apart(first, last)
	change := func(unit string) string { return "from " + show(first, unit) + " to " + show(last, unit) }
	f := finding{
		Claim: fmt.Sprintf("On %s, from %s to %s, a tick goes %s",
			place(r, first.Labels.Only("workload")), from, to, change(results.Time)),
		Detail: fmt.Sprintf("A client's payload goes %s a tick, its objects in scope %s, and those missing %s. "+
			"The settings did not take turns, so their times are not paired.",
			change(results.Payload), change(results.Relevant), change(results.Missing)),
		figures: []string{errorCurveFigure, errorByClassFigure},
	}
	if first.Median(results.Error).N > 0 && last.Median(results.Error).N > 0 {
		f.Claim += ", and the mean position error of all classes " + change(results.Error)
	}
	f.Claim += "."
	if first.Connections != last.Connections {
		f.figures = []string{timeCurveFigure}
	}
	return f
}

func workAndQuality(v *results.Variant) string {
	text := fmt.Sprintf("Each of %d clients gets %s a tick and has %s objects in scope",
		v.Connections, show(v, results.Payload), show(v, results.Relevant))
	if v.Median(results.Error).N > 0 && v.Median(results.Relevant).Center > 0 {
		text += fmt.Sprintf(", with a mean position error of %s and %s objects missing",
			show(v, results.Error), show(v, results.Missing))
	}
	return sentence(" ", text+".", caveats([]*results.Variant{v}))
}

func workOfBoth(a, b *results.Variant) string {
	pair := func(unit string) string { return show(a, unit) + " against " + show(b, unit) }
	text := fmt.Sprintf("A client gets %s a tick, and has %s objects in scope.",
		pair(results.Payload), pair(results.Relevant))
	if a.Median(results.Error).N > 0 && b.Median(results.Error).N > 0 {
		text += fmt.Sprintf(" Its mean position error is %s, with %s objects missing.",
			pair(results.Error), pair(results.Missing))
	}
	return sentence(" ", text, caveats([]*results.Variant{a, b}))
}
