package measure

import (
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"time"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/internal/quality"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
)

// adapterRig is a rig for an engine in another process.
type adapterRig struct {
	job     *Job
	variant *Variant
	session *adapter.Session
	tick    int
	pace    *pacer // nil unless ticks run in real time
	hash    hash.Hash

	// These are nil in a pass that is only timed.
	world *quality.World
	meter *quality.Meter
}

// adapterPhase is what a phase keeps besides when its engine is in another process.
type adapterPhase struct {
	engine adapter.Engine
	// last is the newest tick, which shows the figures that the adapter gives.
	last        adapter.Figures
	cpu         time.Duration
	understated int // ticks
}

func newAdapterRig(ctx context.Context, job *Job, v *Variant, audit, paced bool) (*adapterRig, error) {
	info := job.Source.Info()
	game, err := adapter.NewGame(info, v.Server.Priorities)
	if err != nil {
		return nil, err
	}
	game.Audit, game.Budget = audit, job.Link.BitsPerSecond/8
	r := &adapterRig{job: job, variant: v, hash: sha256.New()}
	if audit {
		r.world = quality.NewWorld(info, nil)
		r.meter = quality.NewMeter(r.world, job.lag(), job.figures()...)
	} else if paced {
		r.pace = new(pacer)
	}
	r.session, err = adapter.Start(ctx, adapter.Setup{
		Command: *v.Adapter,
		Info:    info,
		Game:    game,
		Link:    job.Link,
		Seed:    job.linkSeed,
		At:      job.at,
		Tap:     r.hash,
	})
	if _, own := errors.AsType[*adapter.Failure](err); own {
		return nil, failed(v, "%w", err)
	}
	return r, err
}

func (r *adapterRig) close() { r.session.Close() }

func (r *adapterRig) play(ticks []source.Tick, slice int, to *pass) error {
	if r.pace != nil {
		r.pace.start()
	}
	for i := range ticks {
		row := results.Tick{Slice: slice, Tick: r.tick, Warmup: r.tick < r.job.Warmup}
		if err := r.playTick(&ticks[i], row, to); err != nil {
			return failed(r.variant, "tick %d: %w", row.Tick, r.session.Fail(err))
		}
		if r.pace != nil {
			r.pace.wait(r.job.at(2))
		}
	}
	return nil
}

func (r *adapterRig) playTick(t *source.Tick, row results.Tick, to *pass) error {
	f, err := r.session.Step(t)
	if err != nil {
		return err
	}
	r.tick++
	sum := tally{clients: f.Clients, clientTime: f.Client, payload: f.Payload, wire: f.Wire, up: f.Up}
	sum.stages[otherPart] = f.Server.Seconds()
	override(&sum.changes, f.Changes)
	override(&sum.updates, f.Updates)
	if !r.session.Lacks(adapter.Budget) {
		sum.limited = f.Full
	}
	if r.meter != nil {
		if sum.relevant, err = r.observe(t, to); err != nil {
			return err
		}
	}
	to.add(row, sum)

	phase := to.phase(row)
	if phase.adapter == nil {
		phase.adapter = &adapterPhase{engine: r.session.Engine}
	}
	phase.adapter.last = f
	phase.adapter.cpu += f.CPU
	if f.Understated() {
		phase.adapter.understated++
	}
	return nil
}

// observe gives the meter the tick that has just been played, and returns the objects in all scopes.
func (r *adapterRig) observe(t *source.Tick, p *pass) (relevant int, err error) {
	if relevant, err = r.session.Report(); err != nil {
		return 0, err
	}
	r.world.Update(t, r.session.Script.Handle)
	if err := r.meter.Observe(t, r.session, r.session.Viewers()); err != nil {
		return 0, err
	}
	p.takeQuality(r.meter, r.job, r.tick)
	return relevant, nil
}

func (r *adapterRig) sign(p *pass) { p.sign(r.hash, r.pace) }

// finish ends an audit with the convergence check, and weighs the server.
func (r *adapterRig) finish(ctx context.Context, p *pass) error {
	if r.meter == nil {
		return nil
	}
	err := r.session.Converge(ctx, r.world)
	var bytes *float64
	if err == nil {
		bytes, err = r.session.Weigh()
	}
	if err != nil {
		return failed(r.variant, "%w", r.session.Fail(err))
	}
	if bytes != nil {
		p.steady.found[results.Heap] = max(*bytes, 0)
	}
	return nil
}

// amend takes out of a sample what an adapter does not give, and adds what only it does. It does nothing on nil.
func (a *adapterPhase) amend(sample results.Sample, audited *phase) {
	if a == nil {
		return
	}
	v := sample.Values
	v[results.Relevant] = audited.perClient(audited.relevant)
	v[results.CPU] = a.cpu.Seconds() / float64(sample.Iters)
	for _, stage := range results.Stages {
		if stage != results.Stages[otherPart] {
			delete(v, results.StageUnit(stage))
		}
	}
	for unit, given := range map[string]bool{
		results.AllocBytes: false,
		results.Allocs:     false,
		results.CPU:        a.last.CPU >= 0,
		results.ClientTime: v[results.ClientTime] > 0,
		results.Changes:    a.last.Changes != nil,
		results.Updates:    a.last.Updates != nil,
	} {
		if !given {
			delete(v, unit)
		}
	}
}
