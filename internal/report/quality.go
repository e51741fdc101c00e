package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"

	"github.com/replbench/replbench/internal/results"
)

func qualitySection(r *results.Run, panels []panel) section {
	s := section{
		Title: "Quality",
		Text: "Read the error beside the missing objects: withholding an object hides its error. " +
			"A measure that is zero everywhere has no plot.",
		Tables:  []results.Grid{errorTable(r), r.VerdictGrid()},
		Details: []results.Grid{qualityTable(r)},
	}
	if slices.ContainsFunc(r.Verdicts, func(v results.Verdict) bool { return v.Outcome == "one seed" }) {
		s.Text += " One seed gives no verdict on a difference; --seed 1,2,3,4,5,6 does."
	}
	for _, p := range panels {
		p = p.distinct()
		s.figures = slices.Concat(s.figures,
			p.qualityBars(results.Error, "class"), p.errorByRange(), p.qualityBars(results.Error, "distance"),
			p.qualityBars(results.Drawn, "class"), p.qualityBars(results.SpawnP99, "class"),
			p.qualityBars(results.Stale, "class"), p.qualityBars(results.Stale, "distance"),
			p.qualityBars(results.Missing, "class"), p.qualityBars(results.Missing, "distance"))
	}
	return s
}

const oneSeed = "From one seed; every sample repeats it."

// qualityBars draws a unit by "class" or by "distance", unless it is zero everywhere.
func (p panel) qualityBars(unit, by string) []figure {
	var rows []bar
	for i, v := range p.variants {
		for _, q := range v.Quality {
			value, measured := q.Values[unit]
			if measured && (by == "class" && q.Band == "" || by == "distance" && q.Class == "") {
				rows = append(rows, bar{label: q.Class + q.Band, style: p.styles[i], value: exactly(value)})
			}
		}
	}
	if !slices.ContainsFunc(rows, func(r bar) bool { return r.value.Center != 0 }) {
		return nil
	}
	chart := &bars{axis: unitAxis(unit), rows: underLabels(rows)}
	chart.axis.logFrom = 0
	return p.figure(unit+" by "+by, chart.axis.label+" by "+by, oneSeed, p.legend(rows), chart)
}

// mostLines is how many lines errorByRange puts in one figure.
const mostLines = 8

// errorByRange draws the 95th percentile of error against distance. A class has a colour, and a variant a dash.
func (p panel) errorByRange() []figure {
	var classes, bands []string
	for _, v := range p.variants {
		for _, q := range v.Quality {
			_, measured := q.Values[results.ErrorP95]
			if measured && q.Band == "" && !slices.Contains(classes, q.Class) {
				classes = append(classes, q.Class)
			}
			if measured && q.Class == "" && !slices.Contains(bands, q.Band) {
				bands = append(bands, q.Band)
			}
		}
	}
	if len(classes) == 0 {
		return nil
	}
	// A variant may lack a band that a later one has.
	slices.SortStableFunc(bands, func(a, b string) int { return bandStart(a) - bandStart(b) })
	var figures []figure
	together := min(max(mostLines/len(classes), 1), len(dashes))
	for first := 0; first < len(p.variants); first += together {
		chart := &lines{x: axis{label: "distance from the view", tight: true}, y: unitAxis(results.ErrorP95)}
		for i, band := range bands {
			chart.x.ticks = append(chart.x.ticks, plot.Tick{Value: float64(i), Label: band})
		}
		for c, class := range classes {
			for i := first; i < min(first+together, len(p.variants)); i++ {
				sty := style{color: palette[c%len(palette)], repeat: i - first}
				s := series{key: key{label: sentence(", ", class, p.names[i]), style: sty, line: true, marker: true}}
				s.points = errorPoints(p.variants[i], class, bands)
				if len(s.points) > 0 {
					chart.series = append(chart.series, s)
				}
			}
		}
		if len(chart.series) > 0 {
			title := chart.y.label + " by class and distance"
			figures = append(figures, p.figure(errorByRangeFigure, title, oneSeed, chart.legend(), chart)...)
		}
	}
	return figures
}

// bandStart returns the metres at which a band such as "25-50 m" or "over 200 m" starts.
func bandStart(band string) int {
	var metres int
	_, _ = fmt.Sscanf(strings.TrimPrefix(band, "over "), "%d", &metres) // An unknown band stays at 0.
	return metres
}

func errorPoints(v *results.Variant, class string, bands []string) []point {
	var points []point
	for i, band := range bands {
		for _, q := range v.Quality {
			value, measured := q.Values[results.ErrorP95]
			if measured && q.Class == class && q.Band == band {
				points = append(points, point{exactly(float64(i)), exactly(value)})
			}
		}
	}
	return points
}

// errorTable is the error of each class that moves.
func errorTable(r *results.Run) results.Grid {
	g := results.Grid{
		Title:  "Position error by class",
		Header: []string{"", "class", "mean", "p95", "p99", "worst client", "as drawn", "as drawn, p95"},
	}
	p := wholeRun(r)
	for i, v := range p.variants {
		for _, q := range v.Quality {
			if _, moves := q.Values[results.Error]; moves && q.Band == "" {
				figures := qualityCells(q,
					results.Error, results.ErrorP95, results.ErrorP99, results.ErrorWorst, results.Drawn,
					results.DrawnP95)
				g.Rows = append(g.Rows, append([]string{p.names[i], q.Class}, figures...))
			}
		}
	}
	return g
}

func qualityTable(r *results.Run) results.Grid {
	g := results.Grid{
		Title: "Quality by class and distance",
		Header: []string{
			"", "class", "distance", "relevant", "missing", "p99 stale", "error", "p95 error", "p99 error",
			"worst client", "as drawn", "spawn ticks", "p99 spawn ticks",
		},
	}
	p := wholeRun(r)
	for i, v := range p.variants {
		for _, q := range v.Quality {
			figures := qualityCells(q, results.Relevant, results.Missing, results.Stale, results.Error,
				results.ErrorP95,
				results.ErrorP99, results.ErrorWorst, results.Drawn, results.Spawn, results.SpawnP99)
			g.Rows = append(g.Rows,
				append([]string{p.names[i], cmp.Or(q.Class, "all"), cmp.Or(q.Band, "any")}, figures...))
		}
	}
	return g
}

func qualityCells(q results.Quality, units ...string) []string {
	cells := make([]string, len(units))
	for i, unit := range units {
		value, measured := q.Values[unit]
		if !measured {
			value = math.NaN()
		}
		cells[i] = results.Show(value, unit)
	}
	return cells
}
