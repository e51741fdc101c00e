package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

// fact is a line of the machine or the method.
type fact struct{ Name, Value string }

func known(facts ...fact) []fact {
	return slices.DeleteFunc(facts, func(f fact) bool { return f.Value == "" })
}

func machineFacts(r *results.Run) []fact {
	m := r.Machine
	facts := []fact{
		{"CPU", m.CPU},
		{"Kernel tiers", strings.Join(m.Tiers, ", ")},
		{"System", sentence(" ", sentence("/", m.OS, m.Arch), m.Go)},
		{"replbench", m.Version},
	}
	if m.Cores == 1 {
		facts[0].Value += ", 1 logical core"
	} else if m.Cores > 1 {
		facts[0].Value += fmt.Sprintf(", %d logical cores", m.Cores)
	}
	if !r.Started.IsZero() {
		facts = append(facts, fact{"Started", r.Started.UTC().Format("2006-01-02 15:04 UTC")})
	}
	return known(facts...)
}

func methodFacts(r *results.Run) []fact {
	facts := []fact{{"Command", r.Command}}
	for _, w := range r.Workloads {
		kind := "Recorded"
		if w.Synthetic {
			kind = "Synthetic"
		}
		facts = append(facts, fact{w.Name, sentence(" ", w.Description,
			fmt.Sprintf("(%s; %g Hz; %d ticks of warm-up, then %d measured; hash %s)",
				kind, w.TickRate, w.Warmup, w.Ticks, w.Hash))})
	}
	for _, v := range r.Variants {
		if v.Adapter == nil {
			continue
		}
		if f := (fact{v.Labels.Get("engine"), v.Adapter.Describe()}); !slices.Contains(facts, f) {
			facts = append(facts, f)
		}
	}
	var settings []string
	for _, s := range r.Settings {
		settings = append(settings, s.Key+"="+s.Value)
	}
	facts = append(facts, fact{"Settings", strings.Join(settings, ", ")})
	if len(r.Variants) > 0 {
		text := fmt.Sprintf("%d of each variant, each a fresh run from the same seed. ", r.Method.Count) +
			"Times are the server's alone, without the world generator, the link or the clients."
		if r.Method.Clock == "cpu" {
			text += " They are CPU time, and not time on the wall."
		}
		if r.Method.Paced {
			text += " Ticks ran in real time."
		}
		facts = append(facts, fact{"Samples", text})
	}
	if len(r.Ratios) > 0 {
		text := fmt.Sprintf("Variants take turns of %d ticks in rotating order. "+
			"A speed-up is the trimmed mean ratio of "+
			"those turns, so it can differ from the ratio of two times. Its 95%% interval is over the samples, "+
			"and takes %d.",
			r.Method.SliceTicks, results.MinPairedSamples)
		facts = append(facts, fact{"Ratios", text})
	}
	if r.Shard.Count > 0 {
		facts = append(facts, fact{"Shard", fmt.Sprintf("%d of %d", r.Shard.Index, r.Shard.Count)})
	}
	return known(facts...)
}
