package measure

import (
	"context"
	"fmt"

	"github.com/replbench/replbench/internal/source"
)

// converge stops the world, lets the packets drain, and checks every client.
func (r *rig) converge(ctx context.Context) error {
	info := r.job.Source.Info()
	// A connection can look settled while a change waits for its class to be polled.
	least := 1
	for _, class := range info.Classes {
		if class.PollRate > 0 {
			least = max(least, int(info.TickRate/class.PollRate)+2)
		}
	}
	most := least + max(1000, int(120*info.TickRate))
	r.audit.allocs, r.watch.onPart = nil, nil
	if r.job.realTime() {
		r.pace.start()
	} else {
		r.pace = nil
	}
	var still source.Tick
	for n := 0; ; n++ {
		waiting := r.unsettled()
		if n >= least && waiting == "" {
			break
		}
		if n == most {
			return failed(r.variant, "no convergence %d ticks after the world stopped: %s; "+
				"give the link more bandwidth or less loss", n, waiting)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := r.step(&still); err != nil {
			return failed(r.variant, "after the world stopped: %w", err)
		}
		r.rest()
	}
	if err := r.check(); err != nil {
		return failed(r.variant, "no convergence: %w", err)
	}
	return nil
}

func (r *rig) check() error {
	if r.remote != nil {
		return r.audit.world.CheckLists(r.schema.Registry, r.server, r.peers, r.remote.list)
	}
	return r.audit.world.Check(r.server, r.peers)
}

// unsettled describes the first connection that is not settled, if there is one.
func (r *rig) unsettled() string {
	for _, p := range r.peers {
		stats, err := r.server.ConnStats(p.Conn)
		if err != nil || !stats.Ready || !stats.Settled {
			return fmt.Sprintf("client %d still waits for %d objects", p.Player-1, stats.Backlog)
		}
	}
	return ""
}
