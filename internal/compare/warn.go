package compare

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

func (r *Result) warnf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Warnings, text) {
		r.Warnings = append(r.Warnings, text)
	}
}

func (r *Result) warnOfConfig(p pair) {
	if a, b := p.before.Name, p.after.Name; a != b {
		n := len(bareName(p.before))
		r.warnf("The names end in %q and %q, so GOMAXPROCS differs.", a[n:], b[n:])
	}
	_, labels, _ := results.ParseName(p.before.Name)
	workload := labels.Get("workload")
	for _, key := range results.Varying([]results.Labels{p.before.Config, p.after.Config}) {
		was, now := p.before.Config.Get(key), p.after.Config.Get(key)
		both := was != "" && now != ""
		switch {
		case key == "cpu" || key == "pkg": // results.Cautions names the CPUs.
		case key == "scenario" || strings.HasPrefix(key, "scenario-"):
			if both && (key == "scenario" || workload == "" || key == results.ScenarioKey(workload)) {
				r.warnf("The scenario itself changed (%s: %s, now %s), so the two sides did different work.",
					key, was, now)
			}
		case key == "goos" || key == "goarch":
			if both {
				r.warnf("Results come from different systems: %s %s, now %s.", key, was, now)
			}
		default:
			r.warnOfSetting(key, was, now)
		}
	}
}

func (r *Result) warnOfSetting(key, was, now string) {
	show := func(value string) string {
		if value == "" {
			return "nothing"
		}
		return strconv.Quote(value)
	}
	r.warnf("%s%s to %s.", settingChanged(key), show(was), show(now))
}

func settingChanged(key string) string { return "The setting " + key + " changed from " }

// warnOfSettings compares what two folders record. That replaces the warnings about the same
// configuration lines, which leave out the default link, and which the first release did not write.
func (r *Result) warnOfSettings(before, after *results.Run) {
	recorded := results.Labels{{Key: "warmup"}, {Key: "ticks"}, {Key: "paced"}}
	for _, setting := range slices.Concat(recorded, before.Settings, after.Settings) {
		r.Warnings = slices.DeleteFunc(r.Warnings, func(text string) bool {
			return strings.HasPrefix(text, settingChanged(results.ConfigKey(setting.Key)))
		})
	}
	for _, key := range results.Varying([]results.Labels{before.Settings, after.Settings}) {
		r.warnOfSetting(key, before.Settings.Get(key), after.Settings.Get(key))
	}
	for _, a := range before.Workloads {
		for _, b := range after.Workloads {
			if a.Name == b.Name && (a.Warmup != b.Warmup || a.Ticks != b.Ticks) {
				r.warnf("Different ticks of %s were measured: %d after %d of warm-up, now %d after %d.",
					a.Name, a.Ticks, a.Warmup, b.Ticks, b.Warmup)
			}
		}
	}
	if before.Method.Paced != after.Method.Paced {
		r.warnf("Only one of the runs was paced.")
	}
}
