package profile

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"runtime"
	sampler "runtime/pprof"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/replay"
)

// Subject is one variant of a job. Each method plays it in passes of its own,
// since tracing packets or allocations would distort a CPU profile. Each pass ends
// with the check that the clients converge, whose ticks are left out.
type Subject struct {
	Job     *measure.Job
	Variant measure.Variant
}

// during plays one pass, and calls start just before tick from and stop just after the last.
func (s Subject) during(ctx context.Context, from int, probe measure.Probe, start, stop func()) error {
	started := false
	finish := func() {
		if started {
			started = false
			stop()
		}
	}
	defer finish()
	probe.Tick = func(tick int, _ bool) {
		switch tick {
		case from:
			started = true
			start()
		case s.Job.Warmup + s.Job.Ticks:
			finish()
		}
	}
	return measure.Observe(ctx, s.Job, s.Variant, probe)
}

func (s Subject) info(reg *replication.Registry) capture.Info {
	return capture.Info{
		Description: s.Variant.Labels.Short(),
		TickRate:    s.Job.Source.Info().TickRate,
		Classes:     reg.Classes(),
	}
}

// Bandwidth profiles the packets of the measured ticks.
func (s Subject) Bandwidth(ctx context.Context) (b *Bandwidth, err error) {
	on := false
	hook := func(reg *replication.Registry, o *replication.ServerOptions) {
		b = NewBandwidth(s.info(reg))
		o.OnPacket = func(p *observe.PacketTrace) {
			if on {
				b.Add(p)
			}
		}
	}
	err = s.during(ctx, s.Job.Warmup, measure.Probe{Server: hook}, func() { on = true }, func() { on = false })
	return b, err
}

// Record writes a recording of every tick, the warm-up included.
func (s Subject) Record(ctx context.Context, file io.Writer) error {
	var r *replay.Recorder
	var failed error
	err := s.during(ctx, 0, measure.Probe{Server: func(reg *replication.Registry, o *replication.ServerOptions) {
		r, failed = replay.NewRecorder(file, reg, o, replay.Options{
			Description: s.Job.Name,
			Synthetic:   s.Job.Source.Info().Synthetic,
		})
	}}, func() {}, func() {
		if r != nil {
			failed = r.Close()
		}
	})
	return cmp.Or(err, failed)
}

// CPU samples the measured ticks, and repeats them until it has done so for a while.
// The Go runtime has one CPU profiler, so only one call can run at a time.
func (s Subject) CPU(ctx context.Context, atLeast time.Duration) (Stages, error) {
	// Made once, since setting a label that exists does not allocate.
	labels := [measure.Harness + 1]context.Context{measure.Harness: context.Background()}
	for part, name := range results.Stages {
		labels[part] = sampler.WithLabels(context.Background(), sampler.Labels(stageLabel, name))
	}
	probe := measure.Probe{Part: func(part int) { sampler.SetGoroutineLabels(labels[part]) }}
	var passes []*pprof.Profile
	for began := time.Now(); len(passes) == 0 || time.Since(began) < atLeast; {
		var file bytes.Buffer
		var busy error
		err := s.during(ctx, s.Job.Warmup, probe, func() { busy = sampler.StartCPUProfile(&file) }, func() {
			if busy == nil {
				sampler.StopCPUProfile()
			}
		})
		if err = cmp.Or(err, busy); err != nil {
			return Stages{}, err
		}
		p, err := pprof.Parse(&file)
		if err != nil {
			return Stages{}, err
		}
		passes = append(passes, p)
	}
	return merge(passes, len(passes)*s.Job.Ticks)
}

// Allocs counts every allocation in the measured ticks. It sets
// runtime.MemProfileRate while it runs, so only one call can run at a time.
func (s Subject) Allocs(ctx context.Context) (Stages, error) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	var snapshots [2]bytes.Buffer
	on := false
	snapshot := func(i int) func() {
		return func() {
			runtime.GC() // The profile is as of the last collection.
			on, runtime.MemProfileRate = i == 0, 1
			_ = sampler.Lookup("allocs").WriteTo(&snapshots[i], 0) // A bytes.Buffer does not fail.
			runtime.MemProfileRate = 0
		}
	}
	probe := measure.Probe{Part: func(part int) {
		if runtime.MemProfileRate = 0; on && part != measure.Harness {
			runtime.MemProfileRate = 1
		}
	}}
	if err := s.during(ctx, s.Job.Warmup, probe, snapshot(0), snapshot(1)); err != nil {
		return Stages{}, err
	}
	var both []*pprof.Profile
	for i := range snapshots {
		p, err := pprof.Parse(&snapshots[i])
		if err != nil {
			return Stages{}, err
		}
		p.SampleType = p.SampleType[:2] // The others are of the memory in use.
		for _, sample := range p.Sample {
			sample.Value = sample.Value[:2]
		}
		both = append(both, p)
	}
	both[0].Scale(-1)
	return merge(both, s.Job.Ticks)
}

func merge(profiles []*pprof.Profile, ticks int) (Stages, error) {
	p, err := pprof.Merge(profiles)
	if err != nil {
		return Stages{}, err
	}
	return Stages{byStage(p), ticks}, nil
}
