package results_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/results"
)

const (
	head    = "pkg: game\n"
	name    = "BenchmarkLoad-8   \t"
	figures = "   10000\t     50007 ns/op\t      16 B/op\n"
)

// events wraps pieces of output as `go test -json` does.
func events(pkg string, pieces ...string) (text string) {
	for _, piece := range pieces {
		event, _ := json.Marshal(map[string]string{"Action": "output", "Package": pkg, "Output": piece})
		text += string(event) + "\n"
	}
	return text
}

func TestLogsDoNotChangeAResult(t *testing.T) {
	result := name + figures
	want := parse(t, head+result+result)
	for kind, first := range map[string]string{
		"before the figures":       name + "loaded 12 maps\n" + figures,
		"with no line end":         name + "loading..." + figures,
		"like configuration":       name + "maps\npkg: other\nseed: 3\n\n" + figures,
		"like figures":             name + "12 300 maps\n40 2 towns\n" + figures,
		"like the end":             name + "ok\nok then\n" + figures,
		"of its own name":          "BenchmarkLoad 1\n" + name + "BenchmarkLoad 100\nBenchmarkLoad 10000\n" + figures,
		"indented":                 result + "    pkg: x\n\tFAIL\n",
		"from b.Log":               result + "--- BENCH: BenchmarkLoad-8\n    a_test.go:9: was\n        " + result,
		"with -v":                  "BenchmarkLoad\nloading\n" + result,
		"with -v and no line end":  "BenchmarkLoad\nloading" + result,
		"a title":                  "Benchmark results of 3 May\nBenchmarking 2 maps\n" + result,
		"after tabs became spaces": "",
		"in JSON":                  `{"level":"info"}` + "\n" + result,
	} {
		text := head + first + result
		if first == "" {
			text = strings.ReplaceAll(head+name+"loaded\n"+figures+result, "\t", " ")
		}
		if got := parse(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("a log %s: got %+v, want %+v", kind, got, want)
		}
	}
}

func TestEventsOfGoTestJSONAreRead(t *testing.T) {
	want := parse(t, "pkg: a\n"+name+figures+"pkg: b\n"+name+figures)
	mixed := events("a", "pkg: a\n", name) + events("b", "pkg: b\n", name) + events("a", figures) + events("b", figures)
	if got := parse(t, "go: downloading x\n"+mixed); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestABenchmarkThatRanAndCannotBeReadIsLost(t *testing.T) {
	for kind, text := range map[string]string{
		"cut after its name":   name,
		"cut in its figures":   name + "   10000\t  500",
		"cut in an event":      events("a", name+figures)[:50],
		"before another":       name + "loaded\n" + name + figures,
		"panicked":             name + "panic: oops\nFAIL\tgame\t0.1s\n",
		"failed at once":       "--- FAIL: BenchmarkLoad\n",
		"failed later":         name + "--- FAIL: BenchmarkLoad-8\n",
		"with a decimal comma": name + "   10000\t  1,5 ns/op\t 16\t 3 B/op\n",
		"with no time":         name + "   10000\t  NaN ns/op\t 16 B/op\n",
	} {
		lost := parse(t, head+name+figures+text).Lost
		if len(lost) != 1 || !strings.HasPrefix(lost[0], "f:3: ") {
			t.Errorf("%s: %q", kind, lost)
		}
	}
}

func TestSectionsStayApartUntilTheirKeyIsIgnored(t *testing.T) {
	f := parse(t, "mode: a\n"+name+figures+"mode: b\n"+name+figures+"mode: a\n"+name+figures)
	show := func(f results.File) (text string) {
		for _, b := range f.Benchmarks {
			text += fmt.Sprintf("%s:%d ", b.Name, len(b.Samples))
		}
		return text
	}
	pooled := results.File{Benchmarks: append([]results.Benchmark{}, f.Benchmarks...)}
	pooled.Ignore("mode")
	f.NameSections(f.SectionKeys())
	if got := show(*f) + show(pooled); got != "Load/mode=a-8:2 Load/mode=b-8:1 Load-8:3 " {
		t.Error(got)
	}
}

func TestRatesOfFaultsAndScaledSizesFall(t *testing.T) {
	for _, unit := range strings.Fields("errors/s dropped-packets/s timeouts/op gc-ms/s KB/op MiB/op heap-kB s/op") {
		if got := results.Better(unit); got != results.Lower {
			t.Errorf("%s: %v", unit, got)
		}
	}
	for _, unit := range strings.Fields("KB/s ops/ms req/min") {
		if got := results.Better(unit); got != results.Higher {
			t.Errorf("%s: %v", unit, got)
		}
	}
}
