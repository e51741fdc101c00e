package measure

import (
	"cmp"
	"context"
	"io"

	"github.com/replbench/replbench/internal/quality"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
)

// audit is the instruments that would disturb a timer. Its methods do nothing on nil.
type audit struct {
	world  *quality.World
	meter  *quality.Meter // nil if quality is known from a variant with the same packets
	ledger ledger         // likewise
	dump   *quality.Dump
	allocs *allocCounter // nil while allocations are not counted
}

func newAudit(r *rig, meter bool, dump io.Writer) *audit {
	a := &audit{world: quality.NewWorld(r.job.Source.Info(), r.variant.Server.Filters), allocs: newAllocCounter()}
	a.world.Approximate = r.variant.approximation()
	if meter {
		a.meter = quality.NewMeter(a.world, r.job.lag(), r.job.figures()...)
		a.meter.ServerOnly = r.remote != nil
		a.ledger = ledger{}
	}
	if dump != nil {
		a.dump = quality.NewDump(a.world, dump)
	}
	return a
}

// allocCounter returns the audit's counter of allocations, if it has one.
func (a *audit) allocCounter() *allocCounter {
	if a == nil {
		return nil
	}
	return a.allocs
}

// observe takes in the tick that the rig has just played.
func (a *audit) observe(r *rig, t *source.Tick, p *pass) error {
	if a == nil {
		return nil
	}
	a.world.Update(t, r.applier.Handle)
	if a.dump != nil {
		var client *replication.Client
		if first := r.peer(1); first != nil {
			client = first.Client
		}
		if err := a.dump.Write(t, client); err != nil {
			return err
		}
	}
	if a.meter == nil {
		return nil
	}
	if err := cmp.Or(a.meter.Observe(t, r.server, r.peers), a.ledger.observe(r)); err != nil {
		return failed(r.variant, "tick %d: %w", r.tick-1, err)
	}
	p.takeQuality(a.meter, r.job, r.tick)
	if r.tick == r.job.Warmup+r.job.Ticks {
		a.ledger.addTo(p, r.job)
	}
	// Half way, a trace's world is at its fullest and a scenario's has settled.
	if p.worldMap == nil && r.tick > r.job.Warmup+r.job.Ticks/2 && len(r.peers) > 0 {
		if m, ok := a.world.Map(r.server, r.peers[0]); ok {
			m.Workload, m.Tick, p.worldMap = r.job.Name, r.tick-1, &m
		}
	}
	return nil
}

// takeQuality reads a meter if a phase ends after so many ticks.
func (p *pass) takeQuality(meter *quality.Meter, job *Job, played int) {
	switch played {
	case job.Warmup:
		p.join.found = meter.Take().Total
	case job.Warmup + job.Ticks:
		p.quality = meter.Take()
		p.steady.found = p.quality.Total
	}
}

// finish ends an audited pass with the convergence check, and weighs and closes its server.
func (r *rig) finish(ctx context.Context, p *pass) error {
	if r.audit == nil {
		return nil
	}
	if err := r.converge(ctx); err != nil {
		return err
	}
	r.remote.amend(p)
	for _, c := range r.server.Clamped() {
		p.clamped = append(p.clamped, c.Class+"."+c.Field)
	}
	if p.steady.found == nil {
		p.steady.found = map[string]float64{}
	}
	p.steady.found[results.Heap] = r.weighAndClose()
	return nil
}
