// Package capacity searches for the edge of what meets a set of limits: the most players
// in a match, the least bandwidth for a client, or the most matches on a host.
//
//  1. [Plan.Run] makes one search for each variant of a matrix.
//  2. A search measures one number at a time. Each is a trial, which has a figure for every limit.
//  3. bisect chooses the next number, until it has both sides of the edge.
package capacity

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/results"
)

// Plan is one search for each variant of a matrix.
type Plan struct {
	// Find is results.FindPlayers, FindBandwidth or FindMatches.
	Find string
	// Matrix may give one value of what the search varies, at which it starts.
	Matrix  measure.Matrix
	Options measure.Options
	Budgets Budgets
	// Max is the most players or matches to try.
	Max int
	// Within is how near the answer must be to a number that does not meet the limits, as a share.
	Within float64

	// Cores is how many the matches share, and GameCPU what each spends on its game in a tick.
	Cores   int
	GameCPU time.Duration
	// Price is that of a GB, or nil for no estimate of traffic. Occupancy is as in results.Traffic.
	Price     *float64
	Occupancy float64

	// Clients is as in measure.Job.
	Clients []string
	// OnTrial is told of each point as it is measured.
	OnTrial func(c *results.Capacity, p results.CapacityPoint)
}

// finder is one kind of search.
type finder struct {
	// axis is the flag whose value the search varies, if there is one.
	axis string
	// check refuses a job before anything is measured.
	check func(*measure.Job) error
	// find returns the variant that was measured at the answer, or nil if there is no answer.
	find func(*search, context.Context) (*results.Variant, error)
}

var finders = map[string]finder{
	results.FindPlayers:   {"connections", func(*measure.Job) error { return nil }, (*search).findPlayers},
	results.FindBandwidth: {"bandwidth", checkHasQuality, (*search).findBandwidth},
	results.FindMatches:   {"", measure.CheckHost, (*search).findMatches},
}

// Run does the searches. The result holds the matches that were measured alone as its variants.
func (p Plan) Run(ctx context.Context) (*results.Run, error) {
	f := finders[p.Find]
	if len(p.Matrix.Axes[f.axis]) > 1 {
		return nil, errors.New("--" + f.axis + ": capacity varies this itself; give one number to start from, or none")
	}
	p.Matrix.OneTier = true
	jobs, settings, err := p.Matrix.Jobs()
	if err != nil {
		return nil, err
	}
	for _, job := range jobs {
		if err := f.check(job); err != nil {
			return nil, err
		}
	}
	run := measure.NewRun(p.Options)
	run.Settings, run.Shard = settings.Without(f.axis), p.Matrix.Shard
	var firstFailure error
	for _, job := range jobs {
		for _, v := range job.Variants {
			s := &search{Plan: p, run: run, job: alone(job, v)}
			err := s.do(ctx, f)
			if errors.Is(err, measure.ErrFailed) {
				// A variant that fails costs only its own search.
				firstFailure = cmp.Or(firstFailure, err)
				run.Failures = append(run.Failures, results.Failure{Labels: v.Labels, Reason: measure.Reason(err)})
			} else if err != nil {
				return nil, err
			}
		}
	}
	if len(run.Capacity) == 0 && firstFailure != nil {
		return nil, firstFailure
	}
	run.Analyze()
	return run, nil
}

// alone returns a job with one of its variants.
func alone(job *measure.Job, v measure.Variant) measure.Job {
	single := *job
	single.Variants = []measure.Variant{v}
	return single
}

// search is the trials of one variant.
type search struct {
	Plan
	run   *results.Run
	job   measure.Job // It has that variant alone.
	found results.Capacity
	// measured holds the variants of the trials, by their place on the search's axis.
	measured map[int]*results.Variant
}

func (s *search) do(ctx context.Context, f finder) error {
	s.measured = map[int]*results.Variant{}
	s.found = results.Capacity{
		Labels:          s.job.Variants[0].Labels,
		Find:            s.Find,
		Players:         s.job.Source.Info().Connections,
		ReplicationOnly: s.job.Transport == "sim",
	}
	first := len(s.run.Variants)
	answer, err := f.find(s, ctx)
	if err != nil {
		s.run.Variants = s.run.Variants[:first]
		return err
	}
	slices.SortFunc(s.found.Points, func(a, b results.CapacityPoint) int { return s.found.At(a) - s.found.At(b) })
	slices.SortFunc(s.run.Variants[first:], func(a, b results.Variant) int {
		return cmp.Or(a.Connections-b.Connections, a.Cap-b.Cap)
	})
	if answer != nil && s.Price != nil {
		s.addTraffic(answer)
	}
	s.run.Capacity = append(s.run.Capacity, s.found)
	return nil
}

// record adds a trial to the search, and names the limit that it breaks most, if it breaks any.
func (s *search) record(t trial) (broken string) {
	s.found.Limits = t.limits
	s.found.Points = append(s.found.Points, t.point)
	if s.OnTrial != nil {
		s.OnTrial(&s.found, t.point)
	}
	return worst(&s.found, t.point)
}

// measure takes the samples of a job's one variant, and adds it to the run with some further labels.
func (s *search) measure(ctx context.Context, job measure.Job, labels ...results.Label) (*results.Variant, error) {
	job = alone(&job, job.Variants[0])
	job.Variants[0].Labels = slices.Concat(s.found.Labels, labels)
	series := measure.NewSeries(&job, s.Options)
	for range s.Options.Count {
		if err := series.Sample(ctx); err != nil {
			return nil, err
		}
	}
	series.AddTo(s.run)
	stored := &s.run.Variants[len(s.run.Variants)-1]
	for i := range stored.Ticks {
		stored.Ticks[i].Slice = 0 // It took turns with no other variant, so it is paired with none.
	}
	// A search must fail some trials, so their checks belong to its points and are no verdict on the run.
	v := *stored
	stored.Checks = nil
	return &v, s.judgeQualityInProcess(ctx, job, &v)
}

// judgeQualityInProcess plays the match again if its clients were in another process,
// where their quality cannot be seen, and a requirement asks for it.
func (s *search) judgeQualityInProcess(ctx context.Context, job measure.Job, v *results.Variant) error {
	if s.found.ReplicationOnly || job.Clients == nil || checkHasQuality(&job) != nil {
		return nil
	}
	job.Clients = nil
	series := measure.NewSeries(&job, s.Options)
	if err := series.Sample(ctx); err != nil {
		return err
	}
	for i, r := range job.Require {
		if r.OfQuality() {
			v.Checks[i] = series.Variants()[0].Checks[i]
		}
	}
	return nil
}

func (s *search) addTraffic(answer *results.Variant) {
	s.found.Traffic = &results.Traffic{
		ClientRate: clientRate(answer),
		Seats:      s.found.Players * max(s.found.Matches, 1),
		Occupancy:  s.Occupancy,
		Price:      *s.Price,
	}
	s.run.Notef(results.Remark, "A month has %d hours and a GB 10^9 bytes. Every player gets the mean rate of the "+
		"measured ticks of a full match, with IPv4 and UDP headers. Joining, traffic from clients, voice and "+
		"downloads are left out.", results.HoursInMonth)
	if s.found.ReplicationOnly {
		s.run.Notef(results.Remark, "Traffic on the simulated link leaves out what a transport adds to each packet: "+
			"--transport quic counts that.")
	}
}
