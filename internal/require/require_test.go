package require

import (
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/results"
)

func TestRequirementsAreReadAsPeopleTypeThem(t *testing.T) {
	const tickRate = 20
	near := Figure{Unit: results.Error, Class: "Pawn", Within: 50, Percentile: 95}
	for _, c := range []struct {
		text   string
		figure Figure
		limit  float64
	}{
		{"err-m{class=Pawn,within=50m,p=95} < 0.2", near, 0.2},
		{` err-m { p = 95, within = 0.05 km, class="Pawn" }<20 cm `, near, 0.2},
		{"p95-err-m{class=Pawn,within=50} ≤ .2m", near, 0.2},
		{"p99-sec/tick < 5ms", Figure{Unit: TickTime, Percentile: 99}, 0.005},
		{"sec/tick{p=99.9}<500µs", Figure{Unit: TickTime, Percentile: 99.9}, 0.0005},
		{"max-sec/tick <= 1s", Figure{Unit: TickTime, Percentile: 100}, 1},
		{"ns/op < 2ms", Figure{Unit: results.Time}, 0.002},
		{"p99-stale-ticks < 250ms", Figure{Unit: Stale, Percentile: 99}, 5},
		{"worst-err-m < 1", Figure{Unit: results.Error, WorstClient: true}, 1},
		{"wire-B/client/tick{client=worst} < 64kbit", Figure{Unit: results.Wire, WorstClient: true}, 400},
		{"server-heap-B < 2MiB", Figure{Unit: results.Heap}, 2 << 20},
		{"loss-% < 5%", Figure{Unit: results.Loss}, 5},
		{"relevant/client{} >= 10", Figure{Unit: results.Relevant}, 10},
	} {
		r, err := Parse(c.text)
		if err != nil {
			t.Error(err)
			continue
		}
		if r.Figure != c.figure || r.limit.at(tickRate) != c.limit {
			t.Errorf("%s is %+v with a limit of %v", c.text, r.Figure, r.limit.at(tickRate))
		}
		if again, err := Parse(r.Text); err != nil || again != r {
			t.Errorf("%s reads back as %+v, %v", r.Text, again, err)
		}
	}
}

func TestAFigureIsAlsoShownInTheUnitOfItsLimit(t *testing.T) {
	for text, want := range map[string]string{
		"spawn-ticks < 400ms":         "500 ms",
		"wire-B/client/tick < 64kbit": "1.60 kbit/s",
		"spawn-ticks < 12":            "",
	} {
		r, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := r.limit.convert(10, 20); got != want {
			t.Errorf("%s shows 10 at 20 Hz as %q, want %q", text, got, want)
		}
	}
}

func TestEveryUnitOfTheLabCanBeRequired(t *testing.T) {
	for _, unit := range results.Units() {
		var f Figure
		if err := f.setUnit(unit); err != nil {
			t.Error(err)
		}
	}
}

func TestAWrongRequirementNamesItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "write a unit",
		"err-m = 1":                          "write a unit",
		"err-m{class=Pawn < 1":               "write a unit",
		"0 < err-m < 1":                      "write a unit",
		"error < 1":                          "choose from sec/op, p50-sec/tick",
		"err-m{klass=Pawn} < 1":              "choose from class, within, p, client",
		"err-m{p=0.95} < 1":                  "from 1 to 100",
		"p95-err-m{p=99} < 1":                "given twice",
		"err-m{within=0} < 1":                "above 0",
		"err-m{class=} < 1":                  "needs a name",
		"err-m{client=3} < 1":                "client=worst",
		"relevant/client{client=worst} > 1":  "takes < or <=",
		"allocs/op{class=Pawn} < 1":          "the units that do are err-m",
		"missing/client{p=95} < 1":           "takes no p",
		"p99-sec/tick < 5":                   "with one of ms, ns",
		"loss-% < 0.05":                      "with one of %",
		"err-m < 5ms":                        "alone or with one of cm, km, m, mm",
		"err-m < 0,2":                        "is not a limit",
		"err-m < NaN":                        "is not a limit",
		"err-m < -1":                         "0 or more",
		"wire-B/client/tick < 1e308Mbit":     "is not a limit",
		"payload-B/client/tick < 64kbit/sec": "kbit/s",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	r, _ := Parse("err-m{class=Pwan} < 1")
	if err := r.CheckClass([]string{"Pawn", "Loot"}); err == nil || !strings.Contains(err.Error(), "Pawn, Loot") {
		t.Errorf("a wrong class gives %v", err)
	}
}

// table is findings that are known beforehand.
type table map[Figure]float64

func (t table) Value(f Figure) (float64, bool) {
	v, ok := t[f]
	return v, ok
}

func TestJudge(t *testing.T) {
	v := &results.Variant{
		TickRate: 10,
		Steady: []results.Sample{{Values: map[string]float64{
			results.Allocs: 0,
			results.Wire:   100,
			results.Error:  0.25,
			results.Drawn:  0.1,
		}}},
		Clients: []results.Client{
			{Values: map[string]float64{results.Wire: 150}}, {Values: map[string]float64{results.Wire: 50}},
		},
		Ticks: []results.Tick{{Warmup: true, Stages: [7]float64{9}}},
	}
	for i := range 100 {
		v.Ticks = append(v.Ticks, results.Tick{Stages: [7]float64{float64(i+1) / 1000}})
	}
	found := table{{Unit: results.Error, Class: "Pawn"}: 0.25}
	for _, c := range []struct {
		text     string
		passed   bool
		measured string
	}{
		{"err-m{class=Pawn} < 0.3", true, "0.250 m"},
		{"err-m{class=Pawn} < 25cm", false, "0.250 m"},
		{"err-m{class=Pawn} <= 25cm", true, "0.250 m"},
		{"err-m{class=Pawn} > 0.3", false, "0.250 m"},
		{"err-m{class=Loot} < 9", false, "none: no such object was observed"},
		{"drawn-err-m{class=Loot} < 9", false, "none: no such object was observed"},
		{"p99-stale-ticks < 9", false, "none: this run does not measure it"},
		{"cpu-sec/tick < 1s", false, "none: this run does not measure it"},
		{"allocs/op <= 0", true, "0"},
		{"wire-B/client/tick < 10kbit", true, "100 B (8 kbit/s)"},
		{"wire-B/client/tick{client=worst} < 10kbit", false, "150 B (12 kbit/s)"},
		{"p90-sec/tick < 91ms", true, "90.0 ms"},
		{"max-sec/tick < 91ms", false, "100 ms"},
	} {
		r, err := Parse(c.text)
		if err != nil {
			t.Fatal(err)
		}
		if got := r.Judge(v, found); got.Passed != c.passed || got.Measured() != c.measured {
			t.Errorf("%s: %s with %s", c.text, got.Outcome(), got.Measured())
		}
	}
}
