package compare

import (
	"context"
	"fmt"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/replbench/replbench/internal/measure/turns"
)

// findFunctions profiles both sides of the worst regression in time, and names the functions that grew.
func (m *match) findFunctions(ctx context.Context, r *Result) error {
	slower := r.slower()
	if len(slower) == 0 || m.ProfileTime <= 0 {
		return nil
	}
	row := slower[0]
	d := m.duels[slices.IndexFunc(m.duels, func(d *duel) bool {
		return row.Benchmark == d.benchmarks[0].Name || row.Benchmark == d.binaries[0].pkg+"."+d.benchmarks[0].Name
	})]
	fmt.Fprintf(m.Progress, "Profiling the regression, for up to about %v\n", m.ProfileTime)
	more := func() ([2][]byte, error) { return m.profileRound(ctx, d) }
	if d.takesTurns {
		both, err := m.startPlayers(ctx, d)
		defer both.stop()
		if err != nil {
			return err
		}
		more = func() ([2][]byte, error) {
			replies, err := both.together(turns.Profile)
			return [2][]byte{replies[0].Profile, replies[1].Profile}, err
		}
	}
	var profiles [2]*profile.Profile
	for deadline := time.Now().Add(m.ProfileTime); ; {
		start := time.Now()
		files, err := more()
		for side := 0; side < 2 && err == nil; side++ {
			profiles[side], err = merged(profiles[side], files[side], d.takesTurns)
		}
		if err != nil {
			return err
		}
		c := r.cause(row.Benchmark)
		c.Functions, c.Samples = grown(profiles[0], profiles[1], row.change())
		explained := 0.0
		for _, f := range c.Functions {
			explained += f.Share
		}
		if explained > row.change()*3/4 || time.Until(deadline) < time.Since(start) {
			break
		}
	}
	for side, name := range profileFiles {
		m.save(r, name, profiles[side].Write)
	}
	return nil
}

// profileRound profiles the same number of iterations on each side: about a second's worth of the slower.
func (m *match) profileRound(ctx context.Context, d *duel) (files [2][]byte, err error) {
	benchtime := "1s"
	for _, side := range []int{1, 0} {
		file := filepath.Join(m.sides[side].dir, "cpu.pprof")
		f, _, err := d.binaries[side].run(ctx, d.pattern, benchtime, "-test.cpuprofile="+file)
		if err != nil {
			return files, err
		}
		if len(f.Benchmarks) == 1 {
			benchtime = fmt.Sprintf("%dx", f.Benchmarks[0].Samples[0].Iters)
		}
		if files[side], err = os.ReadFile(file); err != nil {
			return files, err
		}
	}
	return files, nil
}

// merged adds a file to a profile, which may be nil. With onlyStages it drops the samples outside the server's timer.
func merged(sum *profile.Profile, file []byte, onlyStages bool) (*profile.Profile, error) {
	p, err := profile.ParseData(file)
	if err != nil {
		return nil, err
	}
	if onlyStages {
		p.Sample = slices.DeleteFunc(p.Sample, func(s *profile.Sample) bool {
			return len(s.Label[turns.StageLabel]) == 0
		})
	}
	if sum == nil {
		return p, nil
	}
	return profile.Merge([]*profile.Profile{sum, p})
}

// selfSamples counts a CPU profile's samples by the function that was running.
func selfSamples(p *profile.Profile) (counts map[string]float64, total float64) {
	counts = map[string]float64{}
	for _, s := range p.Sample {
		total += float64(s.Value[0])
		if len(s.Location) > 0 && len(s.Location[0].Line) > 0 {
			counts[s.Location[0].Line[0].Function.Name] += float64(s.Value[0])
		}
	}
	return counts, total
}

// grown returns the functions whose own time grew by more than three times the
// error of sampling. The profiles are not interleaved, so only their shares are
// used, and the whole is taken to have grown by the change that was measured.
func grown(before, after *profile.Profile, change float64) (functions []Growth, samples int) {
	olds, oldTotal := selfSamples(before)
	news, newTotal := selfSamples(after)
	if oldTotal == 0 {
		return nil, int(newTotal)
	}
	oldWeight, newWeight := 1/oldTotal, (1+change)/newTotal
	for name, count := range news {
		share := count*newWeight - olds[name]*oldWeight
		noise := math.Hypot(math.Sqrt(count)*newWeight, math.Sqrt(olds[name])*oldWeight)
		if share > 3*noise {
			functions = append(functions, Growth{path.Base(name), share})
		}
	}
	return largest(functions, change), int(oldTotal + newTotal)
}
