package capacity

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/results"
)

// findMatches measures one match alone, for its bytes, memory and quality, which neighbours do not
// change. From its time it guesses how many fit, and then runs numbers near that side by side.
func (s *search) findMatches(ctx context.Context) (*results.Variant, error) {
	s.found.Cores = s.Cores
	s.found.GameCPU = s.GameCPU.Seconds()
	s.job.Clients = s.Clients
	single, err := s.measure(ctx, s.job)
	if err != nil {
		return nil, err
	}
	host, err := measure.NewHost(ctx, &s.job, s.Options, s.Cores, s.GameCPU)
	if err != nil {
		return nil, err
	}
	s.noteWhatIsLeftOut()
	fits, _, err := bisect(s.matchBounds(single), func(matches int) (bool, error) {
		broken, err := s.tryMatches(ctx, host, single, matches)
		if broken != "" {
			s.found.Breaks = broken
		}
		return broken != "", err
	})
	s.found.Matches = fits
	if fits == 0 {
		return nil, err
	}
	return single, err
}

// matchBounds ends the search one past the matches that the memory budget holds, so that no trial takes much more.
func (s *search) matchBounds(single *results.Variant) bounds {
	most := min(float64(s.Max), s.Budgets.Memory/max(single.Median(results.Heap).Center, 1)+1)
	work := single.Median(results.Time).Center
	if !s.found.ReplicationOnly {
		work = single.Median(results.CPU).Center
	}
	perCore := int(min(1/single.TickRate/(work+s.found.GameCPU), most))
	b := bounds{start: perCore * s.Cores, most: int(most), growth: 1.25, within: s.Within}

	// If one match alone breaks a limit, one trial will do.
	var t trial
	t.addTraffic(s.Budgets, single, 1)
	t.addChecks(single.Checks)
	if worst(&results.Capacity{Limits: t.limits}, t.point) != "" {
		b.start = 1
	}
	return b
}

func (s *search) tryMatches(
	ctx context.Context, host *measure.Host, single *results.Variant, matches int,
) (broken string, err error) {
	crowded := *single
	crowded.Ticks, crowded.Steady = nil, nil
	var busy []float64
	for i := range s.Options.Count {
		if s.Options.Progress != nil {
			s.Options.Progress(fmt.Sprintf("timing %d matches, sample %d", matches, i+1), 0)
		}
		sample, err := host.Sample(ctx, matches)
		if err != nil {
			return "", err
		}
		for _, tick := range sample.Ticks {
			tick.Sample = i
			crowded.Ticks = append(crowded.Ticks, tick)
		}
		crowded.Steady = append(crowded.Steady, retimed(single.Steady[i], sample.Ticks))
		busy = append(busy, results.Percentile(sample.Busy, s.Budgets.Percentile))
		if sample.Late {
			s.run.Notef(results.Warning, "This machine did not keep every trial to real time with all the clients on "+
				"it too. CPU time still counts, but QUIC's timers then take more of each tick.")
		}
	}

	t := trial{point: results.CapacityPoint{Players: s.found.Players, Matches: matches}}
	load := results.Limit{Name: "mean load of a core", Unit: "busy-sec/tick", Max: 1 / single.TickRate}
	if s.found.ReplicationOnly {
		load.Name = s.Budgets.percentileName() + " load of a core"
	}
	t.add(load, median(busy))
	t.addTickTime(s.Budgets, crowded.Ticks)
	heap := single.Median(results.Heap).Center * float64(matches)
	t.add(results.Limit{Name: "memory", Unit: results.Heap, Max: s.Budgets.Memory}, heap)
	t.addTraffic(s.Budgets, single, matches)
	checks := slices.Clone(single.Checks)
	for i, r := range s.job.Require {
		if !r.OfQuality() {
			checks[i] = r.Judge(&crowded, nil)
		}
	}
	t.addChecks(checks)
	return s.record(t), nil
}

// retimed returns the sample of a match alone, with the mean times of other ticks.
func retimed(single results.Sample, ticks []results.Tick) results.Sample {
	values := maps.Clone(single.Values)
	values[results.Time] = 0
	for i, stage := range results.Stages {
		sum := 0.0
		for _, tick := range ticks {
			sum += tick.Stages[i]
		}
		values[results.StageUnit(stage)] = sum / float64(len(ticks))
		values[results.Time] += sum / float64(len(ticks))
	}
	return results.Sample{Iters: len(ticks), Values: values}
}

func (s *search) noteWhatIsLeftOut() {
	s.run.Notef(results.Remark, "The game is %v of busy work in each tick of each match. It touches no memory, "+
		"so a real game would also take cache from replication.", s.GameCPU)
	if s.found.ReplicationOnly {
		s.run.Notef(results.Remark, "Each core ticks its matches one after another, on input recorded from real "+
			"clients. That leaves out sockets, encryption and the operating system's scheduler.")
		return
	}
	s.run.Notef(results.Remark, "Over QUIC, times are CPU time and the load is a mean, which leaves out waits for "+
		"a core and a real network card. The clients run on this machine too, and take cache from the servers.")
}
