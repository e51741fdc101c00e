package workloads

import (
	"embed"
	"fmt"

	"github.com/replbench/replbench/workloads/internal/spell"
)

//go:embed builtin/*.toml
var builtin embed.FS

// Names lists the built-in scenarios.
func Names() []string { return []string{"royale", "endgame", "drop", "crowd", "churn", "idle"} }

// Text returns a built-in scenario as a commented TOML file, to save and edit.
func Text(name string) ([]byte, error) {
	text, err := builtin.ReadFile("builtin/" + name + ".toml")
	if err != nil {
		return nil, fmt.Errorf("no built-in workload is named %q: %s", name, spell.Suggest(name, Names()))
	}
	return text, nil
}
