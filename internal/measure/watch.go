package measure

import (
	"cmp"
	"context"
	"errors"

	"github.com/replbench/replbench/internal/quality"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
)

// Moment is a match at the end of one tick, when the clients have applied what reached them.
type Moment struct {
	// Tick counts from 0, so it is one less than the server's own number.
	Tick int
	// Lag is the ticks by which a client is behind when its packets take the link's mean delay.
	Lag     int
	Played  *source.Tick
	Applier *source.Applier
	Server  *replication.Server
	Viewers []*quality.Viewer
	Meter   *quality.Meter
}

// Watch plays the first ticks of a job's first variant, and shows each to a function. Every
// call with one job plays the same match. It times nothing, and the clients need not converge.
func Watch(ctx context.Context, job *Job, ticks int, probe Probe, show func(*Moment) error) error {
	if job.realTime() {
		return errors.New("no two matches on real sockets are alike, so use --transport sim")
	}
	if job.HasAdapter() {
		return errors.New("an adapter does not say why it sends what it does")
	}
	v := &job.Variants[0]
	r, err := newRig(job, v, probe)
	if err != nil {
		return err
	}
	defer r.close()
	world := quality.NewWorld(job.Source.Info(), v.Server.Filters)
	m := &Moment{Lag: job.lag(), Played: new(source.Tick), Applier: r.applier, Server: r.server}
	m.Meter = quality.NewMeter(world, m.Lag)
	stream := job.Source.Start()
	for m.Tick = range ticks {
		m.Played.Reset()
		if err := cmp.Or(ctx.Err(), stream.Next(m.Played)); err != nil {
			return err
		}
		if _, err := r.step(m.Played); err != nil {
			return failed(v, "tick %d: %w", m.Tick, err)
		}
		world.Update(m.Played, r.applier.Handle)
		m.Meter.Advance(m.Played)
		m.Viewers = r.peers
		if err := show(m); err != nil {
			return err
		}
	}
	return nil
}
