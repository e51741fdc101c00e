package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/results/resultstest"
)

// A fixed seed, which -rapid.seed overrides.
func init() { _ = flag.Set("rapid.seed", "1") }

func (p *page) figures() []figure {
	all := slices.Clone(p.Lead.figures)
	for _, s := range p.Sections {
		all = append(all, s.figures...)
	}
	return all
}

// svgText checks that a figure is sound XML with finite coordinates, and returns its text.
func svgText(t *testing.T, f figure) (texts []string) {
	t.Helper()
	svg := f.svg()
	if bytes.Contains(svg, []byte("NaN")) || bytes.Contains(svg, []byte("Inf")) {
		t.Errorf("%s has a coordinate that is not a number", f.title)
	}
	for d := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return texts
		} else if err != nil {
			t.Fatalf("%s: %v", f.title, err)
		}
		switch token := token.(type) {
		case xml.CharData:
			texts = append(texts, string(token))
		case xml.StartElement:
			if !slices.Contains([]string{"svg", "g", "path", "text"}, token.Name.Local) {
				t.Errorf("%s has a <%s>", f.title, token.Name.Local)
			}
		}
	}
}

func wantFigures(t *testing.T, p *page, titles ...string) {
	t.Helper()
	var have string
	for _, f := range p.figures() {
		svgText(t, f)
		have += f.title + "\n"
	}
	for _, title := range titles {
		if !strings.Contains(have, title) {
			t.Errorf("no plot of %q among:\n%s", title, have)
		}
	}
}

func parsed(t *testing.T, name, text string) *results.File {
	t.Helper()
	f, err := results.Parse(strings.NewReader(text), name)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestALogAxisWithOnePointAZeroOrANarrowRangeHasTwoLabelledTicks(t *testing.T) {
	check := func(t interface{ Fatalf(string, ...any) }, unit string, values ...float64) {
		s := axis{unit: unit, logFrom: 1, tight: len(values)%2 == 0}.fit(values)
		labels := map[string]bool{}
		for _, tick := range s.ticks {
			if at := s.at(tick.Value); at >= 0 && at <= 1 && tick.Label != "" {
				labels[tick.Label] = true
			}
		}
		if len(labels) < 2 || len(labels) > 9 || slices.Min(values) < s.min || slices.Max(values) > s.max {
			t.Fatalf("%v gives %+v", values, s)
		}
	}
	for _, values := range [][]float64{
		{5}, {0}, {0, 1e6}, {1.0001, 1.0002}, {2.1, 8.5}, {7, 7}, {-3, 4}, {1e-12, 1e12},
	} {
		check(t, results.Time, values...)
	}
	rapid.Check(t, func(t *rapid.T) {
		lo := math.Pow(10, rapid.Float64Range(-12, 12).Draw(t, "exponent"))
		check(t, rapid.SampledFrom([]string{results.Time, results.Heap, ""}).Draw(t, "unit"), lo,
			lo*(1+math.Pow(10, rapid.Float64Range(-9, 6).Draw(t, "span"))))
	})
}

func TestThePageLeadsWithTheFindingAndItsQuality(t *testing.T) {
	r := resultstest.Tiers()
	r.Variants[0].Quality = []results.Quality{
		{Class: "Pawn", Values: map[string]float64{results.Error: 1}},
		{
			Band:   "0-10 m",
			Values: map[string]float64{results.Error: 1},
		},
	}
	r.Maps = []results.WorldMap{
		{
			Workload: "w",
			Classes: []results.MapClass{
				{Name: "Pawn", Inside: []results.Point{{1, 1}}, Outside: []results.Point{{90, 90}}},
			},
		},
	}
	for _, k := range []struct {
		tier string
		ns   int
	}{{"scalar", 8}, {"avx2", 1}, {"clang", 2}} {
		r.Extra = append(r.Extra,
			parsed(t, "", fmt.Sprintf("BenchmarkCull/kernels=%[1]s/n=64-2 1 %[2]d ns/op\n"+
				"BenchmarkCull/kernels=%[1]s/n=4096-2 1 %[3]d ns/op\n", k.tier, 64*k.ns, 4096*k.ns)).Benchmarks...)
	}
	p := runPage(r)
	f := p.Findings[0]
	if !strings.HasPrefix(f.Claim, "On w, avx2 is 1.99x") || !strings.Contains(f.Detail, "300 B") ||
		!strings.Contains(f.Detail, "0.100 m") {
		t.Errorf("finding: %+v", f)
	}
	wantFigures(t, p, "time by stage", "distribution", "bandwidth over time", "error by class", "error by distance",
		"Cull: time an object against batch size", "client's scope", "close up")
	gains := p.Lead.figures[0]
	text := svgText(t, gains)
	if !slices.Contains(text, "8.00x") || !slices.Contains(text, "whole tick") ||
		!strings.Contains(gains.remark, "Synthetic") {
		t.Errorf("the kernel's gain is not beside the tick's: %q", text)
	}
}

func TestEqualSpeedsAreNotCalledAWin(t *testing.T) {
	r := resultstest.Run(resultstest.Variant("workload=w/kernels=scalar", 1e-3, 1, 1),
		resultstest.Variant("workload=w/kernels=avx2", 1.000001e-3, 1, 1))
	if claim := findings(r)[0].Claim; !strings.Contains(claim, "cannot tell") {
		t.Error(claim)
	}
}

func TestAMatrixGetsCurvesTradeOffsAndPeers(t *testing.T) {
	var variants []results.Variant
	for _, n := range []float64{10, 100, 50} {
		for i, engine := range []string{"pipeline", "legacy"} {
			k := float64(i + 1)
			variants = append(variants,
				resultstest.Variant(fmt.Sprintf("workload=w/engine=%s/connections=%g", engine, n), n*k*1e-5, n+k, k/n))
		}
	}
	r := resultstest.Run(variants...)
	r.Extra = parsed(t, "",
		"BenchmarkTick/workload=w/engine=colyseus 1 9e6 ns/op 370 payload-B/client/tick\n").Benchmarks
	wantFigures(t, runPage(r), "time against payload", "position error against payload")
	r.Capacity = []results.Capacity{{
		Players: 10,
		Breaks:  "tick time",
		Limits:  []results.Limit{{Name: "tick time", Unit: results.P99, Max: 1}},
		Points:  []results.CapacityPoint{{Players: 20, Values: []float64{2}}, {Players: 10, Values: []float64{0}}},
	}}
	p := runPage(r)
	wantFigures(t, p, "w: time against connections", "tick time against players", "w: payload a client")
	for _, f := range p.figures() {
		if chart, ok := f.chart.(*lines); ok && f.title == "w: time against connections" {
			if s := chart.series[1]; s.label != "legacy" || s.style.color != vermilion || s.points[1].x.Center != 50 {
				t.Errorf("legacy's curve: %+v", s)
			}
		}
	}
}

func TestAVariantKeepsItsColour(t *testing.T) {
	tier := func(name string) results.Labels { return results.Labels{{Key: "kernels", Value: name}} }
	all := styles([]results.Labels{tier("scalar"), tier("avx2"), tier("avx512")})
	some := styles([]results.Labels{tier("mine"), tier("avx512"), tier("scalar")})
	if all[2] != some[1] || all[0] != some[2] || some[0].color == some[1].color {
		t.Errorf("%v and %v", all, some)
	}
}

func TestNamesStayText(t *testing.T) {
	const name = "../</text><script>alert(\"&\x1b\n"
	v := resultstest.Variant("workload=w", 1e-3, 1, 1)
	v.Labels[0].Value, v.Quality = name, []results.Quality{{Class: name, Values: map[string]float64{results.Error: 1}}}
	r := resultstest.Run(v)
	wantFigures(t, runPage(r), "time by stage")
	dir := t.TempDir()
	if err := Write(dir, r); err != nil {
		t.Fatal(err)
	}
	html, _ := os.ReadFile(filepath.Join(dir, "report.html"))
	pngs, _ := filepath.Glob(filepath.Join(dir, "plots", "*.png"))
	if bytes.Contains(html, []byte("<script")) || !bytes.Contains(html, []byte("&lt;script")) ||
		len(pngs) != bytes.Count(html, []byte(`src="data:image/svg`)) || len(pngs) == 0 {
		t.Errorf("%d PNG files for the page:\n%.2000s", len(pngs), html)
	}
}

func TestPlotDrawsAnyOutput(t *testing.T) {
	var many strings.Builder
	for i := range 50 {
		fmt.Fprintf(&many, "BenchmarkB%d 1 %d ns/op\nBenchmarkWide/k=v%d/%d 1 1 ns/op\n"+
			"BenchmarkWide/k=v%[3]d/9 1 2 ns/op\n", i, i*i*i, i%8, i%3)
	}
	for text, want := range map[string]string{
		"BenchmarkOne 1 5 ns/op\n":                                   "f: time",
		"BenchmarkZero 1 0 ns/op\n":                                  "f: time",
		"BenchmarkA/0 1 0 ns/op\nBenchmarkA/1MiB 1 -5 ns/op\n":       "against parameter",
		"BenchmarkA 1 4 ns/op\nBenchmarkA-2 1 2 ns/op\n":             "against procs",
		"pkg: p\nBenchmarkA 1 4 ns/op\npkg: q\nBenchmarkA 1 2 ns/op": "A: time",
		"BenchmarkA 1 1e300 x\nBenchmarkB 1 1e-300 x\n":              "f: x",
		"Benchmark" + strings.Repeat("long", 999) + " 1 5 ns/op\n":   "f: time",
		many.String(): "(2 of 2)",
	} {
		p, err := filesPage([]*results.File{parsed(t, "f", text)}, nil)
		if err != nil {
			t.Fatal(err)
		}
		wantFigures(t, p, want)
	}
}

func TestPlotNamesEveryBenchmarkOfRealFiles(t *testing.T) {
	paths, _ := filepath.Glob("../../../shared/data/bench/*.txt")
	own, _ := filepath.Glob("../results/testdata/bench/*.txt")
	paths = append(paths, own...)
	if len(paths) == 0 {
		t.Fatal("no benchmark files")
	}
	for _, path := range paths {
		f, err := results.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		p, _ := filesPage([]*results.File{f}, nil)
		text := strings.Join(svgText(t, p.figures()[0]), "")
		for _, e := range entriesOf(f.Benchmarks) {
			for _, label := range append(e.labels, results.Label{Value: e.base}) {
				if !strings.Contains(text, label.Value) {
					t.Errorf("%s: the first plot does not show %q", path, label.Value)
				}
			}
		}
	}
}
