package results

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// The lab's units. In memory every time is in seconds, as benchstat shows it.
const (
	Time       = "sec/op" // ns/op in bench.txt
	P50        = "p50-sec/tick"
	P99        = "p99-sec/tick"
	Max        = "max-sec/tick"
	CPU        = "cpu-sec/tick" // the server's whole process, on real sockets
	AllocBytes = "B/op"
	Allocs     = "allocs/op"
	Heap       = "server-heap-B"
	ClientTime = "client-sec/tick"
	Payload    = "payload-B/client/tick"
	Wire       = "wire-B/client/tick"
	Up         = "up-B/client/tick"
	Changes    = "changes/tick"
	Updates    = "updates/tick"
	Relevant   = "relevant/client"
	Stale      = "p99-stale-ticks"
	Error      = "err-m"
	Missing    = "missing/client"
)

// Stages names the parts of a tick. The first five are in the engine's order.
var Stages = [...]string{"filter", "poll", "quantize", "prioritize", "serialize", "receive", "other"}

// StageUnit returns the unit of a stage's time.
func StageUnit(stage string) string { return stage + "-sec/tick" }

// labUnits is the order of a line of bench.txt.
var labUnits = func() []string {
	units := []string{Time, P50, P99, Max}
	for _, s := range Stages {
		units = append(units, StageUnit(s))
	}
	units = append(units, CPU, AllocBytes, Allocs, Heap, ClientTime, Payload, Wire, Up, Changes, Updates, Relevant)
	return append(append(units, qualityUnits...), Loss)
}()

var qualityUnits = []string{Stale, Error, Missing, ErrorP95, ErrorWorst, Drawn, Spawn}

// Units returns the units that a line of bench.txt can have, in order.
func Units() []string { return slices.Clone(labUnits) }

// SortUnits puts the lab's units in their usual order, and others after them by name.
func SortUnits(units []string) {
	rank := func(u string) uint { return uint(slices.Index(labUnits, u)) }
	slices.SortFunc(units, func(a, b string) int {
		switch ra, rb := rank(a), rank(b); {
		case ra < rb:
			return -1
		case ra > rb:
			return 1
		}
		return strings.Compare(a, b)
	})
}

// splitUnit turns "wire-B/client/tick" into "B" and "client/tick".
func splitUnit(unit string) (quantity, per string) {
	quantity, per, _ = strings.Cut(unit, "/")
	return quantity[strings.LastIndexByte(quantity, '-')+1:], per
}

// Scale returns the factor and the symbol that show values near v with few
// digits: 1e-6 and "µs" for 0.0004 sec/op. A plain count has no symbol.
func Scale(v float64, unit string) (factor float64, symbol string) {
	step, first, symbols := 1.0, 1.0, []string{""}
	switch quantity, per := splitUnit(unit); {
	case quantity == "sec":
		step, first, symbols = 1000, 1e-9, []string{"ns", "µs", "ms", "s"}
	case quantity == "B" && per == "s":
		step, symbols = 1000, []string{"B/s", "kB/s", "MB/s", "GB/s", "TB/s"}
	case quantity == "B":
		step, symbols = 1024, []string{"B", "KiB", "MiB", "GiB", "TiB"}
	case quantity == "m":
		symbols = []string{"m"}
	case quantity == "%":
		symbols = []string{"%"}
	}
	// Bytes stay bytes up to four digits: packets are counted that way.
	threshold := step
	if step == 1024 {
		threshold = 10000
	}
	factor = first
	for len(symbols) > 1 && math.Abs(v)/factor >= threshold-0.5 {
		factor, symbols, threshold = factor*step, symbols[1:], step
	}
	return factor, symbols[0]
}

// Show formats a value with its unit's symbol: "412 µs". NaN is "-".
func Show(v float64, unit string) string {
	if math.IsNaN(v) {
		return "-"
	}
	factor, symbol := Scale(v, unit)
	return strings.TrimSpace(Number(v/factor) + " " + symbol)
}

// ShowInFull is Show for a place where no heading says that a count is of ticks.
func ShowInFull(v float64, unit string) string {
	switch {
	case math.IsNaN(v) || !strings.HasSuffix(unit, "-ticks"):
		return Show(v, unit)
	case v == 1:
		return "1 tick"
	}
	return Number(v) + " ticks"
}

// Number formats v with three significant digits, or as many as its whole part has.
func Number(v float64) string {
	a := math.Abs(v)
	switch {
	case a >= 1e9 || a < 1e-4 && a != 0:
		return strconv.FormatFloat(v, 'g', 3, 64)
	case a >= 99.95 || v == math.Trunc(v):
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'f', 2-int(math.Floor(math.Log10(a*1.0005))), 64)
}
