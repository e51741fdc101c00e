package compare

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/replbench/replbench/internal/results"
)

// A shared machine changes speed from one second to the next, so a round is
// short, both sides run it back to back, and there are as many rounds as the
// noise calls for.
const (
	roundTime, longestRound = 20 * time.Millisecond, 500 * time.Millisecond
	// A benchmark gets leastRounds whatever the time limit, and may stop early from enoughRounds on.
	leastRounds, enoughRounds, mostRounds = 10, 20, 5000
)

// match is the measuring of two revisions against each other.
type match struct {
	GitOptions
	sides [2]*revision
	files [2]*results.File // what each side has measured
	duels []*duel
}

// duel is one benchmark that both sides have.
type duel struct {
	binaries           [2]binary
	benchmarks         [2]*results.Benchmark // in the match's files
	pattern, benchtime string
	first              int // the side that opens the next round
}

func (m *match) play(ctx context.Context) error {
	if err := m.discover(ctx); err != nil {
		return err
	}
	fmt.Fprintf(m.Progress, "Interleaving %d benchmarks, for up to about %v\n", len(m.duels), m.Time)
	for _, d := range m.duels {
		if err := m.calibrate(ctx, d); err != nil {
			return err
		}
	}
	start, shown := time.Now(), time.Now()
	open := slices.Clone(m.duels)
	for round := 1; len(open) > 0 && round <= mostRounds; round++ {
		for _, d := range open {
			if err := m.round(ctx, d, round); err != nil {
				return err
			}
		}
		if round%2 == 1 { // each side opens as often as the other
			continue
		}
		if round >= enoughRounds {
			open = slices.DeleteFunc(open, m.decided)
		}
		if round >= leastRounds && time.Since(start) > m.Time {
			break
		}
		if time.Since(shown) > 10*time.Second {
			shown = time.Now()
			fmt.Fprintf(m.Progress, "Round %d: %d of %d undecided\n", round, len(open), len(m.duels))
		}
	}
	return nil
}

// discover runs every benchmark for one iteration, which is the only way to learn
// the names of sub-benchmarks.
func (m *match) discover(ctx context.Context) error {
	var owners [2][]binary // of each benchmark in files
	for i, side := range m.sides {
		m.files[i] = &results.File{Name: side.String(), Units: map[string]results.Labels{}}
		for _, b := range side.binaries {
			f, err := b.run(ctx, m.Bench, "1x")
			if err != nil {
				return fmt.Errorf("%s: %w", side, err)
			}
			maps.Copy(m.files[i].Units, f.Units)
			m.files[i].Skipped = append(m.files[i].Skipped, f.Skipped...)
			for _, found := range f.Benchmarks {
				found.Samples = nil
				m.files[i].Benchmarks, owners[i] = append(m.files[i].Benchmarks, found), append(owners[i], b)
			}
		}
		if len(owners[i]) == 0 {
			return fmt.Errorf("%s has no results for benchmarks that match %q in %s; check --pkg and --bench", side, m.Bench, strings.Join(m.Packages, " "))
		}
	}
	for i, a := range m.files[0].Benchmarks {
		for j, b := range m.files[1].Benchmarks {
			if a.Name == b.Name && owners[0][i].pkg == owners[1][j].pkg {
				m.duels = append(m.duels, &duel{
					binaries:   [2]binary{owners[0][i], owners[1][j]},
					benchmarks: [2]*results.Benchmark{&m.files[0].Benchmarks[i], &m.files[1].Benchmarks[j]},
				})
			}
		}
	}
	return nil
}

// exactPattern matches one benchmark and no other.
func exactPattern(name string) string {
	if procs := runtime.GOMAXPROCS(0); procs > 1 {
		name = strings.TrimSuffix(name, "-"+strconv.Itoa(procs))
	}
	return "^" + strings.ReplaceAll(regexp.QuoteMeta("Benchmark"+name), "/", "$/^") + "$"
}

// calibrate finds how to run the benchmark alone, and fixes its iterations, so
// that both sides do the same work in every round.
func (m *match) calibrate(ctx context.Context, d *duel) error {
	d.pattern, d.benchtime = exactPattern(d.benchmarks[0].Name), "1x"
	start := time.Now()
	f, err := d.binaries[0].run(ctx, d.pattern, d.benchtime)
	if err != nil || d.sampleIn(f) == nil {
		// It needs its neighbours, or is a line that another benchmark prints.
		d.pattern = m.Bench
	}
	if d.benchtime = m.Benchtime; d.benchtime != "" {
		return nil
	}
	// A slow set-up is paid in every round, so it earns a longer measurement.
	d.benchtime = min(max(roundTime, time.Since(start)/4), longestRound).String()
	iters := math.MaxInt
	for side := range 2 {
		s, err := m.sample(ctx, d, side)
		if err != nil {
			return err
		}
		iters = min(iters, s.Iters)
	}
	if d.pattern != m.Bench { // its neighbours would get the same count, whatever they cost
		d.benchtime = strconv.Itoa(max(iters, 1)) + "x"
	}
	return nil
}

func (d *duel) sampleIn(f *results.File) *results.Sample {
	for _, b := range f.Benchmarks {
		if b.Name == d.benchmarks[0].Name {
			return &b.Samples[len(b.Samples)-1]
		}
	}
	return nil
}

func (m *match) sample(ctx context.Context, d *duel, side int) (*results.Sample, error) {
	f, err := d.binaries[side].run(ctx, d.pattern, d.benchtime)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.sides[side], err)
	}
	if s := d.sampleIn(f); s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("%s: Benchmark%s gave a result once and none the next time; leave it out with --bench", m.sides[side], d.benchmarks[0].Name)
}

// round runs both sides once. Every two rounds take both orders, and chance picks
// which comes first, so that no periodic noise falls on one side.
func (m *match) round(ctx context.Context, d *duel, round int) error {
	if d.first = 1 - d.first; round%2 == 1 {
		d.first = rand.IntN(2)
	}
	for _, side := range []int{d.first, 1 - d.first} {
		s, err := m.sample(ctx, d, side)
		if err != nil {
			return err
		}
		d.benchmarks[side].Samples = append(d.benchmarks[side].Samples, *s)
	}
	return nil
}

// decided reports whether more rounds could hardly change a verdict: each change
// lies further from the threshold than its interval is wide. That is about four
// standard errors, which leaves room for looking after every other round.
func (m *match) decided(d *duel) bool {
	r := Result{Paired: true}
	r.addRows(pair{before: *d.benchmarks[0], after: *d.benchmarks[1]}, m.files[0], m.files[1])
	return !slices.ContainsFunc(r.Rows, func(row Row) bool {
		return row.Gates && row.Ratio != nil && math.Abs(math.Abs(row.change())-m.Threshold) < row.Ratio.Hi-row.Ratio.Lo
	})
}
