package measure

import (
	"context"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/replbench/replbench/internal/results"
)

// Options says how jobs are measured.
type Options struct {
	// Count is the samples of each variant.
	Count int
	// Paced runs the samples in real time, so that caches cool between ticks.
	Paced bool
	// CPUClock times ticks by the CPU time that they use, which other programs disturb less.
	CPUClock bool
	// Bytes has Run split each variant's bytes by class and field, which takes a pass of its own.
	Bytes bool
	// KeepGoing has Run leave out a variant that fails, and list it among the Failures,
	// where it would otherwise return that error. If every variant fails, it still does.
	KeepGoing bool
	// Dump gets what client 0 of a job's first variant holds after each tick.
	Dump io.Writer
	// Progress is called between slices, with the step at hand and the ticks just played.
	Progress func(step string, ticks int)
}

// Series is the samples of one job so far.
type Series struct {
	job      *Job
	options  Options
	audits   []*pass // by variant
	variants []results.Variant
	failures []*failure // of the variants that were left out
	fits     bool       // the memory has been checked
	samples  int
	late     int
	// wall is how long the unpaced samples took, and cpu how much of that this process ran for.
	wall, cpu time.Duration
}

// NewSeries returns a series with no samples.
func NewSeries(job *Job, o Options) *Series {
	s := &Series{job: job, options: o}
	for _, v := range job.Variants {
		s.variants = append(s.variants, results.Variant{
			Labels: v.Labels, Unequal: v.Unequal, Connections: job.Source.Info().Connections,
			TickRate: job.Source.Info().TickRate, Cap: job.Link.BitsPerSecond,
		})
	}
	return s
}

// Variants returns the figures so far, in the order of the job's variants.
func (s *Series) Variants() []results.Variant { return s.variants }

// Audit audits each variant, unless that is done. On real sockets every sample is its own audit.
func (s *Series) Audit(ctx context.Context) error {
	if err := s.checkMemory(ctx); err != nil {
		return err
	}
	for i := len(s.audits); i < len(s.variants) && !s.job.realTime(); i++ {
		v := &s.job.Variants[i]
		twin := slices.IndexFunc(s.job.Variants, func(o Variant) bool { return o.packets() == v.packets() })
		passes, err := s.play(ctx, "checking "+v.Labels.Short(), s.job.Variants[i:i+1], func(r *rig) {
			r.audit = newAudit(r, twin == i, s.takeDump())
		})
		if err != nil {
			return err
		}
		p := passes[0]
		if twin != i {
			known := s.audits[twin]
			if p.hash != known.hash {
				return failed(v, "its packets hash to %s, but those of %s to %s",
					p.hash, s.job.Variants[twin].Labels.Short(), known.hash)
			}
			own := p.steady.found
			p.join.found, p.steady.found, p.quality = known.join.found, maps.Clone(known.steady.found), known.quality
			maps.Copy(p.steady.found, own)
		}
		s.audits, s.variants[i].PacketHash = append(s.audits, p), p.hash
	}
	return nil
}

// takeDump gives the dump to the first pass that asks.
func (s *Series) takeDump() (dump io.Writer) {
	dump, s.options.Dump = s.options.Dump, nil
	return dump
}

// Sample adds one sample of every variant, from a fresh start.
func (s *Series) Sample(ctx context.Context) error {
	if err := s.Audit(ctx); err != nil {
		return err
	}
	step := fmt.Sprintf("timing %s, sample %d", s.job.Variants[0].Labels.Group().Short(), s.samples+1)
	if s.options.CPUClock {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	}
	wall, cpu := clock(), processCPU()
	passes, err := s.play(ctx, step, s.job.Variants, func(r *rig) {
		if s.options.CPUClock {
			r.watch.cpu = cpuClockFor(r.variant)
		}
		if s.job.realTime() {
			r.audit = newAudit(r, true, s.takeDump())
		} else if s.options.Paced {
			r.pace = new(pacer)
		}
	})
	if err != nil {
		return err
	}
	if s.job.realTime() {
		s.audits = passes
	} else if !s.options.Paced && !s.job.HasAdapter() {
		s.wall, s.cpu = s.wall+clock()-wall, s.cpu+processCPU()-cpu
	}
	for i, p := range passes {
		if p.hash != s.audits[i].hash && s.job.Variants[i].Adapter == nil {
			return failed(&s.job.Variants[i], "two passes sent different packets; "+
				"a filter or prioritizer must depend only on its batches, and keep nothing from an earlier pass")
		}
	}
	for i, p := range passes {
		audit, v := s.audits[i], &s.variants[i]
		if s.job.Warmup > 0 {
			v.Join = append(v.Join, p.join.sample(&audit.join))
		}
		v.Steady = append(v.Steady, p.steady.sample(&audit.steady))
		for _, row := range p.ticks {
			row.Sample = s.samples
			v.Ticks = append(v.Ticks, row)
		}
		s.late += p.late
		s.doubt(i, p)
		s.job.judge(v, audit)
	}
	s.samples++
	return nil
}

func (s *Series) newContender(ctx context.Context, v *Variant, equip func(*rig)) (contender, error) {
	if v.Adapter != nil {
		auditing := len(s.audits) < len(s.variants)
		return newAdapterRig(ctx, s.job, v, auditing, s.options.Paced)
	}
	r, err := newRig(s.job, v, Probe{})
	if err == nil {
		equip(r)
	}
	return r, err
}

// play makes a rig for each variant, has equip add to it, and plays them all.
func (s *Series) play(ctx context.Context, step string, variants []Variant, equip func(*rig)) ([]*pass, error) {
	var rigs []contender
	for i := range variants {
		r, err := s.newContender(ctx, &variants[i], equip)
		if err != nil {
			return nil, err
		}
		defer r.close()
		rigs = append(rigs, r)
	}
	progress := func(ticks int) {
		if s.options.Progress != nil {
			s.options.Progress(step, ticks)
		}
	}
	progress(0)
	passes, err := playAll(ctx, s.job, rigs, s.samples, progress)
	for i, r := range rigs {
		if err == nil {
			err = r.finish(ctx, passes[i])
		}
	}
	return passes, err
}
