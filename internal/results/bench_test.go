package results_test

import (
	"bytes"
	"flag"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/results/resultstest"
)

// A fixed seed, which -rapid.seed overrides.
func init() { _ = flag.Set("rapid.seed", "1") }

const clean = "cpu: Some CPU\nBenchmarkA/n=1-8 100 25 ns/op 0 B/op\nBenchmarkA/n=1-8 100 0 ns/op 0 B/op\nPASS\n"

func parse(t *testing.T, text string) *results.File {
	t.Helper()
	f, err := results.Parse(strings.NewReader(text), "f")
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestOutputSavedByPowerShellGivesTheSameResult(t *testing.T) {
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for name, text := range map[string]string{
		"UTF-16 with CRLF": utf16, "UTF-8 with a BOM": "\ufeff" + crlf, "indented": strings.ReplaceAll(clean, "\n", "  \n    "),
		"after a huge log line": strings.Repeat("x", 1<<17) + "\n" + clean,
	} {
		if got, want := parse(t, text), parse(t, clean); !reflect.DeepEqual(got, want) || len(got.Benchmarks) != 1 {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestNoResultsAtAllIsAnError(t *testing.T) {
	for _, text := range []string{"", "PASS\nok\n", "BenchmarkA 10 1,5 ns/op\n", "BenchmarkA 10 NaN ns/op\n"} {
		path := filepath.Join(t.TempDir(), "f.txt")
		must(t, os.WriteFile(path, []byte(text), 0o666))
		if _, err := results.ReadFile(path); err == nil || !strings.Contains(err.Error(), "no benchmark results") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestZeroNanosecondsStaysInItsUnit(t *testing.T) {
	if got := results.Values(parse(t, clean).Benchmarks[0].Samples, results.Time); len(got) != 2 || math.Abs(got[0]-25e-9) > 1e-18 {
		t.Errorf("times: %v", got)
	}
}

func TestAnyTextIsOnePartOfABenchmarkName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text") + rapid.SampledFrom([]string{"", "ℂ:", "-64", "\nwarning: x", "/a=b", "--1"}).Draw(t, "end")
		v := results.Variant{Labels: results.Labels{{Key: "workload", Value: text}}, Steady: []results.Sample{{Values: map[string]float64{results.Time: 1}}}}
		var out bytes.Buffer
		if err := resultstest.Run(v).Bench().Write(&out); err != nil {
			t.Fatal(err)
		}
		f, err := results.Parse(&out, "f")
		if err != nil || len(f.Benchmarks) != 1 || len(f.Skipped) > 0 || len(f.Benchmarks[0].Config) != 4 {
			t.Fatalf("read back %+v, %v", f, err)
		}
		if _, labels, procs := results.ParseName(f.Benchmarks[0].Name); len(labels) != 1 || procs != "" || labels.String() != v.Labels.String() {
			t.Fatalf("%q became %v and %q", text, labels, procs)
		}
	})
}

func TestBenchstatReadsBenchTxtWithoutWarnings(t *testing.T) {
	r := resultstest.Tiers()
	r.Workloads = append(r.Workloads, results.Workload{Name: "Second World", Hash: "def"})
	for _, tier := range []string{"scalar", "avx2"} {
		v := resultstest.Variant("workload=x/engine=pipeline/kernels="+tier, 1e-3+float64(len(tier))*1e-6, 200, 0)
		v.Labels[0].Value = "Second World"
		for i := range v.Steady {
			v.Steady[i].Values[results.Heap] += float64(i) // so it cannot be called exact
			r.Variants[0].Steady[i].Values[results.Heap] += float64(i)
		}
		r.Variants = append(r.Variants, v)
	}
	dir, err := r.Write(t.TempDir())
	must(t, err)
	out, err := exec.Command("go", "tool", "benchstat", "-col", "/kernels", filepath.Join(dir, results.BenchFile)).CombinedOutput()
	must(t, err)
	if !strings.Contains(string(out), "vs base") || strings.Count(string(out), "cpu:") != 1 {
		t.Errorf("want one set of tables:\n%s", out)
	}
	for line := range strings.Lines(string(out)) {
		if strings.ContainsRune("¹²³⁴", []rune(line)[0]) && !strings.Contains(line, "geomean") {
			t.Errorf("benchstat warns: %s", line)
		}
	}
}

func TestUnitsKnowWhichWayIsBetter(t *testing.T) {
	for want, units := range map[results.Direction][]string{
		results.Lower:   {results.Time, results.P99, results.Heap, results.Payload, results.Allocs, results.Stale, results.Error, results.Missing, "build-real-sec/op"},
		results.Higher:  {"B/s", "packets/s", "ops/sec"},
		results.Neither: {results.Changes, results.Updates, results.Relevant, "score"},
	} {
		for _, unit := range units {
			if got := results.Better(unit); got != want {
				t.Errorf("%s: %v, want %v", unit, got, want)
			}
		}
	}
	if got := parse(t, "Unit score better=higher\n").Better("score"); got != results.Higher {
		t.Errorf("a declared direction: %v", got)
	}
}

func TestShow(t *testing.T) {
	for want, got := range map[string]string{
		"412 µs": results.Show(412.2e-6, results.Time), "1.00 ms": results.Show(999.7e-6, results.Time), "1200 B": results.Show(1200, results.Payload),
		"64 MiB": results.Show(64<<20, results.Heap), "0.0417": results.Show(1.0/24, results.Allocs), "-": results.Show(math.NaN(), results.Time),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
