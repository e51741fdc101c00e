package results_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/results/resultstest"
)

func note(r *results.Run, kind results.NoteKind, text string) bool {
	return slices.ContainsFunc(r.Notes, func(n results.Note) bool {
		return n.Kind == kind && strings.Contains(n.Text, text)
	})
}

func TestPairingCancelsTheMachinesSwings(t *testing.T) {
	r := resultstest.Tiers()
	ratio, _ := r.Speedup(&r.Variants[1], results.Time)
	if s := ratio.Speedup; s.Lo > 2 || s.Hi < 2 || s.Hi-s.Lo > 0.04 {
		t.Errorf("a true speed-up of 2 is %s", s.Times())
	}
}

func TestPairedIntervalsCoverTheTruthAsOftenAsTheyClaim(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	noisy := func() float64 { // one time in ten, another process takes the core
		return math.Exp(0.05*rng.NormFloat64()) + float64(rng.IntN(10)/9)*3*rng.Float64()
	}
	const trials = 2000
	covered := 0
	for range trials {
		var a, b []float64
		for range 30 {
			a, b = append(a, 1.1*noisy()), append(b, noisy())
		}
		if ratio, _ := results.PairedRatio(a, b); ratio.Lo <= 1.1 && 1.1 <= ratio.Hi {
			covered++
		}
	}
	if share := float64(covered) / trials; share < 0.935 || share > 0.985 {
		t.Errorf("95%% intervals cover %.3f", share)
	}
}

func TestNoRatioForUnequalOrUninterleavedWork(t *testing.T) {
	rival := resultstest.Variant("workload=w/engine=legacy", 1e-4, 10, 0)
	apart := resultstest.Variant("workload=w/engine=graph", 1e-3, 10, 0)
	rival.Unequal = "it has no calls"
	for i := range apart.Ticks {
		apart.Ticks[i].Slice = 0
	}
	r := resultstest.Run(rival, resultstest.Variant("workload=w/engine=pipeline", 1e-3, 10, 0), apart,
		resultstest.Variant("workload=w/engine=pipeline/connections=5", 1e-3, 10, 0))
	if len(r.Ratios) > 0 || !note(r, results.UnequalWork, "no calls") || !note(r, results.Designs, "Unity") ||
		!note(r, results.Synthetic, "w") {
		t.Errorf("ratios %v, notes %v", r.Ratios, r.Notes)
	}
}

func TestABudgetThatNeverBindsIsSaid(t *testing.T) {
	r := resultstest.Tiers()
	bound := note(r, results.BudgetIdle, "")
	for _, v := range r.Variants {
		for i, tick := range v.Ticks {
			if !tick.Warmup {
				v.Ticks[i].Limited = 0
			}
		}
	}
	if r.Analyze(); bound || !note(r, results.BudgetIdle, "Priorities still matter") {
		t.Errorf("notes %v", r.Notes)
	}
}

func TestNothingIsSaidOfAnAdaptersBudget(t *testing.T) {
	r := resultstest.Tiers()
	for i := range r.Variants {
		v := &r.Variants[i]
		v.Adapter = &results.Adapter{}
		for k := range v.Ticks {
			v.Ticks[k].Limited = 0
		}
	}
	r.Analyze()
	if note(r, results.BudgetIdle, "") {
		t.Errorf("notes %v", r.Notes)
	}
}

// seedRun is two priorities whose difference is small beside the seeds'.
func seedRun(seed int) *results.Run {
	name := func(p string) string { return fmt.Sprintf("workload=w/priority=%s/seed=%d", p, seed) }
	s := float64(seed)
	r := resultstest.Run(resultstest.Variant(name("sphere"), 1e-3, 100, s),
		resultstest.Variant(name("error"), 2e-3, 100+math.Pow(-1, s), s-0.1-s/1000))
	r.Shard = results.Shard{Index: seed, Count: 4}
	return r
}

func merge(t *testing.T, runs ...*results.Run) (*results.Run, error) {
	var parts []results.Part
	for i, r := range runs {
		parts = append(parts, results.Part{Name: fmt.Sprint("dir", i), Run: r})
	}
	m, err := results.Merge(parts, nil)
	if err != nil {
		return nil, err
	}
	return results.Read(written(t, m))
}

func TestVerdictsArePairedAcrossTheSeedsOfAllShards(t *testing.T) {
	m, err := merge(t, seedRun(3), seedRun(1), seedRun(4), seedRun(2))
	must(t, err)
	got := map[string]string{}
	for _, v := range m.Verdicts {
		got[v.Unit] = fmt.Sprintf("%s %d/%d", v.Outcome, v.Wins, v.Seeds)
	}
	if got[results.Error] != "better 4/4" || got[results.Payload] != "unclear 2/4" ||
		got[results.Missing] != "same 0/4" || note(m, results.Warning, "") {
		t.Errorf("verdicts %v, notes %v", got, m.Notes)
	}
	if one := seedRun(1).Verdicts[0]; one.Outcome != "one seed" {
		t.Errorf("one seed gives %+v", one)
	}
}

func TestMergeSaysWhatIsWrongWithShards(t *testing.T) {
	elsewhere := seedRun(3)
	elsewhere.Machine.CPU, elsewhere.Workloads[0].Hash = "Another CPU", "changed"
	m, err := merge(t, seedRun(1), elsewhere)
	must(t, err)
	for _, text := range []string{"Missing: 2, 4", "different CPUs", "scenario w"} {
		if !note(m, results.Warning, text) {
			t.Errorf("no warning of %q in %v", text, m.Notes)
		}
	}
	if _, err := merge(t, seedRun(1), seedRun(1)); err == nil {
		t.Error("one shard was merged twice")
	}
}

func TestSeparateRunsAreNeverPaired(t *testing.T) {
	one := func(engine, link string) *results.Run {
		r := resultstest.Run(resultstest.Variant("workload=w/engine="+engine, 1e-3, 10, 0))
		r.Settings = results.Labels{{Key: "link", Value: link}}
		return r
	}
	for want, runs := range map[string][]*results.Run{
		"workload=w/engine=graph/run=dir1":       {one("pipeline", "mobile"), one("graph", "mobile")},
		"workload=w/engine=pipeline/link=mobile": {one("pipeline", "perfect"), one("pipeline", "mobile")},
	} {
		m, err := merge(t, runs...)
		must(t, err)
		if got := m.Variants[1].Labels.String(); got != want || len(m.Ratios) > 0 {
			t.Errorf("got %s with %d ratios, want %s with none", got, len(m.Ratios), want)
		}
	}
}
