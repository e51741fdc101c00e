package report

import (
	"fmt"
	"slices"

	"github.com/replbench/replbench/internal/results"
)

// searchedKeys is the label that each search varies. A search for matches measures one match alone, and varies none.
var searchedKeys = map[string]string{
	"":                    "connections",
	results.FindPlayers:   "connections",
	results.FindBandwidth: "bandwidth",
}

// searchOf returns the search of which v is a trial, or nil.
func searchOf(r *results.Run, v *results.Variant) *results.Capacity {
	for i := range r.Capacity {
		c := &r.Capacity[i]
		varied := searchedKeys[c.Find]
		differs := func(l results.Label) bool { return v.Labels.Get(l.Key) != l.Value }
		if (varied == "" || v.Labels.Get(varied) != "") && !slices.ContainsFunc(c.Labels, differs) {
			return c
		}
	}
	return nil
}

// isAnswer reports whether a trial is the one that its search ended on.
func isAnswer(c *results.Capacity, v *results.Variant) bool {
	switch c.Find {
	case results.FindBandwidth:
		return c.Bandwidth > 0 && v.Cap == c.Bandwidth
	case results.FindMatches:
		return true
	}
	return v.Connections == c.Players
}

// answerOf returns the trial that is a search's answer, if it has one.
func answerOf(c *results.Capacity) (answer results.CapacityPoint, found bool) {
	i := slices.IndexFunc(c.Points, func(p results.CapacityPoint) bool { return c.At(p) == c.Answer() })
	if i < 0 {
		return answer, false
	}
	return c.Points[i], true
}

// tickLimit returns a search's limit on the time of a tick, and the answer's figure for it.
func tickLimit(c *results.Capacity) (limit results.Limit, value float64, ok bool) {
	index := slices.IndexFunc(c.Limits, func(l results.Limit) bool { return isTickTime(l.Unit) && !l.Requirement })
	answer, found := answerOf(c)
	if index < 0 || !found || slices.Contains(answer.Unmeasured, index) {
		return limit, 0, false
	}
	return c.Limits[index], answer.Values[index], true
}

// capacitySection draws each limited figure against what its search varies.
func capacitySection(searches []results.Capacity) section {
	s := section{Title: "Capacity"}
	sets := make([]results.Labels, len(searches))
	for i, c := range searches {
		sets[i] = c.Labels
	}
	isSpeedKey := func(key string) bool { return slices.Contains(speedKeys, key) }
	severalSpeeds := slices.ContainsFunc(results.Varying(sets), isSpeedKey)
	for n, sty := range styles(sets) {
		c := &searches[n]
		for limit := range c.Limits {
			s.figures = append(s.figures, capacityFigure(c, limit, sty, severalSpeeds)...)
		}
		if len(c.Points) > 0 {
			s.Tables = append(s.Tables, c.Grid())
		}
		if c.Traffic != nil {
			s.Tables = append(s.Tables, c.Traffic.Grid())
			s.Text = "The notes at the end give what the traffic and its cost assume."
		}
	}
	return s
}

var limitSuffixes = map[string]string{results.Payload: " a tick", results.Wire: " a tick", results.Stale: " in ticks"}

// capacityFigure draws one limit. Only if searches differ in speedKeys are bytes and quality named for those.
func capacityFigure(c *results.Capacity, index int, sty style, severalSpeeds bool) []figure {
	limit := c.Limits[index]
	curve := series{key: key{style: sty, line: true, marker: true}}
	byPlace := func(a, b results.CapacityPoint) int { return c.At(a) - c.At(b) }
	for _, p := range slices.SortedFunc(slices.Values(c.Points), byPlace) {
		if !slices.Contains(p.Unmeasured, index) {
			curve.points = append(curve.points, point{exactly(float64(c.At(p))), exactly(p.Values[index])})
		}
	}
	if len(curve.points) == 0 {
		return nil
	}
	chart := &lines{
		x:      axis{label: c.Axis(), logFrom: 16},
		y:      axis{label: limit.Name + limitSuffixes[limit.Unit], unit: limit.Unit, logFrom: 50},
		series: []series{curve},
		level:  &rule{limit.Max, bound(limit.Max, limit.Unit, limit.AtLeast)},
	}
	if limit.Requirement {
		chart.y.label = measuredLabel(limit.Unit)
	}
	if c.Answer() > 0 {
		name := "the answer, "
		if c.Breaks == "" {
			name = "the end of the search, "
		}
		chart.upright = &rule{float64(c.Answer()), fmt.Sprint(name, c.Answer())}
	}
	labels := c.Labels
	if !ofServer(limit.Unit) && !severalSpeeds {
		labels = labels.Without(speedKeys...)
	}
	f := figure{
		name:   "capacity " + c.Labels.Get("workload") + " " + limit.Name,
		title:  labels.Short() + ": " + limit.Name + " against " + c.Axis(),
		remark: "Each point is one trial of the search.",
		legend: chart.legend(),
		chart:  chart,
	}
	if limit.Name == c.Breaks {
		f.kind = breakingFigure
		f.remark = "This limit breaks first. " + f.remark
	}
	if c.ReplicationOnly && c.Find != results.FindBandwidth {
		f.remark += " No sockets were involved."
	}
	return []figure{f}
}

func capacityFinding(r *results.Run, c *results.Capacity) finding {
	f := finding{
		Claim:   fmt.Sprintf("On %s, %s.", place(r, c.Labels), c.Finding()),
		figures: []string{breakingFigure},
	}
	for i := range r.Variants {
		if v := &r.Variants[i]; searchOf(r, v) == c && isAnswer(c, v) && len(v.Steady) > 0 {
			f.Detail = workAndQuality(v)
		}
	}
	if c.Traffic != nil {
		// The last row is the month: its name, its traffic and its cost.
		month := c.Traffic.Grid().Rows[1]
		f.Detail = sentence(" ", f.Detail, fmt.Sprintf("For %s, the traffic is %s, which costs %s at %g a GB.",
			month[0], month[1], month[2], c.Traffic.Price))
	}
	return f
}
