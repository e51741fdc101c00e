package report

import (
	"fmt"
	"slices"

	"github.com/replbench/replbench/internal/results"
)

// searchOf returns the search of which v is a trial, or nil.
func searchOf(r *results.Run, v *results.Variant) *results.Capacity {
	for i, c := range r.Capacity {
		differs := func(l results.Label) bool { return v.Labels.Get(l.Key) != l.Value }
		if v.Labels.Get("connections") != "" && !slices.ContainsFunc(c.Labels, differs) {
			return &r.Capacity[i]
		}
	}
	return nil
}

// capacitySection draws each limited figure against the number of players.
func capacitySection(searches []results.Capacity) section {
	s := section{Title: "Capacity"}
	sets := make([]results.Labels, len(searches))
	for i, c := range searches {
		sets[i] = c.Labels
	}
	for n, sty := range styles(sets) {
		c := searches[n]
		points := slices.SortedFunc(slices.Values(c.Points), func(a, b results.CapacityPoint) int { return a.Players - b.Players })
		if len(points) == 0 {
			continue
		}
		table := results.Grid{Title: c.Labels.Short(), Header: []string{"players"}}
		for i, limit := range c.Limits {
			s.figures = append(s.figures, capacityFigure(c, points, i, sty))
			table.Header = append(table.Header, fmt.Sprintf("%s (at most %s)", limit.Name, results.Show(limit.Max, limit.Unit)))
		}
		for _, p := range points {
			row := []string{fmt.Sprint(p.Players)}
			for i, limit := range c.Limits {
				cell := results.Show(p.Values[i], limit.Unit)
				if p.Values[i] > limit.Max {
					cell = "over: " + cell
				}
				row = append(row, cell)
			}
			table.Rows = append(table.Rows, row)
		}
		s.Tables = append(s.Tables, table)
	}
	return s
}

var limitSuffixes = map[string]string{results.Payload: " a tick", results.Wire: " a tick", results.Stale: " in ticks"}

func capacityFigure(c results.Capacity, points []results.CapacityPoint, i int, sty style) figure {
	limit := c.Limits[i]
	curve := series{key: key{style: sty, line: true, marker: true}}
	for _, p := range points {
		curve.points = append(curve.points, point{exactly(float64(p.Players)), exactly(p.Values[i])})
	}
	chart := &lines{
		x: axis{label: "players", logFrom: 16}, y: axis{label: limit.Name + limitSuffixes[limit.Unit], unit: limit.Unit, logFrom: 50},
		series: []series{curve}, level: &rule{limit.Max, "limit " + results.Show(limit.Max, limit.Unit)},
	}
	if c.Players > 0 {
		chart.upright = &rule{float64(c.Players), fmt.Sprintf("%d fit", c.Players)}
	}
	remark := "Each point is one trial of the search."
	if limit.Name == c.Breaks {
		remark = "This limit breaks first. " + remark
	}
	if c.ReplicationOnly {
		remark += " Replication only: no sockets."
	}
	return figure{"capacity " + c.Labels.Get("workload") + " " + limit.Name, c.Labels.Short() + ": " + limit.Name + " against players", remark, nil, chart}
}

func capacityFinding(c results.Capacity) string {
	text := fmt.Sprintf("%d players fit in %s, and the limit on %s breaks first.", c.Players, c.Labels.Short(), c.Breaks)
	switch {
	case c.Breaks == "":
		text = fmt.Sprintf("At least %d players fit in %s: the search ended with every limit met.", c.Players, c.Labels.Short())
	case c.Players == 0:
		text = fmt.Sprintf("No number of players that was tried fits in %s: the limit on %s breaks.", c.Labels.Short(), c.Breaks)
	}
	if c.ReplicationOnly {
		text += " This is replication only."
	}
	return text
}
