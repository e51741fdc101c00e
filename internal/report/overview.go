package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

// This file makes the first screen of a report, apart from its requirements and its finding.

// subtitle gives the conditions that every figure must be read with.
func subtitle(r *results.Run) string {
	parts := []string{r.Settings.Short()}
	if len(r.Workloads) == 1 {
		parts = append(parts, fmt.Sprintf("%g Hz", r.Workloads[0].TickRate))
	}
	if slices.ContainsFunc(r.Workloads, func(w results.Workload) bool { return w.Synthetic }) {
		parts = append(parts, "synthetic data")
	}
	return sentence(", ", parts...)
}

// mostListed is how many variants the first screen names one by one.
const mostListed = 4

// gauge sets one figure of each variant against its bound.
type gauge struct {
	Title string
	Rows  []gaugeRow
	// Hidden counts the variants that have no row.
	Hidden int
}

type gaugeRow struct {
	Name, Text, Note string
	// Share is the value over its bound. It is 0 if there is no bound.
	Share float64
}

// Percent is the width of the row's bar.
func (g gaugeRow) Percent() string { return fmt.Sprintf("%.1f", 100*min(g.Share, 1)) }

// Over reports whether the value is past its bound.
func (g gaugeRow) Over() bool { return g.Share > 1 }

// gauges shows the time against the tick's budget, and the bandwidth against the cap.
func gauges(r *results.Run) []gauge {
	variants := slices.DeleteFunc(slices.Concat(r.Groups()...), func(v *results.Variant) bool {
		search := searchOf(r, v)
		return len(v.Steady) == 0 || search != nil && !isAnswer(search, v)
	})
	if len(variants) == 0 {
		return nil
	}
	timed := newPanel(r, variants)
	all := []gauge{
		timed.gauge("Server time against the tick's budget", timeRow),
		timed.distinct().gauge("Bandwidth to a client against the cap", bandwidthRow),
	}
	return slices.DeleteFunc(all, func(g gauge) bool { return len(g.Rows) == 0 })
}

// gauge makes a row for each variant. Of too many it keeps the first, and those nearest to their bounds.
func (p panel) gauge(title string, row func(*results.Run, *results.Variant) gaugeRow) gauge {
	g := gauge{Title: title}
	for i, v := range p.variants {
		made := row(p.run, v)
		made.Name = p.names[i]
		made.Note = sentence("; ", made.Note, caveat(v))
		if made.Text != "" {
			g.Rows = append(g.Rows, made)
		}
	}
	if len(g.Rows) > mostListed {
		slices.SortStableFunc(g.Rows[1:], func(a, b gaugeRow) int { return cmp.Compare(b.Share, a.Share) })
		g.Hidden = len(g.Rows) - (mostListed - 1)
		g.Rows = g.Rows[:mostListed-1]
	}
	return g
}

// isTickTime reports whether a unit is the mean or a percentile of the server's whole tick.
func isTickTime(unit string) bool {
	percentile := strings.HasPrefix(unit, "p") && strings.TrimLeft(unit, "p0123456789.") == "-sec/tick"
	return percentile || unit == results.Time || unit == results.Max || unit == "sec/tick"
}

// timeRow takes the budget from a requirement or a search. With neither, it is the whole time between ticks.
func timeRow(r *results.Run, v *results.Variant) gaugeRow {
	against := func(name string, value, budget float64, whose string) gaugeRow {
		return gaugeRow{
			Text: fmt.Sprintf("%s %s of %s",
				name, results.Show(value, results.Time), results.Show(budget, results.Time)),
			Note:  whose + "; mean " + show(v, results.Time),
			Share: value / budget,
		}
	}
	search := searchOf(r, v)
	if search != nil {
		limit, value, ok := tickLimit(search)
		if ok {
			row := against(limit.Name, value, limit.Max, "")
			// In a search for matches, the variant's mean is that of one match alone.
			row.Note = "the search's limit"
			return row
		}
	}
	for _, c := range v.Checks {
		if isTickTime(c.Unit) && !c.AtLeast && c.Unmeasured == "" && c.Limit > 0 {
			name, _, _ := strings.Cut(c.Requirement, "<")
			return against(strings.TrimSuffix(strings.TrimSpace(name), "-sec/tick"), c.Value, c.Limit, "as required")
		}
	}
	rate := tickRate(r, v)
	p99 := v.Median(results.P99).Center
	if rate == 0 || math.IsNaN(p99) {
		return gaugeRow{Text: "mean " + show(v, results.Time)}
	}
	return against("p99", p99, 1/rate, fmt.Sprintf("a whole tick at %g Hz", rate))
}

func bandwidthRow(r *results.Run, v *results.Variant) gaugeRow {
	rate := kbits(r, v, v.Median(results.Wire).Center)
	if math.IsNaN(rate) {
		return gaugeRow{}
	}
	row := gaugeRow{Text: showKbits(rate)}
	switch limit := float64(v.Cap) / 1000; {
	case limit > 0:
		row.Text = results.Number(rate) + " of " + showKbits(limit)
		row.Share = rate / limit
		// A full budget is the cap at work, and no breach of it. Only an adapter can ignore the cap.
		if v.Adapter == nil {
			row.Share = min(row.Share, 1)
		}
	case v.TickRate > 0:
		row.Text += ", with no cap"
	}
	if clients := spreadOf(r, v, results.Wire); len(clients) > 1 {
		row.Note = "busiest client " + results.Number(slices.Max(clients))
	}
	if v.Median(results.Loss).N > 0 {
		row.Note = sentence("; ", row.Note, "effective loss "+show(v, results.Loss))
	}
	return row
}

// leadKinds returns the kinds of figure that could lead the page, with the best first.
func leadKinds(r *results.Run, findings []finding) []string {
	var kinds []string
	if len(findings) > 0 {
		kinds = findings[0].figures
	}
	failsOnError := func(c results.Check) bool { return !c.Passed && strings.HasSuffix(c.Unit, results.Error) }
	if len(r.Variants) == 1 && slices.ContainsFunc(r.Variants[0].Checks, failsOnError) {
		kinds = []string{errorByRangeFigure}
	}
	return slices.Concat([]string{failedFigure}, kinds, []string{stagesFigure})
}
