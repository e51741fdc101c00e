// Package lab measures your own filter, prioritizer or server options against
// others, as `replbench run` does: on the same ticks, taking turns, with real
// clients that must converge.
//
// Call [Run] from a program, or [Benchmark] from a benchmark. The manual is docs/lab.md.
//
// To measure a kernel of your own, set a variant's Server.CustomKernels, or call
// [KernelVariants]. docs/kernels.md works through an example.
package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/report"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/simd"
	"github.com/replbench/replbench/workloads"
)

// Variant is one way to replicate a workload. The zero Variant is the workload as it is.
//
// Each variant is played several times from the start, and must send the same
// packets every time. So a filter or a prioritizer may keep nothing from one
// tick to the next that affects its answers, unless it starts afresh when the
// batch's Tick goes back.
type Variant struct {
	// Name becomes the label variant=Name. Variants that differ only in kernels or
	// workers need none, and with the same name must send the same packets.
	Name string
	// Filter replaces that of every class that a grid filters, and Priority that of
	// every class with a position. Server.Filters and Server.Priorities override them.
	Filter   filter.Filter
	Priority priority.Prioritizer
	// Server takes its TickRate and Hysteresis from the workload. Its hooks run inside the timer.
	Server replication.ServerOptions
	// Adapter, if set, is the program and arguments that run another engine, as docs/adapters.md describes.
	// Name is then required, and becomes the label engine=Name. Leave Filter and Server zero.
	Adapter []string
}

// Options says how to measure. Members left zero take the workload's own values.
type Options struct {
	// Link is the simulated network between the server and each client.
	Link *netsim.Profile
	// Warmup is the ticks before measuring. A negative value means none.
	Warmup int
	// Ticks is the measured ticks of each sample.
	Ticks int
	// Count is the samples that Run takes of each variant, 6 by default.
	Count int
	// Paced ticks in real time, so that caches cool between ticks as on a real server.
	Paced bool
	// CPUClock times ticks by the CPU time that they use, which suits a busy machine.
	// For Benchmark and BenchmarkJoin, REPLBENCH_CLOCK=cpu in the environment does the same.
	CPUClock bool
	// AdapterTimeout is the longest wait for one reply of an adapter, 2 minutes by default.
	AdapterTimeout time.Duration
}

// Run measures the variants. The first is the baseline of every ratio. If the
// clients of any fail to converge, there is an error and no Result. An adapter that
// fails loses only its own figures: there is then an error beside the others' Result.
func Run(ctx context.Context, w *workloads.Source, o Options, variants ...Variant) (*Result, error) {
	job, err := newJob(w, o, variants)
	if err != nil {
		return nil, err
	}
	options := measure.Options{Count: cmp.Or(o.Count, results.MinSamples), Paced: o.Paced, CPUClock: o.CPUClock}
	options.Bytes = true
	run, err := measure.Run(ctx, []*measure.Job{job}, options)
	if err != nil {
		return nil, err
	}
	return newResult(run, job)
}

func newJob(w *workloads.Source, o Options, variants []Variant) (*measure.Job, error) {
	if w == nil || len(variants) == 0 {
		return nil, errors.New("nothing to measure: give a workload from workloads.Open, and at least one variant")
	}
	job, err := measure.NewJob((*source.Source)(w))
	if err != nil {
		return nil, err
	}
	if o.Link != nil {
		job.SetLink(*o.Link)
	}
	var warmup, ticks *int
	if o.Warmup != 0 {
		warmup = new(max(o.Warmup, 0))
	}
	if o.Ticks != 0 {
		ticks = &o.Ticks
	}
	job.ConfigureTicks(warmup, ticks)
	for _, v := range variants {
		if len(v.Adapter) > 0 {
			if err := v.addAdapter(job, o); err != nil {
				return nil, err
			}
			continue
		}
		labels := v.labels(job.Name, variants)
		if slices.ContainsFunc(job.Variants, func(o measure.Variant) bool {
			return o.Labels.String() == labels.String()
		}) {
			return nil, fmt.Errorf("two variants are both %s: give each its own Name", labels.Short())
		}
		job.Add(labels, v.options(job.Source.Info()))
	}
	return job, cmp.Or(job.SetTicks(warmup, ticks), job.Link.Check(), job.CheckKernels())
}

func (v Variant) labels(workload string, all []Variant) results.Labels {
	tier := func(t simd.Tier) string { return cmp.Or(t, simd.Best()).String() }
	k := v.Server.Kernels
	l := results.Labels{
		{Key: "workload", Value: workload}, {Key: "engine", Value: v.Server.Design.String()},
		{Key: "kernels", Value: tier(k.Filter)},
	}
	add := func(key, value string, wanted bool) {
		if wanted {
			l = append(l, results.Label{Key: key, Value: value})
		}
	}
	add("priority-kernels", tier(k.Priority), tier(k.Priority) != tier(k.Filter))
	add("quantize-kernels", tier(k.Quantize), tier(k.Quantize) != tier(k.Filter))
	add("serialize-kernels", tier(k.Serialize), tier(k.Serialize) != tier(k.Filter))
	if custom := v.Server.CustomKernels; custom != nil {
		add(measure.CustomKernels, cmp.Or(custom.Name, "custom"), true)
	}
	add("workers", strconv.Itoa(max(v.Server.Workers, 1)),
		slices.ContainsFunc(all, func(o Variant) bool { return o.Server.Workers > 1 }))
	add("variant", cmp.Or(v.Name, "default"),
		slices.ContainsFunc(all, func(o Variant) bool { return o.Name != "" && len(o.Adapter) == 0 }))
	return l
}

func (v Variant) options(info *source.Info) replication.ServerOptions {
	o := v.Server
	if v.Priority != nil {
		o.Priorities = measure.Priorities(info, v.Priority)
		maps.Copy(o.Priorities, v.Server.Priorities)
	}
	if v.Filter != nil {
		o.Filters = map[string]filter.Filter{}
		for _, class := range info.Classes {
			position, _, _ := class.Dumped()
			if _, grid := class.Filter.(filter.Grid); grid || class.Filter == nil && position >= 0 {
				o.Filters[class.Name] = v.Filter
			}
		}
		maps.Copy(o.Filters, v.Server.Filters)
	}
	return o
}

// Result is what was measured. It numbers the variants in the order in which they were given.
type Result struct {
	run  *results.Run
	lost *[]int // the numbers of the adapters that failed, in order; a pointer keeps Result comparable
}

// Median returns a variant's figure in a unit of bench.txt, such as "err-m", or
// NaN if there is none. Times are in seconds, so the whole tick is "sec/op".
func (r *Result) Median(variant int, unit string) float64 {
	v := r.variant(variant)
	if v == nil {
		return math.NaN()
	}
	return v.Median(unit).Center
}

// Speedup returns the baseline's tick time over a variant's, from paired turns,
// with its 95% interval. All three are NaN for the baseline and for unequal work,
// and the interval is NaN with fewer than 3 samples.
func (r *Result) Speedup(variant int) (ratio, low, high float64) {
	if v := r.variant(variant); v != nil {
		s, ok := r.run.Speedup(v, results.Time)
		if ok && s.Speedup.N < 2 {
			return s.Speedup.Center, math.NaN(), math.NaN()
		}
		if ok {
			return s.Speedup.Center, s.Speedup.Lo, s.Speedup.Hi
		}
	}
	return math.NaN(), math.NaN(), math.NaN()
}

// Table prints what `replbench run` prints.
func (r *Result) Table(w io.Writer) { r.run.Table(w) }

// Save writes bench.txt, ticks.csv, the plots and report.html in dir, or with ""
// in a new folder under results/. It returns the folder, and never overwrites results.
func (r *Result) Save(dir string) (string, error) {
	dir, err := r.run.Write(dir)
	if err != nil {
		return "", err
	}
	return dir, report.Write(dir, r.run)
}
