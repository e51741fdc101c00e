package workloads_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/lab"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/simd"
	"github.com/replbench/replbench/workloads"
)

// BenchmarkTick measures what `replbench run` does: royale on every tier of this
// CPU. The other built-in workloads take minutes, so they run, on the best tier,
// only for a pattern that goes on to a workload: Tick/crowd, or Tick/. for all.
func BenchmarkTick(b *testing.B) {
	for _, w := range builtIn(b) {
		lab.Benchmark(b, w, lab.Options{}, tiersFor(w)...)
	}
}

// BenchmarkJoin measures the warm-up of royale.
func BenchmarkJoin(b *testing.B) {
	w := builtIn(b)[0]
	lab.BenchmarkJoin(b, w, lab.Options{}, tiersFor(w)...)
}

// builtIn opens the workloads, royale first, and prints all their hashes at once: a
// configuration line that came later would split benchstat's table.
func builtIn(b *testing.B) (all []*workloads.Source) {
	names := []string{"royale"}
	if strings.Contains(flag.Lookup("test.bench").Value.String(), "/") {
		names = append(names, slices.DeleteFunc(workloads.Names(), func(name string) bool { return name == "royale" })...)
	}
	for _, name := range names {
		w, err := workloads.Open(name, workloads.Options{})
		if err != nil {
			b.Fatal(err)
		}
		fmt.Printf("%s: %s\n", results.ScenarioKey(name), (*source.Source)(w).Info().Hash)
		all = append(all, w)
	}
	return all
}

func tiersFor(w *workloads.Source) (variants []lab.Variant) {
	for _, t := range simd.Tiers() {
		if w.Name() == "royale" || t == simd.Best() {
			variants = append(variants, lab.Variant{Server: replication.ServerOptions{Kernels: replication.Kernels{Filter: t, Priority: t, Quantize: t, Serialize: t}}})
		}
	}
	return variants
}
