package results

import (
	"cmp"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchunit"
)

// Sample is one line of a benchmark file.
type Sample struct {
	Iters  int                // for a tick benchmark, the ticks measured
	Values map[string]float64 // by unit; times in seconds
}

// Benchmark is the samples that share a name and a configuration.
type Benchmark struct {
	Name    string // without "Benchmark", with any "-8"
	Config  Labels // the configuration lines in force
	Samples []Sample
}

// File is a file in the Go benchmark format.
type File struct {
	Name       string
	Benchmarks []Benchmark
	// Units holds what Unit lines declare, by tidied unit.
	Units map[string]Labels
	// Skipped describes the lines that look like results and could not be read.
	Skipped []string
	// Lost is those of Skipped that cost a benchmark a figure that could fail a gate.
	Lost []string
	// Failed says that the file holds the FAIL line of `go test`.
	Failed bool
}

// Values returns a unit's value in each sample that has it.
func Values(samples []Sample, unit string) []float64 {
	var values []float64
	for _, s := range samples {
		if v, ok := s.Values[unit]; ok {
			values = append(values, v)
		}
	}
	return values
}

// UnitsOf returns the units that the samples have, in the order of [SortUnits].
func UnitsOf(samples []Sample) []string {
	all := map[string]float64{}
	for _, s := range samples {
		maps.Copy(all, s.Values)
	}
	units := slices.Collect(maps.Keys(all))
	SortUnits(units)
	return units
}

// Median returns the median of a steady figure over the variant's samples.
func (v *Variant) Median(unit string) Interval { return Median(Values(v.Steady, unit)) }

// Better returns a unit's direction: the one that the file declares, or else
// the one that its name suggests.
func (f *File) Better(unit string) Direction {
	switch f.Units[unit].Get("better") {
	case "higher":
		return Higher
	case "lower":
		return Lower
	}
	return Better(unit)
}

// Synthetic reports whether the file has the line "data: synthetic".
func (f *File) Synthetic() bool {
	return slices.ContainsFunc(f.Benchmarks, func(b Benchmark) bool { return b.Config.Get("data") == "synthetic" })
}

// TidyUnit returns a unit as it is held in memory: sec/op for ns/op.
func TidyUnit(unit string) string {
	_, tidy := benchunit.Tidy(1, unit)
	return tidy
}

// ParseName splits a benchmark's name. A part with no key gets the key ".1",
// ".2" and so on by position. Procs is the final "-8", if there is one.
func ParseName(name string) (base string, labels Labels, procs string) {
	first, parts := benchfmt.Name(name).Parts()
	for i, part := range parts {
		if part[0] == '-' {
			return string(first), labels, string(part)
		}
		key, value, ok := strings.Cut(string(part[1:]), "=")
		if !ok || key == "" || labels.Get(key) != "" {
			key, value = "."+strconv.Itoa(i+1), string(part[1:])
		}
		labels = append(labels, Label{key, value})
	}
	return string(first), labels, ""
}

// Write writes the file in the Go benchmark format.
func (f *File) Write(out io.Writer) error {
	w := benchfmt.NewWriter(out)
	units := slices.Collect(maps.Keys(f.Units))
	SortUnits(units)
	for _, unit := range units {
		for _, p := range f.Units[unit] {
			meta := &benchfmt.UnitMetadata{
				UnitMetadataKey: benchfmt.UnitMetadataKey{Unit: unit, Key: p.Key},
				OrigUnit:        unit,
				Value:           p.Value,
			}
			if err := w.Write(meta); err != nil {
				return err
			}
		}
	}
	for _, b := range f.Benchmarks {
		for _, s := range b.Samples {
			if err := w.Write(record(b, s)); err != nil {
				return err
			}
		}
	}
	return nil
}

func record(b Benchmark, s Sample) *benchfmt.Result {
	rec := &benchfmt.Result{Name: benchfmt.Name(b.Name), Iters: max(s.Iters, 1)}
	for _, p := range b.Config {
		if value := strings.TrimSpace(Printable(p.Value)); value != "" {
			rec.Config = append(rec.Config, benchfmt.Config{Key: p.Key, Value: []byte(value), File: true})
		}
	}
	for _, unit := range UnitsOf([]Sample{s}) {
		v := s.Values[unit]
		if math.IsNaN(v) || math.IsInf(v, 0) {
			continue
		}
		if unit == Time && v != 0 { // a zero in ns would land in a table of its own
			v, unit = v*1e9, "ns/op"
		}
		rec.Values = append(rec.Values, benchfmt.Value{Value: round(v), Unit: unit})
	}
	return rec
}

// round keeps nine digits of a fraction, and all of a whole number.
func round(v float64) float64 {
	if v != math.Trunc(v) {
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 9, 64), 64)
	}
	return v
}

// scenarioPrefix starts the configuration keys that hold workloads' hashes.
const scenarioPrefix = "scenario-"

// ScenarioKey returns the configuration key for a workload's hash. Each workload
// has its own, since a key whose value changes would split benchstat's tables.
func ScenarioKey(workload string) string {
	return scenarioPrefix + strings.Map(func(r rune) rune {
		if r == ':' || unicode.IsUpper(r) { // some capitals have no lower case
			return '_'
		}
		return r
	}, strings.ToLower(SafeName(workload)))
}

// Bench returns the run as bench.txt holds it.
func (r *Run) Bench() *File {
	config := Labels{{"goos", r.Machine.OS}, {"goarch", r.Machine.Arch}, {"cpu", r.Machine.CPU}}
	for _, w := range r.Workloads {
		if key := ScenarioKey(w.Name); config.Get(key) == "" {
			config = append(config, Label{key, w.Hash})
		}
	}
	config = append(config, r.ConfigLines()...)
	f := &File{Name: BenchFile, Units: map[string]Labels{}}
	add := func(name, cpu string, samples []Sample) {
		own := slices.Clone(config)
		if own[2].Value = cmp.Or(cpu, r.Machine.CPU); len(samples) > 0 {
			f.Benchmarks = append(f.Benchmarks, Benchmark{name, own, samples})
		}
	}
	for _, v := range r.Variants {
		add(tickPrefix+v.Labels.String(), v.CPU, v.Steady)
	}
	for _, v := range r.Variants {
		add(joinPrefix+v.Labels.String(), v.CPU, v.Join)
	}
	for _, b := range r.Extra {
		add(b.Name, b.Config.Get("cpu"), b.Samples)
	}
	f.declareUnits()
	return f
}

const tickPrefix, joinPrefix = "Tick/", "Join/"

// declareUnits gives each unit its direction, and calls it exact if no
// benchmark's samples differ in it: benchstat warns both of an exact unit that
// varies and of equal samples in a unit that is not exact.
func (f *File) declareUnits() {
	exact := map[string]bool{}
	for _, b := range f.Benchmarks {
		for _, unit := range UnitsOf(b.Samples) {
			values := Values(b.Samples, unit)
			soFar, seen := exact[unit]
			steady := round(slices.Min(values)) == round(slices.Max(values))
			exact[unit] = (soFar || !seen) && steady && (!IsTime(unit) || values[0] == 0)
		}
	}
	for unit, isExact := range exact {
		if d := Better(unit); d != Neither {
			f.Units[unit] = Labels{{"better", d.String()}}
		}
		if isExact {
			f.Units[unit] = append(f.Units[unit], Label{"assume", "exact"})
		}
	}
}
