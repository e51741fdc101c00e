package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/replbench/replbench/internal/results"
)

// A peer is an engine that another program measured, and whose figures came in a benchmark file.

// unequalPeer says why a peer has no ratio to a baseline, or returns "" if the two did the same work.
func unequalPeer(base, peer entry) string {
	if base.median(results.Relevant).N == 0 || peer.median(results.Relevant).N == 0 {
		return "without " + results.Relevant + " on both sides, nothing shows that the work is the same"
	}
	return results.UnequalScopes(base.samples, peer.samples)
}

func peerName(e entry) string { return e.labels.Without("workload").Short() }

// peerSection sets peers beside the run's own variants.
func peerSection(own, peers []entry) section {
	s := section{
		Title: "Peers",
		Text:  "Each peer ran as a program of its own, so these are ratios of medians, not of interleaved slices.",
	}
	for _, group := range split(slices.Concat(own, peers), "workload") {
		workload := group[0].labels.Get("workload")
		if !slices.ContainsFunc(peers, func(e entry) bool { return e.labels.Get("workload") == workload }) {
			continue
		}
		unequal := func(e entry) string {
			if e.name() == group[0].name() {
				return ""
			}
			return unequalPeer(group[0], e)
		}
		// Bars side by side would show the ratio that the table withholds.
		equal := slices.DeleteFunc(slices.Clone(group), func(e entry) bool { return unequal(e) != "" })
		units := []string{results.Time, results.Payload, results.Updates, results.Relevant, results.Stale}
		for _, unit := range units[:2] {
			for _, f := range ranking(workload, equal, unit, peerName) {
				f.kind = peersFigure
				f.name = "peers " + f.name
				if len(equal) > 1 {
					s.figures = append(s.figures, f)
				}
			}
		}
		table := results.Grid{
			Title: workload,
			Header: []string{
				"", "time", "payload/client", "updates", "relevant", "p99 stale", "time ratio", "bytes ratio",
			},
		}
		for _, e := range group {
			row := []string{peerName(e)}
			for _, unit := range units {
				row = append(row, e.median(unit).Show(unit))
			}
			why := unequal(e)
			switch {
			case e.name() == group[0].name():
				row = append(row, "baseline", "baseline")
			case why != "":
				s.Text += fmt.Sprintf(" %s has no ratio on %s: %s.", peerName(e), workload, why)
				row = append(row, "no ratio", "no ratio")
			default:
				row = append(row, ratioCell(e, group[0], results.Time), ratioCell(e, group[0], results.Payload))
			}
			table.Rows = append(table.Rows, row)
		}
		s.Tables = append(s.Tables, table)
	}
	return s
}

func ratioCell(e, base entry, unit string) string {
	a, b := e.median(unit).Center, base.median(unit).Center
	if a > 0 && b > 0 {
		return exactly(a / b).Times()
	}
	return "-"
}

// peerFindings sets the fastest pipeline variant of each workload against each peer.
func peerFindings(own, peers []entry) []finding {
	ours, _ := partition(having(slices.Concat(own, peers), results.Time), func(e entry) bool {
		return e.labels.Get("engine") == "pipeline"
	})
	var all []finding
	for _, group := range split(ours, "workload") {
		best := slices.MinFunc(group, func(a, b entry) int {
			return cmp.Compare(a.median(results.Time).Center, b.median(results.Time).Center)
		})
		for _, peer := range having(peers, results.Time) {
			if peer.labels.Get("engine") != "pipeline" && peer.labels.Get("workload") == best.labels.Get("workload") {
				all = append(all, peerFinding(best, peer))
			}
		}
	}
	return all
}

func peerFinding(own, peer entry) finding {
	workload := own.labels.Get("workload")
	if why := unequalPeer(own, peer); why != "" {
		return finding{
			Claim:  fmt.Sprintf("On %s, %s cannot be compared with %s.", workload, peerName(peer), peerName(own)),
			Detail: "It gets no ratio: " + why + ".",
		}
	}
	pair := func(unit string) string {
		return results.Show(own.median(unit).Center, unit) + " against " + results.Show(peer.median(unit).Center, unit)
	}
	return finding{
		Claim: fmt.Sprintf("On %s, a tick of %s against %s takes %s.",
			workload, peerName(own), peerName(peer), pair(results.Time)),
		Detail: fmt.Sprintf("A client gets %s a tick, and has %s objects in scope.",
			pair(results.Payload), pair(results.Relevant)),
		figures: []string{peersFigure},
	}
}
