package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/replbench/replbench/internal/results"
)

// tickRate returns a variant's rate in Hz. Results of the first release give it only for the workload.
func tickRate(r *results.Run, v *results.Variant) float64 {
	for _, w := range r.Workloads {
		if v.TickRate == 0 && w.Name == v.Labels.Get("workload") {
			return w.TickRate
		}
	}
	return v.TickRate
}

// kbits turns bytes a tick into kbit/s.
func kbits(r *results.Run, v *results.Variant, bytes float64) float64 {
	return bytes * 8 * tickRate(r, v) / 1000
}

func showKbits(rate float64) string { return results.Number(rate) + " kbit/s" }

var rateAxis = axis{label: "kbit/s a client"}

func bandwidthSection(r *results.Run, panels []panel) section {
	s := section{Title: "Bandwidth", Details: []results.Grid{bytesTable(r)}}
	for _, p := range panels {
		p = p.distinct()
		s.figures = slices.Concat(s.figures, p.bandwidth(), p.bytesByClass(), p.bytesByField())
	}
	return s
}

// bandwidth draws the first sample. The burst of joining gets a figure of its own, since it would flatten the rest.
func (p panel) bandwidth() []figure {
	samples := make([][]results.Tick, len(p.variants))
	steady := 0
	for i, v := range p.variants {
		samples[i] = slices.DeleteFunc(slices.Clone(v.Ticks), func(t results.Tick) bool {
			return t.Sample != v.Ticks[0].Sample
		})
		steady = max(steady, joinLength(samples[i]))
	}
	draw := func(kind, title, remark string, from, to int) []figure {
		chart := &lines{x: axis{label: "tick", tight: true}, y: rateAxis}
		width := 1
		for i, v := range p.variants {
			ticks := samples[i][min(from, len(samples[i])):min(to, len(samples[i]))]
			s := series{key: key{label: p.names[i], style: p.styles[i], line: true}}
			width = len(ticks)/mostPoints + 1
			for chunk := range slices.Chunk(ticks, width) {
				rate := kbits(p.run, v, meanWire(chunk))
				s.points = append(s.points, point{exactly(float64(chunk[0].Tick)), exactly(rate)})
			}
			if len(s.points) > 0 {
				chart.series = append(chart.series, s)
			}
		}
		if len(chart.series) == 0 {
			return nil
		}
		mean := "Mean over the clients, with IP and UDP headers."
		if width > 1 {
			mean = fmt.Sprintf("Mean over the clients and over %d ticks at a time, with IP and UDP headers.", width)
		}
		remark = sentence(" ", mean, remark, p.markCap(chart))
		return p.figure(kind, title, remark, chart.legend(), chart)
	}
	remark := ""
	if steady > 0 {
		remark = "The ticks before these are drawn as joining."
	}
	return slices.Concat(
		draw("bandwidth", "bandwidth over time", remark, steady, math.MaxInt),
		draw("joining", "bandwidth while joining", "", 0, steady),
	)
}

// mostPoints is about how many points a line can show apart.
const mostPoints = 600

func meanWire(ticks []results.Tick) float64 {
	sum := 0.0
	for _, t := range ticks {
		sum += t.Wire
	}
	return sum / float64(len(ticks))
}

// joinLength counts the first ticks that belong to joining. Those are the warm-up, and any burst in the first
// half of the measured ticks that is more than twice the peak of the second half, as when a trace has no warm-up.
func joinLength(ticks []results.Tick) int {
	warmup := slices.IndexFunc(ticks, func(t results.Tick) bool { return !t.Warmup })
	if warmup < 0 {
		return len(ticks)
	}
	middle := (warmup + len(ticks)) / 2
	usual := slices.MaxFunc(ticks[middle:], func(a, b results.Tick) int { return cmp.Compare(a.Wire, b.Wire) }).Wire
	// A burst that starts later than this is an event of the game.
	const latestStart = 10
	isBurst := func(t results.Tick) bool { return t.Wire > 2*usual }
	start := slices.IndexFunc(ticks[warmup:middle], isBurst)
	if start < 0 || start > latestStart {
		return warmup
	}
	end := warmup + start
	for isBurst(ticks[end]) {
		end++
	}
	return end
}

// markCap draws the cap that the variants share across a chart of rates. If the line would flatten the
// chart, it returns a sentence instead.
func (p panel) markCap(chart *lines) string {
	limit := p.variants[0].Cap
	if limit == 0 || slices.ContainsFunc(p.variants, func(v *results.Variant) bool { return v.Cap != limit }) {
		return ""
	}
	rate := float64(limit) / 1000
	for _, s := range chart.series {
		if slices.ContainsFunc(s.points, func(at point) bool { return at.y.Center > rate/2 }) {
			chart.level = &rule{rate, "cap " + showKbits(rate)}
			return ""
		}
	}
	return "The cap is " + showKbits(rate) + "."
}

// mostShares is how many classes or fields a figure shows before it adds up the rest.
const mostShares = 12

func (p panel) bytesByClass() []figure {
	return p.shares("class", func(f results.FieldBytes) string { return f.Class })
}

func (p panel) bytesByField() []figure {
	return p.shares("field", func(f results.FieldBytes) string { return f.Class + " " + f.Field })
}

// shares draws the payload of each variant split under some names, with the largest first.
func (p panel) shares(by string, name func(results.FieldBytes) string) []figure {
	var names []string
	totals := map[string]float64{}
	for _, v := range p.variants {
		for _, f := range v.Bytes {
			if _, seen := totals[name(f)]; !seen {
				names = append(names, name(f))
			}
			totals[name(f)] += f.Bytes
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(totals[b], totals[a]) })
	shown := min(len(names), mostShares, max(mostBars/len(p.variants)-1, 1))
	labels := slices.Clone(names[:shown])
	if shown < len(names) {
		labels = append(labels, fmt.Sprintf("%d more", len(names)-shown))
	}

	var rows []bar
	for i, v := range p.variants {
		if len(v.Bytes) == 0 {
			continue
		}
		rates := make([]float64, len(labels))
		whole := 0.0
		for _, f := range v.Bytes {
			rate := kbits(p.run, v, f.Bytes)
			rates[min(slices.Index(names, name(f)), shown)] += rate
			whole += rate
		}
		for j, rate := range rates {
			text := fmt.Sprintf("%s (%.0f%%)", results.Number(rate), 100*rate/cmp.Or(whole, 1))
			rows = append(rows, bar{label: labels[j], style: p.styles[i], value: exactly(rate), text: text})
		}
	}
	remark := "Payload, without IP and UDP headers. Names in parentheses are overhead."
	chart := &bars{axis: rateAxis, rows: underLabels(rows)}
	return p.figure("bytes by "+by, "bytes by "+by, remark, p.legend(rows), chart)
}

// underLabels gathers the bars that share a label, and leaves the label on the first of each.
func underLabels(rows []bar) []bar {
	var gathered []bar
	for _, group := range results.GroupBy(rows, func(r bar) string { return r.label }) {
		for i := 1; i < len(group); i++ {
			group[i].label = ""
		}
		gathered = append(gathered, group...)
	}
	return gathered
}

func bytesTable(r *results.Run) results.Grid {
	g := results.Grid{Title: "Bytes of every field", Header: []string{"", "class", "field", "bytes a tick", "kbit/s"}}
	p := wholeRun(r)
	for i, v := range p.variants {
		for _, f := range v.Bytes {
			g.Rows = append(g.Rows, []string{
				p.names[i], f.Class, f.Field, results.Number(f.Bytes), results.Number(kbits(r, v, f.Bytes)),
			})
		}
	}
	return g
}
