package measure

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/replbench/replbench/internal/quality"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// peer is a player and its client. Conn is zero until the server has connected it.
type peer = quality.Viewer

// clientSet is the clients of a rig.
type clientSet struct {
	peers  []*peer  // in order of Player
	hellos [][]byte // of those who join in this tick

	level     source.Level
	travelled bool
	// loaded counts the level's objects that each client has. One in an older world has no entry.
	loaded  map[source.Player]int
	loadErr error
	tornOff []netid.Handle
}

// peer returns a connected player, or nil.
func (a *clientSet) peer(player source.Player) *peer {
	i, ok := slices.BinarySearchFunc(a.peers, player, func(p *peer, want source.Player) int {
		return cmp.Compare(p.Player, want)
	})
	if ok {
		return a.peers[i]
	}
	return nil
}

// comeAndGo drops the clients of the players who leave, and makes those of the players who join.
func (r *rig) comeAndGo(t *source.Tick) (joining []*peer, err error) {
	r.level.Update(t)
	if r.loaded == nil || slices.ContainsFunc(t.Ops, isTravel) {
		r.loaded, r.travelled = map[source.Player]int{}, slices.ContainsFunc(t.Ops, isTravel)
	}
	for _, player := range t.Left {
		if p := r.peer(player); p != nil {
			r.net.leave(p)
			r.peers = without(r.peers, p)
			delete(r.loaded, player)
		}
	}
	stay := len(r.peers)
	for _, player := range t.Joined {
		if !slices.Contains(t.Left, player) {
			r.peers = append(r.peers, r.newPeer(player))
		}
	}
	for _, p := range r.peers {
		r.load(p)
	}
	r.hellos = r.hellos[:0]
	for _, p := range r.peers[stay:] {
		r.hellos = append(r.hellos, slices.Clone(p.Client.Packet()))
	}
	return r.peers[stay:], r.loadErr
}

func isTravel(op source.Op) bool { return op.Code == observe.OpTravel }

func (r *rig) newPeer(player source.Player) *peer {
	p := &peer{Player: player}
	p.Client = replication.NewClient(r.schema.Registry, replication.ClientOptions{
		OnRemove: func(h netid.Handle, _ replication.Record, why netid.Reason) {
			if why == netid.TornOff {
				r.tornOff = append(r.tornOff, h)
			}
		},
		OnTravel: func(string) bool {
			r.loaded[player] = 0
			r.load(p)
			return true
		},
	})
	if !r.travelled {
		r.loaded[player] = 0
	}
	return p
}

// load gives a client in the current world the level's objects that it lacks.
func (a *clientSet) load(p *peer) {
	if from, current := a.loaded[p.Player]; current && a.loadErr == nil {
		a.loaded[p.Player], a.loadErr = a.level.Load(p.Client, from)
	}
}

// runClients is the clients' half of a tick: each applies what has arrived, makes its calls and answers.
func (r *rig) runClients(now time.Duration, t *source.Tick, sum *tally) error {
	if r.remote != nil {
		return r.remote.runClients(sum)
	}
	start := r.watch.now()
	for _, p := range r.peers {
		if err := r.net.deliver(now, p); err != nil {
			return fmt.Errorf("client %d: %w", p.Player-1, err)
		}
		p.Client.Apply()
		for _, h := range r.tornOff {
			_ = p.Client.Release(h) // one that is still held fails the convergence check
		}
		r.tornOff = r.tornOff[:0]
	}
	sum.clientTime = r.watch.now() - start
	for i := range t.Uplink {
		if p := r.peer(t.Uplink[i].Player); p != nil {
			if err := r.applier.Send(p.Client, t, &t.Uplink[i]); err != nil {
				return fmt.Errorf("client %d: %w", p.Player-1, err)
			}
		}
	}
	for _, p := range r.peers {
		r.net.reply(now, p)
	}
	return r.loadErr
}
