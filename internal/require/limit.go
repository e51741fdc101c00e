package require

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

// limit is a bound in the unit of its figure, once the tick rate is known.
type limit struct {
	value float64
	per   rateUse
}

// rateUse says how the tick rate turns a limit into its figure's unit.
type rateUse int

const (
	asItIs         rateUse = iota
	secondsToTicks         // a time, for a figure in ticks
	secondToTick           // a rate, for a figure in bytes a tick
)

func (l limit) at(tickRate float64) float64 {
	switch l.per {
	case secondsToTicks:
		return l.value * tickRate
	case secondToTick:
		return l.value / tickRate
	}
	return l.value
}

// convert shows a figure in the kind of unit that the limit was given in. It is empty if that is the figure's own.
func (l limit) convert(figure, tickRate float64) string {
	switch {
	case l.per == secondsToTicks && tickRate > 0:
		return results.Number(figure/tickRate*1000) + " ms"
	case l.per == secondToTick:
		return results.Number(figure*tickRate/rates["kbit"]) + " kbit/s"
	}
	return ""
}

// The suffixes of each kind of quantity, with their size in seconds, metres or bytes.
var (
	times     = map[string]float64{"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1}
	distances = map[string]float64{"mm": 1e-3, "cm": 1e-2, "m": 1, "km": 1e3}
	sizes     = map[string]float64{
		"B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30,
	}
	rates = map[string]float64{
		"kbit": 1e3 / 8, "kbit/s": 1e3 / 8, "kbps": 1e3 / 8, "Mbit": 1e6 / 8, "Mbit/s": 1e6 / 8, "Mbps": 1e6 / 8,
	}
)

// suffixes returns what one of each suffix is worth as a limit on a unit. The empty suffix is a bare number.
func suffixes(unit string) map[string]limit {
	all := map[string]limit{"": {value: 1}}
	add := func(table map[string]float64, per rateUse) {
		for suffix, size := range table {
			all[suffix] = limit{size, per}
		}
	}
	switch {
	case results.IsTime(unit):
		// A bare 5 is far more likely to mean milliseconds than seconds, and would always pass.
		delete(all, "")
		add(times, asItIs)
	case strings.HasSuffix(unit, "-m"):
		add(distances, asItIs)
	case strings.HasSuffix(unit, "-ticks"):
		add(times, secondsToTicks)
	case strings.HasSuffix(unit, "-B/client/tick"):
		add(sizes, asItIs)
		add(rates, secondToTick)
	case unit == results.Heap || unit == results.AllocBytes:
		add(sizes, asItIs)
	case unit == results.Loss:
		// Likewise, a bare 0.05 could be a share or a percentage.
		delete(all, "")
		all["%"] = limit{value: 1}
	}
	return all
}

var amount = regexp.MustCompile(`^((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(.*)$`)

// parseLimit reads a number with a suffix that suits the unit.
func parseLimit(text, unit string) (limit, error) {
	choices := suffixes(unit)
	if parts := amount.FindStringSubmatch(text); parts != nil {
		number, err := strconv.ParseFloat(parts[1], 64)
		one, known := choices[parts[2]]
		if err == nil && known && number < 1e100 {
			// Rounding makes 20cm the same limit as 0.2, which matters to <=.
			one.value, _ = strconv.ParseFloat(strconv.FormatFloat(number*one.value, 'g', 14, 64), 64)
			return one, nil
		}
	}
	advice := "give a number of 0 or more"
	_, bare := choices[""]
	delete(choices, "")
	if len(choices) > 0 {
		if bare {
			advice += ", alone or"
		}
		advice += " with one of " + strings.Join(slices.Sorted(maps.Keys(choices)), ", ")
	}
	return limit{}, fmt.Errorf("%q is not a limit on %s: %s", text, unit, advice)
}
