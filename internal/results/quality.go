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

// Percentile returns the least of the values that p percent of them do not exceed.
func Percentile(values []float64, p float64) float64 {
	rank := int(math.Ceil(float64(len(values)) * p / 100))
	return slices.Sorted(slices.Values(values))[max(rank, 1)-1]
}
