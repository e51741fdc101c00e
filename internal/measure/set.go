package measure

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

// Set adds the value of one --set, such as "Projectile.cull=80,150", as an axis whose key is its path.
func (m *Matrix) Set(text string) error {
	path, list, ok := strings.Cut(text, "=")
	path = strings.TrimSpace(path)
	if !ok {
		return fmt.Errorf("--set %s: give a path and its values, such as Projectile.cull=80,150", text)
	}
	if !results.IsScenarioPath(path) && path != "seed" {
		return fmt.Errorf("--set %s: give a path such as Projectile.cull or map.size, or one of seed, %s",
			text, strings.Join(results.ScenarioKeys, ", "))
	}
	if m.Axes[path] != nil {
		return fmt.Errorf("--set %s: %s is given twice: put its values in one list", text, path)
	}
	m.Axes[path] = splitValues(list)
	return nil
}

// splitValues splits a list at the commas that are outside brackets and quotes, so that [5,7] is one value.
func splitValues(list string) (values []string) {
	depth, from := 0, 0
	var quote rune
	for i, r := range list {
		switch {
		case quote != 0:
			if r == quote {
				quote = 0
			}
		case r == '"' || r == '\'':
			quote = r
		case r == '[' || r == '{':
			depth++
		case r == ']' || r == '}':
			depth--
		case r == ',' && depth == 0:
			values = append(values, list[from:i])
			from = i + 1
		}
	}
	return append(values, list[from:])
}

// scenarioAxes returns an axis for each path that is set, in order of name.
func (m Matrix) scenarioAxes() (set []axis, err error) {
	for _, path := range slices.Sorted(maps.Keys(m.Axes)) {
		if !results.IsScenarioPath(path) {
			continue
		}
		if flag := m.overrides(path); flag != "" {
			return nil, fmt.Errorf("--set %s would have no effect, since --%s replaces it: give only one", path, flag)
		}
		set = append(set, axis{path, func(text string) ([]choice, error) {
			assign := func(c *cell) { c.open.Set = append(slices.Clip(c.open.Set), path+"="+text) }
			return []choice{{text, assign}}, nil
		}})
	}
	return set, nil
}

// overrides names the flag that was given and that replaces a value of a scenario, if there is one.
func (m Matrix) overrides(path string) string {
	linkKey, ofLink := strings.CutPrefix(path, "link.")
	switch {
	case path == "tick_rate" && m.Open.TickRate != 0:
		return "tick-rate"
	case path == "warmup" && m.Warmup != nil, path == "ticks" && m.Ticks != nil:
		return path
	case path == "players.count" && m.Axes["connections"] != nil:
		return "connections"
	case ofLink && m.Axes["link"] != nil:
		return "link"
	case ofLink && m.Axes[linkKey] != nil:
		return linkKey
	case slices.Contains(strings.Split(path, "."), "priority") && m.Axes["priority"] != nil:
		return "priority"
	}
	return ""
}
