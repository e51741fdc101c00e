package capacity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/require"
	"github.com/replbench/replbench/internal/results"
)

// The search for bandwidth is in whole kbit/s. It starts at startKbit if the link has no budget.
const (
	kbit      = 1000
	startKbit = 256
	mostKbit  = 1_000_000
)

// checkHasQuality refuses a job whose requirements any budget would meet, however small.
func checkHasQuality(job *measure.Job) error {
	if slices.ContainsFunc(job.Require, require.Requirement.OfQuality) {
		return nil
	}
	return errors.New("--find bandwidth needs a requirement on what clients see, such as --require 'err-m{p=95} < 0.2'")
}

// errUnbound ends a search whose requirements fail although the budget holds nothing back.
var errUnbound = errors.New("more bandwidth would change nothing")

// findBandwidth finds the least budget that meets the requirements on quality, which more bandwidth
// helps. Those on time and bytes, which it harms, must then hold at that budget.
func (s *search) findBandwidth(ctx context.Context) (*results.Variant, error) {
	b := bounds{start: cmp.Or(s.job.Link.BitsPerSecond/kbit, startKbit), most: mostKbit, growth: 2, within: s.Within}
	_, least, err := bisect(b, func(budget int) (bool, error) { return s.tryBandwidth(ctx, budget) })
	if errors.Is(err, errUnbound) {
		s.run.Notef(results.Remark, "A requirement fails even where the budget holds nothing back, so look at "+
			"priorities, precision, the tick rate and the link's loss. `replbench explain` shows the worst cases.")
		return nil, nil
	}
	if err != nil || least > mostKbit {
		return nil, err
	}
	answer := s.measured[least]
	if i := slices.IndexFunc(answer.Checks, func(c results.Check) bool { return !c.Passed }); i >= 0 {
		s.found.Breaks = answer.Checks[i].Requirement
		s.run.Notef(results.Remark, "The requirements on quality need %d kbit/s, at which %s fails.",
			least, s.found.Breaks)
		return nil, nil
	}
	s.found.Bandwidth = least * kbit
	s.run.Notef(results.Remark, "At %d kbit/s a client lacks %s objects of its scope on average, and p99 staleness is "+
		"%s ticks. A budget can meet a requirement on error by starving what no requirement names.",
		least, results.Number(answer.Median(results.Missing).Center),
		results.Number(answer.Median(results.Stale).Center))
	return answer, nil
}

// tryBandwidth reports whether a budget, in kbit/s, meets the requirements on quality.
func (s *search) tryBandwidth(ctx context.Context, budget int) (enough bool, err error) {
	job := s.job
	job.Link.BitsPerSecond = budget * kbit
	v, err := s.measure(ctx, job, results.Label{Key: "bandwidth", Value: fmt.Sprint(budget, "kbit")})
	_, crashed := errors.AsType[*adapter.Failure](err)
	if errors.Is(err, measure.ErrFailed) && !crashed && (budget < startKbit || s.anyEnough()) {
		// A budget can be too small for the clients ever to converge. A failure with plenty has another cause.
		s.run.Notef(results.Remark, "At %d kbit/s the match fails: %s.", budget, measure.Reason(err))
		s.found.Breaks = "convergence"
		return false, nil
	}
	if err != nil {
		return false, err
	}
	// With objects in scope, only an adapter that lacks a budget has no figure for staleness.
	if math.IsNaN(v.Median(results.Stale).Center) && v.Median(results.Relevant).Center > 0 {
		return false, fmt.Errorf("%w: its engine keeps to no budget, so it has no lowest one", measure.ErrFailed)
	}
	s.measured[budget] = v
	t := trial{point: results.CapacityPoint{Players: s.found.Players, Bandwidth: budget * kbit}}
	t.addChecks(v.Checks)
	s.record(t)

	var quality trial
	for i, r := range job.Require {
		if r.OfQuality() {
			quality.addChecks(v.Checks[i : i+1])
		}
	}
	broken := worst(&results.Capacity{Limits: quality.limits}, quality.point)
	if broken == "" {
		return true, nil
	}
	s.found.Breaks = broken
	binds := slices.ContainsFunc(v.Ticks, func(t results.Tick) bool { return !t.Warmup && t.Limited > 0 })
	if !binds && !s.anyEnough() {
		return false, errUnbound
	}
	return false, nil
}

// anyEnough reports whether some trial so far has met every requirement on quality.
func (s *search) anyEnough() bool {
	return slices.ContainsFunc(s.found.Points, func(p results.CapacityPoint) bool {
		return !slices.ContainsFunc(p.Failed, func(i int) bool { return s.job.Require[i].OfQuality() })
	})
}
