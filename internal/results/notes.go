package results

import (
	"fmt"
	"slices"
	"strings"
)

// Notef adds a note, unless the run has it already.
func (r *Run) Notef(kind NoteKind, format string, args ...any) {
	if n := (Note{kind, fmt.Sprintf(format, args...)}); !slices.Contains(r.Notes, n) {
		r.Notes = append(r.Notes, n)
	}
}

// Listed joins words as a sentence does: "a", "a and b" or "a, b and c".
func Listed(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " and " + words[last]
}

// DesignsNote goes on every page that compares engines.
const DesignsNote = "Unreal Engine and Unity were not measured: legacy, graph and snapshot are this project's own " +
	"versions of published designs."

func (r *Run) standardNotes() {
	var synthetic []string
	for _, w := range r.Workloads {
		if w.Synthetic {
			synthetic = append(synthetic, w.Name)
		}
	}
	if len(synthetic) > 0 {
		r.Notef(Synthetic, "Synthetic data, not a recording of a real game: %s.", strings.Join(synthetic, ", "))
	}
	r.budgetNote()
	for _, v := range r.Variants {
		if v.Unequal != "" {
			r.Notef(UnequalWork, "%s does unequal work, so it has no ratio: %s.",
				r.Namer()(v.Labels), strings.TrimSuffix(v.Unequal, "."))
		}
		if slices.Contains([]string{"legacy", "graph", "snapshot"}, v.Labels.Get("engine")) {
			r.Notef(Designs, DesignsNote)
		}
		if len(r.Capacity) == 0 {
			r.samplesNote(len(v.Steady))
		}
		if v.sawNothing() {
			r.Notef(NothingSeen,
				"In %s, no client saw any object during the measured ticks, so the figures say nothing "+
					"about replication. Check the unit of the positions, the cull distance and where the "+
					"viewers stand.",
				v.Labels.Group().Short())
		}
	}
	for _, f := range r.Failures {
		r.Notef(FailedCell, "%s failed, so it has no figures: %s.", f.Labels.Short(), strings.TrimSuffix(f.Reason, "."))
	}
	for _, c := range r.Capacity {
		if c.ReplicationOnly && c.Axis() == FindPlayers {
			r.Notef(ReplicationOnly, "Capacity on the simulated link is for replication only: sockets, "+
				"encryption and the game itself cost more.")
		}
	}
}

func (r *Run) samplesNote(n int) {
	switch {
	case n == 0 || n >= MinSamples:
	case n < MinPairedSamples:
		r.Notef(FewSamples, "Too few samples for any confidence interval: %d, where a speed-up takes %d and a time %d "+
			"(--count).", n, MinPairedSamples, MinSamples)
	default:
		r.Notef(FewSamples, "Too few samples for a confidence interval on a time: %d, where it takes %d (--count). "+
			"A paired speed-up takes only %d.", n, MinSamples, MinPairedSamples)
	}
}

func (v *Variant) sawNothing() bool { return v.Median(Relevant).Center == 0 }

// Conclusion says in a sentence what the convergence check proved.
func (r *Run) Conclusion() string {
	empty := 0
	for i := range r.Variants {
		if r.Variants[i].sawNothing() {
			empty++
		}
	}
	switch all := len(r.Variants) + len(r.Failures); {
	case empty == len(r.Variants):
		return "No client saw any object in the measured ticks."
	case empty > 0 || len(r.Failures) > 0:
		return fmt.Sprintf("The clients converged in %d of %d variants; see above for the others.",
			len(r.Variants)-empty, all)
	}
	return "Every client converged."
}

// budgetNote names the groups in which no steady tick held anything back.
func (r *Run) budgetNote() {
	var idle []string
	groups := r.Groups()
	for _, group := range groups {
		steady, limited := 0, 0
		for _, v := range group {
			if v.Adapter != nil {
				continue // An adapter does not say when its budget binds.
			}
			for _, t := range v.Ticks {
				if !t.Warmup {
					steady, limited = steady+1, limited+t.Limited
				}
			}
		}
		if steady > 0 && limited == 0 {
			idle = append(idle, group[0].Labels.Group().Short())
		}
	}
	where := ""
	if len(idle) < len(groups) {
		where = " in " + strings.Join(idle, ", ")
	}
	if len(idle) > 0 {
		r.Notef(BudgetIdle, "The bandwidth budget never binds%s during the measured ticks. "+
			"Priorities still matter, since they also set how often each object is sent.", where)
	}
}
