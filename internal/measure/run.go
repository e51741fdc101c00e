package measure

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/simd"
)

// Check reports an option that is out of range.
func (o Options) Check() error {
	if o.Count < 1 || o.Count > MaxCount {
		return fmt.Errorf("a count of %d: give 1 to %d samples", o.Count, MaxCount)
	}
	return nil
}

// Work returns the ticks that Run will report to Progress.
func Work(jobs []*Job, count int) (ticks int) {
	for _, job := range jobs {
		passes := count
		if !job.realTime() {
			passes++
		}
		ticks += passes * len(job.Variants) * (job.Warmup + job.Ticks)
	}
	return ticks
}

// Run measures the jobs. It audits them all first, so that a failure comes early,
// and then takes one sample of each in turn, so that a machine's drift falls on all alike.
func Run(ctx context.Context, jobs []*Job, o Options) (*results.Run, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	run := NewRun(o)
	var all []*Series
	for _, job := range jobs {
		s := NewSeries(job, o)
		if err := s.checkMemory(ctx); err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	for _, s := range all {
		if err := s.withoutFailures(ctx, s.Audit); err != nil {
			return nil, err
		}
	}
	for range o.Count {
		for _, s := range all {
			if err := s.withoutFailures(ctx, s.Sample); err != nil {
				return nil, err
			}
		}
	}
	var firstFailure *failure
	for _, s := range all {
		if o.Bytes {
			if err := s.SplitBytes(ctx); err != nil {
				return nil, err
			}
		}
		if len(s.variants) > 0 {
			s.AddTo(run)
		}
		for _, f := range s.failures {
			firstFailure = cmp.Or(firstFailure, f)
			run.Failures = append(run.Failures, results.Failure{Labels: f.labels, Reason: f.reason.Error()})
		}
	}
	if len(run.Variants) == 0 && firstFailure != nil {
		return nil, firstFailure
	}
	run.Analyze()
	return run, nil
}

// Machine describes this one.
func Machine() results.Machine {
	m := results.Machine{
		CPU:   strings.TrimSpace(cpuid.CPU.BrandName),
		Cores: runtime.NumCPU(),
		OS:    runtime.GOOS,
		Arch:  runtime.GOARCH,
		Go:    runtime.Version(),
	}
	for _, tier := range simd.Tiers() {
		m.Tiers = append(m.Tiers, tier.String())
	}
	return m
}

// NewRun returns a run that starts now, with no variants.
func NewRun(o Options) *results.Run {
	run := &results.Run{
		Started: time.Now(),
		Machine: Machine(),
		Method:  results.Method{Count: o.Count, SliceTicks: SliceTicks, Paced: o.Paced},
	}
	read := clock
	if o.CPUClock {
		read, run.Method.Clock = threadCPU, CPUClock
		run.Notef(results.Remark, "Times are CPU time: they leave out waits for a core, and add up over workers.")
	}
	if step := clockStep(read); step > 2*time.Microsecond {
		run.Notef(results.Warning,
			"This machine's clock moves in steps of %v: means hold, but percentiles of shorter times do not.", step)
	}
	return run
}

// AddTo adds a series that has samples to a run, with its workload, map and notes.
func (s *Series) AddTo(run *results.Run) {
	info := s.job.Source.Info()
	s.judgeLegacy(run)
	s.judgeAdapters(run)
	s.addKernels(run)
	run.AddConfig(s.job.Config)
	run.Variants = append(run.Variants, s.variants...)
	if !slices.ContainsFunc(run.Workloads, func(w results.Workload) bool { return w.Name == s.job.Name }) {
		run.Workloads = append(run.Workloads, results.Workload{
			Name:        s.job.Name,
			Hash:        info.Hash,
			Description: info.Description,
			Synthetic:   info.Synthetic,
			TickRate:    info.TickRate,
			Warmup:      s.job.Warmup,
			Ticks:       s.job.Ticks,
		})
		if m := s.audits[0].worldMap; m != nil {
			run.Maps = append(run.Maps, *m)
		}
	}
	for _, warning := range info.Warnings {
		run.Notef(results.Warning, "%s: %s.", s.job.Name, warning)
	}
	for _, note := range info.Notes {
		run.Notef(results.Remark, "%s: %s.", s.job.Name, note)
	}
	if clamped := s.audits[0].clamped; len(clamped) > 0 {
		run.Notef(results.Warning, "In %s, values were clamped to their range: %s.",
			s.job.Name, strings.Join(clamped, ", "))
	}
	if s.job.realTime() {
		run.Notef(results.Remark, "%s", s.job.quicRemark())
	}
	if s.job.realTime() && s.job.Clients != nil {
		run.Notef(results.Remark, "%s is the server's whole process, with QUIC and the kernel. "+
			"The clients run in another process on this machine, "+
			"so their error, spawn delay and missing objects are not measured.", results.CPU)
	}
	if !s.options.CPUClock && s.wall > time.Second/4 && s.cpu < s.wall*9/10 {
		run.Notef(results.Warning, "Other programs took over a tenth of the time while samples ran, "+
			"so times are too long and percentiles most of all. Paired ratios suffer less, and so does --clock cpu.")
	}
	if s.late > 0 {
		run.Notef(results.Warning, "This machine did not keep %s to real time with the server and all its clients, "+
			"so some ticks had no rest before them.",
			s.job.Variants[0].Labels.Group().Short())
	}
	for _, v := range s.job.Variants {
		if procs := runtime.GOMAXPROCS(0); v.Server.Workers > procs {
			run.Notef(results.Warning, "%d workers share %d cores here.", v.Server.Workers, procs)
		}
	}
}
