package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/replbench/replbench/internal/results"
)

// finding is a claim, and the work and quality that it has to be read with.
type finding struct{ Claim, Detail string }

const mostFindings = 6

func findings(r *results.Run) []finding {
	var all []finding
	for _, c := range r.Capacity {
		all = append(all, finding{Claim: capacityFinding(c)})
	}
	groups := slices.DeleteFunc(r.Groups(), func(g []*results.Variant) bool { return searchOf(r, g[0]) != nil })
	// Seeds repeat a finding; the verdicts speak for them.
	for _, seeds := range results.GroupBy(groups, func(g []*results.Variant) string { return g[0].Labels.Group().Without("seed").String() }) {
		if group := seeds[0]; group[0].Median(results.Time).N > 0 {
			all = append(all, groupFinding(r, group))
		}
	}
	if len(all) > mostFindings {
		rest := finding{Claim: fmt.Sprintf("%d more settings are in the tables below.", len(all)-mostFindings)}
		all = append(all[:mostFindings], rest)
	}
	return all
}

func show(v *results.Variant, unit string) string { return results.Show(v.Median(unit).Center, unit) }

// groupFinding sets the baseline against the fastest of the others.
func groupFinding(r *results.Run, group []*results.Variant) finding {
	var best *results.Variant
	var gain results.Interval
	for _, v := range group {
		if ratio, ok := r.Speedup(v, results.Time); ok && ratio.Speedup.Center > gain.Center {
			best, gain = v, ratio.Speedup
		}
	}
	if best == nil {
		v := group[0]
		return finding{fmt.Sprintf("A tick of %s takes %s.", slices.Concat(v.Labels, r.Settings.Only("scale", "connections")).Short(), show(v, results.Time)), workAndQuality(v)}
	}
	fast, slow := best, r.Baseline(best)
	if gain.Center < 1 {
		fast, slow, gain = slow, fast, results.Interval{Center: 1 / gain.Center, Lo: 1 / gain.Hi, Hi: 1 / gain.Lo, N: gain.N}
	}
	keys := results.Varying([]results.Labels{fast.Labels, slow.Labels})
	where, a, b := slices.Concat(fast.Labels.Group(), r.Settings.Only("scale", "connections")).Short(), fast.Labels.Only(keys...).Short(), slow.Labels.Only(keys...).Short()
	f := finding{Claim: fmt.Sprintf("On %s, %s is %s as fast as %s: %s a tick against %s.", where, a, gain.Times(), b, show(fast, results.Time), show(slow, results.Time))}
	// The same code differs from itself by a percent, even interleaved.
	if gain.Lo <= 1.01 || gain.N < 2 {
		f.Claim = fmt.Sprintf("On %s, this run cannot tell %s from %s in speed: %s, with %s a tick against %s.",
			where, a, b, gain.Times(), show(fast, results.Time), show(slow, results.Time))
	}
	if samePackets(fast, slow) {
		f.Detail = "Both send the same packets. " + workAndQuality(fast)
	} else {
		f.Detail = fmt.Sprintf("With %s: %s With %s: %s", a, workAndQuality(fast), b, workAndQuality(slow))
	}
	f.Detail = sentence(" ", f.Detail, leastError(group))
	return f
}

func workAndQuality(v *results.Variant) string {
	return fmt.Sprintf("%d clients each get %s a tick and have %s objects in scope, with a position error of %s and %s objects missing.",
		v.Connections, show(v, results.Payload), show(v, results.Relevant), show(v, results.Error), show(v, results.Missing))
}

// leastError names the variant with the best picture, if it is a tenth better than the worst.
func leastError(group []*results.Variant) string {
	group = slices.DeleteFunc(slices.Clone(group), func(v *results.Variant) bool { return v.Unequal != "" || math.IsNaN(v.Median(results.Error).Center) })
	if len(group) < 2 {
		return ""
	}
	byError := func(a, b *results.Variant) int {
		return cmp.Compare(a.Median(results.Error).Center, b.Median(results.Error).Center)
	}
	least, most := slices.MinFunc(group, byError), slices.MaxFunc(group, byError)
	if least.Median(results.Error).Center >= 0.9*most.Median(results.Error).Center {
		return ""
	}
	keys := results.Varying([]results.Labels{least.Labels, most.Labels})
	return fmt.Sprintf("The error is least with %s (%s, %s missing) and greatest with %s (%s, %s missing).",
		least.Labels.Only(keys...).Short(), show(least, results.Error), show(least, results.Missing),
		most.Labels.Only(keys...).Short(), show(most, results.Error), show(most, results.Missing))
}

// peerFindings sets the fastest of the run's variants on a workload against each peer.
func peerFindings(own, peers []entry) []finding {
	var all []finding
	ours, theirs := partition(having(slices.Concat(own, peers), results.Time), func(e entry) bool { return e.labels.Get("engine") == "pipeline" })
	for _, group := range split(ours, "workload") {
		best := slices.MinFunc(group, func(a, b entry) int { return cmp.Compare(a.median(results.Time).Center, b.median(results.Time).Center) })
		for _, peer := range theirs {
			isPeer := slices.ContainsFunc(peers, func(e entry) bool { return e.name() == peer.name() })
			if !isPeer || peer.labels.Get("workload") != best.labels.Get("workload") {
				continue
			}
			pair := func(unit string) string {
				return results.Show(best.median(unit).Center, unit) + " against " + results.Show(peer.median(unit).Center, unit)
			}
			all = append(all, finding{
				fmt.Sprintf("On %s, a tick of %s against %s takes %s.", best.labels.Get("workload"), best.labels.Without("workload").Short(), peer.labels.Without("workload").Short(), pair(results.Time)),
				fmt.Sprintf("A client gets %s a tick, and has %s objects in scope.", pair(results.Payload), pair(results.Relevant)),
			})
		}
	}
	return all
}
