package report

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

// entry is a benchmark or a variant, as the general plots see it.
type entry struct {
	base    string
	labels  results.Labels
	samples []results.Sample
}

func (e entry) median(unit string) results.Interval {
	return results.Median(results.Values(e.samples, unit))
}

// name writes the entry as `go test` does, without the file that it came from.
func (e entry) name() string {
	parts := []string{e.base}
	for _, p := range e.labels.Without(fileKey) {
		if strings.HasPrefix(p.Key, ".") {
			parts = append(parts, p.Value)
		} else {
			parts = append(parts, p.Key+"="+p.Value)
		}
	}
	return strings.Join(parts, "/")
}

// fileKey labels an entry with its file, where several files have its name.
const fileKey = ".file"

// entriesOf turns names into labels. The package and GOMAXPROCS join them only
// where they tell benchmarks apart.
func entriesOf(benchmarks []results.Benchmark) []entry {
	entries := make([]entry, len(benchmarks))
	contexts := make([]results.Labels, len(benchmarks))
	byName := map[string][]results.Labels{}
	for i, b := range benchmarks {
		base, labels, procs := results.ParseName(b.Name)
		entries[i] = entry{base, labels, b.Samples}
		contexts[i] = results.Labels{
			{Key: "pkg", Value: b.Config.Get("pkg")},
			{Key: "procs", Value: cmp.Or(strings.TrimPrefix(procs, "-"), "1")},
		}
		byName[entries[i].name()] = append(byName[entries[i].name()], contexts[i])
	}
	for i, e := range entries {
		entries[i].labels = append(e.labels, contexts[i].Only(results.Varying(byName[e.name()])...)...)
	}
	return entries
}

func labelsOf(entries []entry) []results.Labels {
	sets := make([]results.Labels, len(entries))
	for i, e := range entries {
		sets[i] = e.labels
	}
	return sets
}

func unitsOf(entries []entry) []string {
	var samples []results.Sample
	for _, e := range entries {
		samples = append(samples, e.samples...)
	}
	return results.UnitsOf(samples)
}

// having keeps the entries that have all the units.
func having(entries []entry, units ...string) []entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool {
		return slices.ContainsFunc(units, func(unit string) bool { return e.median(unit).N == 0 })
	})
}

// split groups entries by their values for the keys.
func split(entries []entry, keys ...string) [][]entry {
	return results.GroupBy(entries, func(e entry) string { return e.labels.Only(keys...).String() })
}

var (
	amountPattern = regexp.MustCompile(
		`^(\d+(?:\.\d+)?(?:e[+-]?\d+)?)(?:(ns|us|µs|ms|s|%|x)|([kKMGT]?)(i?)(?:B|b|bit|bit/s|bps)?)$`)
	multipliers = map[string]float64{
		"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3,
		"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12,
		"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40,
	}
)

// amount reads a label's value as a place on an axis: 64, 4kB, 100ms, 5%, 128kbit.
func amount(text string) (float64, bool) {
	m := amountPattern.FindStringSubmatch(text)
	if m == nil {
		return 0, false
	}
	v, err := strconv.ParseFloat(m[1], 64)
	return v * cmp.Or(multipliers[m[2]+m[3]+m[4]], 1), err == nil && v < 1e100
}

// numericKeys returns the keys that vary and have a number in every entry, the
// one with the most values first.
func numericKeys(entries []entry) []string {
	keys := slices.DeleteFunc(results.Varying(labelsOf(entries)), func(key string) bool {
		return key == "seed" || key == fileKey || slices.ContainsFunc(entries, func(e entry) bool {
			_, ok := amount(e.labels.Get(key))
			return !ok
		})
	})
	slices.SortStableFunc(keys, func(a, b string) int { return len(split(entries, b)) - len(split(entries, a)) })
	return keys
}

// unitNames says the lab's units, and Go's, in words.
var unitNames = map[string]string{
	results.Time:       "time",
	results.P99:        "p99 tick time",
	results.Heap:       "server heap",
	results.Payload:    "payload a client a tick",
	results.Wire:       "wire bytes a client a tick",
	results.Error:      "position error",
	results.Stale:      "p99 staleness in ticks",
	results.Missing:    "objects missing a client",
	results.Relevant:   "objects in scope a client",
	results.Updates:    "updates a tick",
	results.ErrorP95:   "p95 position error",
	results.Drawn:      "error as drawn",
	results.SpawnP99:   "p99 ticks for a spawn to arrive",
	results.AllocBytes: "bytes allocated",
	results.Allocs:     "allocations",
	"B/s":              "throughput",
	perObject:          "time an object",
}

func unitAxis(unit string) axis {
	return axis{label: cmp.Or(unitNames[unit], unit), unit: unit, logFrom: 30}
}

// intervalRemark says what the whiskers of the entries are.
func intervalRemark(entries []entry, unit string) string {
	least, most, varies := len(entries[0].samples), 0, false
	for _, e := range entries {
		m := e.median(unit)
		least, most, varies = min(least, m.N), max(most, m.N), varies || m.Lo != m.Hi
	}
	switch {
	case most == 1:
		return "One sample each, so no intervals."
	case !varies:
		return "Every sample gives the same value."
	case least < results.MinSamples:
		return "Medians. Whiskers are the range where samples are too few for a 95% interval."
	}
	return "Medians, with 95% intervals."
}

// sentence joins the parts that are not empty.
func sentence(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}
