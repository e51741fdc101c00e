// Package require reads requirements, such as "err-m{class=Pawn,within=50m,p=95} < 0.2",
// and judges variants by them.
//
//  1. [Parse] checks a requirement's form and its unit, and [Requirement.CheckClass] its class.
//  2. The measurer gives each [Figure] of quality to its meter before the run.
//  3. [Requirement.Judge] reads the figure from the measured variant, or from the
//     meter's [Findings], and returns a [results.Check].
package require

import (
	"math"
	"slices"

	"github.com/replbench/replbench/internal/results"
)

// The units that stand for a distribution, of which a requirement can take any percentile.
// With results.Error, results.Drawn and results.Spawn, they are the units that take p.
const (
	// Stale is the distribution whose 99th percentile is results.Stale.
	Stale = "stale-ticks"
	// TickTime is the distribution of results.P50, results.P99 and results.Max.
	TickTime = "sec/tick"
)

// Figure names one measured number.
type Figure struct {
	// Unit has no prefix for a percentile: "p99-stale-ticks" is Stale with a Percentile of 99.
	Unit string
	// Class keeps the objects of one class, and Within those that are nearer to the
	// client's view than so many metres. Their zero values keep all.
	Class  string
	Within float64
	// Percentile is above 0 and at most 100, or zero for the mean.
	Percentile float64
	// WorstClient takes the figure of each client alone, and then the worst of those.
	WorstClient bool
}

// OfQuality reports whether the figure comes from looking at what clients hold.
func (f Figure) OfQuality() bool { return slices.Contains(qualityUnits, f.Unit) }

// Requirement is a bound on a figure.
type Requirement struct {
	Figure
	// Text is the requirement as the user wrote it, with its spaces tidied.
	Text string

	atLeast, orEqual bool
	limit            limit
}

// Findings gives the figures of quality of one variant.
type Findings interface {
	// Value reports false if nothing that was observed matches the figure.
	Value(Figure) (float64, bool)
}

// Judge holds a variant against the requirement. Found is nil if quality was not measured.
// A requirement that has no figure fails, so that a client that sees nothing meets none.
func (r Requirement) Judge(v *results.Variant, found Findings) results.Check {
	c := results.Check{Requirement: r.Text, Unit: r.Unit, Limit: r.limit.at(v.TickRate), AtLeast: r.atLeast}
	value, why := r.read(v, found)
	if why != "" {
		c.Unmeasured = why
		return c
	}
	c.Value = value
	c.Converted = r.limit.convert(value, v.TickRate)
	switch {
	case value == c.Limit:
		c.Passed = r.orEqual
	case r.atLeast:
		c.Passed = value > c.Limit
	default:
		c.Passed = value < c.Limit
	}
	return c
}

const notMeasured = "this run does not measure it"

// read returns the figure's value, or why it has none.
func (r Requirement) read(v *results.Variant, found Findings) (value float64, why string) {
	switch {
	case r.OfQuality() && r.Figure != Figure{Unit: results.Relevant}:
		if found == nil {
			return 0, notMeasured
		}
		value, ok := found.Value(r.Figure)
		if !ok && r.unreported(v) {
			return 0, notMeasured
		}
		if !ok {
			return 0, "no such object was observed"
		}
		return value, ""
	case r.WorstClient:
		spread := v.Spread(r.Unit)
		if len(spread) == 0 {
			return 0, notMeasured
		}
		return spread[len(spread)-1], ""
	case r.Unit == TickTime:
		value = tickTime(v, r.Percentile)
	default:
		value = v.Median(r.Unit).Center
	}
	if math.IsNaN(value) {
		return 0, notMeasured
	}
	return value, ""
}

// unreported says whether a variant lacks the figure's unit for every object, though its clients held some.
// An adapter need not report what staleness and the drawn error are made from.
func (r Requirement) unreported(v *results.Variant) bool {
	total, optional := map[string]string{Stale: results.Stale, results.Drawn: results.Drawn}[r.Unit]
	return optional && v.Median(total).N == 0 && v.Median(results.Error).Center > 0
}

// tickTime returns the median, over the samples, of each sample's percentile or mean.
func tickTime(v *results.Variant, percentile float64) float64 {
	if percentile == 0 {
		return v.Median(results.Time).Center
	}
	return results.TickPercentile(v.Ticks, percentile)
}
