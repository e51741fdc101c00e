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

func TestMatchSurvivesAKilledClient(t *testing.T) {
	if testing.Short() {
		t.Skip("plays in real time")
	}
	m := &processes{t: t}
	server := m.start("server", "server", "-timeout", "4s", "-link", "broadband")
	_, command, _ := strings.Cut(m.await(0, invitation+`bot -server 127\.0\.0\.1:`), invitation)
	bot := func(name string, flags ...string) *process {
		return m.start(name, slices.Concat(strings.Fields(command), []string{"-name", name}, flags)...)
	}

	folder := t.TempDir()
	redsFile := filepath.Join(folder, "red.rec")
	red := bot("red", "-record", redsFile)
	blue := bot("blue")
	doomed := bot("doomed")
	m.await(0, "red: sees doomed")
	m.await(0, "blue: sees doomed")
	m.await(0, `^\w+: hit \w+`)
	if err := doomed.Kill(); err != nil {
		t.Fatal(err)
	}
	m.await(0, "server: doomed left: timed out: no packet for 4s")
	m.await(0, "red: lost sight of doomed: destroyed")
	m.await(0, "blue: lost sight of doomed: destroyed")

	m.await(0, "server: .* took a pickup")
	m.tell(server, "record "+folder)
	_, serversFile, _ := strings.Cut(m.await(0, "server: recording to"), " to ")
	late := bot("late")
	for _, want := range []string{"loaded yard", "sees red", "sees blue", "sees that the pickup at .* is gone"} {
		m.await(0, "late: "+want)
	}

	// A second process takes the first one's seat and pawn, without waiting for a time-out.
	first := blue
	blue = m.start("again", append(strings.Fields(command), "-name", "blue")...)
	m.await(0, "server: blue left: replaced")
	m.await(0, "server: blue is back over quic")
	m.await(0, "blue: replaced")

	m.tell(server, "map")
	for _, name := range []string{"red", "again", "late"} {
		m.await(0, name+": loaded docks")
	}
	m.await(len(m.log()), `^\w+: hit \w+`)

	if err := <-bot("no spaces").done; err == nil {
		t.Error("a refused bot exited with success")
	}
	m.await(0, "no spaces: arena: .*refused: a name is")
	m.tell(server, "kick late")
	m.await(0, "late: connection closed: kicked by the host")
	m.await(0, "server: late left: connection closed: kicked by the host")
	m.tell(server, "quit")
	for name, p := range map[string]*process{"server": server, "red": red, "blue": first, "again": blue, "late": late} {
		if err := <-p.done; err != nil {
			t.Errorf("%s: %v\n%s", name, err, strings.Join(m.log(), "\n"))
		}
	}
	m.await(0, "red: connection closed: the match is over")
	m.await(0, `red: predicted [1-9]\d* inputs, with [1-9]\d* corrections, and [1-9]\d* rockets`)

	m.start("red's file", "watch", redsFile)
	m.start("server's file", "watch", serversFile)
	m.await(0, "red's file: .* as red at .* rockets left")
	m.await(0, "server's file: .* sees late")
	m.await(0, "server's file: .* loaded docks")
}

func TestUsage(t *testing.T) {
	for _, args := range [][]string{{"host"}, {"bot"}, {"server", "extra"}, {"play", "-bots", "32"}, {"watch"}} {
		if err := run(t.Context(), args); !errors.Is(err, errUsage) {
			t.Errorf("%q: got %v", args, err)
		}
	}
}
