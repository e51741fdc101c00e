package compare

import (
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/replbench/replbench/internal/measure/turns"
	"github.com/replbench/replbench/internal/results"
)

// match is the measuring of two revisions against each other. A shared machine
// changes speed from one second to the next, so the sides alternate quickly, for
// as long as the noise calls for. A benchmark of package lab takes turns in two
// processes that stay alive, and any other runs in rounds, each a new process.
type match struct {
	GitOptions
	sides    [2]*revision
	files    [2]*results.File // what each side has measured
	duels    []*duel
	warnings []string

	began     time.Time
	announced time.Duration // how long the user was told that measuring takes
	shown     time.Time     // when progress was last printed
}

// duel is one benchmark that both sides have.
type duel struct {
	binaries           [2]binary
	benchmarks         [2]*results.Benchmark // in the match's files
	pattern, benchtime string
	takesTurns         bool
	// cpuIterations is the iterations of a round that is timed by the CPU time of its process, or 0.
	cpuIterations int
}

func (m *match) play(ctx context.Context) error {
	m.began, m.shown = time.Now(), time.Now()
	if err := m.discover(ctx); err != nil {
		return err
	}
	inRounds := slices.DeleteFunc(slices.Clone(m.duels), func(d *duel) bool { return d.takesTurns })
	inTurns := slices.DeleteFunc(slices.Clone(m.duels), func(d *duel) bool { return !d.takesTurns })
	m.announced = m.Time
	if len(inRounds) > 0 {
		m.announced = max(m.Time, leastTimeOfRounds(time.Since(m.began), len(inRounds)))
	}
	fmt.Fprintf(m.Progress, "Interleaving %d benchmarks, for up to about %v\n",
		len(m.duels), m.announced.Round(time.Second))
	for i, d := range inTurns {
		// Each benchmark gets an equal share of the time that the earlier ones left.
		share := (m.Time - time.Since(m.began)) / time.Duration(len(m.duels)-i)
		if err := m.playTurns(ctx, d, time.Now().Add(share), len(m.duels)-i-1); err != nil {
			return err
		}
	}
	return m.playRounds(ctx, inRounds)
}

// expect corrects the announced time, if the work that must still be done ends well after it.
func (m *match) expect(left time.Duration) {
	total := time.Since(m.began) + left
	if left > 0 && total > m.announced+m.announced/5+time.Second {
		m.announced = total
		fmt.Fprintf(m.Progress, "The least that a verdict needs will take about %v in all, which is past --time\n",
			total.Round(time.Second))
	}
}

// progress prints a line, unless one was printed a moment ago.
func (m *match) progress(format string, args ...any) {
	if time.Since(m.shown) > 10*time.Second {
		m.shown = time.Now()
		fmt.Fprintf(m.Progress, format+"\n", args...)
	}
}

// discover runs every benchmark for one iteration, which is the only way to learn
// the names of sub-benchmarks.
func (m *match) discover(ctx context.Context) error {
	var owners [2][]binary // of each benchmark in files
	for i, side := range m.sides {
		all := &results.File{Name: side.String(), Units: map[string]results.Labels{}}
		m.files[i] = all
		for _, b := range side.binaries {
			f, _, err := b.with(turns.Variable, turns.List).run(ctx, m.Bench, "1x")
			if err != nil {
				return fmt.Errorf("%s: %w", side, err)
			}
			maps.Copy(all.Units, f.Units)
			all.Skipped = append(all.Skipped, f.Skipped...)
			all.Lost = append(all.Lost, f.Lost...)
			for _, sections := range results.GroupBy(f.Benchmarks, func(b results.Benchmark) string { return b.Name }) {
				all.Benchmarks = append(all.Benchmarks, sections[len(sections)-1])
				owners[i] = append(owners[i], b)
			}
		}
		if len(owners[i]) == 0 {
			return fmt.Errorf("%s has no results for benchmarks that match %q in %s; check --pkg and --bench",
				side, m.Bench, strings.Join(m.Packages, " "))
		}
	}
	m.pairUp(owners)
	return nil
}

// pairUp makes a duel of each benchmark that both sides have, and drops the samples of the discovery.
func (m *match) pairUp(owners [2][]binary) {
	takesTurns := func(b results.Benchmark) bool { return b.Samples[0].Values[turns.Unit] == turns.Version }
	for i, a := range m.files[0].Benchmarks {
		for j, b := range m.files[1].Benchmarks {
			if a.Name == b.Name && owners[0][i].pkg == owners[1][j].pkg {
				m.duels = append(m.duels, &duel{
					binaries:   [2]binary{owners[0][i], owners[1][j]},
					benchmarks: [2]*results.Benchmark{&m.files[0].Benchmarks[i], &m.files[1].Benchmarks[j]},
					pattern:    exactPattern(a.Name),
					takesTurns: takesTurns(a) && takesTurns(b),
				})
			}
		}
	}
	for _, f := range m.files {
		for i := range f.Benchmarks {
			f.Benchmarks[i].Samples = nil
		}
	}
}

// exactPattern matches one benchmark and no other.
func exactPattern(name string) string {
	if procs := runtime.GOMAXPROCS(0); procs > 1 {
		name = strings.TrimSuffix(name, "-"+strconv.Itoa(procs))
	}
	return "^" + strings.ReplaceAll(regexp.QuoteMeta("Benchmark"+name), "/", "$/^") + "$"
}

// configure adds a line to the configuration of both sides, which the saved samples keep.
func (d *duel) configure(line results.Label) {
	for _, b := range d.benchmarks {
		b.Config = append(b.Config.Without(line.Key), line)
	}
}

// decided reports whether more rounds could hardly change the benchmark's verdict:
// one harm lies further above the threshold than its interval is wide, or all lie
// that far below it. That is about four standard errors, which leaves room for
// looking again and again.
func (m *match) decided(d *duel) bool {
	r := Result{Paired: true}
	r.addRows(pair{before: *d.benchmarks[0], after: *d.benchmarks[1]}, m.files[0], m.files[1])
	decided := true
	for _, row := range r.Rows {
		switch {
		case !row.Gates || row.sparse && row.leastHarm <= m.Threshold:
		case row.Ratio == nil:
			decided = decided && !row.sparse
		case math.Abs(row.harm()-m.Threshold) < row.Ratio.Hi-row.Ratio.Lo:
			decided = false
		case row.harm() > m.Threshold && !row.sparse:
			return true
		}
	}
	return decided
}

// result judges what was measured.
func (m *match) result() (*Result, error) {
	took := time.Since(m.began)
	before, after := *m.files[0], *m.files[1] // Judging regroups the benchmarks, which the duels point to.
	r, err := compare(&before, &after, m.Options, true)
	if err != nil {
		return nil, err
	}
	r.Warnings = append(r.Warnings, m.warnings...)
	if r.Verdict == Inconclusive {
		r.ToDecide = r.advice(func(factor float64) string {
			longer := time.Duration(float64(max(took, m.Time))*factor).Truncate(10*time.Second) + 10*time.Second
			if m.CPUClock {
				return fmt.Sprintf("--time %v", longer)
			}
			return fmt.Sprintf("--time %v (less with --clock cpu)", longer)
		})
	}
	return r, nil
}
