package report

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/results/resultstest"
)

var aRatio = regexp.MustCompile(`\d\.\d+x`)

// htmlOf returns a page without its pictures.
func htmlOf(t *testing.T, p *page) string {
	t.Helper()
	var out strings.Builder
	if err := p.html(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// wantInOrder fails unless the text has all the parts, in their order.
func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		_, rest, found := strings.Cut(text, part)
		if !found {
			t.Fatalf("%q is not in what is left:\n%s", part, text)
		}
		text = rest
	}
}

func figureOf(t *testing.T, p *page, title string) figure {
	t.Helper()
	all := p.figures()
	at := slices.IndexFunc(all, func(f figure) bool { return strings.Contains(f.title, title) })
	if at < 0 {
		t.Fatalf("no plot of %q", title)
	}
	return all[at]
}

// withFigure gives every sample of a variant one more figure.
func withFigure(v results.Variant, unit string, value float64) results.Variant {
	for _, s := range v.Steady {
		s.Values[unit] = value
	}
	return v
}

// oneSample returns the run that --count 1 would have given.
func oneSample(r *results.Run) *results.Run {
	r.Method.Count = 1
	for i := range r.Variants {
		v := &r.Variants[i]
		v.Steady = v.Steady[:1]
		v.Ticks = slices.DeleteFunc(v.Ticks, func(t results.Tick) bool { return t.Sample > 0 })
	}
	r.Analyze()
	return r
}

func TestOneSampleLeadsWithNoRatio(t *testing.T) {
	priorities := resultstest.Run(
		resultstest.Variant("workload=w/priority=sphere", 2e-3, 300, 0.4),
		resultstest.Variant("workload=w/priority=error", 1e-3, 300, 0.2))
	for want, r := range map[string]*results.Run{
		"too few samples": resultstest.Tiers(),
		"error is 0.200 m with the error priority, against 0.400 m": priorities,
	} {
		p := runPage(oneSample(r))
		if claim := p.Findings[0].Claim; !strings.Contains(claim, want) {
			t.Errorf("the page leads with %q, want %q", claim, want)
		}
		first, _, _ := strings.Cut(htmlOf(t, p), "<section")
		first += strings.Join(svgText(t, p.Lead.figures[0]), " ")
		if ratio := aRatio.FindString(first); ratio != "" {
			t.Errorf("the first screen has the ratio %s", ratio)
		}
	}
}

func TestAPeerGetsARatioOnlyForEqualWork(t *testing.T) {
	for scope, wantRatio := range map[string]bool{"50 relevant/client": true, "2 relevant/client": false, "": false} {
		r := resultstest.Run(resultstest.Variant("workload=w/engine=pipeline", 1e-3, 300, 0.1))
		r.Extra = parsed(t, "", "BenchmarkTick/workload=w/engine=other 1 13e6 ns/op "+scope+"\n").Benchmarks
		p := runPage(r)
		html := htmlOf(t, p)
		drawn := slices.ContainsFunc(p.figures(), func(f figure) bool { return f.kind == peersFigure })
		if aRatio.MatchString(html) != wantRatio || drawn != wantRatio ||
			strings.Contains(html, "no ratio") == wantRatio {
			t.Errorf("with %q the page has the ratio %q, and bars: %v", scope, aRatio.FindString(html), drawn)
		}
	}
}

func TestAnAdapterIsShownWithWhatItLacks(t *testing.T) {
	other := resultstest.Variant("workload=w/engine=other", 1e-4, 100, 0.01)
	other.Adapter = &results.Adapter{Version: "Other 1.0", Transport: "stream", Lacks: []string{"budget"}}
	other.Unequal = "it lacks budget"
	p := runPage(resultstest.Run(resultstest.Variant("workload=w/engine=pipeline", 1e-3, 300, 0.1), other))
	html := htmlOf(t, p)
	wantInOrder(t, html, "lacks budget; runs over a modelled TCP stream", `id="lead"`, "does unequal work",
		"Other 1.0; over a stream; lacks budget")
	if ratio := aRatio.FindString(html); ratio != "" {
		t.Errorf("unequal work has the ratio %s", ratio)
	}
	for _, f := range p.figures() {
		if !strings.Contains(f.remark, "lacks budget") {
			t.Errorf("%s says only %q", f.title, f.remark)
		}
	}
}

func TestTheFirstScreenAnswersAndTheMethodComesLast(t *testing.T) {
	v := resultstest.Variant("workload=w", 1e-3, 300, 0.1)
	v = withFigure(v, results.Wire, 400)
	v = withFigure(v, results.Loss, 20)
	v.TickRate = 30
	v.Cap = 128_000
	v.Checks = []results.Check{
		{Requirement: "p99-sec/tick < 5ms", Unit: results.P99, Value: 2e-3, Limit: 5e-3, Passed: true},
		{Requirement: "err-m < 0.05", Unit: results.Error, Value: 0.1, Limit: 0.05},
	}
	wantInOrder(t, htmlOf(t, runPage(resultstest.Run(v))),
		"1 of 2 checks failed", "err-m &lt; 0.05", "p99-sec/tick &lt; 5ms", "A tick of w takes",
		"p99 2.00 ms of 5.00 ms", "width: 40.0%", "96 of 128 kbit/s", "effective loss 20", "width: 75.0%",
		`id="lead"`, "Summary", "Machine", "Method")
}

func TestASearchLeadsWithTheRequirementsAtItsAnswer(t *testing.T) {
	r := resultstest.Run(resultstest.Variant("workload=w/connections=10", 1e-3, 300, 0.1))
	r.Capacity = []results.Capacity{{
		Players: 10,
		Breaks:  "err-m < 0.2",
		Limits:  []results.Limit{{Name: "err-m < 0.2", Unit: results.Error, Max: 0.2, Requirement: true}},
		Points: []results.CapacityPoint{
			{Players: 20, Values: []float64{0.3}, Failed: []int{0}},
			{Players: 10, Values: []float64{0.1}},
		},
	}}
	wantInOrder(t, htmlOf(t, runPage(r)),
		"The answer meets every requirement", "✓ passed", "measured 0.100 m", "10 players fit")

	r.Capacity[0].Players = 0
	if v := verdictOf(r); v != nil {
		t.Errorf("a search with no answer has the verdict %+v", v)
	}
}

func TestAMatrixLeadsWithTheVariantsThatMeetItsRequirements(t *testing.T) {
	var variants []results.Variant
	for i, cull := range []string{"50", "100", "150"} {
		errM := 0.1 * float64(i+1)
		for _, tier := range []string{"scalar", "avx512"} {
			v := resultstest.Variant("workload=w/kernels="+tier+"/Pawn.cull="+cull, 1e-3, float64(300+i), errM)
			v.Checks = []results.Check{
				{Requirement: "spawn-ticks < 9", Unit: results.Spawn, Value: float64(i + 1), Limit: 9, Passed: true},
				{Requirement: "err-m < 0.15", Unit: results.Error, Value: errM, Limit: 0.15, Passed: i == 0},
			}
			variants = append(variants, v)
		}
	}
	p := runPage(resultstest.Run(variants...))
	wantInOrder(t, htmlOf(t, p), "Only scalar Pawn.cull=50 and avx512 Pawn.cull=50 meet them all",
		"0.200 m to 0.300 m in the 4 of 6 variants that fail", "1 tick to 3 ticks")
	lead := strings.Join(svgText(t, p.Lead.figures[0]), " ")
	wantInOrder(t, lead, "err-m < 0.15", "at most 0.150 m", "Pawn.cull=150", "0.300 m, failed")
	if strings.Contains(lead, "avx512") {
		t.Errorf("the plot of an error names a tier: %q", lead)
	}
}

func TestMissingFiguresAreSaidBeforeTheFinding(t *testing.T) {
	blind := withFigure(resultstest.Variant("workload=w", 1e-3, 8, 0), results.Relevant, 0)
	html := htmlOf(t, runPage(resultstest.Run(blind)))
	wantInOrder(t, html, "no client saw any object", `id="overview"`)
	if strings.Contains(html, "converged") || strings.Contains(html, "position error of") {
		t.Error("clients that saw nothing are said to have converged, or to have no error")
	}

	good := resultstest.Variant("workload=w/loss=1%", 1e-3, 300, 0.1)
	good.Checks = []results.Check{{Requirement: "err-m < 1", Unit: results.Error, Value: 0.1, Limit: 1, Passed: true}}
	r := resultstest.Run(good)
	r.Failures = []results.Failure{{Labels: results.Labels{{Key: "loss", Value: "100%"}}, Reason: "nothing arrived"}}
	r.Analyze()
	p := runPage(r)
	wantInOrder(t, htmlOf(t, p), "loss=100% failed", `id="overview"`)
	if p.Verdict.Passed {
		t.Error("requirements pass although a variant has no figures")
	}
}

func TestErrorIsNotNamedForAKernelTier(t *testing.T) {
	for _, key := range []string{"kernels", "serialize-kernels", "custom-kernels"} {
		var variants []results.Variant
		for _, tier := range []string{"scalar", "avx512"} {
			for connections, errM := range map[string]float64{"10": 0.1, "20": 0.2} {
				v := resultstest.Variant("workload=w/"+key+"="+tier+"/connections="+connections, 1e-3, 300, errM)
				v.Quality = []results.Quality{{Class: "Pawn", Values: map[string]float64{results.Error: errM}}}
				variants = append(variants, v)
			}
		}
		p := runPage(resultstest.Run(variants...))
		for _, title := range []string{"position error by class", "position error against connections"} {
			text := strings.Join(svgText(t, figureOf(t, p, title)), " ")
			if strings.Contains(text, "avx512") || strings.Contains(text, "scalar") {
				t.Errorf("%s names a tier: %q", title, text)
			}
		}
	}
}

func TestJoiningStaysOutOfTheBandwidthCurve(t *testing.T) {
	for _, warmup := range []bool{true, false} {
		v := resultstest.Variant("workload=w", 1e-3, 300, 0.1)
		for i, tick := range v.Ticks {
			v.Ticks[i].Wire = 100
			if tick.Warmup {
				v.Ticks[i].Wire = 10_000
				v.Ticks[i].Warmup = warmup
			}
		}
		p := runPage(resultstest.Run(v))
		for title, want := range map[string]float64{"bandwidth over time": 24, "while joining": 2400} {
			for _, at := range figureOf(t, p, title).chart.(*lines).series[0].points {
				if at.y.Center != want {
					t.Errorf("%s has %v kbit/s at tick %v, want %v", title, at.y.Center, at.x.Center, want)
				}
			}
		}
	}
}

// scripts/publish.sh copies these files.
func TestPlotsKeepTheirFileNames(t *testing.T) {
	variant := func(name string, seconds, payload float64) results.Variant {
		v := resultstest.Variant("workload=w/engine=pipeline/"+name, seconds, payload, 0.1)
		v.Quality = []results.Quality{{Class: "Pawn", Values: map[string]float64{results.Error: 1, results.Stale: 1}}}
		return v
	}
	for want, r := range map[string]*results.Run{
		"stages-w distribution-w bandwidth-w speed-up-w gains-w": resultstest.Tiers(),
		"w-sec-op-by-connections": resultstest.Run(
			variant("connections=10", 1e-3, 300), variant("connections=20", 2e-3, 300)),
		"trade-off-w-sec-op-by-payload-b-client-tick err-m-by-class-w p99-stale-ticks-by-class-w": resultstest.Run(
			variant("deltas=predicted", 2e-3, 200), variant("deltas=plain", 1e-3, 300)),
	} {
		taken := map[string]bool{}
		for _, f := range runPage(r).figures() {
			fileStem(f.name, taken)
		}
		for name := range strings.FieldsSeq(want) {
			if !taken[name] {
				t.Errorf("no %s among %v", name, taken)
			}
		}
	}
}

func TestAClassThatTheMeanHidesIsAFinding(t *testing.T) {
	variant := func(priority string, payload, vehicle float64) results.Variant {
		v := resultstest.Variant("workload=w/priority="+priority, 1e-3, payload, 1+vehicle/100)
		v.Quality = []results.Quality{
			{Class: "Projectile", Values: map[string]float64{results.Error: 1}},
			{Class: "Vehicle", Values: map[string]float64{results.Error: vehicle}},
		}
		return v
	}
	p := runPage(resultstest.Run(variant("sphere", 300, 0.6), variant("error", 301, 0.2)))
	wantInOrder(t, p.Findings[0].Detail, "Vehicle 0.200 m against 0.600 m")
}

func TestEnginesThatSendTheSamePacketsAreBothNamed(t *testing.T) {
	p := runPage(resultstest.Run(
		resultstest.Variant("workload=w/engine=legacy", 4e-3, 400, 0.1),
		resultstest.Variant("workload=w/engine=graph", 2e-3, 300, 0.1),
		resultstest.Variant("workload=w/engine=pipeline", 1e-3, 300, 0.1)))
	legend := figureOf(t, p, "bandwidth over time").legend
	if len(legend) != 2 || legend[1].label != "graph and pipeline" {
		t.Errorf("the legend is %+v", legend)
	}
}

func TestTheBudgetIsCalledIdleOnlyWhereThatIsKnown(t *testing.T) {
	for adapter, want := range map[*results.Adapter]bool{nil: true, {Version: "Other 1.0"}: false} {
		v := resultstest.Variant("workload=w", 1e-3, 300, 0.1)
		v.Adapter = adapter
		for i := range v.Ticks {
			v.Ticks[i].Limited = 0
		}
		html := htmlOf(t, runPage(resultstest.Run(v)))
		if strings.Contains(html, "never binds") != want || strings.Contains(html, "matter little") {
			t.Errorf("with the adapter %v:\n%s", adapter, html)
		}
	}
}

func TestAUsersKernelIsShownAloneInItsStageAndInTheTick(t *testing.T) {
	mine := resultstest.Variant("workload=w/custom-kernels=mine", 1e-3, 300, 0.1)
	gain := results.Interval{Center: 9, Lo: 8, Hi: 10, N: 6}
	mine.Kernels = []results.KernelTime{{Kernel: "Cull", Stage: "filter", Batch: 4096, Speedup: gain}}
	p := runPage(resultstest.Run(resultstest.Variant("workload=w/custom-kernels=scalar", 2e-3, 300, 0.1), mine))
	var labels []string
	for _, row := range p.Lead.figures[0].chart.(*bars).rows {
		labels = append(labels, row.label)
	}
	if !slices.Equal(labels, []string{"cull kernel", "filter stage", "whole tick"}) {
		t.Errorf("the page leads with %q", labels)
	}
}
