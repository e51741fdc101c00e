package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"

	"github.com/replbench/replbench/internal/results"
)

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
			chart.rows = append(chart.rows, bar{
				label: cmp.Or(p.names[i], "tick"),
				value: v.Median(results.Time),
				parts: parts,
			})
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
	remark := intervalRemark(entries, results.Time)
	// Slow spells of the machine widen every variant's interval alike, and would hide a gain that pairing shows.
	if len(p.ratioRows()) > 0 {
		remark = "Medians. The paired speed-ups have the intervals by which to compare them."
		for i := range chart.rows {
			chart.rows[i].value = exactly(chart.rows[i].value.Center)
		}
	}
	if slices.ContainsFunc(p.variants, func(v *results.Variant) bool { return v.Adapter != nil }) {
		remark += " An adapter does not divide its tick, so all of it counts as other."
	}
	return p.figure(stagesFigure, "time by stage", remark, legend, chart)
}

// distribution draws tick time by percentile, with the tail stretched out.
func (p panel) distribution() []figure {
	chart := &lines{
		x: axis{label: "percentile of steady ticks", logFrom: 1, tight: true},
		y: axis{label: "server time a tick", unit: results.Time, logFrom: 8},
	}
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
			s.points = append(s.points,
				point{exactly(float64(len(times)) / float64(above)), exactly(times[len(times)-above])})
		}
		chart.series = append(chart.series, s)
	}
	if len(chart.series) == 0 {
		return nil
	}
	remark := "All samples together. Each line ends at its slowest tick."
	return p.figure("distribution", "distribution of tick time", remark, chart.legend(), chart)
}

// ratioRows returns a row for each variant that has a paired speed-up with an interval.
func (p panel) ratioRows() []bar {
	var rows []bar
	for i, v := range p.variants {
		ratio, ok := p.run.Speedup(v, results.Time)
		if !ok || !hasInterval(ratio.Speedup) {
			continue
		}
		rows = append(rows, bar{
			label: p.names[i],
			style: p.styles[i],
			value: ratio.Speedup,
			text:  ratio.Speedup.Times(),
		})
	}
	return rows
}

func hasInterval(ratio results.Interval) bool { return ratio.N >= 2 }

// baselineName names what a variant is compared with, by the labels in which the two differ.
func baselineName(r *results.Run, v *results.Variant) string {
	baseline := r.Baseline(v).Labels
	group := slices.DeleteFunc(slices.Concat(r.Groups()...), func(o *results.Variant) bool {
		return !slices.Equal(o.Labels.Group(), v.Labels.Group())
	})
	return baseline.Only(results.Varying(variantLabels(group))...).Short()
}

// ratios draws the whole tick's paired speed-ups, with their intervals.
func (p panel) ratios() []figure {
	rows := p.ratioRows()
	if len(rows) == 0 {
		return nil
	}
	base := baselineName(p.run, p.variants[0])
	chart := &bars{axis: ratioAxis(base), rows: rows, rule: 1, dots: true}
	remark := "Paired ratios with 95% intervals. Right of the dashed line is faster than " + base + "."
	return p.figure(ratiosFigure, "speed-up of the whole tick", remark, nil, chart)
}

func ratioAxis(base string) axis {
	return axis{label: "speed-up over " + base, tight: true, logFrom: 8}
}

// gains sets the speed-up of kernels, of their stages and of the whole tick on one axis.
func (p panel) gains(kernels []entry) []figure {
	rows := map[string][]bar{}
	var legend []key
	var base string
	remark := "Paired ratios with 95% intervals."
	for i, v := range p.variants {
		whole, ok := p.run.Speedup(v, results.Time)
		if !ok || !p.run.OnlyKernelsDiffer(v) {
			continue
		}
		base = baselineName(p.run, v)
		add := func(label string, gain results.Interval) {
			rows[label] = append(rows[label], bar{style: p.styles[i], value: gain, text: gain.Times()})
		}
		for _, k := range v.Kernels {
			if strconv.Itoa(k.Batch) == gainBatch {
				add(strings.ToLower(k.Kernel)+" kernel", k.Speedup)
			}
		}
		for _, e := range kernels {
			gain, ok := kernelGain(kernels, e, base)
			if ok && len(v.Kernels) == 0 && e.labels.Short() == v.Labels.Get("kernels")+" n="+gainBatch {
				add(strings.ToLower(e.base)+" kernel", gain)
				remark = "Stages and the tick are paired ratios with 95% intervals. Kernels are ratios of medians."
			}
		}
		for _, stage := range results.KernelStages {
			// Where only some kernels were replaced, the other stages would show nothing but noise.
			replaced := slices.ContainsFunc(v.Kernels, func(k results.KernelTime) bool { return k.Stage == stage })
			ratio, ok := p.run.Speedup(v, results.StageUnit(stage))
			if ok && (replaced || len(v.Kernels) == 0) {
				add(stage+" stage", ratio.Speedup)
			}
		}
		add("whole tick", whole.Speedup)
		legend = append(legend, key{label: p.names[i], style: p.styles[i], marker: true})
		if !hasInterval(whole.Speedup) {
			remark = "Too few samples for intervals on the stages and the tick, so those gains may be noise."
		}
	}
	if len(legend) == 0 {
		return nil
	}
	chart := &bars{axis: ratioAxis(base), rule: 1, dots: true}
	for _, label := range gainOrder() {
		if group := rows[label]; len(group) > 0 {
			group[0].label = label
			chart.rows = append(chart.rows, group...)
		}
	}
	if strings.HasSuffix(chart.rows[0].label, "kernel") {
		remark += " Kernels ran on their own, on " + gainBatch + " objects."
	}
	return p.figure(gainsFigure, "from the kernels' gain to the whole tick's", remark, legend, chart)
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

func percentile(q float64) string { return strconv.FormatFloat(q, 'f', -1, 64) }
