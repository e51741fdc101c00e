package explain

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication/observe"
)

// jobOf returns the job of a source, with flags of the form key=value.
func jobOf(t *testing.T, source string, warmup, ticks int, flags ...string) *measure.Job {
	t.Helper()
	m := measure.Matrix{Sources: []string{source}, Warmup: &warmup, Ticks: &ticks, OneTier: true}
	m.Axes = map[string][]string{}
	for _, flag := range flags {
		key, value, _ := strings.Cut(flag, "=")
		m.Axes[key] = []string{value}
	}
	jobs, _, err := m.Jobs()
	if err != nil {
		t.Fatal(err)
	}
	return jobs[0]
}

// passing is a trace in which a ball rolls towards a viewer at 1 m a tick, and comes within 150 m after tick 30.
func passing(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "passing.csv")
	rows := "time,id,x,y,viewer\n0,me,0,0,1\n6,me,0,0,1\n0,ball,180.5,0,0\n5,ball,30.5,0,0\n"
	if err := os.WriteFile(path, []byte(rows), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func storyOf(t *testing.T, job *measure.Job, pair Pair) *Story {
	t.Helper()
	stories, err := Tell(t.Context(), job, job.Warmup+job.Ticks, pair)
	if err != nil {
		t.Fatal(err)
	}
	return stories[0]
}

func TestAStoryGoesFromOutOfScopeToTheEnd(t *testing.T) {
	story := storyOf(t, jobOf(t, passing(t), 0, 180, "link=perfect", "priority=sphere"), Pair{0, "ball"})
	for _, s := range story.Steps[:31] {
		if s.State != OutOfScope || s.Verdict != observe.Filtered || s.Held {
			t.Fatalf("beyond 150 m: %+v", s)
		}
	}
	spawn := story.Steps[31]
	if spawn.State != Sent || spawn.Sent[0].Cause != observe.CauseSpawn || spawn.HeldSince != 31 || spawn.Error > 0.01 {
		t.Errorf("on entering: %+v", spawn)
	}
	if got := story.Steps[32].Reported; len(got) != 1 || got[0] != spawn.Sent[0] || got[0].Lost {
		t.Errorf("the spawn's fate: %+v", got)
	}
	// This far out the priority is 0.1, so the client's copy falls behind by a metre in each tick of the wait.
	for i, s := range story.Steps[32:41] {
		waited := float64(i + 1)
		wrongPriority := math.Abs(float64(s.Priority)-waited/10) > 0.01
		if s.Wait != observe.WaitPriority || s.Rank != 1 || wrongPriority || math.Abs(s.Error-waited) > 0.02 {
			t.Errorf("after %v ticks: %+v", waited, s)
		}
	}
	if last := story.Steps[len(story.Steps)-1]; last.State != Ended || last.Tick > 160 {
		t.Errorf("the last step: %+v", last)
	}
	if first := story.Grid(0, 180).Rows[0]; first[0] != "0-30" || !strings.Contains(first[2], "its dynamic filter") {
		t.Errorf("the first row: %q", first)
	}
}

func TestAPacketIsLostIfAndOnlyIfTheClientNeverHoldsIt(t *testing.T) {
	story := storyOf(t, jobOf(t, passing(t), 0, 140, "link=perfect", "loss=30%", "priority=flat"), Pair{0, "ball"})
	lost := 0
	for _, s := range story.Between(31, 120) {
		if s.Sent[0].Lost {
			lost++
		}
		if arrived := s.Held && s.HeldSince == s.Tick; arrived == s.Sent[0].Lost {
			t.Errorf("%+v, with the packet %+v", s, s.Sent[0])
		}
	}
	if lost == 0 {
		t.Error("no packet was lost")
	}
}

func TestTheWorstCasesAreThoseOfARun(t *testing.T) {
	job := jobOf(t, "crowd", 130, 20, "connections=30", "link=perfect", "priority=flat", "bandwidth=24kbit")
	cases, err := Worst(t.Context(), job, Search{Count: 3})
	if err != nil {
		t.Fatal(err)
	}
	if err := job.AddRequirements([]string{"err-m{p=100} < 1", "stale-ticks{p=100} < 1"}); err != nil {
		t.Fatal(err)
	}
	run, err := measure.Run(t.Context(), []*measure.Job{job}, measure.Options{Count: 1})
	if err != nil {
		t.Fatal(err)
	}
	for i, found := range [][]Case{cases.Error, cases.Staleness} {
		want := run.Variants[0].Checks[i]
		if len(found) != 3 || math.Abs(found[0].Value-want.Value) > 0.03*want.Value || found[2].Value > found[0].Value {
			t.Fatalf("%s is %s, and the cases are %+v", want.Unit, results.Number(want.Value), found)
		}
	}
	longest := cases.Staleness[0]
	if got, want := summary(longest.Cause), fmt.Sprint(longest.Value, " cut by the budget"); got != want {
		t.Errorf("the cause is %q, want %q", got, want)
	}
}

func TestASearchCanBeNarrowed(t *testing.T) {
	job := jobOf(t, "royale", 130, 20, "scale=0.04")
	cases, err := Worst(t.Context(), job, Search{Count: 4, Class: "Creature", Within: 120, Connection: new(1)})
	if err != nil || len(cases.Error) == 0 {
		t.Fatal(cases, err)
	}
	for _, c := range slices.Concat(cases.Error, cases.Staleness) {
		if c.Class != "Creature" || c.Distance >= 120 || c.Connection != 1 || c.Tick < 130 {
			t.Errorf("%+v", c)
		}
	}
}
