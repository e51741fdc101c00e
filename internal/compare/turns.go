package compare

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"strings"
	"time"

	"github.com/replbench/replbench/internal/measure/turns"
	"github.com/replbench/replbench/internal/results"
)

// A server is a little faster or slower for where its memory happens to lie, so
// no verdict rests on one pass.
const leastPasses, mostPasses = 2, 1000

// tookTurns marks a benchmark whose samples of the tick's time are turns.
var tookTurns = results.Label{Key: "interleaving", Value: "turns"}

// player is the live process of one side. See package turns.
type player struct {
	side     *revision
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
	// printed and stderr are the benchmark's own words, for an error.
	printed, stderr strings.Builder
}

type players [2]*player

// startPlayers starts the process of each side. The caller stops them, even after an error.
func (m *match) startPlayers(ctx context.Context, d *duel) (both players, err error) {
	clock := "wall"
	if m.CPUClock {
		clock = cpuClock.Value
	}
	for side, b := range d.binaries {
		// For package lab, one second stands for the workload's own number of ticks.
		cmd := b.with(turns.Variable, turns.Play).with("REPLBENCH_CLOCK", clock).command(ctx, d.pattern,
			cmp.Or(m.Benchtime, "1s"))
		p := &player{side: m.sides[side], cmd: cmd}
		cmd.Stderr = &p.stderr
		if p.requests, err = cmd.StdinPipe(); err != nil {
			return both, err
		}
		stdout, err := cmd.StdoutPipe()
		if err != nil {
			return both, err
		}
		p.replies = bufio.NewReader(stdout)
		if err := cmd.Start(); err != nil {
			return both, err
		}
		both[side] = p
	}
	return both, nil
}

func (both players) stop() {
	for _, p := range both {
		if p != nil {
			_ = p.end() // The figures are in, or there is an error already.
		}
	}
}

// end closes the requests, which ends the benchmark, and waits for the process.
func (p *player) end() error {
	p.requests.Close()
	_, _ = io.Copy(&p.printed, p.replies) // Wait reports what went wrong.
	return p.cmd.Wait()
}

// ask sends a request. If the process has ended, receive says why.
func (p *player) ask(request turns.Request) { fmt.Fprintln(p.requests, request) }

func (p *player) receive() (reply turns.Reply, err error) {
	for {
		line, err := p.replies.ReadString('\n')
		if _, text, ok := strings.Cut(line, turns.Marker); ok && err == nil {
			err = json.Unmarshal([]byte(text), &reply)
			return reply, err
		}
		p.printed.WriteString(line)
		if err != nil {
			err = cmp.Or(p.end(), errors.New("the benchmark ended before its turn"))
			return reply, fmt.Errorf("%s: %w", p.side, complaint(p.cmd, p.printed.String(), p.stderr.String(), err))
		}
	}
}

// together has both sides do something that is not timed, at the same time.
func (both players) together(request turns.Request) (replies [2]turns.Reply, err error) {
	both[0].ask(request)
	both[1].ask(request)
	for side, p := range both {
		if replies[side], err = p.receive(); err != nil {
			break
		}
	}
	return replies, err
}

// pass warms both sides up, and then gives them turns until each has played all its ticks.
func (both players) pass(first int) ([2]turns.Reply, error) {
	replies, err := both.together(turns.Pass)
	for side := first; err == nil && (replies[0].Slices == nil || replies[1].Slices == nil); side = 1 - side {
		if replies[side].Slices == nil {
			both[side].ask(turns.Turn)
			replies[side], err = both[side].receive()
		}
	}
	return replies, err
}

// playTurns plays passes until the benchmark is decided or another would end after the deadline.
func (m *match) playTurns(ctx context.Context, d *duel, deadline time.Time, duelsLeft int) error {
	both, err := m.startPlayers(ctx, d)
	defer both.stop()
	if err != nil {
		return err
	}
	d.configure(tookTurns)
	if m.CPUClock {
		d.configure(cpuClock)
	}
	first := rand.IntN(2)
	for passes := 1; passes <= mostPasses; passes++ {
		start := time.Now()
		replies, err := both.pass((first + passes) % 2)
		if err != nil {
			return err
		}
		for side, reply := range replies {
			m.addPass(d, side, reply)
		}
		took := time.Since(start)
		if passes < leastPasses {
			m.expect(took * time.Duration(leastPasses-passes+leastPasses*duelsLeft))
		} else if m.decided(d) || time.Until(deadline) < took {
			break
		}
		m.progress("Pass %d of %s: undecided", passes, results.Printable(d.benchmarks[0].Name))
	}
	return nil
}

func (m *match) addPass(d *duel, side int, reply turns.Reply) {
	b := d.benchmarks[side]
	b.Samples = append(append(b.Samples, reply.Slices...), reply.Whole)
	// Every pass sends the same packets, so what no clock measures needs no test.
	units := m.files[side].Units
	for unit := range reply.Whole.Values {
		if !results.IsTime(unit) && units[unit].Get("assume") == "" {
			units[unit] = append(units[unit], results.Label{Key: "assume", Value: "exact"})
		}
	}
}
