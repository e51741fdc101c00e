package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/plot"

	"github.com/replbench/replbench/internal/results"
)

// What one figure holds and stays legible.
const (
	mostSeries = 6
	mostBars   = 40
)

// notInNames keeps a plot's file name the same from one machine to the next.
var notInNames = []string{"engine", "kernels", "seed"}

// facets splits entries until each part has few enough series along the key x.
// Workloads never share a part.
func facets(entries []entry, x string) [][]entry {
	keys := slices.DeleteFunc(results.Varying(labelsOf(entries)), func(key string) bool { return key == x })
	by := "workload"
	if !slices.Contains(keys, by) {
		if len(split(entries, keys...)) <= mostSeries {
			return [][]entry{entries}
		}
		// What is compared stays together for as long as it can.
		by = keys[max(slices.IndexFunc(keys, func(key string) bool { return fixed[key] == nil && key != fileKey }), 0)]
	}
	parts := split(entries, by)
	if len(keys) == 1 && by != "workload" || len(parts) == 1 {
		var chunks [][]entry
		for chunk := range slices.Chunk(parts, mostSeries) {
			chunks = append(chunks, slices.Concat(chunk...))
		}
		return chunks
	}
	var all [][]entry
	for _, part := range parts {
		all = append(all, facets(part, x)...)
	}
	return all
}

// seriesAlong makes a series of each set of entries that differ only in the key
// x, with points in its order. It also returns the labels that all share.
func seriesAlong(entries []entry, x string, place func(entry) point) ([]series, results.Labels) {
	keys := slices.DeleteFunc(results.Varying(labelsOf(entries)), func(key string) bool { return key == x })
	groups := split(entries, keys...)
	sets := make([]results.Labels, len(groups))
	for i, group := range groups {
		sets[i] = group[0].labels.Without(x)
	}
	all := make([]series, len(groups))
	for i, sty := range styles(sets) {
		all[i].key = key{sets[i].Only(keys...).Short(), sty, x != "", true}
		for _, e := range sortedBy(groups[i], x) {
			all[i].points = append(all[i].points, place(e))
		}
	}
	return all, sets[0].Without(keys...)
}

func (e entry) along(key string) float64 {
	v, _ := amount(e.labels.Get(key))
	return v
}

func sortedBy(entries []entry, key string) []entry {
	return slices.SortedStableFunc(slices.Values(entries), func(a, b entry) int {
		return cmp.Compare(a.along(key), b.along(key))
	})
}

// curves draws a unit against the numeric label x.
func curves(entries []entry, x, unit string) []figure {
	if entries = having(entries, unit); len(entries) == 0 {
		return nil
	}
	var figures []figure
	for _, part := range facets(entries, x) {
		chart := &lines{x: axis{label: x, logFrom: 8, tight: true}, y: unitAxis(unit)}
		if strings.HasPrefix(x, ".") {
			chart.x.label = "parameter"
		} else if unit == perObject && x == "n" {
			chart.x.label = "batch size"
		}
		for _, e := range sortedBy(part, x) {
			chart.x.ticks = append(chart.x.ticks, plot.Tick{Value: e.along(x), Label: e.labels.Get(x)})
		}
		chart.y.logFrom = 10
		var shared results.Labels
		chart.series, shared = seriesAlong(part, x, func(e entry) point {
			return point{exactly(e.along(x)), e.median(unit)}
		})
		subject := sentence(" ", part[0].base, shared.Short())
		figures = append(figures, figure{
			kind:   "curve of " + unit,
			name:   sentence(" ", part[0].base, shared.Without(notInNames...).Short(), unit, "by", chart.x.label),
			title:  fmt.Sprintf("%s: %s against %s", subject, chart.y.label, chart.x.label),
			remark: intervalRemark(part, unit), legend: chart.legend(), chart: chart,
		})
	}
	return figures
}

// ranking draws a unit as a bar for each entry. Entries that differ only in
// their file share a label.
func ranking(subject string, entries []entry, unit string, label func(entry) string) []figure {
	entries = having(entries, unit)
	groups := results.GroupBy(entries, entry.name)
	colorKeys := []string{"engine", "priority", "kernels"}
	files := split(entries, fileKey)
	if len(files) > 1 {
		colorKeys = []string{fileKey}
	}
	var sets []results.Labels
	for _, group := range split(entries, colorKeys...) {
		sets = append(sets, group[0].labels.Only(colorKeys...))
	}
	styleOf := map[string]style{}
	var legend []key
	for i, sty := range styles(sets) {
		if styleOf[sets[i].String()] = sty; len(files) > 1 && len(sets[i]) > 0 {
			legend = append(legend, key{label: sets[i].Short(), style: sty})
		}
	}
	var figures []figure
	pages := slices.Collect(slices.Chunk(groups, max(mostBars/max(len(files), 1), 1)))
	for n, page := range pages {
		chart := &bars{axis: unitAxis(unit)}
		chart.axis.logFrom = 100
		for _, group := range page {
			text := label(group[0])
			for _, e := range group {
				chart.rows = append(chart.rows, bar{
					label: text,
					style: styleOf[e.labels.Only(colorKeys...).String()],
					value: e.median(unit),
				})
				text = ""
			}
		}
		title := subject + ": " + chart.axis.label
		if len(pages) > 1 {
			title += fmt.Sprintf(" (%d of %d)", n+1, len(pages))
		}
		remark := intervalRemark(slices.Concat(page...), unit)
		figures = append(figures, figure{
			name:   subject + " " + unit,
			title:  title,
			remark: remark,
			legend: legend,
			chart:  chart,
		})
	}
	return figures
}

// tradeOff draws one unit against another, unless either is the same everywhere.
func tradeOff(entries []entry, xUnit, yUnit string) []figure {
	if entries = having(entries, xUnit, yUnit); len(entries) < 2 {
		return nil
	}
	along, remark := "", "Lower left is better."
	if keys := numericKeys(entries); len(keys) > 0 {
		along = keys[0]
	}
	var figures []figure
	for _, part := range facets(entries, along) {
		if !differ(part, xUnit) || !differ(part, yUnit) {
			continue
		}
		chart := &lines{x: unitAxis(xUnit), y: unitAxis(yUnit)}
		var shared results.Labels
		chart.series, shared = seriesAlong(part, along, func(e entry) point {
			return point{e.median(xUnit), e.median(yUnit)}
		})
		if along != "" {
			sorted := sortedBy(part, along)
			remark = fmt.Sprintf("Lower left is better. Lines follow %s from %s to %s.",
				along, sorted[0].labels.Get(along), sorted[len(part)-1].labels.Get(along))
			first := slices.DeleteFunc(sorted, func(e entry) bool {
				return !slices.Equal(e.labels.Without(along), part[0].labels.Without(along))
			})
			chart.series[0].end = first[len(first)-1].labels.Get(along)
		}
		figures = append(figures, figure{
			name:   sentence(" ", "trade-off", shared.Only("workload").Short(), yUnit, "by", xUnit),
			title:  sentence(": ", shared.Short(), chart.y.label+" against "+chart.x.label),
			remark: remark + " " + intervalRemark(part, yUnit), legend: chart.legend(), chart: chart,
		})
	}
	return figures
}

func differ(entries []entry, unit string) bool {
	return slices.ContainsFunc(entries, func(e entry) bool {
		return e.median(unit).Center != entries[0].median(unit).Center
	})
}
