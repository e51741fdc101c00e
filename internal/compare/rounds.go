package compare

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/replbench/replbench/internal/results"
)

const (
	roundTime, longestRound = 20 * time.Millisecond, 500 * time.Millisecond
	// cpuRoundTime is longer, since the CPU time of starting a process varies too.
	cpuRoundTime = 100 * time.Millisecond
	// A benchmark gets leastRounds whatever the time limit, and may stop early from enoughRounds on.
	leastRounds, enoughRounds, mostRounds = results.MinSamples, 20, 5000
)

var cpuClock = results.Label{Key: "clock", Value: "cpu"}

// leastTimeOfRounds estimates the least that rounds take, from the time in which
// each side ran its benchmarks for one iteration.
func leastTimeOfRounds(discovery time.Duration, benchmarks int) time.Duration {
	round := discovery + 2*roundTime*time.Duration(benchmarks)
	return (leastRounds + 3) * round // Discovery and calibration cost about three rounds.
}

// playRounds runs the benchmarks until each is decided or the time is up.
func (m *match) playRounds(ctx context.Context, duels []*duel) error {
	for _, d := range duels {
		if err := m.calibrate(ctx, d); err != nil {
			return err
		}
	}
	open := slices.Clone(duels)
	for rounds := 2; len(open) > 0 && rounds <= mostRounds; rounds += 2 {
		start := time.Now()
		for _, d := range open {
			if err := m.twoRounds(ctx, d); err != nil {
				return err
			}
		}
		took := time.Since(start)
		m.expect(took * time.Duration(leastRounds-rounds) / 2)
		if rounds >= leastRounds && time.Since(m.began)+took > m.Time {
			break
		}
		if rounds >= enoughRounds {
			open = slices.DeleteFunc(open, m.decided)
		}
		m.progress("Round %d: %d of %d undecided", rounds, len(open), len(m.duels))
	}
	return nil
}

// calibrate finds how to run the benchmark alone, and fixes its iterations, so
// that both sides do the same work in every round.
func (m *match) calibrate(ctx context.Context, d *duel) error {
	start := time.Now()
	_, _, err := m.sample(ctx, d, 0, "1x")
	alone := err == nil
	if !alone { // It needs its neighbours, or is a line that another benchmark prints.
		d.pattern = m.Bench
	}
	d.benchtime = m.Benchtime
	if d.benchtime == "" {
		// A slow set-up is paid in every round, so it earns a longer measurement.
		fitted := min(max(roundTime, time.Since(start)/4), longestRound)
		if m.CPUClock {
			fitted = max(fitted, cpuRoundTime)
		}
		d.benchtime = fitted.String()
	} else if !m.CPUClock {
		return nil
	}
	iterations, timesItself := math.MaxInt, false
	for side := range 2 {
		s, _, err := m.sample(ctx, d, side, d.benchtime)
		if err != nil {
			return err
		}
		iterations = min(iterations, max(s.Iters, 1))
		timesItself = timesItself || slices.ContainsFunc(results.UnitsOf([]results.Sample{s}), isStage)
	}
	if alone { // Its neighbours would get the same count, whatever they cost.
		d.benchtime = strconv.Itoa(iterations) + "x"
	}
	if m.CPUClock && alone && !timesItself {
		d.cpuIterations = iterations
		d.configure(cpuClock)
	} else if m.CPUClock {
		m.warnings = append(m.warnings, fmt.Sprintf("%s was timed on the wall clock: its process does other work too, "+
			"or one revision has an older package lab.", d.benchmarks[0].Name))
	}
	return nil
}

// sample runs one side once, and also returns the CPU time of its process.
func (m *match) sample(
	ctx context.Context, d *duel, side int, benchtime string,
) (results.Sample, time.Duration, error) {
	f, cpu, err := d.binaries[side].run(ctx, d.pattern, benchtime)
	if err != nil {
		return results.Sample{}, 0, fmt.Errorf("%s: %w", m.sides[side], err)
	}
	for _, b := range slices.Backward(f.Benchmarks) {
		if b.Name == d.benchmarks[0].Name {
			return b.Samples[len(b.Samples)-1], cpu, nil
		}
	}
	return results.Sample{}, 0,
		fmt.Errorf("%s: Benchmark%s gave a result once and none the next time; leave it out with --bench",
			m.sides[side], d.benchmarks[0].Name)
}

// cpuSample takes the time of an iteration from the CPU time of two processes
// that differ only in their iterations, so that the set-up cancels. The shorter
// has two, since package testing calls a benchmark once for one and twice for more.
func (m *match) cpuSample(ctx context.Context, d *duel, side int) (results.Sample, error) {
	_, setUp, err := m.sample(ctx, d, side, "2x")
	if err != nil {
		return results.Sample{}, err
	}
	s, whole, err := m.sample(ctx, d, side, strconv.Itoa(d.cpuIterations+2)+"x")
	if err != nil {
		return s, err
	}
	maps.DeleteFunc(s.Values, func(unit string, _ float64) bool { return results.IsTime(unit) })
	s.Values[results.Time] = max(whole-setUp, time.Microsecond).Seconds() / float64(d.cpuIterations)
	return s, nil
}

// twoRounds runs both sides in both orders. Chance picks the first, so that no
// periodic noise falls on one side.
func (m *match) twoRounds(ctx context.Context, d *duel) (err error) {
	first := rand.IntN(2)
	for _, side := range []int{first, 1 - first, 1 - first, first} {
		var s results.Sample
		if d.cpuIterations > 0 {
			s, err = m.cpuSample(ctx, d, side)
		} else {
			s, _, err = m.sample(ctx, d, side, d.benchtime)
		}
		if err != nil {
			return err
		}
		d.benchmarks[side].Samples = append(d.benchmarks[side].Samples, s)
	}
	return nil
}
