package report

import (
	"maps"
	"slices"

	"github.com/replbench/replbench/internal/results"
)

// perObject is a kernel's time over its batch size.
const perObject = "sec/object"

// gainBatch is the batch size at which kernels are compared.
const gainBatch = "4096"

var kernelNames = []string{"Cull", "Sphere", "View", "Quantize", "Quaternion"}

func isKernel(e entry) bool {
	return slices.Contains(kernelNames, e.base) && e.labels.Get("kernels") != "" && e.along("n") > 0 &&
		e.median(results.Time).Center > 0
}

// partition returns the entries that pass the test, and the others.
func partition[T any](entries []T, test func(T) bool) (yes, no []T) {
	for _, e := range entries {
		if test(e) {
			yes = append(yes, e)
		} else {
			no = append(no, e)
		}
	}
	return yes, no
}

func families(entries []entry) [][]entry {
	return results.GroupBy(entries, func(e entry) string { return e.base })
}

// kernelSection draws each kernel's speed against its batch size.
func kernelSection(kernels []entry) section {
	s := section{
		Title: "Kernels",
		Text:  "Each kernel on its own, over contiguous objects. A gain here is not a gain of the whole tick.",
	}
	for _, family := range families(kernels) {
		for i, e := range family {
			family[i].samples = slices.Clone(e.samples)
			for j, sample := range e.samples {
				if seconds, ok := sample.Values[results.Time]; ok {
					family[i].samples[j].Values = maps.Clone(sample.Values)
					family[i].samples[j].Values[perObject] = seconds / e.along("n")
				}
			}
		}
		if len(split(family, "n")) > 1 {
			s.figures = append(s.figures, curves(family, "n", perObject)...)
		} else {
			s.figures = append(s.figures,
				ranking(family[0].base, family, perObject, func(e entry) string { return e.labels.Short() })...)
		}
	}
	table := results.Grid{
		Title:  "At " + gainBatch + " objects",
		Header: []string{"", "time an object", "over scalar", "time over clang's"},
	}
	for _, e := range kernels {
		if e.labels.Get("n") == gainBatch {
			row := []string{
				e.base + " " + e.labels.Without("n").Short(),
				results.Show(e.median(results.Time).Center/e.along("n"), perObject), "-", "-",
			}
			if gain, ok := kernelGain(kernels, e, "scalar"); ok {
				row[2] = exactly(gain.Center).Times()
			}
			if gain, ok := kernelGain(kernels, e, "clang"); ok {
				row[3] = exactly(1 / gain.Center).Times()
			}
			table.Rows = append(table.Rows, row)
		}
	}
	s.Tables = []results.Grid{table}
	return s
}

// kernelGain returns how many times as fast e is as the same benchmark on
// another tier.
func kernelGain(kernels []entry, e entry, tier string) (results.Interval, bool) {
	for _, other := range kernels {
		if other.base == e.base && other.labels.Get("kernels") == tier && e.labels.Get("kernels") != tier &&
			slices.Equal(other.labels.Without("kernels"), e.labels.Without("kernels")) {
			return unpairedRatio(other.median(results.Time), e.median(results.Time)), true
		}
	}
	return results.Interval{}, false
}

// unpairedRatio divides medians, and their intervals end by end, which errs on the wide side.
func unpairedRatio(a, b results.Interval) results.Interval {
	if b.Lo <= 0 {
		return exactly(a.Center / b.Center)
	}
	return results.Interval{Center: a.Center / b.Center, Lo: a.Lo / b.Hi, Hi: a.Hi / b.Lo, N: min(a.N, b.N)}
}

// generalFigures draws any benchmarks: a curve for each family with a numeric
// label, and bars for the rest. A unit that is zero everywhere is left to
// the table, unless it is the only one.
func generalFigures(subject string, entries []entry, units []string) []figure {
	var figures []figure
	for _, unit := range units {
		measured := having(entries, unit)
		if len(units) > 1 && !slices.ContainsFunc(measured, func(e entry) bool { return e.median(unit).Center != 0 }) {
			continue
		}
		var rest []entry
		for _, family := range families(measured) {
			if keys := numericKeys(family); len(keys) > 0 {
				figures = append(figures, curves(family, keys[0], unit)...)
			} else {
				rest = append(rest, family...)
			}
		}
		label, title := entry.name, subject
		if len(families(rest)) == 1 && len(results.GroupBy(rest, entry.name)) > 1 {
			keys := results.Varying(labelsOf(rest))
			label = func(e entry) string { return e.labels.Only(keys...).Without(fileKey).Short() }
			title = sentence(" ", rest[0].base, rest[0].labels.Without(keys...).Short())
		}
		figures = append(figures, ranking(title, rest, unit, label)...)
	}
	return figures
}

// valueTable lists each entry's median in each unit, with half its interval.
func valueTable(title string, entries []entry, units []string) results.Grid {
	g := results.Grid{Title: title, Header: slices.Concat([]string{"", "samples"}, units)}
	for _, e := range entries {
		row := []string{sentence(" ", e.name(), e.labels.Get(fileKey)), results.Number(float64(len(e.samples)))}
		for _, unit := range units {
			row = append(row, e.median(unit).Show(unit))
		}
		g.Rows = append(g.Rows, row)
	}
	return g
}
