package lab

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/measure/turns"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/workloads"
)

// Benchmark reports the steady tick of each variant as a sub-benchmark of b, with
// the names and units of bench.txt. The variants that -bench selects take turns
// within each sample, and -count is the number of samples.
//
// An iteration is a measured tick. Unless o.Ticks is set, -benchtime 100x measures
// 100 of them, and a time scales the workload's own number, which 1s leaves as it is.
//
// The Result holds the variants that ran. It is nil if none did, or one failed, and
// under `replbench compare --git`, which takes the figures itself.
func Benchmark(b *testing.B, w *workloads.Source, o Options, variants ...Variant) *Result {
	b.Helper()
	job, err := newJob(w, o, variants)
	if err == nil && o.Ticks == 0 {
		err = job.SetTicks(nil, new(benchTicks(job)))
	}
	if err != nil {
		b.Fatal(err)
	}
	return benchmark(b, job, o, false)
}

// BenchmarkJoin is Benchmark for the ticks of the warm-up, in which the world is
// built and the players join. It ignores o.Ticks and -benchtime.
func BenchmarkJoin(b *testing.B, w *workloads.Source, o Options, variants ...Variant) *Result {
	b.Helper()
	o.Ticks = 1
	job, err := newJob(w, o, variants)
	if err != nil {
		b.Fatal(err)
	}
	if job.Warmup == 0 {
		b.Fatalf("%s has no warm-up to measure: set Options.Warmup", job.Name)
	}
	job.Config = job.Config.Without("ticks")
	return benchmark(b, job, o, true)
}

// benchmark reports the steady ticks or, with join, those of the warm-up.
func benchmark(b *testing.B, job *measure.Job, o Options, join bool) *Result {
	job.Variants = slices.DeleteFunc(job.Variants, func(v measure.Variant) bool {
		return !selected(b.Name() + "/" + v.Labels.String())
	})
	cpu, err := measure.ParseClock(os.Getenv("REPLBENCH_CLOCK"))
	if err != nil {
		b.Fatalf("REPLBENCH_CLOCK: %v", err)
	}
	options := measure.Options{Paced: o.Paced, CPUClock: o.CPUClock || cpu}
	run, series := measure.NewRun(options), measure.NewSeries(job, options)
	if len(job.Variants) > 0 {
		fmt.Printf("%s: %s\n", results.ScenarioKey(job.Name), job.Source.Info().Hash)
		// A line holds for all later benchmarks, until one with no value clears it.
		run.AddConfig(job.Config)
		for _, line := range run.ConfigLines() {
			fmt.Printf("%s: %s\n", line.Key, results.Printable(line.Value))
			defer fmt.Printf("%s:\n", line.Key)
		}
	}
	if underCompare() {
		serveCompare(b, turns.Benchmark{Job: job, Options: options, Join: join})
		return nil
	}
	for i, v := range job.Variants {
		// Package testing calls a benchmark several times for one line, each time with the same B.
		var lines []*testing.B
		ok := b.Run(v.Labels.String(), func(b *testing.B) {
			b.StopTimer()
			if !slices.Contains(lines, b) {
				lines = append(lines, b)
			}
			for ; run.Method.Count < len(lines); run.Method.Count++ {
				if err := series.Sample(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
			samples := series.Variants()[i].Steady
			if join {
				samples = series.Variants()[i].Join
			}
			reportSample(b, samples[len(lines)-1])
		})
		if !ok {
			return nil
		}
	}
	if run.Method.Count == 0 {
		return nil
	}
	series.AddTo(run)
	run.Analyze()
	return &Result{run: run}
}

// reportSample replaces B's own figures, which would take in the world, the link and the clients.
func reportSample(b *testing.B, s results.Sample) {
	b.ResetTimer()
	b.ReportAllocs()
	b.N = s.Iters //nolint:staticcheck // The line must count the ticks that were measured.
	for unit, v := range s.Values {
		if unit == results.Time {
			unit, v = "ns/op", v*1e9
		}
		b.ReportMetric(v, unit)
	}
}

// selected reports whether -bench may match a name. Package testing tells only
// by running it, which is too late for variants that take turns.
func selected(name string) bool {
	patterns := strings.Split(testFlag("bench"), "/")
	if len(patterns) > 1 && slices.ContainsFunc(patterns, splitsAlternatives) {
		return true
	}
	for i, part := range strings.Split(name, "/") {
		if i < len(patterns) {
			if ok, err := regexp.MatchString(patterns[i], part); err == nil && !ok {
				return false
			}
		}
	}
	return true
}

// splitsAlternatives reports whether part of a pattern has a "|" outside parentheses,
// which package testing applies to the whole pattern.
func splitsAlternatives(pattern string) bool {
	return strings.Contains(parenthesized.ReplaceAllString(pattern, ""), "|")
}

var parenthesized = regexp.MustCompile(`\([^()]*\)`)

// benchTicks turns -benchtime into measured ticks, as many as the source has at most.
func benchTicks(job *measure.Job) int {
	ticks, benchtime := job.Ticks, testFlag("benchtime")
	if count, ok := strings.CutSuffix(benchtime, "x"); ok {
		ticks, _ = strconv.Atoi(count)
	} else if d, err := time.ParseDuration(benchtime); err == nil {
		ticks = int(d.Seconds() * float64(ticks))
	}
	if length := job.Source.Info().Length; length > 0 {
		ticks = min(ticks, length-job.Warmup)
	}
	return max(ticks, 1)
}

func testFlag(name string) string {
	if f := flag.Lookup("test." + name); f != nil {
		return f.Value.String()
	}
	return ""
}
