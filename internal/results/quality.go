package results

import (
	"math"
	"slices"
)

// The units of quality and of the link that stand beside Error, Stale and Missing.
const (
	ErrorP95   = "p95-err-m"
	ErrorP99   = "p99-err-m"
	ErrorMax   = "max-err-m"
	ErrorWorst = "worst-err-m" // the Error of the client for which it is highest
	// Drawn is the error of the position that a client draws after interpolation.
	Drawn    = "drawn-err-m"
	DrawnP95 = "p95-drawn-err-m"
	// Spawn is the mean ticks from an object's entry into a scope until the client holds it.
	Spawn    = "spawn-ticks"
	SpawnP99 = "p99-spawn-ticks"
	// Loss is the effective loss: the percentage of the server's packets that were
	// lost on the link, or dropped by the client because a later one overtook them.
	Loss = "loss-%"
)

// Quality is one row of a breakdown: a class at any distance, a distance band
// over all classes, or a class in a band.
type Quality struct {
	Class string `json:"class,omitempty"`
	Band  string `json:"band,omitempty"` // such as "25-50 m"; rows come nearest first
	// Values is keyed by Relevant, Missing, Stale, and the Error, Drawn and Spawn
	// units. A unit that does not apply, such as the error of a class that never
	// moves, is left out.
	Values map[string]float64 `json:"values"`
}

// ErrorByClass is the position error of each class that moves. It leaves out a
// variant that sent the same packets as an earlier one of its group.
func (r *Run) ErrorByClass() Grid {
	g := Grid{
		Title:  "Position error by class",
		Header: []string{"", "class", "mean", "p95", "p99", "worst client", "drawn", "drawn p95", "p99 spawn ticks"},
	}
	name := r.Namer()
	for _, group := range r.Groups() {
		for i, v := range group {
			alike := func(o *Variant) bool { return o.PacketHash != "" && o.PacketHash == v.PacketHash }
			if slices.ContainsFunc(group[:i], alike) {
				continue
			}
			label := name(v.Labels)
			if !slices.ContainsFunc(group, func(o *Variant) bool { return !alike(o) }) && len(group) > 1 {
				label = name(v.Labels.Group()) // The figures are those of the whole group.
			}
			for _, q := range v.Quality {
				_, moves := q.Values[Error]
				if moves && q.Class != "" && q.Band == "" {
					cells := q.cells(Error, ErrorP95, ErrorP99, ErrorWorst, Drawn, DrawnP95, SpawnP99)
					g.Rows = append(g.Rows, append([]string{label, q.Class}, cells...))
				}
			}
		}
	}
	return g
}

func (q Quality) cells(units ...string) []string {
	cells := make([]string, len(units))
	for i, unit := range units {
		value, ok := q.Values[unit]
		if !ok {
			value = math.NaN()
		}
		cells[i] = Show(value, unit)
	}
	return cells
}

// Client is one client's means over the measured ticks in which it was connected.
type Client struct {
	ID int `json:"id"` // from 0, in order of joining
	// Values is keyed by Payload, Wire, Loss, Relevant, Missing, Stale, Error, Drawn
	// and Spawn. A unit that was not measured for this client is left out.
	Values map[string]float64 `json:"values"`
}

// Spread returns a unit's value for each client that has one, in rising order.
func (v *Variant) Spread(unit string) []float64 {
	var values []float64
	for _, c := range v.Clients {
		value, ok := c.Values[unit]
		if ok {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

// FieldBytes is the share of Payload that one field takes. A name in parentheses
// is overhead: the class "(packet)", and the fields "(header)", "(id)" and "(mask)".
type FieldBytes struct {
	Class string  `json:"class"`
	Field string  `json:"field"`
	Bytes float64 `json:"bytes"` // for one client in one tick
}
