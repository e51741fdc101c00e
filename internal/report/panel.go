package report

import (
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

// panel is a few variants of one workload, drawn together in detail.
type panel struct {
	run      *results.Run
	shared   results.Labels
	variants []*results.Variant
	names    []string
	styles   []style
}

// mostPanels bounds the detailed plots of a large matrix; its curves and tables cover all of it.
const mostPanels = 8

func panelsOf(r *results.Run) []panel {
	var panels []panel
	measured := slices.DeleteFunc(slices.Concat(r.Groups()...), func(v *results.Variant) bool {
		// Of the trials of a capacity search, only its answer is drawn in detail.
		search := searchOf(r, v)
		return len(v.Steady) == 0 || search != nil && !isAnswer(search, v)
	})
	for _, workload := range results.GroupBy(measured, func(v *results.Variant) string {
		return v.Labels.Get("workload")
	}) {
		seed := workload[0].Labels.Get("seed")
		workload = slices.DeleteFunc(workload, func(v *results.Variant) bool { return v.Labels.Get("seed") != seed })
		groups := results.GroupBy(workload, func(v *results.Variant) string { return v.Labels.Group().String() })
		if len(workload) <= mostSeries || len(groups) == len(workload) {
			groups = [][]*results.Variant{workload}
		}
		for _, group := range groups {
			for chunk := range slices.Chunk(group, 2*mostSeries) {
				panels = append(panels, newPanel(r, chunk))
			}
		}
	}
	return panels
}

// newPanel names each variant by the labels that vary. A variant that is alone needs no name.
func newPanel(r *results.Run, variants []*results.Variant) panel {
	sets := variantLabels(variants)
	keys := results.Varying(sets)
	p := panel{run: r, shared: sets[0].Without(keys...), variants: variants, styles: styles(sets)}
	for _, l := range sets {
		p.names = append(p.names, l.Only(keys...).Short())
	}
	return p
}

func variantLabels(variants []*results.Variant) []results.Labels {
	sets := make([]results.Labels, len(variants))
	for i, v := range variants {
		sets[i] = v.Labels
	}
	return sets
}

// speedKeys are the labels that change how fast a server works, and never what it sends.
var speedKeys = []string{
	"kernels", "filter-kernels", "priority-kernels", "quantize-kernels", "serialize-kernels", "custom-kernels",
	"workers",
}

// ofServer reports whether a unit measures the server's own time or memory, which speedKeys can change.
func ofServer(unit string) bool {
	return results.IsTime(unit) || slices.Contains([]string{results.Heap, results.Allocs, results.AllocBytes}, unit)
}

// distinct returns the panel for bytes and quality. Variants that sent the same packets become one,
// which is named only for what made its packets differ from the others'.
func (p panel) distinct() panel {
	var kept []*results.Variant
	for _, v := range p.variants {
		if !slices.ContainsFunc(kept, func(o *results.Variant) bool { return sameTraffic(o, v) }) {
			kept = append(kept, v)
		}
	}
	d := newPanel(p.run, kept)
	d.shared = p.shared.Without(speedKeys...)
	sets := variantLabels(kept)
	for i := range sets {
		sets[i] = sets[i].Without(speedKeys...)
	}
	// Over real sockets even tiers send different packets, and then nothing else tells them apart.
	if len(results.GroupBy(sets, results.Labels.String)) < len(sets) {
		return d
	}
	keys := results.Varying(sets)
	d.styles = styles(sets)
	for i, first := range kept {
		var names []string
		for _, v := range p.variants {
			name := v.Labels.Only(keys...).Short()
			if (v == first || sameTraffic(first, v)) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		d.names[i] = sentence(" and ", names...)
	}
	return d
}

func samePackets(a, b *results.Variant) bool {
	return a.PacketHash != "" && a.PacketHash == b.PacketHash
}

// sameTraffic also asks for the same link. Two budgets that never bind give the same packets, but are two answers.
func sameTraffic(a, b *results.Variant) bool {
	return samePackets(a, b) && slices.Equal(a.Labels.Group(), b.Labels.Group())
}

// legend returns a swatch for each variant that has one of the bars, or nothing if there is only one variant.
func (p panel) legend(rows []bar) []key {
	var keys []key
	for i, name := range p.names {
		if name != "" && slices.ContainsFunc(rows, func(r bar) bool { return r.style == p.styles[i] }) {
			keys = append(keys, key{label: name, style: p.styles[i]})
		}
	}
	return keys
}

func (p panel) figure(kind, title, remark string, legend []key, c chart) []figure {
	return []figure{{
		kind:   kind,
		name:   kind + " " + p.shared.Without(notInNames...).Short(),
		title:  p.shared.Short() + ": " + title,
		remark: sentence(" ", remark, caveats(p.variants)),
		legend: legend,
		chart:  c,
	}}
}

// caveats says what must stand beside the figures of some variants: what an engine lacks,
// its transport, and unequal work.
func caveats(variants []*results.Variant) string {
	var said []string
	for _, v := range variants {
		text := caveat(v)
		if text == "" {
			continue
		}
		text = v.Labels.Only("engine", "variant").Short() + " " + text + "."
		if !slices.Contains(said, text) {
			said = append(said, text)
		}
	}
	return strings.Join(said, " ")
}

// caveat is a phrase such as "lacks conditions", or empty for a variant that does all the work.
func caveat(v *results.Variant) string {
	var parts []string
	if v.Adapter != nil && len(v.Adapter.Lacks) > 0 {
		parts = append(parts, "lacks "+results.Listed(v.Adapter.Lacks))
	}
	if v.Adapter != nil && v.Adapter.Transport == "stream" {
		parts = append(parts, "runs over a modelled TCP stream")
	}
	if v.Unequal != "" {
		parts = append(parts, "does unequal work")
	}
	return strings.Join(parts, "; ")
}

// wholeRun returns every variant whose bytes and quality are its own, for a table.
func wholeRun(r *results.Run) panel {
	if len(r.Variants) == 0 {
		return panel{run: r}
	}
	return newPanel(r, slices.Concat(r.Groups()...)).distinct()
}
