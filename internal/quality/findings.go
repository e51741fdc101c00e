package quality

import (
	"maps"
	"slices"

	"github.com/replbench/replbench/internal/require"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
)

// Findings is what a Meter measured over some ticks.
type Findings struct {
	// Total has the figures of bench.txt, by unit.
	Total map[string]float64
	// Rows has each class, then each distance band, and then each class in each band.
	Rows    []results.Quality
	Clients []results.Client

	figures map[require.Figure]float64
}

// Value returns one of the figures that NewMeter was given, if anything matched it.
func (f *Findings) Value(figure require.Figure) (float64, bool) {
	v, ok := f.figures[figure]
	return v, ok
}

// usual is the figure behind each unit of the results.
var usual = map[string]require.Figure{
	results.Relevant:   {Unit: results.Relevant},
	results.Missing:    {Unit: results.Missing},
	results.Stale:      {Unit: require.Stale, Percentile: 99},
	results.Error:      {Unit: results.Error},
	results.ErrorP95:   {Unit: results.Error, Percentile: 95},
	results.ErrorP99:   {Unit: results.Error, Percentile: 99},
	results.ErrorMax:   {Unit: results.Error, Percentile: 100},
	results.ErrorWorst: {Unit: results.Error, WorstClient: true},
	results.Drawn:      {Unit: results.Drawn},
	results.DrawnP95:   {Unit: results.Drawn, Percentile: 95},
	results.Spawn:      {Unit: results.Spawn},
	results.SpawnP99:   {Unit: results.Spawn, Percentile: 99},
}

var (
	totalUnits = []string{
		results.Stale, results.Error, results.Missing, results.ErrorP95, results.ErrorWorst, results.Drawn,
		results.Spawn,
	}
	clientUnits = []string{
		results.Relevant, results.Missing, results.Stale, results.Error, results.Drawn, results.Spawn,
	}
	rowUnits = slices.Collect(maps.Keys(usual))
)

// Take returns the figures since the last Take.
func (m *Meter) Take() *Findings {
	for _, f := range m.seats.byPlayer {
		for _, w := range f.waiting {
			m.countOverdue(m.tallyOf(f.player), w)
		}
	}
	// Sums of floats depend on their order, and figures must repeat exactly.
	players := slices.Sorted(maps.Keys(m.clients))
	all := m.common
	for _, p := range players {
		all.merge(m.clients[p])
	}
	everywhere := m.rings.within(0)
	found := &Findings{Total: m.total(all), Rows: m.rows(all), figures: map[require.Figure]float64{}}
	for _, p := range players {
		values := m.values(m.clients[p], allClasses, everywhere, clientUnits)
		found.Clients = append(found.Clients, results.Client{ID: int(p) - 1, Values: values})
	}
	for _, f := range m.figures {
		class := slices.IndexFunc(m.world.info.Classes, func(c source.Class) bool { return c.Name == f.Class })
		value, ok := m.figure(all, class, m.rings.within(f.Within), f)
		if ok && (class != allClasses || f.Class == "") {
			found.figures[f] = value
		}
	}
	m.reset()
	return found
}

// total leaves out a unit that had nothing to measure, since a zero would read as a perfect result.
func (m *Meter) total(all *tally) map[string]float64 {
	everywhere := m.rings.within(0)
	total := m.values(all, allClasses, everywhere, totalUnits)
	sum := all.sum(allClasses, everywhere)
	_, measured := total[results.Error]
	// Clients that hold a world in which nothing moves are truly without error.
	holdsStillWorld := sum.relevant > sum.missing && sum.missingMoving == 0
	if !measured && holdsStillWorld && !m.ServerOnly {
		total[results.Error] = 0
	}
	return total
}

func (m *Meter) rows(all *tally) (rows []results.Quality) {
	add := func(row results.Quality, class int, in span) {
		if all.sum(class, in).relevant > 0 {
			row.Values = m.values(all, class, in, rowUnits)
			rows = append(rows, row)
		}
	}
	addBands := func(name string, class int) {
		for band := range len(bandEdges) + 1 {
			in, distances := m.rings.band(band)
			add(results.Quality{Class: name, Band: distances}, class, in)
		}
	}
	classes := m.world.info.Classes
	for class := range classes {
		add(results.Quality{Class: classes[class].Name}, class, m.rings.within(0))
	}
	addBands("", allClasses)
	for class := range classes {
		addBands(classes[class].Name, class)
	}
	return rows
}

// values returns those of the units that apply to a class in some rings.
func (m *Meter) values(t *tally, class int, in span, units []string) map[string]float64 {
	values := map[string]float64{}
	sum := t.sum(class, in)
	for _, unit := range units {
		f := usual[unit]
		value, ok := m.read(sum, t.looks, f)
		if f.WorstClient {
			value, ok = m.figure(t, class, in, f)
		}
		if ok {
			values[unit] = value
		}
	}
	return values
}

// figure reads a figure of a class in some rings, over all clients or for the worst.
func (m *Meter) figure(all *tally, class int, in span, f require.Figure) (worst float64, found bool) {
	if !f.WorstClient {
		return m.read(all.sum(class, in), all.looks, f)
	}
	for _, t := range m.clients {
		value, ok := m.read(t.sum(class, in), t.looks, f)
		if ok {
			worst, found = max(worst, value), true
		}
	}
	return worst, found
}

// read returns a figure's unit and percentile from the sums of its objects.
func (m *Meter) read(c *cell, looks int, f require.Figure) (float64, bool) {
	switch f.Unit {
	case results.Relevant:
		return float64(c.relevant) / float64(looks), looks > 0
	case results.Missing:
		return float64(c.missing) / float64(looks), c.relevant > 0 && !m.ServerOnly
	case require.Stale:
		// Objects in scope that never had anything to send were never late.
		ticks, waited := c.waits.summary(f.Percentile)
		return ticks, m.staleKnown && (waited || c.relevant > 0)
	case results.Spawn:
		return c.spawns.summary(f.Percentile)
	case results.Error:
		return c.errors[latest].summary(f.Percentile)
	case results.Drawn:
		return c.errors[drawn].summary(f.Percentile)
	}
	return 0, false
}

// summary returns a percentile, in which every object counts alike, or the weighted mean if p is 0.
func (e *errorSums) summary(p float64) (float64, bool) {
	if p > 0 {
		return e.histogram.percentile(p)
	}
	return e.weighted / e.weight, e.weight > 0
}
