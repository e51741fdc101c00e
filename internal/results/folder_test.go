package results_test

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/results/resultstest"
)

func written(t *testing.T, r *results.Run) string {
	t.Helper()
	dir, err := r.Write(filepath.Join(t.TempDir(), "new", "folder"))
	must(t, err)
	return dir
}

func TestARunSurvivesItsFolder(t *testing.T) {
	r := resultstest.Tiers()
	r.Variants[0].Quality = []results.Quality{{Class: "Pawn", Values: map[string]float64{results.Error: 0.5}}}
	r.Extra = parse(t, clean).Benchmarks
	got, err := results.Read(written(t, r))
	must(t, err)
	var a, b strings.Builder
	r.Table(&a)
	got.Analyze()
	got.Table(&b)
	if a.String() != b.String() || !reflect.DeepEqual(got.Variants[0].Quality, r.Variants[0].Quality) || len(got.Extra) != 1 {
		t.Errorf("wrote\n%s\nread\n%s", &a, &b)
	}
	for i, want := range r.Variants[1].Ticks {
		if tick := got.Variants[1].Ticks[i]; tick.Warmup != want.Warmup || tick.Slice != want.Slice || math.Abs(tick.Seconds()/want.Seconds()-1) > 1e-8 {
			t.Fatalf("tick %d: %+v, want %+v", i, tick, want)
		}
	}
}

func TestResultsAreNeverOverwritten(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	must(t, results.CheckOut(dir))
	var wg sync.WaitGroup
	var winners atomic.Int32
	for range 8 {
		wg.Go(func() {
			if _, err := resultstest.Tiers().Write(dir); err == nil {
				winners.Add(1)
			}
		})
	}
	wg.Wait()
	if _, err := results.Read(dir); winners.Load() != 1 || err != nil || results.CheckOut(dir) == nil {
		t.Errorf("%d runs wrote one folder; reading it: %v", winners.Load(), err)
	}
	t.Chdir(t.TempDir())
	first, _ := resultstest.Tiers().Write("")
	second, _ := resultstest.Tiers().Write("")
	if first == second || filepath.Dir(second) != "results" {
		t.Errorf("default folders: %q and %q", first, second)
	}
}

func TestAFailedWriteLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	r := resultstest.Tiers()
	r.Workloads[0].TickRate = math.NaN() // the last file cannot be encoded
	_, err := r.Write(dir)
	full := results.WriteFile(filepath.Join(dir, "f"), func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<16))
		return errors.New("no space left on device")
	})
	if left, _ := os.ReadDir(dir); err == nil || full == nil || len(left) > 0 {
		t.Errorf("errors %v and %v; left %v", err, full, left)
	}
}

func TestADamagedFolderIsRefused(t *testing.T) {
	half := func(s string) string { return s[:strings.LastIndexByte(s[:len(s)/2], '\n')+1] }
	for _, c := range []struct {
		file, want string
		edit       func(string) string
	}{
		{"bench.txt", "incomplete", half},
		{"ticks.csv", "incomplete", half},
		{"ticks.csv", "line 2", func(s string) string { return strings.Replace(s, "warmup,0", "warmup,x", 1) }},
		{"run.json", "run.json", half},
		{"run.json", "upgrade", func(s string) string { return strings.Replace(s, `"format":1`, `"format":2`, 1) }},
	} {
		dir := written(t, resultstest.Tiers())
		text, err := os.ReadFile(filepath.Join(dir, c.file))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.edit(string(text))), 0o666))
		if _, err := results.Read(dir); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.file, err, c.want)
		}
	}
}

// The folder is never written again: a change that cannot read it needs a new format.
func TestFormat1AlwaysOpens(t *testing.T) {
	r, err := results.Read("testdata/v1")
	must(t, err)
	v := r.Variants[0]
	if len(r.Variants) != 10 || v.Labels.Get("priority") != "flat" || v.PacketHash != "d548ee56a8d4539b" || len(v.Ticks) != 7 || len(v.Join) != 1 ||
		math.Round(v.Median(results.Payload).Center) != 105 || v.Quality[0].Class != "Pawn" || len(r.Maps) != 2 || r.Capacity[0].Players != 8 {
		t.Errorf("read %+v", r)
	}
	stored := r.Ratios[0]
	if r.Analyze(); math.Abs(r.Ratios[0].Speedup.Center-stored.Speedup.Center) > 1e-6 || r.Verdicts[0].Seeds != 2 {
		t.Errorf("its ticks give %+v, and it was stored with %+v", r.Ratios[0], stored)
	}
}
