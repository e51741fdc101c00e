// Package measure plays a source into servers and clients, and times the server.
//
// Each variant is played twice over. The audit is a pass of its own that counts
// allocations, weighs the heap, measures quality and ends with the convergence
// check, none of which can be done without disturbing a timer. The samples are
// only timed, with the variants of a [Job] taking turns. A sample must send the
// very packets of its audit, so the audit's findings hold for it too.
package measure

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/internal/require"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
)

// The limits of a run, which docs/limits.md states.
const (
	MaxTicks        = 10_000_000 // in a pass
	MaxCount        = 1000
	MaxVariants     = 4096
	MaxRequirements = 64 // of one job
)

// Job is one world on one link, and the variants that take turns to replicate it.
type Job struct {
	// Name is the value of the workload label.
	Name   string
	Source *source.Source
	Link   netsim.Profile
	// Transport is "sim" or one of real sockets, which runs in real time.
	Transport     string
	Warmup, Ticks int
	// Clients is a command that runs ServeClients. With it, the clients of a real
	// transport are in another process, and the samples have results.CPU.
	Clients []string
	// Config holds the settings that are not the source's own, for the configuration lines of bench.txt.
	Config results.Labels
	// Require is what each variant is held against, after every sample.
	Require []require.Requirement
	// Variants has the baseline first.
	Variants []Variant
}

// Variant is one way to replicate a Job's world.
type Variant struct {
	Labels results.Labels
	// Server gets its tick rate and hysteresis from the source. Its hooks still run, inside the timer.
	Server replication.ServerOptions
	// Adapter, unless it is nil, runs another engine in place of ours. Of Server it takes only the Priorities.
	Adapter *adapter.Command
	// Unequal says what part of the workload the variant does not carry.
	Unequal string
}

// packets is equal for the variants of a Job that must send the same bytes.
func (v *Variant) packets() string {
	labels := v.Labels.Without("kernels", "filter-kernels", "priority-kernels", "quantize-kernels", "serialize-kernels")
	if !v.approximate() {
		labels = labels.Without(CustomKernels)
	}
	return labels.Without("workers").String()
}

// Alike reports whether all the variants send the same packets.
func (j *Job) Alike() bool {
	return !slices.ContainsFunc(j.Variants, func(v Variant) bool { return v.packets() != j.Variants[0].packets() })
}

// NewJob returns a job with no variants, with the source's own link, ticks and requirements.
func NewJob(src *source.Source) (*Job, error) {
	info := src.Info()
	link, err := preset(cmp.Or(info.Link.Preset, "broadband"))
	override(&link.RTT, info.Link.RTT)
	override(&link.Jitter, info.Link.Jitter)
	override(&link.Loss, info.Link.Loss)
	override(&link.BitsPerSecond, info.Link.Bandwidth)
	if info.Link.Reorder != nil {
		setReorder(&link, *info.Link.Reorder)
	}
	job := &Job{Name: info.Name, Source: src, Link: link, Transport: simulated, Warmup: info.Warmup, Ticks: info.Ticks}
	for _, s := range info.Settings {
		job.Configure(s.Key, s.Value)
	}
	return job, cmp.Or(err, job.AddRequirements(info.Require))
}

func override[T any](v, with *T) {
	if with != nil {
		*v = *with
	}
}

// SetTicks replaces the warm-up and the measured ticks, each unless it is nil. By
// default a source with an end is played to it.
func (j *Job) SetTicks(warmup, ticks *int) error {
	length := j.Source.Info().Length
	if override(&j.Warmup, warmup); length > 0 {
		j.Ticks = max(min(j.Ticks, length-j.Warmup), 1)
	}
	override(&j.Ticks, ticks)
	switch {
	case j.Warmup < 0 || j.Ticks < 1 || j.Warmup > MaxTicks-j.Ticks:
		return fmt.Errorf("%d warm-up and %d measured ticks: give at least 0 and 1, and at most %d in all",
			j.Warmup, j.Ticks, MaxTicks)
	case length > 0 && j.Warmup+j.Ticks > length:
		return fmt.Errorf("%s has %d ticks, too few for %d of warm-up and %d measured: ask for fewer",
			j.Name, length, j.Warmup, j.Ticks)
	}
	return nil
}

// at returns the time of a half tick. The server ticks on the even ones and its
// clients on the odd ones, which is the mean phase of clients with clocks of their own.
func (j *Job) at(half int) time.Duration {
	return time.Duration(math.Round(float64(half) * 5e8 / j.Source.Info().TickRate))
}

// lag is the ticks by which a client is behind the server when every packet takes the mean delay.
func (j *Job) lag() (ticks int) {
	delayed := !j.realTime() || j.linked()
	for delayed && j.at(2*ticks+1) < j.Link.RTT/2 {
		ticks++
	}
	return ticks
}

// linkSeed returns the seed of the link to a player. The link back has the next number.
func (j *Job) linkSeed(p source.Player) uint64 {
	return j.Source.Info().Seed*0x9e3779b97f4a7c15 + 2*uint64(p)
}

// realTime reports whether packets cross real sockets, so that no two passes are alike.
func (j *Job) realTime() bool { return j.Transport != simulated }
