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
		if len(v.Steady) == 0 {
			continue
		}
		e := entry{"Tick", v.Labels, v.Steady}
		own = append(own, e)
		if v.Unequal == "" && searchOf(r, &v) == nil {
			equal = append(equal, e)
		}
	}
	p := &page{
		Title:    "replbench: " + cmp.Or(workloadNames(r), "benchmarks"),
		Subtitle: subtitle(r),
		Verdict:  verdictOf(r),
		Gauges:   gauges(r),
		Notes:    slices.Clone(r.Notes),
		Machine:  machineFacts(r),
		Method:   methodFacts(r),
	}
	p.setFindings(slices.Concat(peerFindings(equal, peers), findings(r)))
	if len(peers) > 0 && !slices.ContainsFunc(p.Notes, func(n results.Note) bool { return n.Kind == results.Designs }) {
		p.Notes = append(p.Notes, results.Note{
			Kind: results.Designs,
			Text: "Unreal Engine and Unity were not measured.",
		})
	}

	panels := panelsOf(r)
	drawn := panels[:min(len(panels), mostPanels)]
	if len(drawn) < len(panels) {
		p.Notes = append(p.Notes, results.Note{Kind: results.Remark, Text: fmt.Sprintf(
			"The first %d of %d settings are drawn in detail. The curves and tables cover them all.",
			len(drawn), len(panels))})
	}
	p.add(
		requirementSection(r),
		capacitySection(r.Capacity),
		summarySection(r),
		peerSection(equal, peers),
		curveSection(r, own),
		timeSection(r, drawn, kernels),
		bandwidthSection(r, drawn),
		qualitySection(r, drawn),
		clientSection(r, drawn),
		tradeOffSection(equal),
		kernelSection(kernels),
		worldSection(r),
		section{
			Title:   "Other benchmarks",
			figures: generalFigures("Benchmarks", others, unitsOf(others)),
			Details: []results.Grid{valueTable("Values", others, unitsOf(others))},
		},
		section{
			Title:   "All figures",
			Details: []results.Grid{valueTable("Every unit", own, unitsOf(own)), hashTable(r)},
		},
	)
	p.qualify(r)
	p.pickLead(leadKinds(r, p.Findings))
	return p
}

func untitled(g results.Grid) results.Grid {
	g.Title = ""
	return g
}

func summarySection(r *results.Run) section {
	text := "Payload is for one client in one tick. Changes and updates are for a tick, and relevant and missing " +
		"objects for a client. Loss counts the packets that were lost or came too late to be used."
	if slices.ContainsFunc(r.Capacity, func(c results.Capacity) bool { return c.Find == results.FindMatches }) {
		text = "From here on, the figures are those of one match alone. " + text
	}
	return section{
		Title:  "Summary",
		Tables: []results.Grid{unnamed(r, r.Summary())},
		Text:   sentence(" ", text, caveats(slices.Concat(r.Groups()...))),
	}
}

func timeSection(r *results.Run, panels []panel, kernels []entry) section {
	s := section{Title: "Time", Tables: []results.Grid{r.KernelGains(), r.Gains(), unnamed(r, r.Joining())}}
	for _, p := range panels {
		s.figures = slices.Concat(s.figures, p.ratios(), p.stages(), p.gains(kernels), p.distribution())
	}
	return s
}

func worldSection(r *results.Run) section {
	s := section{Title: "World"}
	for _, m := range r.Maps {
		s.figures = append(s.figures, mapFigures(m.Thinned())...)
	}
	return s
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

// forUnits drops the labels that cannot change some units, and with them the entries that are then repeats.
// So a curve of position error is not drawn once for each kernel tier, and is not named for one.
func forUnits(entries []entry, units ...string) []entry {
	if slices.ContainsFunc(units, ofServer) {
		return entries
	}
	var kept []entry
	for _, alike := range results.GroupBy(entries, func(e entry) string {
		return e.labels.Without(speedKeys...).String()
	}) {
		e := alike[0]
		e.labels = e.labels.Without(speedKeys...)
		kept = append(kept, e)
	}
	return kept
}

func curveSection(r *results.Run, entries []entry) section {
	s := section{Title: "Curves", Text: caveats(slices.Concat(r.Groups()...))}
	for _, workload := range split(pooled(entries), "workload") {
		for _, x := range numericKeys(workload) {
			for _, unit := range curveUnits {
				drawn := having(forUnits(workload, unit), unit)
				if slices.Contains(numericKeys(drawn), x) && (unit == results.Time || differ(drawn, unit)) {
					s.figures = append(s.figures, curves(drawn, x, unit)...)
				}
			}
		}
	}
	return s
}

func tradeOffSection(entries []entry) section {
	s := section{Title: "Trade-offs"}
	for _, workload := range split(pooled(entries), "workload") {
		for _, units := range [][2]string{
			{results.Payload, results.Time}, {results.Payload, results.Error}, {results.Error, results.Time},
		} {
			s.figures = append(s.figures, tradeOff(forUnits(workload, units[:]...), units[0], units[1])...)
		}
		keys := results.Varying(labelsOf(workload))
		if slices.Contains(keys, "engine") && len(numericKeys(workload)) == 0 {
			label := func(e entry) string { return e.labels.Only(keys...).Short() }
			s.figures = append(s.figures,
				ranking(workload[0].labels.Without(keys...).Short(), workload, results.Heap, label)...)
		}
	}
	return s
}

func hashTable(r *results.Run) results.Grid {
	g := results.Grid{Title: "Packet hashes", Header: []string{"", "hash", "CPU"}}
	name := r.Namer()
	for _, v := range r.Variants {
		g.Rows = append(g.Rows, []string{name(v.Labels), cmp.Or(v.PacketHash, "-"), cmp.Or(v.CPU, r.Machine.CPU)})
	}
	return g
}
