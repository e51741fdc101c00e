package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
)

// MaxHostTicks bounds the warm-up and the measured ticks of a Host, which keeps them all in memory.
const MaxHostTicks = 20_000

// maxStagger is by how many ticks, at most, one match is ahead of another.
const maxStagger = 30

// Host runs several matches of one job side by side, each with a server of its own.
//
// On the simulated link a match is deterministic. So the host plays it once with real
// clients, and keeps all that its server was given. The matches replay that, and nothing
// but servers competes for the cores and their caches. On real sockets each match has
// its clients in a further process, and only CPU time is counted.
type Host struct {
	job     *Job
	options Options
	cores   int
	gameCPU time.Duration

	ticks  []source.Tick
	inputs []input // by tick; nil on real sockets
}

// input is what a server got from its clients in one tick, and how many bytes it sent them.
type input struct {
	inbox   []inbound
	bytes   []byte
	joining []source.Player
	hellos  [][]byte
	sent    int
}

// HostSample is one run of a number of matches.
type HostSample struct {
	// Ticks has the stages of every measured tick of every match.
	Ticks []results.Tick
	// Busy has the seconds for which a core worked in one tick period, on all its matches and their
	// games. The simulated link gives one value for each core and period, and real sockets the mean.
	Busy []float64
	// Late says that a run in real time fell behind it.
	Late bool
}

// NewHost prepares the matches of a job's one variant. Each spends gameCPU on its game in every tick.
func NewHost(ctx context.Context, job *Job, o Options, cores int, gameCPU time.Duration) (*Host, error) {
	h := &Host{job: job, options: o, cores: cores, gameCPU: gameCPU}
	h.ticks = make([]source.Tick, job.Warmup+job.Ticks)
	stream := job.Source.Start()
	for i := range h.ticks {
		if err := cmp.Or(ctx.Err(), stream.Next(&h.ticks[i])); err != nil {
			return nil, err
		}
	}
	if job.realTime() {
		return h, nil
	}
	return h, h.recordInputs(ctx)
}

// CheckHost says why a Host cannot run the variants of a job, if it cannot.
func CheckHost(job *Job) error {
	if job.HasAdapter() {
		return errors.New("--find matches cannot run an adapter, whose process holds its clients too")
	}
	for _, v := range job.Variants {
		if v.Server.Workers > 1 {
			return errors.New("--workers: matches that run side by side have one worker each")
		}
	}
	if n := job.Warmup + job.Ticks; n > MaxHostTicks {
		return fmt.Errorf("matches of %d ticks are past the limit of %d: give fewer --ticks", n, MaxHostTicks)
	}
	return nil
}

func (h *Host) recordInputs(ctx context.Context) error {
	r, err := newRig(h.job, &h.job.Variants[0], Probe{})
	if err != nil {
		return err
	}
	defer r.close()
	network := r.net.(*simNetwork)
	for i := range h.ticks {
		sum, err := r.step(&h.ticks[i])
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		in := input{
			inbox:  slices.Clone(network.inbox),
			bytes:  slices.Clone(network.bytes),
			hellos: slices.Clone(r.hellos),
			sent:   sum.payload,
		}
		for _, p := range r.peers[len(r.peers)-len(r.hellos):] {
			in.joining = append(in.joining, p.Player)
		}
		h.inputs = append(h.inputs, in)
	}
	return nil
}

// Sample runs a number of matches from a fresh start.
func (h *Host) Sample(ctx context.Context, matches int) (*HostSample, error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(h.cores))
	rigs := make([]*rig, matches)
	for i := range rigs {
		r, err := newRig(h.job, &h.job.Variants[0], Probe{})
		if err != nil {
			return nil, err
		}
		defer r.close()
		if h.options.CPUClock || h.job.realTime() {
			r.watch.cpu = threadCPU
		}
		rigs[i] = r
	}
	if h.job.realTime() {
		return h.sampleOnSockets(ctx, rigs)
	}
	return h.sampleReplayed(ctx, rigs)
}

// Matches start at different ticks, so that a costly tick of the source does not fall on all at once.
// The first tick that one measures is at most stagger past the warm-up.
func (h *Host) stagger() int { return min(maxStagger, h.job.Ticks/4) }

func (h *Host) firstMeasured(match int) int { return h.job.Warmup + match%(h.stagger()+1) }

func (h *Host) periods() int { return h.job.Ticks - h.stagger() }

// sampleReplayed deals the matches out to the cores. In each tick period a core ticks its matches one after another.
func (h *Host) sampleReplayed(ctx context.Context, rigs []*rig) (*HostSample, error) {
	byCore := make([][]*rig, min(h.cores, len(rigs)))
	for i, r := range rigs {
		byCore[i%len(byCore)] = append(byCore[i%len(byCore)], r)
	}
	err := inParallel(len(byCore), func(core int) error {
		for i, r := range byCore[core] {
			for r.tick < h.firstMeasured(i*len(byCore)+core) {
				if _, err := h.replay(ctx, r); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	runtime.GC()
	parts := make([]HostSample, len(byCore))
	err = inParallel(len(byCore), func(core int) error { return h.runCore(ctx, byCore[core], &parts[core]) })
	return joinSamples(parts), err
}

func (h *Host) runCore(ctx context.Context, rigs []*rig, to *HostSample) error {
	to.Ticks = make([]results.Tick, 0, h.periods()*len(rigs))
	now := rigs[0].watch.now
	var pace pacer
	pace.start()
	for range h.periods() {
		start := now()
		for _, r := range rigs {
			h.playGame(now)
			row, err := h.replay(ctx, r)
			if err != nil {
				return err
			}
			to.Ticks = append(to.Ticks, row)
		}
		to.Busy = append(to.Busy, (now() - start).Seconds())
		if h.options.Paced {
			pace.wait(h.job.at(2))
		}
	}
	return nil
}

// replay gives a server its next tick, with what the clients sent when the tick was recorded.
func (h *Host) replay(ctx context.Context, r *rig) (results.Tick, error) {
	in := &h.inputs[r.tick]
	network := r.net.(*simNetwork)
	network.inbox, network.bytes = in.inbox, in.bytes
	r.hellos = in.hellos
	var joining []*peer
	for _, player := range in.joining {
		joining = append(joining, &peer{Player: player})
	}
	packets, err := r.serve(&h.ticks[r.tick], joining)
	sent := 0
	for _, p := range packets {
		sent += len(p.Data)
	}
	if err == nil && sent != in.sent {
		err = failed(r.variant, "tick %d: a match sent %d bytes beside others, and %d alone", r.tick, sent, in.sent)
	}
	r.tick++
	return results.Tick{Stages: r.watch.take()}, cmp.Or(ctx.Err(), err)
}

// playGame stands in for the game's own work. It keeps the core busy, and touches no memory.
func (h *Host) playGame(now func() time.Duration) {
	for end := now() + h.gameCPU; now() < end; {
	}
}

// sampleOnSockets runs each match in real time on a thread of its own. The host's work
// is the CPU time of the whole process, less what those threads do for the harness.
func (h *Host) sampleOnSockets(ctx context.Context, rigs []*rig) (*HostSample, error) {
	err := inParallel(len(rigs), func(match int) error {
		r := rigs[match]
		r.pace.start()
		for r.tick < h.firstMeasured(match) {
			if _, err := r.step(&h.ticks[r.tick]); err != nil || ctx.Err() != nil {
				return cmp.Or(ctx.Err(), err)
			}
			r.rest()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	runtime.GC()
	parts := make([]HostSample, len(rigs))
	harness := make([]time.Duration, len(rigs))
	before := processCPU()
	err = inParallel(len(rigs), func(match int) (err error) {
		// The matches' ticks are spread evenly over the period.
		time.Sleep(h.job.at(2) * time.Duration(match) / time.Duration(len(rigs)))
		harness[match], err = h.runOnSockets(ctx, rigs[match], &parts[match])
		return err
	})
	work := processCPU() - before
	for _, spent := range harness {
		work -= spent
	}
	sample := joinSamples(parts)
	// A match cannot use more than one core, however many are idle.
	sample.Busy = []float64{work.Seconds() / float64(h.periods()*min(h.cores, len(rigs)))}
	return sample, err
}

// runOnSockets returns the CPU time that its thread spent on neither the server nor the game.
func (h *Host) runOnSockets(ctx context.Context, r *rig, to *HostSample) (harness time.Duration, err error) {
	r.cpu = new(cpuMeter)
	r.pace = new(pacer)
	r.pace.start()
	start := threadCPU()
	for range h.periods() {
		r.cpu.enter()
		h.playGame(threadCPU)
		r.cpu.leave()
		sum, err := r.step(&h.ticks[r.tick])
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return 0, err
		}
		to.Ticks = append(to.Ticks, results.Tick{Stages: sum.stages})
		r.rest()
	}
	to.Late = r.pace.late > 0
	return threadCPU() - start - r.cpu.sum, nil
}

func joinSamples(parts []HostSample) *HostSample {
	all := new(HostSample)
	for _, part := range parts {
		all.Ticks = append(all.Ticks, part.Ticks...)
		all.Busy = append(all.Busy, part.Busy...)
		all.Late = all.Late || part.Late
	}
	return all
}

// inParallel runs n tasks, each locked to a thread so that the thread's CPU clock is its own.
func inParallel(n int, task func(i int) error) error {
	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			errs[i] = task(i)
		})
	}
	group.Wait()
	return cmp.Or(errs...)
}
