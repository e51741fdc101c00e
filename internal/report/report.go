// Package report draws results: plots as SVG and PNG, and one self-contained page.
package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

// Write draws an analyzed run into dir: report.html, and each plot in plots/ as
// SVG and PNG. It replaces what an earlier call drew there.
func Write(dir string, r *results.Run) error {
	_, err := runPage(r).write(filepath.Join(dir, "report.html"), filepath.Join(dir, "plots"))
	return err
}

func runPage(r *results.Run) *page {
	kernels, others := partition(entriesOf(r.Extra), isKernel)
	peers, others := partition(others, func(e entry) bool { return e.base == "Tick" && e.labels.Get("engine") != "" })
	var own, equal []entry
	for _, v := range r.Variants {
		if e := (entry{"Tick", v.Labels, v.Steady}); len(v.Steady) > 0 {
			if own = append(own, e); v.Unequal == "" && searchOf(r, &v) == nil {
				equal = append(equal, e)
			}
		}
	}
	p := &page{Title: "replbench: " + cmp.Or(workloadNames(r), "benchmarks"), Notes: slices.Clone(r.Notes), Machine: machineFacts(r), Method: methodFacts(r)}
	p.Findings = slices.Concat(peerFindings(equal, peers), findings(r))
	if len(peers) > 0 && !slices.ContainsFunc(p.Notes, func(n results.Note) bool { return n.Kind == results.Designs }) {
		p.Notes = append(p.Notes, results.Note{Kind: results.Designs, Text: "Unreal Engine and Unity were not measured."})
	}
	timing, bytes, quality := detailSections(r, kernels)
	world := section{Title: "World"}
	for _, m := range r.Maps {
		world.figures = append(world.figures, mapFigures(m.Thinned())...)
	}
	p.add(section{Title: "Summary", Tables: []results.Grid{r.Summary()}, Text: "Payload is for one client in one tick. Changes and updates are for a tick; relevant and missing objects for a client."},
		capacitySection(r.Capacity), peerSection(equal, peers), timing, curveSection(own), tradeOffSection(equal), bytes, quality, kernelSection(kernels), world,
		section{Title: "Other benchmarks", figures: generalFigures("Benchmarks", others, unitsOf(others)), Details: []results.Grid{valueTable("Values", others, unitsOf(others))}},
		section{Title: "All figures", Details: []results.Grid{valueTable("Every unit", own, unitsOf(own)), qualityTable(r), hashTable(r)}})
	p.qualify(r)
	return p
}

// qualify repeats on each figure of a workload what must be said wherever it is shown.
func (p *page) qualify(r *results.Run) {
	for _, s := range p.Sections {
		for i, f := range s.figures {
			at := slices.IndexFunc(r.Workloads, func(w results.Workload) bool {
				return strings.HasPrefix(f.title, w.Name+" ") || strings.HasPrefix(f.title, w.Name+":")
			})
			if at < 0 {
				continue
			}
			if len(r.Settings) > 0 {
				s.figures[i].remark += " Settings: " + r.Settings.Short() + "."
			}
			if r.Workloads[at].Synthetic {
				s.figures[i].remark += " Synthetic workload."
			}
		}
	}
}

func workloadNames(r *results.Run) string {
	var names []string
	for _, w := range r.Workloads {
		if !slices.Contains(names, w.Name) {
			names = append(names, w.Name)
		}
	}
	return strings.Join(names, ", ")
}

func detailSections(r *results.Run, kernels []entry) (timing, bytes, quality section) {
	timing = section{Title: "Time", Tables: []results.Grid{r.Gains(), r.Joining()}}
	bytes = section{Title: "Bandwidth"}
	quality = section{Title: "Quality", Tables: []results.Grid{r.VerdictGrid()},
		Text: "Read the error beside the missing objects: withholding an object hides its error. A measure that is zero everywhere has no plot."}
	if slices.ContainsFunc(r.Verdicts, func(v results.Verdict) bool { return v.Outcome == "one seed" }) {
		quality.Text += " One seed gives no verdict on a difference; --seed 1,2,3,4,5,6 does."
	}
	panels := panelsOf(r)
	if len(panels) > mostPanels {
		timing.Text = fmt.Sprintf("The first %d of %d settings are drawn in detail. The curves and tables cover them all.", mostPanels, len(panels))
		panels = panels[:mostPanels]
	}
	for _, p := range panels {
		timing.figures = slices.Concat(timing.figures, p.stages(), p.gains(kernels), p.distribution())
		bytes.figures = append(bytes.figures, p.bandwidth()...)
		quality.figures = append(quality.figures, p.quality()...)
	}
	return timing, bytes, quality
}

// pooled joins the samples of entries that differ only in their seed.
func pooled(entries []entry) []entry {
	var out []entry
	for _, seeds := range results.GroupBy(entries, func(e entry) string { return e.labels.Without("seed").String() }) {
		e := entry{labels: seeds[0].labels.Without("seed")}
		for _, s := range seeds {
			e.samples = append(e.samples, s.samples...)
		}
		out = append(out, e)
	}
	return out
}

var curveUnits = []string{results.Time, results.Heap, results.Payload, results.Error, results.Stale, results.Missing}

func curveSection(entries []entry) section {
	s := section{Title: "Curves"}
	for _, workload := range split(pooled(entries), "workload") {
		for _, x := range numericKeys(workload) {
			for _, unit := range curveUnits {
				if unit == results.Time || differ(having(workload, unit), unit) {
					s.figures = append(s.figures, curves(workload, x, unit)...)
				}
			}
		}
	}
	return s
}

func tradeOffSection(entries []entry) section {
	s := section{Title: "Trade-offs"}
	for _, workload := range split(pooled(entries), "workload") {
		s.figures = slices.Concat(s.figures, tradeOff(workload, results.Payload, results.Time),
			tradeOff(workload, results.Payload, results.Error), tradeOff(workload, results.Error, results.Time))
		if keys := results.Varying(labelsOf(workload)); slices.Contains(keys, "engine") && len(numericKeys(workload)) == 0 {
			s.figures = append(s.figures, ranking(workload[0].labels.Without(keys...).Short(), workload, results.Heap, func(e entry) string { return e.labels.Only(keys...).Short() })...)
		}
	}
	return s
}

func qualityTable(r *results.Run) results.Grid {
	units := []string{results.Relevant, results.Error, results.Stale, results.Missing}
	g := results.Grid{Title: "Quality by class and distance", Header: append([]string{"", "class", "distance"}, units...)}
	name := r.Namer()
	for _, v := range r.Variants {
		for _, q := range v.Quality {
			row := []string{name(v.Labels), cmp.Or(q.Class, "all"), cmp.Or(q.Band, "any")}
			for _, unit := range units {
				row = append(row, entry{samples: []results.Sample{{Values: q.Values}}}.median(unit).Show(unit))
			}
			g.Rows = append(g.Rows, row)
		}
	}
	return g
}

func hashTable(r *results.Run) results.Grid {
	g := results.Grid{Title: "Packet hashes", Header: []string{"", "hash", "CPU"}}
	name := r.Namer()
	for _, v := range r.Variants {
		g.Rows = append(g.Rows, []string{name(v.Labels), cmp.Or(v.PacketHash, "-"), cmp.Or(v.CPU, r.Machine.CPU)})
	}
	return g
}

// fact is a line of the machine or the method.
type fact struct{ Name, Value string }

func known(facts ...fact) []fact {
	return slices.DeleteFunc(facts, func(f fact) bool { return f.Value == "" })
}

func machineFacts(r *results.Run) []fact {
	m := r.Machine
	facts := []fact{{"CPU", m.CPU}, {"Kernel tiers", strings.Join(m.Tiers, ", ")}, {"System", sentence(" ", sentence("/", m.OS, m.Arch), m.Go)}, {"replbench", m.Version}}
	if m.Cores > 0 {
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
			fmt.Sprintf("(%s; %g Hz; %d ticks of warm-up, then %d measured; hash %s)", kind, w.TickRate, w.Warmup, w.Ticks, w.Hash))})
	}
	var settings []string
	for _, s := range r.Settings {
		settings = append(settings, s.Key+"="+s.Value)
	}
	facts = append(facts, fact{"Settings", strings.Join(settings, ", ")})
	if len(r.Variants) > 0 {
		text := fmt.Sprintf("%d fresh runs of each variant from one seed. Times are the server's alone, without the world generator, the link or the clients.", r.Method.Count)
		if r.Method.Paced {
			text += " Ticks ran in real time."
		}
		facts = append(facts, fact{"Samples", text})
	}
	if len(r.Ratios) > 0 {
		facts = append(facts, fact{"Ratios", fmt.Sprintf("Variants take turns of %d ticks in rotating order. A speed-up is the trimmed mean ratio of those slices, with a 95%% interval, so it can differ from the ratio of two times.", r.Method.SliceTicks)})
	}
	if r.Shard.Count > 0 {
		facts = append(facts, fact{"Shard", fmt.Sprintf("%d of %d", r.Shard.Index, r.Shard.Count)})
	}
	return known(facts...)
}
