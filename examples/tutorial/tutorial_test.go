package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

// childVariable is set in the environment of a test binary that is to be the game.
const childVariable = "TUTORIAL_TEST_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// terminal is one running command.
type terminal struct {
	cmd    *exec.Cmd
	input  io.Writer
	output *bufio.Scanner
}

func open(t *testing.T, command string) *terminal {
	args, ours := strings.CutPrefix(command, "go run ./examples/tutorial ")
	if !ours {
		t.Fatalf("the page has a command that this test cannot run: %s", command)
	}
	// The time-out ends a process that never prints what is expected, and so the wait for it.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	cmd := exec.CommandContext(ctx, must(os.Executable()), strings.Fields(args)...)
	cmd.Env = append(os.Environ(), childVariable+"=1")
	cmd.Stderr = os.Stderr
	term := &terminal{cmd: cmd, input: must(cmd.StdinPipe()), output: bufio.NewScanner(must(cmd.StdoutPipe()))}
	check(cmd.Start())
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // It has been killed, or has been waited for already.
	})
	return term
}

// These parts of the output differ from run to run. On a busy machine a correction may move a walker off its goal.
var (
	addressAndPin = regexp.MustCompile(`127\.0\.0\.1:\d+ [0-9a-f]{64}`)
	roughPlace    = regexp.MustCompile(`confirmed \{[\d.]+ 0\}|is at \{[23]\d[\d.]* 0\}`)
)

// The test types what the page says to type, and must be shown what the page shows.
func TestTheTutorialsCommands(t *testing.T) {
	const placeholder = "ADDRESS PIN"
	page := must(os.ReadFile("../../docs/first-game.md"))
	var terminals []*terminal
	var term *terminal
	var server string
	for _, block := range regexp.MustCompile("(?s)```console\\s+(.*?)```").FindAllSubmatch(page, -1) {
		for line := range strings.Lines(string(block[1])) {
			line = strings.TrimSpace(line)
			switch {
			case strings.HasPrefix(line, "$ "):
				term = open(t, strings.Replace(line[2:], placeholder, server, 1))
				terminals = append(terminals, term)
			case strings.HasPrefix(line, "> "):
				must(fmt.Fprintln(term.input, line[2:]))
			default:
				term.output.Scan()
				got := term.output.Text()
				if server == "" {
					server = addressAndPin.FindString(got)
				}
				got = addressAndPin.ReplaceAllString(got, placeholder)
				if roughPlace.ReplaceAllString(got, "") != roughPlace.ReplaceAllString(line, "") {
					t.Fatalf("the page shows %q, but the game printed %q", line, got)
				}
			}
		}
	}
	if len(terminals) != 3 {
		t.Fatalf("the page ran %d commands, want a server and two players", len(terminals))
	}
	if err := term.cmd.Wait(); err != nil {
		t.Errorf("the player who quit: %v", err)
	}
	log := terminals[0].output
	for _, want := range []string{`"red" joined`, `"blue" joined`, `"blue" left: "connection closed: goodbye"`} {
		log.Scan()
		if log.Text() != want {
			t.Errorf("the server printed %q, want %q", log.Text(), want)
		}
	}
}
