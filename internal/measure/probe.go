package measure

import (
	"context"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
)

// Probe looks inside one pass. Any member may be nil.
type Probe struct {
	// Server edits the server's options, to add hooks. They still run in the quiet
	// ticks of the convergence check, after the last call of Tick.
	Server func(*replication.Registry, *replication.ServerOptions)
	// Tick runs before each tick, outside the timer, and once after the last.
	Tick func(tick int, warmup bool)
	// Part runs as each part of a tick begins, with an index of results.Stages or Harness.
	Part func(part int)
	// Played runs after each tick, outside the timer, with its operations and the applier that played them.
	Played func(*source.Tick, *source.Applier)
}

// Observe plays one variant once under a probe, and checks that its clients
// converge. It measures nothing itself.
func Observe(ctx context.Context, job *Job, v Variant, probe Probe) error {
	if err := job.CheckMemory(ctx, 1); err != nil {
		return err
	}
	r, err := newRig(job, &v, probe)
	if err != nil {
		return err
	}
	defer r.close()
	r.audit = newAudit(r, false, nil)
	r.audit.allocs = nil
	if _, err := playAll(ctx, job, []*rig{r}, 0, func(int) {}); err != nil {
		return err
	}
	if probe.Tick != nil {
		probe.Tick(r.tick, false)
	}
	return r.converge(ctx)
}
