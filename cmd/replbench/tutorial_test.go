package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// TestScriptsRunTheTutorialsCommands holds each page to the script of the same name, which TestScript runs.
func TestScriptsRunTheTutorialsCommands(t *testing.T) {
	for _, name := range []string{"first-study", "questions", "explain"} {
		page := readText(t, "../../docs/"+name+".md")
		script := readText(t, "testdata/script/"+name+".txtar")
		commands := regexp.MustCompile(`(?m)^replbench( .*)$`).FindAllStringSubmatch(page, -1)
		if len(commands) == 0 {
			t.Errorf("%s.md has no commands", name)
		}
		for _, command := range commands {
			_, rest, found := strings.Cut(script, command[1])
			if !found {
				t.Fatalf("%s.txtar does not run this in its turn: %s", name, command[0])
			}
			script = rest
		}
	}
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}
