package capacity

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/results"
)

// Budgets are what a number of players must stay within.
type Budgets struct {
	// Tick bounds the server's tick at Percentile, which is above 0 and at most 100.
	Tick       time.Duration
	Percentile float64
	// Client bounds the mean rate to one client and Egress that to all, in bits a
	// second with IP and UDP headers. Zero is no bound.
	Client, Egress int
	// Stale bounds results.Stale, in ticks.
	Stale int
}

// gauge is a limit and how to read it off a variant's samples.
type gauge struct {
	results.Limit
	read func(v *results.Variant) float64
}

func (b Budgets) gauges(tickRate float64) []gauge {
	p := "p" + strconv.FormatFloat(b.Percentile, 'f', -1, 64)
	gauges := []gauge{{results.Limit{Name: p + " tick time", Unit: p + "-sec/tick", Max: b.Tick.Seconds()}, b.tickTime}}
	wire := func(v *results.Variant) float64 { return v.Median(results.Wire).Center }
	if b.Client > 0 {
		gauges = append(gauges, gauge{results.Limit{Name: "bandwidth to a client", Unit: results.Wire, Max: float64(b.Client) / 8 / tickRate}, wire})
	}
	if b.Egress > 0 {
		gauges = append(gauges, gauge{results.Limit{Name: "bandwidth to all clients", Unit: "wire-B/s", Max: float64(b.Egress) / 8},
			func(v *results.Variant) float64 { return wire(v) * float64(v.Connections) * tickRate }})
	}
	return append(gauges, gauge{results.Limit{Name: "staleness", Unit: results.Stale, Max: float64(b.Stale)},
		func(v *results.Variant) float64 { return v.Median(results.Stale).Center }})
}

// tickTime is the median over the samples of each one's percentile.
func (b Budgets) tickTime(v *results.Variant) float64 {
	samples := make([][]float64, len(v.Steady))
	for _, t := range v.Ticks {
		if !t.Warmup {
			samples[t.Sample] = append(samples[t.Sample], t.Seconds())
		}
	}
	var times []float64
	for _, seconds := range samples {
		times = append(times, measure.Percentile(seconds, b.Percentile))
	}
	return results.Median(times).Center
}

// Plan is one search for each variant of a matrix.
type Plan struct {
	// Matrix may give one number of connections, at which each search starts.
	Matrix  measure.Matrix
	Options measure.Options
	Budgets Budgets
	// Max is the most players to try, and Within is as in Range.
	Max    int
	Within float64
	// Clients is as in measure.Job.
	Clients []string
	// OnTrial is told of each point as it is measured.
	OnTrial func(c *results.Capacity, p results.CapacityPoint)
}

// Run does the searches. The result holds every trial as a variant.
func (p Plan) Run(ctx context.Context) (*results.Run, error) {
	if len(p.Matrix.Axes["connections"]) > 1 {
		return nil, errors.New("--connections: capacity varies the players itself; give one number to start from, or none")
	}
	p.Matrix.OneTier = true
	jobs, settings, err := p.Matrix.Jobs()
	if err != nil {
		return nil, err
	}
	run := measure.NewRun(p.Options)
	run.Settings, run.Shard = settings.Without("connections"), p.Matrix.Shard
	for _, job := range jobs {
		for _, v := range job.Variants {
			if err := p.search(ctx, run, job, v); err != nil {
				return nil, err
			}
		}
	}
	run.Analyze()
	return run, nil
}

// search is the trials of one variant.
type search struct {
	Plan   // with a matrix of that variant alone
	run    *results.Run
	labels results.Labels
	gauges []gauge
	found  results.Capacity
}

func (p Plan) search(ctx context.Context, run *results.Run, job *measure.Job, v measure.Variant) error {
	info := job.Source.Info()
	s := search{p, run, v.Labels, p.Budgets.gauges(info.TickRate), results.Capacity{Labels: v.Labels, ReplicationOnly: job.Transport == "sim"}}
	if !s.found.ReplicationOnly && p.Clients != nil {
		s.gauges = slices.Insert(s.gauges, 1, gauge{results.Limit{Name: "whole CPU time", Unit: results.CPU, Max: p.Budgets.Tick.Seconds()},
			func(v *results.Variant) float64 { return v.Median(results.CPU).Center }})
	}
	s.Matrix.Shard, s.Matrix.Axes = results.Shard{}, map[string][]string{}
	maps.Copy(s.Matrix.Axes, p.Matrix.Axes)
	for _, l := range v.Labels.Without("workload") {
		s.Matrix.Axes[l.Key] = []string{l.Value}
	}
	for _, g := range s.gauges {
		s.found.Limits = append(s.found.Limits, g.Limit)
	}
	first := len(run.Variants)
	ended, err := Search(ctx, &s.found, Range{max(info.Connections, 1), p.Max, p.Within}, s.trial)
	if ended != nil {
		run.Notef(results.Remark, "%v.", ended)
	}
	slices.SortFunc(run.Variants[first:], func(a, b results.Variant) int { return a.Connections - b.Connections })
	run.Capacity = append(run.Capacity, s.found)
	return err
}

func (s *search) trial(ctx context.Context, players int) (values []float64, err error) {
	s.Matrix.Axes["connections"] = []string{strconv.Itoa(players)}
	jobs, _, err := s.Matrix.Jobs()
	if err == nil && jobs[0].Source.Info().Connections != players {
		err = fmt.Errorf("it has %d at once", jobs[0].Source.Info().Connections)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot have %d players (%w), so %w", s.labels.Get("workload"), players, err, ErrNoMore)
	}
	measured, err := s.measure(ctx, jobs[0], players)
	if err != nil {
		return nil, err
	}
	for _, g := range s.gauges {
		values = append(values, g.read(measured))
	}
	if s.OnTrial != nil {
		s.OnTrial(&s.found, results.CapacityPoint{Players: players, Values: values})
	}
	return values, nil
}

// measure takes the samples of a job's one variant, and adds it to the run.
func (s *search) measure(ctx context.Context, job *measure.Job, players int) (*results.Variant, error) {
	job.Variants[0].Labels = append(slices.Clone(s.labels), results.Label{Key: "connections", Value: strconv.Itoa(players)})
	job.Clients = s.Clients
	series := measure.NewSeries(job, s.Options)
	for range s.Options.Count {
		if err := series.Sample(ctx); err != nil {
			return nil, err
		}
	}
	series.AddTo(s.run)
	measured := &s.run.Variants[len(s.run.Variants)-1]
	for i := range measured.Ticks {
		measured.Ticks[i].Slice = 0 // it took turns with no other variant, so it is paired with none
	}
	return measured, nil
}
