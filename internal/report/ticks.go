package report

import (
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"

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
		return len(v.Steady) == 0 || search != nil && search.Players != v.Connections
	})
	for _, workload := range results.GroupBy(measured, func(v *results.Variant) string { return v.Labels.Get("workload") }) {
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

func newPanel(r *results.Run, variants []*results.Variant) panel {
	sets := make([]results.Labels, len(variants))
	for i, v := range variants {
		sets[i] = v.Labels
	}
	keys := results.Varying(sets)
	p := panel{run: r, shared: sets[0].Without(keys...), variants: variants, styles: styles(sets)}
	if len(keys) == 0 {
		keys = []string{"kernels"}
	}
	for _, l := range sets {
		p.names = append(p.names, l.Only(keys...).Short())
	}
	return p
}

func (p panel) figure(name, title, remark string, legend []key, c chart) []figure {
	return []figure{{name + " " + p.shared.Without(notInNames...).Short(), p.shared.Short() + ": " + title, remark, legend, c}}
}

// distinct merges the variants that sent the same packets, and so have the same
// bytes and quality.
func (p panel) distinct() panel {
	d := panel{run: p.run, shared: p.shared}
	for i, v := range p.variants {
		if j := slices.IndexFunc(d.variants, func(o *results.Variant) bool { return samePackets(o, v) }); j >= 0 {
			d.names[j] += ", " + p.names[i]
			d.styles[j] = p.styles[i]
			continue
		}
		d.variants, d.names, d.styles = append(d.variants, v), append(d.names, p.names[i]), append(d.styles, p.styles[i])
	}
	return d
}

func samePackets(a, b *results.Variant) bool {
	return a.PacketHash != "" && a.PacketHash == b.PacketHash
}

// stages draws the median tick, divided as the stages divide the time of all samples.
func (p panel) stages() []figure {
	chart := &bars{axis: axis{label: "server time a tick", unit: results.Time}}
	var entries []entry
	for i, v := range p.variants {
		parts, total := make([]float64, len(results.Stages)), 0.0
		for j, stage := range results.Stages {
			for _, seconds := range results.Values(v.Steady, results.StageUnit(stage)) {
				parts[j], total = parts[j]+seconds, total+seconds
			}
		}
		if total > 0 && v.Median(results.Time).N > 0 {
			for j := range parts {
				parts[j] /= total
			}
			chart.rows = append(chart.rows, bar{label: p.names[i], value: v.Median(results.Time), parts: parts})
			entries = append(entries, entry{samples: v.Steady})
		}
	}
	if len(entries) == 0 {
		return nil
	}
	var legend []key
	for i, stage := range results.Stages {
		legend = append(legend, key{label: stage, style: style{color: stageColors[i]}})
	}
	return p.figure("stages", "time by stage", intervalRemark(entries, results.Time), legend, chart)
}

// distribution draws tick time by percentile, with the tail stretched out.
func (p panel) distribution() []figure {
	chart := &lines{x: axis{label: "percentile of steady ticks", logFrom: 1, tight: true}, y: axis{label: "server time a tick", unit: results.Time, logFrom: 8}}
	for _, q := range []float64{0, 50, 75, 90, 99, 99.9, 99.99} {
		chart.x.ticks = append(chart.x.ticks, plot.Tick{Value: 100 / (100 - q), Label: percentile(q)})
	}
	for i, v := range p.variants {
		var times []float64
		for _, t := range v.Ticks {
			if !t.Warmup {
				times = append(times, t.Seconds())
			}
		}
		if len(times) < 2 {
			continue
		}
		slices.Sort(times)
		s := series{key: key{label: p.names[i], style: p.styles[i], line: true}}
		for above := len(times); above > 0; above = min(above-1, int(float64(above)*0.97)) {
			s.points = append(s.points, point{exactly(float64(len(times)) / float64(above)), exactly(times[len(times)-above])})
		}
		chart.series = append(chart.series, s)
	}
	if len(chart.series) == 0 {
		return nil
	}
	return p.figure("distribution", "distribution of tick time", "All samples together. Each line ends at its slowest tick.", chart.legend(), chart)
}

// bandwidth draws the first sample, from its first tick.
func (p panel) bandwidth() []figure {
	p = p.distinct()
	chart := &lines{x: axis{label: "tick", tight: true}, y: unitAxis(results.Payload)}
	remark := "Mean over the clients."
	for i, v := range p.variants {
		ticks := slices.DeleteFunc(slices.Clone(v.Ticks), func(t results.Tick) bool { return t.Sample != v.Ticks[0].Sample })
		if len(ticks) == 0 {
			continue
		}
		if steady := slices.IndexFunc(ticks, func(t results.Tick) bool { return !t.Warmup }); steady > 0 {
			chart.upright = &rule{float64(ticks[steady].Tick), "end of warm-up"}
		}
		s := series{key: key{label: p.names[i], style: p.styles[i], line: true}}
		width := len(ticks)/600 + 1
		for chunk := range slices.Chunk(ticks, width) {
			sum := 0.0
			for _, t := range chunk {
				sum += t.Payload
			}
			s.points = append(s.points, point{exactly(float64(chunk[0].Tick)), exactly(sum / float64(len(chunk)))})
		}
		if chart.series = append(chart.series, s); width > 1 {
			remark = "Mean over the clients, and over " + results.Number(float64(width)) + " ticks at a time."
		}
	}
	if len(chart.series) == 0 {
		return nil
	}
	chart.y.logFrom = 0
	return p.figure("bandwidth", "bandwidth over time", remark+" Variants that sent the same packets share a line.", chart.legend(), chart)
}

// gains sets the speed-up of kernels, of their stages and of the whole tick on one axis.
func (p panel) gains(kernels []entry) []figure {
	rows := map[string][]bar{}
	var legend []key
	var base string
	for i, v := range p.variants {
		whole, ok := p.run.Speedup(v, results.Time)
		if !ok || !p.run.OnlyKernelsDiffer(v) {
			continue
		}
		baseline := p.run.Baseline(v).Labels
		base = baseline.Only(results.Varying([]results.Labels{baseline, v.Labels})...).Short()
		add := func(label string, gain results.Interval) {
			rows[label] = append(rows[label], bar{style: p.styles[i], value: gain, text: exactly(gain.Center).Times()})
		}
		for _, e := range kernels {
			if gain, ok := kernelGain(kernels, e, base); ok && e.labels.Short() == v.Labels.Get("kernels")+" n="+gainBatch {
				add(strings.ToLower(e.base)+" kernel", gain)
			}
		}
		for _, stage := range results.KernelStages {
			if ratio, ok := p.run.Speedup(v, results.StageUnit(stage)); ok {
				add(stage+" stage", ratio.Speedup)
			}
		}
		add("whole tick", whole.Speedup)
		legend = append(legend, key{label: p.names[i], style: p.styles[i]})
	}
	if len(legend) == 0 {
		return nil
	}
	chart := &bars{axis: axis{label: "speed-up over " + base}, rule: 1}
	remark := "Stages and the tick are paired ratios with 95% intervals."
	for _, label := range gainOrder() {
		if group := rows[label]; len(group) > 0 {
			group[0].label = label
			chart.rows = append(chart.rows, group...)
		}
	}
	if strings.HasSuffix(chart.rows[0].label, "kernel") {
		remark += " Kernels ran on their own, on " + gainBatch + " objects."
	}
	return p.figure("gains", "from the kernels' gain to the whole tick's", remark, legend, chart)
}

func gainOrder() []string {
	var labels []string
	for _, name := range kernelNames {
		labels = append(labels, strings.ToLower(name)+" kernel")
	}
	for _, stage := range results.KernelStages {
		labels = append(labels, stage+" stage")
	}
	return append(labels, "whole tick")
}

// quality draws each measure of quality by class and by distance, where it is not all zero.
func (p panel) quality() []figure {
	p = p.distinct()
	var legend []key
	for i, name := range p.names {
		legend = append(legend, key{label: name, style: p.styles[i]})
	}
	var figures []figure
	for _, unit := range []string{results.Error, results.Stale, results.Missing} {
		for _, by := range []string{"distance", "class"} {
			var rows []bar
			for i, v := range p.variants {
				for _, q := range v.Quality {
					if value, ok := q.Values[unit]; ok && (by == "class" && q.Band == "" || by == "distance" && q.Class == "") {
						rows = append(rows, bar{label: q.Class + q.Band, style: p.styles[i], value: exactly(value)})
					}
				}
			}
			if !slices.ContainsFunc(rows, func(r bar) bool { return r.value.Center != 0 }) {
				continue
			}
			chart := &bars{axis: unitAxis(unit)}
			chart.axis.logFrom = 0
			for _, group := range results.GroupBy(rows, func(r bar) string { return r.label }) {
				for i := 1; i < len(group); i++ {
					group[i].label = ""
				}
				chart.rows = append(chart.rows, group...)
			}
			figures = append(figures, p.figure(unit+" by "+by, chart.axis.label+" by "+by, "From one seed; every sample repeats it.", legend, chart)...)
		}
	}
	return figures
}

func percentile(q float64) string { return strconv.FormatFloat(q, 'f', -1, 64) }
