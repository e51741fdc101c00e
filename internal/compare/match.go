package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

// pair is one benchmark in both files.
type pair struct {
	name          string
	before, after results.Benchmark
}

func bareName(b results.Benchmark) string {
	_, _, procs := results.ParseName(b.Name)
	return strings.TrimSuffix(b.Name, procs)
}

// sameSection reports whether two benchmarks agree in their package and in the configuration keys.
func sameSection(a, b results.Benchmark, keys []string) bool {
	if p, q := a.Config.Get("pkg"), b.Config.Get("pkg"); p != q && p != "" && q != "" {
		return false
	}
	return !slices.ContainsFunc(keys, func(key string) bool { return a.Config.Get(key) != b.Config.Get(key) })
}

// sectionKeys returns, by bare name, the configuration keys that tell sections apart within either file.
func sectionKeys(files ...*results.File) map[string][]string {
	keys := map[string][]string{}
	for _, f := range files {
		for name, own := range f.SectionKeys() {
			bare := bareName(results.Benchmark{Name: name})
			keys[bare] = slices.Compact(slices.Sorted(slices.Values(append(keys[bare], own...))))
		}
	}
	return keys
}

// namer returns the function that names a benchmark for the reader, with what sets it apart.
func namer(all []results.Benchmark, keys map[string][]string) func(results.Benchmark) string {
	packages := map[string]bool{"": true}
	for _, b := range all {
		packages[b.Config.Get("pkg")] = true
	}
	return func(b results.Benchmark) string {
		name := b.Name
		if pkg := b.Config.Get("pkg"); len(packages) > 2 && pkg != "" {
			name = pkg + "." + name
		}
		for _, key := range keys[bareName(b)] {
			name += fmt.Sprintf(" (%s: %s)", key, cmp.Or(b.Config.Get(key), "not set"))
		}
		return name
	}
}

// match pairs benchmarks by name, package and section, and lists the rest. A
// key of the configuration that differs only between the files keeps nothing
// apart, and nor does GOMAXPROCS where it is the only difference.
func (r *Result) match(oldFile, newFile *results.File) []pair {
	before, after := oldFile.Benchmarks, newFile.Benchmarks
	keys := sectionKeys(oldFile, newFile)
	display := namer(slices.Concat(before, after), keys)
	news := map[string][]int{}
	for i, b := range after {
		news[bareName(b)] = append(news[bareName(b)], i)
	}
	oneMachineEach := !mixedProcs(before) && !mixedProcs(after)
	taken := make([]bool, len(after))
	var pairs []pair
	var unpaired []results.Benchmark
	for _, b := range before {
		candidates := news[bareName(b)]
		at := slices.IndexFunc(candidates, func(i int) bool {
			return !taken[i] && sameSection(b, after[i], keys[bareName(b)]) &&
				(oneMachineEach || b.Name == after[i].Name)
		})
		if at < 0 {
			unpaired = append(unpaired, b)
			r.OnlyOld = append(r.OnlyOld, display(b))
			continue
		}
		taken[candidates[at]] = true
		pairs = append(pairs, pair{display(b), b, after[candidates[at]]})
	}
	for i, b := range after {
		if !taken[i] {
			r.OnlyNew = append(r.OnlyNew, display(b))
		}
	}
	for _, b := range unpaired {
		// Sections that are left over on both sides were measured twice and compared never.
		own := keys[bareName(b)]
		leftOver := func(i int) bool { return !taken[i] && sameSection(b, after[i], nil) }
		if len(own) > 0 && slices.ContainsFunc(news[bareName(b)], leftOver) {
			r.losef("%s has sections that match none in the other file; if these keys do not matter, add --ignore %s",
				b.Name, strings.Join(own, ","))
		}
	}
	r.checkFailed(newFile, r.OnlyOld)
	r.checkFailed(oldFile, r.OnlyNew)
	return pairs
}

// checkFailed counts as lost what the file of a failed run lacks.
func (r *Result) checkFailed(f *results.File, lacks []string) {
	if f.Failed && len(lacks) > 0 {
		r.losef("%s comes from a `go test` that failed, and lacks %s", f.Name, strings.Join(lacks, ", "))
	}
}

func (r *Result) losef(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Lost, text) {
		r.Lost = append(r.Lost, text)
	}
}

// mixedProcs reports whether the names end in different numbers, which then
// cannot be one machine's GOMAXPROCS.
func mixedProcs(benchmarks []results.Benchmark) bool {
	suffix := func(b results.Benchmark) string { return b.Name[len(bareName(b)):] }
	return len(results.GroupBy(benchmarks, suffix)) > 1
}
