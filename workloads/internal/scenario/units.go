package scenario

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// squeeze lets "4 Hz" and "4hz" read alike.
func squeeze(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), "")) }

// suffixed reads a number that is not negative, followed by a unit.
func suffixed(s, unit string) (float64, bool) {
	digits, ok := strings.CutSuffix(s, unit)
	v, err := strconv.ParseFloat(digits, 64)
	return v, ok && err == nil && v >= 0 && !math.IsInf(v, 0)
}

// share reads a percentage as 0 to 1.
func (t *table) share(key string, byDefault float64) float64 {
	const want = `a share from "0%" to "100%", in quotes`
	s, ok := get[string](t, key, want)
	if !ok {
		return byDefault
	}
	if v, ok := suffixed(squeeze(s), "%"); ok && v <= 100 {
		return v / 100
	}
	t.reject(key, "give %s", want)
	return byDefault
}

// clock turns times and rates into ticks. It is the tick rate in Hz.
type clock float64

// ticks reads a time such as "1.5s", "200ms" or "3 ticks".
func (c clock) ticks(v any) (float64, bool) {
	s, _ := v.(string)
	s = squeeze(s)
	if n, ok := suffixed(strings.TrimSuffix(s, "s"), "tick"); ok {
		return n, n <= maxTicks
	}
	d, err := time.ParseDuration(s)
	n := float64(d) * float64(c) / 1e9
	return n, err == nil && n >= 0 && n <= maxTicks
}

// frequency reads how often something happens to one object, as times a tick.
func (c clock) frequency(s string) (float64, bool) {
	s = squeeze(s)
	if hz, ok := suffixed(s, "hz"); ok {
		return min(hz/float64(c), 1), true
	}
	if s == "everytick" {
		return 1, true
	}
	period, every := strings.CutPrefix(s, "every")
	n, ok := c.ticks(period)
	return 1 / max(n, 1), every && ok && n > 0
}

// rate reads how often something happens among a population. A count for the
// whole class grows by the given factor, as the population did.
func (c clock) rate(t *table, key string, population int, factor float64) Rate {
	const want = `a rate for each object, such as "every tick", "every 2s" or "4Hz", or for them all, such as "200/tick" or "10/s"`
	s, ok := get[string](t, key, want)
	if !ok {
		return Rate{}
	}
	if each, ok := c.frequency(s); ok {
		return Rate{PerTick: each * float64(population), InTurn: true}
	}
	n, ok := suffixed(squeeze(s), "/tick")
	if !ok {
		n, ok = suffixed(squeeze(s), "/s")
		n /= float64(c)
	}
	if n *= factor; !ok {
		t.reject(key, "give %s", want)
	} else if n > float64(population)+1 { // scaling rounds the population
		t.reject(key, `that is %.6g a tick among only %d: lower it, or write "every tick"`, n, population)
	}
	return Rate{PerTick: min(n, float64(population))}
}
