package results

import (
	"slices"
	"strings"
)

// ScenarioKeys are the keys at the top of a scenario that --set can vary. Its seed is the axis of --seed.
var ScenarioKeys = []string{"tick_rate", "warmup", "ticks", "hysteresis", "interpolation"}

// IsScenarioPath reports whether a label's key names a value of a scenario, such as Projectile.cull.
func IsScenarioPath(key string) bool {
	return keyed(key) && strings.Contains(key, ".") || slices.Contains(ScenarioKeys, key)
}

// ConfigKey returns a setting's key as a configuration line may hold it, with no capitals or spaces.
func ConfigKey(key string) string {
	if strings.Contains(key, ".") {
		return "set-" + strings.TrimPrefix(ScenarioKey(key), scenarioPrefix)
	}
	return key
}

// ConfigLines returns the configuration lines of bench.txt that tell this run from a default
// one. A default run has none, so that benchstat puts it in one table with `go test -bench`.
func (r *Run) ConfigLines() (lines Labels) {
	for _, setting := range r.Config {
		inName := func(v Variant) bool { return v.Labels.Get(setting.Key) != "" }
		if !slices.ContainsFunc(r.Variants, inName) {
			lines = append(lines, Label{ConfigKey(setting.Key), setting.Value})
		}
	}
	if r.Method.Paced {
		lines = append(lines, Label{"paced", "true"})
	}
	if r.Method.Clock != "" {
		lines = append(lines, Label{"clock", r.Method.Clock})
	}
	return lines
}

// AddConfig adds the settings whose keys the run lacks.
func (r *Run) AddConfig(config Labels) {
	for _, setting := range config {
		if r.Config.Get(setting.Key) == "" {
			r.Config = append(r.Config, setting)
		}
	}
}

// sharedConfig returns the settings that all the parts which have variants agree on.
func sharedConfig(parts []Part) Labels {
	var configs []Labels
	for _, p := range parts {
		if len(p.Run.Variants) > 0 {
			configs = append(configs, p.Run.Config)
		}
	}
	if len(configs) == 0 {
		return nil
	}
	return configs[0].Without(Varying(configs)...)
}
