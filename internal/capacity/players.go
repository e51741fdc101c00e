package capacity

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/results"
)

// findPlayers doubles the players until a limit breaks, and then bisects.
func (s *search) findPlayers(ctx context.Context) (*results.Variant, error) {
	// ended says why the source cannot have the least number that does not fit, if that is the reason.
	var ended error
	b := bounds{start: s.found.Players, most: s.Max, growth: 2, within: s.Within}
	fits, _, err := bisect(b, func(players int) (bool, error) {
		job, err := s.jobWith(players)
		if err == nil {
			err = job.CheckMemory(ctx, 1)
		}
		if ctx.Err() != nil {
			return true, ctx.Err()
		}
		if err != nil {
			ended = fmt.Errorf("%s cannot have %d players (%w), so the search ended there", s.job.Name, players, err)
			s.found.Breaks = ""
			if len(s.found.Points) == 0 {
				return true, ended
			}
			return true, nil
		}
		broken, err := s.tryPlayers(ctx, job, players)
		if broken != "" {
			s.found.Breaks, ended = broken, nil
		}
		return broken != "", err
	})
	if ended != nil {
		s.run.Notef(results.Remark, "%v.", ended)
	}
	s.found.Players = fits
	return s.measured[fits], err
}

// jobWith opens the source again, for a number of players.
func (s *search) jobWith(players int) (measure.Job, error) {
	m := s.Matrix
	m.Shard = results.Shard{}
	m.Axes = map[string][]string{}
	maps.Copy(m.Axes, s.Matrix.Axes)
	m.Axes["connections"] = []string{strconv.Itoa(players)}
	jobs, _, err := m.Jobs()
	if err != nil {
		return measure.Job{}, err
	}
	for _, job := range jobs {
		i := slices.IndexFunc(job.Variants, func(v measure.Variant) bool {
			return slices.Equal(v.Labels, s.found.Labels)
		})
		if i < 0 {
			continue
		}
		if has := job.Source.Info().Connections; has != players {
			return measure.Job{}, fmt.Errorf("it has %d at once", has)
		}
		return alone(job, job.Variants[i]), nil
	}
	return measure.Job{}, fmt.Errorf("it has no variant %s", s.found.Labels.Short())
}

func (s *search) tryPlayers(ctx context.Context, job measure.Job, players int) (broken string, err error) {
	job.Clients = s.Clients
	v, err := s.measure(ctx, job, results.Label{Key: "connections", Value: strconv.Itoa(players)})
	if err != nil {
		return "", err
	}
	s.measured[players] = v
	t := trial{point: results.CapacityPoint{Players: players}}
	t.addTickTime(s.Budgets, v.Ticks)
	if !s.found.ReplicationOnly && s.Clients != nil {
		limit := results.Limit{Name: "whole CPU time", Unit: results.CPU, Max: s.Budgets.Tick.Seconds()}
		t.add(limit, v.Median(results.CPU).Center)
	}
	t.addTraffic(s.Budgets, v, 1)
	t.addChecks(v.Checks)
	return s.record(t), nil
}
