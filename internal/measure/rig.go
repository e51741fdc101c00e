package measure

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"slices"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// rig is one variant's server, network and clients, for one pass.
type rig struct {
	job     *Job
	variant *Variant
	probe   Probe
	audit   *audit // nil in a pass that is only timed

	schema  *source.Schema
	server  *replication.Server
	applier *source.Applier
	net     network
	closed  error // why the server closed a connection
	clientSet
	// With the clients in another process, the ones here only say hello.
	remote *remote
	cpu    *cpuMeter

	tick  int // ticks played
	watch stopwatch
	pace  *pacer // nil unless ticks run in real time
	hash  hash.Hash
	frame [12]byte
	// down and up are the network's traffic before this tick.
	down, up uint64
}

func newRig(job *Job, v *Variant, probe Probe) (*rig, error) {
	info := job.Source.Info()
	r := &rig{
		job:     job,
		variant: v,
		probe:   probe,
		hash:    sha256.New(),
		watch:   stopwatch{current: Harness, onPart: probe.Part},
	}
	var err error
	if r.schema, err = source.Register(info.Classes, info.Calls); err != nil {
		return nil, err
	}
	if r.server, err = replication.NewServer(r.schema.Registry, r.serverOptions()); err != nil {
		return nil, err
	}
	r.applier = source.NewApplier(r.schema, r.server)
	r.applier.ConnOptions.Bandwidth = job.Link.BitsPerSecond / 8
	if r.net, err = transports[job.Transport](job, r.server, r.schema.Registry); err != nil {
		r.server.Close()
		return nil, err
	}
	if job.realTime() {
		r.pace = new(pacer)
	}
	if job.realTime() && job.Clients != nil {
		if r.remote, err = startRemote(r); err != nil {
			r.close()
			return nil, err
		}
		r.cpu = new(cpuMeter)
	}
	return r, nil
}

func (r *rig) serverOptions() replication.ServerOptions {
	own, o := r.job.Source.Info().ServerOptions(), r.variant.Server
	o.TickRate, o.Hysteresis = own.TickRate, own.Hysteresis
	if r.probe.Server != nil {
		r.probe.Server(r.schema.Registry, &o)
	}
	onStage, onClose := o.OnStage, o.OnClose
	if o.OnStage = r.watch.stage; onStage != nil {
		o.OnStage = func(s observe.Stage) { r.watch.stage(s); onStage(s) }
	}
	o.OnClose = func(conn netid.ConnID, reason error) {
		if r.closed = cmp.Or(r.closed, reason); onClose != nil {
			onClose(conn, reason)
		}
	}
	return o
}

// close frees the sockets and the workers. It may be called again.
func (r *rig) close() {
	if r.net != nil {
		r.net.close()
	}
	if r.server != nil {
		r.server.Close()
	}
	r.remote.close()
	r.net, r.server, r.remote = nil, nil, nil
}

// step plays one tick: the server's half, and then its clients'.
func (r *rig) step(t *source.Tick) (tally, error) {
	now := r.job.at(2 * r.tick)
	joining, err := r.comeAndGo(t)
	if err != nil {
		return tally{}, err
	}
	r.net.collect(now)

	r.audit.allocCounter().start()
	r.cpu.enter()
	packets, err := r.serve(t, joining)
	r.cpu.leave()
	sum := r.audit.allocCounter().stop()
	if err = cmp.Or(r.closedError(), err); err != nil {
		return sum, err
	}

	if err := r.join(t, joining); err != nil {
		return sum, err
	}
	r.cpu.enter()
	r.net.send(now, packets)
	r.cpu.leave()
	r.count(&sum, packets)
	if r.job.realTime() {
		r.pace.wait(r.job.at(1))
	}
	if err := r.runClients(r.job.at(2*r.tick+1), t, &sum); err != nil {
		return sum, err
	}
	down, up := r.net.traffic()
	sum.wire, sum.up, r.down, r.up = int(down-r.down), int(up-r.up), down, up
	r.tick++
	return sum, nil
}

// join opens the paths of a tick's new players.
func (r *rig) join(t *source.Tick, joining []*peer) error {
	if r.job.realTime() && len(joining) > 0 {
		defer r.pace.start() // Handshakes are not part of the tick.
	}
	if r.remote != nil {
		return r.remote.join(t, joining, r.applier)
	}
	for _, p := range joining {
		if err := r.net.join(p); err != nil {
			return err
		}
	}
	if r.job.linked() && len(joining) > 0 {
		return r.net.(*quicNetwork).joined()
	}
	return nil
}

func (r *rig) closedError() error {
	if r.closed != nil {
		return fmt.Errorf("the server closed a connection: %w", r.closed)
	}
	return nil
}

// serve is all that is timed.
func (r *rig) serve(t *source.Tick, joining []*peer) ([]replication.Packet, error) {
	r.watch.enter(receivePart)
	defer r.watch.enter(Harness)
	if err := r.net.receive(); err != nil {
		return nil, err
	}
	r.watch.enter(otherPart)
	if err := r.applier.Apply(t); err != nil {
		return nil, err
	}
	// A hello belongs to the handshake before a player joins, so it crosses no link.
	for i, p := range joining {
		p.Conn = r.applier.Conn(p.Player)
		if err := r.server.Receive(p.Conn, r.hellos[i]); err != nil {
			return nil, err
		}
	}
	return r.server.Tick(), nil
}

func (r *rig) count(sum *tally, packets []replication.Packet) {
	for _, p := range packets {
		binary.LittleEndian.PutUint64(r.frame[:], uint64(p.Conn))
		binary.LittleEndian.PutUint32(r.frame[8:], uint32(len(p.Data)))
		r.hash.Write(r.frame[:])
		r.hash.Write(p.Data)
		sum.payload += len(p.Data)
	}
	stats := r.server.Stats()
	sum.stages, sum.clients = r.watch.take(), len(r.peers)
	sum.changes = stats.Changed + stats.Unseen
	sum.updates = stats.Updates
	sum.relevant = stats.Relevant
	sum.limited = stats.Limited
}

func (r *rig) sign(p *pass) { p.sign(r.hash, r.pace) }

// play runs one slice of ticks, and adds them to a pass.
func (r *rig) play(ticks []source.Tick, slice int, to *pass) error {
	if r.pace != nil {
		r.pace.start()
	}
	for i := range ticks {
		row := results.Tick{Slice: slice, Tick: r.tick, Warmup: r.tick < r.job.Warmup}
		if r.probe.Tick != nil {
			r.probe.Tick(row.Tick, row.Warmup)
		}
		r.cpu.begin()
		err := r.playTick(&ticks[i], row, to)
		if to.phase(row).cpu += r.cpu.end(); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) playTick(t *source.Tick, row results.Tick, to *pass) error {
	sum, err := r.step(t)
	if err != nil {
		return failed(r.variant, "tick %d: %w", row.Tick, err)
	}
	to.add(row, sum)
	if r.probe.Played != nil {
		r.probe.Played(t, r.applier)
	}
	if err := r.audit.observe(r, t, to); err != nil {
		return err
	}
	r.rest()
	return nil
}

// rest waits out the tick, if it runs in real time.
func (r *rig) rest() {
	if r.job.realTime() {
		r.pace.wait(r.job.at(1))
	} else if r.pace != nil {
		r.pace.wait(r.job.at(2))
	}
}

func without[T comparable](list []T, v T) []T {
	return slices.DeleteFunc(list, func(x T) bool { return x == v })
}
