package measure

import (
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/replbench/replbench/internal/quality"
	"github.com/replbench/replbench/internal/results"
)

// TestClientsProcess is not a test, but the process that the others start.
func TestClientsProcess(*testing.T) {
	if os.Args[len(os.Args)-1] == "clients" {
		_ = ServeClients(os.Stdin, os.Stdout)
		os.Exit(0)
	}
}

func quicJob(t *testing.T, remote bool) *Job {
	warmup, ticks, rate := 10, 20, 100.0
	m := Matrix{
		Sources: []string{"royale"},
		Axes:    map[string][]string{"transport": {"quic"}, "scale": {"0.04"}},
		Warmup:  &warmup,
		Ticks:   &ticks,
		OneTier: true,
	}
	m.Open.TickRate = rate
	jobs, _, err := m.Jobs()
	if err != nil {
		t.Fatal(err)
	}
	if remote {
		jobs[0].Clients = []string{os.Args[0], "-test.run=^TestClientsProcess$", "clients"}
	}
	return jobs[0]
}

func TestQUICCountsItsOverhead(t *testing.T) {
	for _, remote := range []bool{false, true} {
		run, err := Run(t.Context(), []*Job{quicJob(t, remote)}, Options{Count: 1})
		if err != nil {
			t.Fatal(err)
		}
		v := run.Variants[0].Steady[0].Values
		// Each of QUIC's packets has a tag of 16 bytes. Half allows for those still queued at the end.
		if v[results.Wire] < (v[results.Payload]+headerBytes+16)/2 || v[results.Up] == 0 ||
			(v[results.CPU] > 0) != remote && runtime.GOOS != "windows" {
			t.Errorf("remote %v: %v", remote, v)
		}
	}
}

func TestQUICCrossesTheLink(t *testing.T) {
	for _, remote := range []bool{false, true} {
		job := quicJob(t, remote)
		job.Transport = quicOverLink
		job.Link.RTT, job.Link.Jitter = 60*time.Millisecond, 0
		job.Link.Loss = 0.1
		r, err := newRig(job, &job.Variants[0], Probe{})
		if err != nil {
			t.Fatal(err)
		}
		defer r.close()
		r.audit = newAudit(r, false, nil)
		if _, err = playAll(t.Context(), job, []*rig{r}, 0, func(int) {}); err == nil {
			err = r.converge(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
		var lost uint64
		for _, p := range r.peers {
			stats, _ := r.server.ConnStats(p.Conn)
			lost += stats.Lost
			if stats.RTT < job.Link.RTT*3/4 {
				t.Errorf("remote %v: the ping is %v", remote, stats.RTT)
			}
		}
		if lost == 0 {
			t.Errorf("remote %v: no packet was lost", remote)
		}
	}
}

func TestRemoteClientsAreChecked(t *testing.T) {
	job := quicJob(t, true)
	r, err := newRig(job, &job.Variants[0], Probe{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.close()
	r.audit = newAudit(r, false, nil)
	if _, err = playAll(t.Context(), job, []*rig{r}, 0, func(int) {}); err == nil {
		err = r.converge(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	for want, spoil := range map[string]func([]quality.Held) []quality.Held{
		"lacks": func(held []quality.Held) []quality.Held { return held[1:] },
		"still holds": func(held []quality.Held) []quality.Held {
			o := held[0]
			o.Handle += 1 << 40
			return append(held, o)
		},
		"has ": func(held []quality.Held) []quality.Held { held[0].Words[0] ^= 64; return held },
	} {
		err := r.audit.world.CheckLists(r.schema.Registry, r.server, r.peers, func(p *peer) ([]quality.Held, error) {
			held, err := r.remote.list(p)
			return spoil(held), err
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := r.remote.process.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if err := r.converge(t.Context()); err == nil || !strings.Contains(err.Error(), "process has ended") {
		t.Errorf("with the clients killed: %v", err)
	}
}

// Work is counted in CPU time here, so the machine's load does not matter.
func TestCPUMeterLeavesOutTheHarness(t *testing.T) {
	const unit = 50 * time.Millisecond
	burn := func(units time.Duration) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		for start := threadCPU(); threadCPU()-start < units*unit; {
		}
	}
	m := new(cpuMeter)
	m.begin()
	burn(4) // the harness
	m.enter()
	burn(1) // the tick
	m.leave()
	var transport sync.WaitGroup
	transport.Go(func() { burn(1) })
	transport.Wait()
	if got := m.end(); got < 3*unit/2 || got > 4*unit {
		t.Errorf("got %v, want about %v", got, 2*unit)
	}
}
