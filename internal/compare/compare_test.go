package compare

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/results"
)

var defaults = Options{Threshold: 0.05, Alpha: 0.05}

// lines returns n samples within 1% of value.
func lines(name string, n int, value float64, unit string) (text string) {
	for i := range n {
		text += fmt.Sprintf("Benchmark%s 1 %g %s\n", name, value*(1+0.01*float64(i)/float64(n)), unit)
	}
	return text
}

func texts(t *testing.T, before, after string) (*Result, error) {
	t.Helper()
	a, errA := results.Parse(strings.NewReader(before), "old")
	b, errB := results.Parse(strings.NewReader(after), "new")
	if errA != nil || errB != nil {
		t.Fatal(errA, errB)
	}
	return compare(a, b, defaults, false)
}

func judged(t *testing.T, before, after string) *Result {
	t.Helper()
	r, err := texts(t, before, after)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestVerdicts(t *testing.T) {
	steady := lines("T", 10, 100, "ns/op")
	for _, c := range []struct {
		name, before, after string
		row, whole          Verdict
	}{
		{"slower", steady, lines("T", 10, 110, "ns/op"), Regression, Regression},
		{"faster", steady, lines("T", 10, 90, "ns/op"), Better, Pass},
		{"a little slower", steady, lines("T", 10, 103, "ns/op"), Small, Pass},
		{"the same", steady, steady, Unchanged, Pass},
		{"a lower rate", lines("T", 10, 100, "MB/s"), lines("T", 10, 90, "MB/s"), Regression, Regression},
		{"a declared direction", "Unit fps better=higher\n" + lines("T", 10, 60, "fps"), lines("T", 10, 90, "fps"),
			Better, Pass},
		{"more work", lines("T", 10, 1, "updates/tick") + steady, lines("T", 10, 2, "updates/tick") + steady,
			Changed, Pass},
		{"a first allocation", strings.Repeat("BenchmarkT 1 0 allocs/op\n", 3),
			strings.Repeat("BenchmarkT 1 1 allocs/op\n", 3), Regression, Regression},
		{"one exact sample", "Unit B/op assume=exact\nBenchmarkT 1 10 B/op\n", "BenchmarkT 1 12 B/op\n", Regression,
			Regression},
		{"one sample", lines("T", 1, 100, "ns/op"), lines("T", 1, 100, "ns/op"), TooFew, TooFew},
		{"three samples", lines("T", 3, 100, "ns/op"), lines("T", 3, 200, "ns/op"), TooFew, TooFew},
		{"one stage", lines("T", 10, 1, "poll-sec/tick") + steady, lines("T", 10, 2, "poll-sec/tick") + steady,
			Worse, Pass},
	} {
		r := judged(t, c.before, c.after)
		if row := r.Rows[len(r.Rows)-1]; row.Verdict != c.row || r.Verdict != c.whole {
			t.Errorf("%s: %q and %q, want %q and %q", c.name, row.Verdict, r.Verdict, c.row, c.whole)
		}
		var out strings.Builder
		if err := r.JSON(&out); err != nil || !json.Valid([]byte(out.String())) {
			t.Errorf("%s: JSON: %v", c.name, err)
		}
	}
}

func TestTheCorrectionNeverHidesAClearSlowdown(t *testing.T) {
	var rest string
	for i := range 99 {
		rest += lines(fmt.Sprint("Other", i), 6, 100, "ns/op")
	}
	r := judged(t, rest+lines("T", 6, 100, "ns/op"), rest+lines("T", 6, 200, "ns/op"))
	if r.Verdict != TooFew || !strings.Contains(r.Summary(), "count of 8") {
		t.Errorf("with 6 samples: %s", r.Summary())
	}
	if r := judged(t, rest+lines("T", 8, 100, "ns/op"), rest+lines("T", 8, 200, "ns/op")); r.Verdict != Regression {
		t.Errorf("with 8 samples: %s", r.Summary())
	}
}

func TestManyNoisyBenchmarksRarelyRaiseAnAlarm(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	noise := func() string {
		var text strings.Builder
		for i := range 40 * 10 {
			fmt.Fprintf(&text, "BenchmarkN%d 1 %g ns/op\n", i/10, 100+100*rng.Float64())
		}
		return text.String()
	}
	alarms, uncorrected := 0, 0
	for range 40 {
		r := judged(t, noise(), noise())
		if r.Verdict == Regression {
			alarms++
		}
		if slices.ContainsFunc(r.Rows, func(row Row) bool { return row.P <= 0.05 && row.harm() > 0.05 }) {
			uncorrected++
		}
	}
	if alarms > 2 || uncorrected < 10 {
		t.Errorf("%d alarms in 40 runs, and %d without the correction", alarms, uncorrected)
	}
}

func TestABenchmarkInOnlyOneFileIsNamed(t *testing.T) {
	both := lines("Both", 6, 1, "ns/op")
	r := judged(t, both+lines("Gone", 6, 1, "ns/op"), lines("Added", 6, 1, "ns/op")+both)
	var out strings.Builder
	if r.Text(&out); len(r.Rows) != 1 || !strings.Contains(out.String(), "Only in old: Gone\nOnly in new: Added\n") {
		t.Error(out.String())
	}
}

func TestNothingToCompareIsAnError(t *testing.T) {
	for name, c := range map[string][2]string{
		"names":    {lines("A", 6, 1, "ns/op"), lines("B", 6, 1, "ns/op")},
		"units":    {lines("A", 6, 1, "ns/op"), lines("A", 6, 1, "B/op")},
		"packages": {"pkg: p\n" + lines("A", 6, 1, "ns/op"), "pkg: q\n" + lines("A", 6, 1, "ns/op")},
		"unknown":  {lines("A", 6, 1, "score"), lines("A", 6, 1, "score")},
	} {
		if _, err := texts(t, c[0], c[1]); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestWhatElseChangedIsFlagged(t *testing.T) {
	r := judged(t, "cpu: A\nscenario-w: 1\n"+lines("T-8", 6, 1, "ns/op"),
		"cpu: B\nscenario-w: 2\n"+lines("T-4", 6, 1, "ns/op")+"BenchmarkU 1 x\nFAIL\n")
	for _, want := range []string{
		"different CPUs", "scenario itself changed", "GOMAXPROCS", "could not be read", "failed",
	} {
		if !strings.Contains(strings.Join(r.Warnings, "\n"), want) {
			t.Errorf("no warning of %q in %q", want, r.Warnings)
		}
	}
}

func TestNamesStayTextInMarkdown(t *testing.T) {
	text := lines("T/<b>|[x](http://y)`", 6, 1, "ns/op")
	var out strings.Builder
	if judged(t, text, text).Markdown(&out); !strings.Contains(out.String(), "| T/\\<b\\>\\|\\[x\\](http\\://y)\\` |") {
		t.Error(out.String())
	}
}

func TestAgreesWithBenchstatBeforeTheCorrection(t *testing.T) {
	t.Run("made-up files", func(t *testing.T) { checkAgainstBenchstat(t, "../results/testdata/bench/", 8) })
	t.Run("real files", func(t *testing.T) {
		const shared = "../../../shared/data/bench/"
		if _, err := os.Stat(shared); err != nil {
			t.Skip("no ../shared")
		}
		checkAgainstBenchstat(t, shared+"crc-", 72)
	})
}

// checkAgainstBenchstat compares the two files whose paths are prefix and old.txt or new.txt.
func checkAgainstBenchstat(t *testing.T, prefix string, wantRows int) {
	before, after := prefix+"old.txt", prefix+"new.txt"
	r, err := Files(before, after, defaults)
	if err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("go", "tool", "benchstat", "-ignore", "note", "-format", "csv", before, after).Output()
	if err != nil {
		t.Fatal(err)
	}
	reader := csv.NewReader(strings.NewReader(string(out)))
	reader.FieldsPerRecord = -1
	records, _ := reader.ReadAll()
	records = slices.DeleteFunc(records, func(rec []string) bool { return !strings.Contains(rec[0], "/poly=") })
	rows := slices.Concat(results.GroupBy(r.Rows, func(row Row) string { return row.Unit })...)
	if len(records) != wantRows || len(rows) != wantRows {
		t.Fatalf("%d rows from benchstat and %d from compare", len(records), len(rows))
	}
	for i, row := range rows {
		change := "~"
		if row.P <= 0.05 {
			change = fmt.Sprintf("%+.2f%%", *row.Change*100)
		}
		rec := records[i]
		got := fmt.Sprintf("%s %v %v %s p=%.3f n=10", row.Benchmark, row.Old.Center, row.New.Center, change, row.P)
		if want := strings.Join([]string{rec[0], rec[1], rec[3], rec[5], rec[6]}, " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
