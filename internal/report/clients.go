package report

import (
	"slices"

	"github.com/replbench/replbench/internal/results"
)

// clientSection shows how far the clients differ, which every mean hides.
func clientSection(r *results.Run, panels []panel) section {
	s := section{Title: "Spread over clients", Tables: []results.Grid{spreadTable(r)}}
	for _, p := range panels {
		p = p.distinct()
		s.figures = slices.Concat(s.figures, p.spread(results.Wire), p.spread(results.Error))
	}
	return s
}

// spreadOf returns each client's value in rising order. Bytes on the wire become kbit/s.
func spreadOf(r *results.Run, v *results.Variant, unit string) []float64 {
	values := v.Spread(unit)
	for i := 0; unit == results.Wire && i < len(values); i++ {
		values[i] = kbits(r, v, values[i])
	}
	return values
}

// spread draws each client's value against its rank, unless there are no two clients or all values are zero.
func (p panel) spread(unit string) []figure {
	chart := &lines{
		x: axis{label: "clients, from the lowest to the highest", unit: "%", tight: true},
		y: unitAxis(unit),
	}
	chart.y.logFrom = 0
	highest := 0.0
	for i, v := range p.variants {
		values := spreadOf(p.run, v, unit)
		if len(values) < 2 {
			continue
		}
		const mostMarkers = 24
		s := series{key: key{label: p.names[i], style: p.styles[i], line: true, marker: len(values) <= mostMarkers}}
		for rank, value := range values {
			s.points = append(s.points, point{exactly(100 * float64(rank) / float64(len(values)-1)), exactly(value)})
		}
		chart.series = append(chart.series, s)
		highest = max(highest, slices.Max(values))
	}
	if highest == 0 {
		return nil
	}
	title := chart.y.label + " of each client"
	remark := "Each point is one client's mean over the measured ticks."
	if unit == results.Wire {
		title = "bandwidth of each client"
		chart.y = rateAxis
		remark = sentence(" ", remark, "IP and UDP headers are included.", p.markCap(chart))
	}
	return p.figure(unit+" by client", title, remark, chart.legend(), chart)
}

func spreadTable(r *results.Run) results.Grid {
	g := results.Grid{Header: []string{"", "for one client", "lowest", "median", "p95", "highest"}}
	p := wholeRun(r)
	for _, measure := range []struct{ name, unit string }{
		{"kbit/s", results.Wire},
		{"effective loss", results.Loss},
		{"objects in scope", results.Relevant},
		{"objects missing", results.Missing},
		{"position error", results.Error},
	} {
		for i, v := range p.variants {
			values := spreadOf(r, v, measure.unit)
			if len(values) < 2 {
				continue
			}
			row := []string{p.names[i], measure.name}
			for _, percent := range []float64{0, 50, 95, 100} {
				value := results.Percentile(values, percent)
				if measure.unit == results.Wire {
					row = append(row, results.Number(value))
				} else {
					row = append(row, results.Show(value, measure.unit))
				}
			}
			g.Rows = append(g.Rows, row)
		}
	}
	return g
}
