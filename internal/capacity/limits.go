package capacity

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/replbench/replbench/internal/results"
)

// Budgets are what a number of players or of matches must stay within.
type Budgets struct {
	// Tick bounds the server's tick at Percentile, which is above 0 and at most 100.
	Tick       time.Duration
	Percentile float64
	// Client bounds the mean rate to one client and Egress that to all, in bits a
	// second with IP and UDP headers. Zero is no bound.
	Client, Egress int
	// Stale bounds results.Stale, in ticks.
	Stale int
	// Memory bounds the heaps of the servers of all matches, in bytes.
	Memory float64
}

// trial gathers the limits of one point of a search, and the point's figure for each.
// Every trial of a search adds the same limits in the same order.
type trial struct {
	limits []results.Limit
	point  results.CapacityPoint
}

// add takes NaN for a figure that was not measured.
func (t *trial) add(l results.Limit, value float64) {
	if math.IsNaN(value) {
		t.point.Unmeasured = append(t.point.Unmeasured, len(t.limits))
		value = 0
	}
	t.limits = append(t.limits, l)
	t.point.Values = append(t.point.Values, value)
}

// addTickTime takes the ticks of all samples.
func (t *trial) addTickTime(b Budgets, ticks []results.Tick) {
	p := b.percentileName()
	limit := results.Limit{Name: p + " tick time", Unit: p + "-sec/tick", Max: b.Tick.Seconds()}
	t.add(limit, results.TickPercentile(ticks, b.Percentile))
}

func (b Budgets) percentileName() string { return "p" + strconv.FormatFloat(b.Percentile, 'f', -1, 64) }

func median(values []float64) float64 { return results.Median(values).Center }

// addTraffic adds the limits on bandwidth and staleness, for a number of matches like v.
func (t *trial) addTraffic(b Budgets, v *results.Variant, matches int) {
	if b.Client > 0 {
		most := float64(b.Client) / 8 / v.TickRate
		t.add(results.Limit{Name: "bandwidth to a client", Unit: results.Wire, Max: most},
			v.Median(results.Wire).Center)
	}
	if b.Egress > 0 {
		limit := results.Limit{Name: "bandwidth to all clients", Unit: "wire-B/s", Max: float64(b.Egress) / 8}
		t.add(limit, clientRate(v)*float64(v.Connections*matches))
	}
	// An adapter's engine that has no budget holds nothing back, and has no such figure.
	if stale := v.Median(results.Stale).Center; !math.IsNaN(stale) {
		t.add(results.Limit{Name: "staleness", Unit: results.Stale, Max: float64(b.Stale)}, stale)
	}
}

// clientRate is the mean bytes a second to one client.
func clientRate(v *results.Variant) float64 { return v.Median(results.Wire).Center * v.TickRate }

func (t *trial) addChecks(checks []results.Check) {
	for _, c := range checks {
		if !c.Passed {
			t.point.Failed = append(t.point.Failed, len(t.limits))
		}
		if c.Unmeasured != "" {
			c.Value = math.NaN()
		}
		t.add(results.Limit{
			Name:        c.Requirement,
			Unit:        c.Unit,
			Max:         c.Limit,
			AtLeast:     c.AtLeast,
			Requirement: true,
		}, c.Value)
	}
}

// worst names the limit that a point breaks by the largest factor, if it breaks any.
func worst(c *results.Capacity, p results.CapacityPoint) (name string) {
	most := 0.0
	for i, l := range c.Limits {
		factor := p.Values[i] / l.Max
		if l.AtLeast {
			factor = 1 / factor
		}
		if slices.Contains(p.Unmeasured, i) {
			factor = math.Inf(1)
		}
		if c.Broken(p, i) && (name == "" || factor > most) {
			name, most = l.Name, factor
		}
	}
	return name
}
