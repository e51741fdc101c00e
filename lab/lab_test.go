package lab_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/lab"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/workloads"
)

func ExampleRun() {
	crowd, err := workloads.Open("crowd", workloads.Options{Connections: 10})
	if err != nil {
		log.Fatal(err)
	}
	result, err := lab.Run(context.Background(), crowd, lab.Options{Link: &netsim.Profile{}, Count: 1},
		lab.Variant{Name: "every tick", Priority: priority.Flat{}},
		lab.Variant{Name: "every fourth", Priority: priority.Flat{Priority: 0.25}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Median(0, "p99-stale-ticks"), result.Median(1, "p99-stale-ticks"))
	// Output: 0 3
}

// near is a custom filter.
type near struct{}

func (near) Filter(b *filter.Batch) { filter.Grid{Distance: 30}.Filter(b) }

var short = lab.Options{Warmup: 10, Ticks: 20, Count: 1}

func smallRoyale(t testing.TB) *workloads.Source {
	w, err := workloads.Open("royale", workloads.Options{Scale: 0.04})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestOwnFilterGetsTheSameReport(t *testing.T) {
	options := short
	options.Count = 3
	result, err := lab.Run(t.Context(), smallRoyale(t), options, lab.Variant{},
		lab.Variant{Name: "my near/filter", Filter: near{}}, lab.Variant{Name: "flat", Priority: priority.Flat{}})
	if err != nil {
		t.Fatal(err)
	}
	grid, own := result.Median(0, "relevant/client"), result.Median(1, "relevant/client")
	if !(own > 0 && own < grid/2) {
		t.Errorf("%v objects are relevant with the filter, and %v without", own, grid)
	}
	base, _, _ := result.Speedup(0)
	if ratio, low, high := result.Speedup(2); !(low <= ratio && ratio <= high) || !math.IsNaN(base) ||
		!math.IsNaN(result.Median(3, "err-m")) {
		t.Errorf("a speed-up of %v (%v to %v), and %v for the baseline", ratio, low, high, base)
	}
	if ratio, _, _ := result.Speedup(1); !math.IsNaN(ratio) {
		t.Errorf("a filter that keeps far fewer objects has a speed-up of %v", ratio)
	}
	dir, err := result.Save(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{"bench.txt": "/variant=my_near_filter ", "report.html": "<svg|<img"} {
		if text, _ := os.ReadFile(filepath.Join(dir, file)); !regexp.MustCompile(want).Match(text) {
			t.Errorf("%s lacks %s", file, want)
		}
	}
	if _, err := result.Save(dir); err == nil {
		t.Error("results were overwritten")
	}
}

func TestBadInput(t *testing.T) {
	for want, c := range map[string]struct {
		lab.Options
		variants []lab.Variant
	}{
		"at least one variant": {},
		"its own Name":         {variants: []lab.Variant{{}, {Priority: priority.Flat{}}}},
		"between 0 and 1":      {lab.Options{Link: &netsim.Profile{Loss: 5}}, []lab.Variant{{}}},
		"measured ticks":       {lab.Options{Ticks: -1}, []lab.Variant{{}}},
		"samples":              {lab.Options{Count: -1}, []lab.Variant{{}}},
	} {
		_, err := lab.Run(t.Context(), smallRoyale(t), c.Options, c.variants...)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

var smallVariants = []lab.Variant{
	{Name: "flat", Priority: priority.Flat{}}, {Name: "sphere"}, {Name: "view", Priority: priority.View{}},
}

// BenchmarkSmall is the subject of TestBenchmarkAgreesWithRun.
func BenchmarkSmall(b *testing.B) {
	if result := lab.Benchmark(b, smallRoyale(b), lab.Options{Warmup: short.Warmup}, smallVariants...); result != nil {
		result.Table(os.Stdout)
	}
}

func TestBenchmarkAgreesWithRun(t *testing.T) {
	out, err := exec.Command(os.Args[0], "-test.run=^$", "-test.bench=Small////(flat|view)$", "-test.benchtime=20x",
		"-test.count=2").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	want, err := lab.Run(t.Context(), smallRoyale(t), short, smallVariants[0], smallVariants[2])
	if err != nil {
		t.Fatal(err)
	}
	f, _ := results.Parse(strings.NewReader(string(out)), "output")
	if len(f.Benchmarks) != 2 || strings.Contains(string(out), "sphere") || !strings.Contains(string(out), "baseline") {
		t.Fatalf("want flat and view, paired:\n%s", out)
	}
	for i, b := range f.Benchmarks {
		if len(b.Samples) != 2 || b.Samples[1].Iters != 20 || b.Config.Get("scenario-royale") == "" {
			t.Fatalf("want two samples of 20 ticks, and the hash:\n%s", out)
		}
		if b.Config.Get("scale") != "0.04" || b.Config.Get("warmup") != "10" ||
			!strings.Contains(string(out), "\nscale:\n") {
			t.Errorf("want the scale and the warm-up, set and then cleared:\n%s", out)
		}
		for _, unit := range []string{results.Payload, results.Updates, results.Error} {
			if got := b.Samples[1].Values[unit]; math.Abs(got/want.Median(i, unit)-1) > 1e-3 {
				t.Errorf("%s: %s is %v, but %v from Run", b.Name, unit, got, want.Median(i, unit))
			}
		}
	}
}

// TestManualsExample builds the program of docs/lab.md in a module of its own.
func TestManualsExample(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a module")
	}
	repo, _ := filepath.Abs("..")
	manual, err := os.ReadFile("../docs/lab.md")
	if err != nil {
		t.Fatal(err)
	}
	code := string(regexp.MustCompile("(?s)```go\r?\n(.*?)```").FindSubmatch(manual)[1])
	dir := t.TempDir()
	for name, text := range map[string]string{
		"go.mod":       "module example.com/mine\n\ngo 1.26.0\n",
		"go.work":      fmt.Sprintf("go 1.26.0\n\nuse .\nuse %q\n", repo),
		"mine_test.go": strings.Replace(code, "workloads.Options{}", "workloads.Options{Scale: 0.04}", 1),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command("go", "test", "-vet=off", "-bench", "Tick", "-benchtime", "10x")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK="+filepath.Join(dir, "go.work"), "GOFLAGS=")
	out, err := cmd.CombinedOutput()
	reports, _ := filepath.Glob(filepath.Join(dir, "results", "*", "report.html"))
	if err != nil || len(reports) != 1 || !strings.Contains(string(out), "/variant=inverse") ||
		!strings.Contains(string(out), "The report is in results") {
		t.Errorf("%v, with %d reports:\n%s", err, len(reports), out)
	}
}
