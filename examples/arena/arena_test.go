package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// TestMain makes the test binary the game when the test launches it.
func TestMain(m *testing.M) {
	const child = "ARENA_TEST_CHILD"
	if os.Getenv(child) != "" {
		main()
		return
	}
	if err := os.Setenv(child, "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// processes is some runs of the game and all that they have printed, each line after its process's name.
type processes struct {
	t     *testing.T
	mu    sync.Mutex
	lines []string
}

func (m *processes) start(name string, args ...string) *process {
	p, err := launch(func(line string) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.lines = append(m.lines, name+": "+line)
	}, args...)
	if err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() { _ = p.Kill() })
	return p
}

func (m *processes) log() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.lines)
}

// await returns the first line to match, from a place in the log on.
func (m *processes) await(from int, pattern string) string {
	m.t.Helper()
	re := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		lines := m.log()[from:]
		if i := slices.IndexFunc(lines, re.MatchString); i >= 0 {
			return lines[i]
		}
	}
	m.t.Fatalf("no line matches %q:\n%s", pattern, strings.Join(m.log(), "\n"))
	return ""
}

func (m *processes) tell(p *process, command string) {
	if _, err := p.input.Write([]byte(command + "\r\n")); err != nil {
		m.t.Fatal(err)
	}
}

// host starts a server, and returns a function that starts a bot for it under a label.
func (m *processes) host(flags ...string) (server *process, bot func(label string, flags ...string) *process) {
	if testing.Short() {
		m.t.Skip("plays in real time")
	}
	server = m.start("server", append([]string{"server"}, flags...)...)
	_, command, _ := strings.Cut(m.await(0, invitation+`bot -server 127\.0\.0\.1:`), invitation)
	return server, func(label string, flags ...string) *process {
		common := []string{"-timeout", never, "-name", label}
		return m.start(label, slices.Concat(strings.Fields(command), common, flags)...)
	}
}

// never is a time-out that no stall of a busy machine reaches.
const never = "10m"

func TestMatchBetweenProcesses(t *testing.T) {
	m := &processes{t: t}
	server, bot := m.host("-timeout", never, "-link", "broadband")
	folder := t.TempDir()
	redsFile := filepath.Join(folder, "red.rec")
	red := bot("red", "-record", redsFile, "-unpatched")
	blue := bot("blue")
	m.await(0, "red: sees blue")
	m.await(0, "blue: sees red")
	m.await(0, `red: hit \w+`)

	m.await(0, "server: .* took a pickup")
	m.tell(server, "record "+folder)
	_, serversFile, _ := strings.Cut(m.await(0, "server: recording to"), " to ")
	late := bot("late")
	for _, want := range []string{"loaded yard", "sees red", "sees blue", "sees that the pickup at .* is gone"} {
		m.await(0, "late: "+want)
	}

	// A player whose game has crashed takes back its seat and its pawn, without waiting for a time-out.
	if err := blue.Kill(); err != nil {
		t.Fatal(err)
	}
	again := bot("again", "-name", "blue")
	m.await(0, "server: blue left: replaced")
	m.await(0, "server: blue is back over quic")

	m.tell(server, "map")
	for _, name := range []string{"red", "again", "late"} {
		m.await(0, name+": loaded docks")
	}
	m.await(len(m.log()), `^\w+: hit \w+`)

	m.tell(server, "kick late")
	m.await(0, "late: connection closed: kicked by the host")
	m.await(0, "server: late left: connection closed: kicked by the host")
	m.await(0, "red: lost sight of late: destroyed")
	m.tell(server, "quit")
	for name, p := range map[string]*process{"server": server, "red": red, "again": again, "late": late} {
		if err := <-p.done; err != nil {
			t.Errorf("%s: %v\n%s", name, err, strings.Join(m.log(), "\n"))
		}
	}
	m.await(0, "red: connection closed: the match is over")
	m.await(0, `red: predicted [1-9]\d* inputs, with \d+ corrections, and [1-9]\d* rockets`)

	m.start("red's file", "watch", redsFile)
	m.start("server's file", "watch", serversFile)
	m.await(0, "red's file: .* as red at .* rockets left")
	m.await(0, "server's file: .* sees late")
	m.await(0, "server's file: .* loaded docks")
}

func TestKilledPlayerTimesOut(t *testing.T) {
	m := &processes{t: t}
	_, bot := m.host("-timeout", "1s")
	doomed := bot("doomed")
	m.await(0, "server: (doomed joined|a player did not get in)")
	_ = doomed.Kill() // On a busy machine it may have timed out already.
	m.await(0, "server: .*: timed out: no packet for 1s")
}

func TestAdmission(t *testing.T) {
	m := &processes{t: t}
	_, bot := m.host("-timeout", never, "-matches", "red,blue", "-min-version", "1")
	bot("ann")
	bot("bob@blue")
	m.await(0, `server: \[red] ann joined`)
	m.await(0, `server: \[blue] bob joined`)
	for label, c := range map[string]struct{ flag, reason string }{
		"no spaces": {"-unpatched=false", "refused: a name is"},
		"cat@green": {"-unpatched=false", `refused: there is no match "green"`},
		"old":       {"-unpatched", "the client has version 0, and the server needs 1"},
	} {
		p := bot(label, c.flag)
		m.await(0, label+": arena: .*"+c.reason)
		if err := <-p.done; err == nil {
			t.Errorf("%s exited with success", label)
		}
	}
}

func TestUsage(t *testing.T) {
	for _, args := range [][]string{{"host"}, {"bot"}, {"server", "extra"}, {"play", "-bots", "32"}, {"watch"}} {
		if err := run(t.Context(), args); !errors.Is(err, errUsage) {
			t.Errorf("%q: got %v", args, err)
		}
	}
}
