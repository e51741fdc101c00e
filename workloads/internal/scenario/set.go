package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/replbench/replbench/workloads/internal/spell"
)

// A path such as Pawn.position.precision goes through a file's tables. It enters one of
// subTables by its key, and an element of one of namedLists by that element's name.
// Where two share a name, the list's key may come first, as in call.Fire.rate.

// subTables and namedLists are keyed by the key that holds a table, which is empty for the file itself.
var (
	subTables  = map[string][]string{"": {"link", "map", "players"}, "class": {"motion", "priority"}}
	namedLists = map[string][]string{
		"": {"class", "call"}, "class": {"fields"}, "call": {"args"}, "fields": {"item"}, "args": {"item"},
	}
)

// set applies one "path=value" to a decoded file. Whether the key and the value
// are sound is left to the parser, as if the file had held them.
func set(file map[string]any, assignment string) error {
	path, text, ok := strings.Cut(assignment, "=")
	if !ok || strings.TrimSpace(text) == "" {
		return fmt.Errorf("--set %s: give a path and a value, such as Projectile.cull=80", assignment)
	}
	err := setIn(file, "", strings.TrimSpace(path), decodeValue(strings.TrimSpace(text)))
	if err != nil {
		return fmt.Errorf("--set %s: %w", assignment, err)
	}
	return nil
}

// decodeValue reads a TOML value. Anything else, such as 2s, is text whose quotes were left out.
func decodeValue(text string) any {
	var line map[string]any
	err := toml.Unmarshal([]byte("value = "+text), &line)
	if err != nil || len(line) != 1 {
		return text
	}
	return line["value"]
}

// setIn follows a path from a table, which is held under the key kind.
func setIn(values map[string]any, kind, path string, value any) error {
	first, rest, goesOn := strings.Cut(path, ".")
	if !goesOn {
		values[path] = value
		return nil
	}
	if slices.Contains(subTables[kind], first) {
		return setIn(subTable(values, first), first, rest, value)
	}
	choices := slices.Clone(subTables[kind])
	for _, key := range namedLists[kind] {
		list, _ := values[key].([]any)
		for _, element := range list {
			named, _ := element.(map[string]any)
			name, _ := named["name"].(string)
			choices = append(choices, name)
			for _, prefix := range []string{key + "." + name + ".", name + "."} {
				// A name may hold a dot itself.
				inner, found := strings.CutPrefix(path, prefix)
				if found && named != nil {
					return setIn(named, key, inner, value)
				}
			}
		}
		if first == key {
			first, _, _ = strings.Cut(rest, ".")
		}
	}
	if len(choices) == 0 {
		return fmt.Errorf("%q holds no other keys", first)
	}
	return fmt.Errorf("nothing here is named %q: %s", first, spell.Suggest(first, choices))
}

// subTable returns the table under a key, and makes it if it is absent. A priority
// that the file gives by its name alone becomes a table of that kind.
func subTable(values map[string]any, key string) map[string]any {
	sub, isTable := values[key].(map[string]any)
	if !isTable {
		sub = map[string]any{}
		if values[key] != nil {
			sub["kind"] = values[key]
		}
		values[key] = sub
	}
	return sub
}
