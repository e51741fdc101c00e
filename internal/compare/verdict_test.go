package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/replbench/replbench/internal/results"
)

func TestWhatCannotBeComparedIsNeverAPass(t *testing.T) {
	steady, load := lines("T", 6, 100, "ns/op"), lines("Load", 6, 100, "ns/op")
	dated := func(a, b string) string { return steady + "date: " + a + "\n" + load + "date: " + b + "\n" + load }
	for _, c := range []struct{ before, after, want string }{
		{dated("1", "2"), dated("3", "4"), "add --ignore date"},
		{steady + load, steady + "FAIL\tgame/load [build failed]\n", "failed, and lacks Load"},
		{steady + load, steady + "--- FAIL: BenchmarkLoad\n", "BenchmarkLoad has no figures"},
	} {
		if r := judged(t, c.before, c.after); r.Verdict != Incomplete || !strings.Contains(r.Lost[0], c.want) {
			t.Errorf("want %q, got %s %q", c.want, r.Verdict, r.Lost)
		}
	}
}

func TestOneSectionFindsItsLikeAmongSeveral(t *testing.T) {
	a, b := "mode: a\n"+lines("T", 6, 100, "ns/op"), "mode: b\n"+lines("T", 6, 400, "ns/op")
	if r := judged(t, b, a+b); r.Verdict != Pass || len(r.Rows) != 1 || fmt.Sprint(r.OnlyNew) != "[T (mode: a)]" {
		t.Errorf("%+v", r)
	}
	if r := judged(t, a, b); r.Verdict != Regression ||
		!strings.Contains(r.Warnings[0], `mode changed from "a" to "b"`) {
		t.Errorf("%+v", r)
	}
}

func TestFewerErrorsAreBetterAndMoreKilobytesAreWorse(t *testing.T) {
	if r := judged(t, lines("T", 6, 100, "errors/s"), lines("T", 6, 50, "errors/s")); r.Rows[0].Verdict != Better {
		t.Errorf("errors/s: %s", r.Rows[0].Verdict)
	}
	if r := judged(t, lines("T", 6, 100, "KB/op"), lines("T", 6, 150, "KB/op")); r.Verdict != Regression {
		t.Errorf("KB/op: %s", r.Verdict)
	}
}

// inTurns compares passes of 30 turns. The function gives the new side's poll time in each turn; the old is 1.
func inTurns(t *testing.T, passes int, poll func(turn int) float64, p99 float64) *Result {
	t.Helper()
	var files [2]*results.File
	for side := range files {
		b := results.Benchmark{Name: "Tick", Config: results.Labels{tookTurns}}
		for turn := range 30 * passes {
			seconds := [2]float64{1, poll(turn)}[side] + 0.001*math.Sin(float64(turn*(side+2)))
			values := map[string]float64{results.Time: seconds + 1, "poll-sec/tick": seconds, "filter-sec/tick": 1}
			if turn%30 == 0 {
				values[results.P99] = [2]float64{1, p99}[side] + 0.001*math.Sin(float64(turn+side))
			}
			b.Samples = append(b.Samples, results.Sample{Values: values})
		}
		files[side] = &results.File{Benchmarks: []results.Benchmark{b}}
	}
	r, err := compare(files[0], files[1], defaults, true)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestARareSlowTurnIsNotTrimmedAway(t *testing.T) {
	spikes := func(turn int) float64 { return map[bool]float64{true: 5, false: 1}[turn%10 == 0] }
	r := inTurns(t, 4, spikes, 1)
	if r.Verdict != Regression || len(r.Causes) != 1 || len(r.Causes[0].Stages) != 1 {
		t.Fatalf("%+v", r)
	}
	if stage := r.Causes[0].Stages[0]; stage.Name != "poll" || math.Abs(stage.Share-0.2) > 0.005 {
		t.Errorf("%+v, want poll and a fifth of the tick", stage)
	}
}

func TestASlowerTailIsOpenUntilEnoughPassesShowIt(t *testing.T) {
	same := func(int) float64 { return 1 }
	got := fmt.Sprint(inTurns(t, 2, same, 1).Verdict, ", ", inTurns(t, 2, same, 2).Verdict, ", ",
		inTurns(t, 4, same, 2).Verdict)
	if want := "no regression, inconclusive, regression"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOnlyFunctionsThatGrewBeyondChanceAreNamed(t *testing.T) {
	sampled := func(counts map[string]int64) *profile.Profile {
		p := new(profile.Profile)
		for name, n := range counts {
			leaf := &profile.Location{Line: []profile.Line{{Function: &profile.Function{Name: name}}}}
			p.Sample = append(p.Sample, &profile.Sample{Location: []*profile.Location{leaf}, Value: []int64{n}})
		}
		return p
	}
	// The new side was sampled for twice as long.
	before := sampled(map[string]int64{"game/net.cull": 500, "game/net.encode": 500})
	after := sampled(map[string]int64{"game/net.cull": 1060, "game/net.encode": 940, "game/net.audit": 200})
	functions, _ := grown(before, after, 0.1)
	if len(functions) != 1 || functions[0].Name != "net.audit" || math.Abs(functions[0].Share-0.1) > 1e-9 {
		t.Errorf("%+v", functions)
	}
}

func TestASettingThatOnlyTheNewerFolderWritesAsALineHasNotChanged(t *testing.T) {
	const first = "../results/testdata/v1"
	run, err := results.Read(first)
	if err != nil {
		t.Fatal(err)
	}
	run.Config = append(slices.Clone(run.Settings), results.Label{Key: "ticks", Value: "4"})
	second, err := run.Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r, err := Files(first, second, defaults)
	if err != nil || len(run.Settings) == 0 || strings.Contains(strings.Join(r.Warnings, ""), "changed") {
		t.Errorf("the settings %v give %+v, %v", run.Settings, r, err)
	}
}
