package measure

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/results"
)

func TestEffectiveLossIsWhatTheLinkSays(t *testing.T) {
	for _, c := range []struct {
		link        string
		rate        float64
		ticks       int
		least, most float64
	}{
		{"link=mobile", 30, 2500, 3.5, 4.5},
		{"link=mobile loss=0", 60, 100, 0, 0},
		{"link=perfect jitter=40ms rtt=100ms", 60, 100, 0, 0},
		{"link=broadband loss=0 reorder=10%", 30, 400, 9, 11},
		{"link=hostile", 30, 100, 45, 70},
	} {
		m := matrixOf("crowd connections=12 kernels=auto " + c.link)
		m.Open.TickRate, m.Warmup, m.Ticks = c.rate, new(0), new(c.ticks)
		jobs, _, err := m.Jobs()
		if err != nil {
			t.Fatal(err)
		}
		v := mustRun(t, jobs, Options{Count: 1}).Variants[0]
		if loss := v.Median(results.Loss).Center; !(loss >= c.least && loss <= c.most) {
			t.Errorf("%s at %v Hz loses %v%%", c.link, c.rate, loss)
		}
	}
}

func TestFieldsAndClientsAddUpToTheTotals(t *testing.T) {
	run := mustRun(t, jobsOf(t, small+"engine=pipeline,legacy,graph,snapshot", 10, 20), Options{Count: 1, Bytes: true})
	for _, v := range run.Variants {
		sums := map[string]float64{}
		for _, f := range v.Bytes {
			sums["fields"] += f.Bytes
		}
		for _, unit := range []string{results.Payload, results.Wire, results.Missing} {
			for _, value := range v.Spread(unit) {
				sums[unit] += value / float64(v.Connections)
			}
		}
		for name, sum := range sums {
			want := v.Median(strings.Replace(name, "fields", results.Payload, 1)).Center
			if len(sums) != 4 || math.Abs(sum-want) > 1e-6 {
				t.Errorf("%s: %s adds up to %v, want %v", v.Labels.Short(), name, sum, want)
			}
		}
		if !slices.ContainsFunc(v.Bytes, func(f results.FieldBytes) bool {
			return f.Class == "Pawn" && f.Field == "position"
		}) {
			t.Errorf("%s: the bytes are %v", v.Labels.Short(), v.Bytes)
		}
		if worst := slices.Max(v.Spread(results.Error)); worst != v.Median(results.ErrorWorst).Center {
			t.Errorf("%s: the worst client has an error of %v", v.Labels.Short(), worst)
		}
	}
}

func TestAVariantThatFailsLeavesTheOthersOfItsJob(t *testing.T) {
	jobs := jobsOf(t, "royale scale=0.02 priority=sphere,flat,view", 10, 20)
	jobs[0].Variants[0].Server.Priorities = Priorities(jobs[0].Source.Info(), forgetful{new(int)})
	run := mustRun(t, jobs, Options{Count: 2, KeepGoing: true})
	if len(run.Failures) != 1 || run.Failures[0].Labels.Get("priority") != "sphere" || len(run.Variants) != 2 {
		t.Fatalf("%d variants, and the failures %v", len(run.Variants), run.Failures)
	}
	ratio, ok := run.Speedup(&run.Variants[1], results.Time)
	if !ok || !strings.Contains(ratio.Base, "flat") || len(run.Variants[0].Steady) != 2 || len(jobs[0].Variants) != 3 {
		t.Errorf("the ratio is %+v, from %d samples", ratio, len(run.Variants[0].Steady))
	}
}

func TestEachValueThatIsSetIsAWorldOfItsOwn(t *testing.T) {
	m := matrixOf("royale scale=0.02 priority=flat,view")
	for _, text := range []string{"Pawn.motion.speed=[1,2], [3,4]", "Loot.cull=10,20", "hysteresis=3"} {
		if err := m.Set(text); err != nil {
			t.Fatal(err)
		}
	}
	jobs, settings, err := m.Jobs()
	if err != nil {
		t.Fatal(err)
	}
	last := jobs[len(jobs)-1]
	name := last.Variants[1].Labels.Without("kernels").String()
	if len(jobs) != 4 || name != "workload=royale/engine=pipeline/priority=view/Loot.cull=20/Pawn.motion.speed=[3,4]" {
		t.Errorf("%d jobs, and the last variant is %s", len(jobs), name)
	}
	if settings.Get("hysteresis") != "3" || last.Source.Info().Hysteresis != 3 {
		t.Errorf("the settings are %v", settings)
	}
}
