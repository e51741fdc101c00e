package measure

import (
	"maps"
	"slices"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/observe"
)

// ledger follows the traffic of each client through an audit.
type ledger map[source.Player]*account

type account struct {
	last         observe.ConnStats
	join, steady usage
}

// usage is one client's traffic in one phase.
type usage struct {
	ticks, bytes, packets uint64
	// lost counts the losses that the client reported, and reported the packets that its
	// reports were about. Those were sent a round trip earlier.
	lost, reported uint64
}

// in returns the usage of the phase that holds a tick.
func (a *account) in(job *Job, tick int) *usage {
	if tick < job.Warmup {
		return &a.join
	}
	return &a.steady
}

// observe takes in the tick that the rig has just played.
func (l ledger) observe(r *rig) error {
	tick := r.tick - 1
	reportedIn := tick + 2*r.job.lag() + 1
	for _, p := range r.peers {
		now, err := r.server.ConnStats(p.Conn)
		if err != nil {
			return err
		}
		if l[p.Player] == nil {
			l[p.Player] = new(account)
		}
		a := l[p.Player]
		u := a.in(r.job, tick)
		u.ticks++
		u.bytes += now.Bytes - a.last.Bytes
		u.packets += now.Packets - a.last.Packets
		u.lost += now.Lost - a.last.Lost
		if reportedIn < r.job.Warmup+r.job.Ticks {
			a.in(r.job, reportedIn).reported += now.Packets - a.last.Packets
		}
		a.last = now
	}
	return nil
}

// addLoss puts the effective loss among the values, if any packet's fate is known.
func (u *usage) addLoss(values map[string]float64) {
	if u.reported > 0 {
		values[results.Loss] = min(100*float64(u.lost)/float64(u.reported), 100)
	}
}

// addTo gives a finished pass its effective loss, and each of its clients its traffic.
func (l ledger) addTo(p *pass, job *Job) {
	var join, steady usage
	for _, a := range l {
		join.lost, join.reported = join.lost+a.join.lost, join.reported+a.join.reported
		steady.lost, steady.reported = steady.lost+a.steady.lost, steady.reported+a.steady.reported
	}
	if job.Warmup > 0 {
		join.addLoss(p.join.found)
	}
	steady.addLoss(p.steady.found)

	metered := map[int]map[string]float64{}
	for _, c := range p.quality.Clients {
		metered[c.ID] = c.Values
	}
	p.quality.Clients = nil
	for _, player := range slices.Sorted(maps.Keys(l)) {
		u := l[player].steady
		if u.ticks == 0 {
			continue
		}
		c := results.Client{ID: int(player) - 1, Values: map[string]float64{}}
		maps.Copy(c.Values, metered[c.ID])
		c.Values[results.Payload] = float64(u.bytes) / float64(u.ticks)
		if !job.realTime() { // A real transport adds bytes of its own, which it does not count by client.
			c.Values[results.Wire] = float64(u.bytes+headerBytes*u.packets) / float64(u.ticks)
		}
		u.addLoss(c.Values)
		p.quality.Clients = append(p.quality.Clients, c)
	}
}
