package main

import (
	"slices"

	"github.com/replbench/replbench/examples/arena/game"
	"github.com/replbench/replbench/replication"
)

// graceTicks is how long a pawn waits for its player to come back.
const graceTicks = 5 * game.TickRate

// player is a person in a match, who may outlast several connections.
type player struct {
	*game.Pawn
	handle, weapon replication.Handle
	// conn is zero while the player is away, as it has been for so many ticks.
	conn replication.ConnID
	away int
}

func (w *world) find(is func(*player) bool) *player {
	if i := slices.IndexFunc(w.players, is); i >= 0 {
		return w.players[i]
	}
	return nil
}

func (w *world) playerOf(pawn replication.Handle) *player {
	return w.find(func(p *player) bool { return p.handle == pawn })
}

func (w *world) playerNamed(name string) *player {
	return w.find(func(p *player) bool { return p.Name == name })
}

// join gives a connection the pawn that its player left behind, or else a new one.
func (w *world) join(conn replication.ConnID, name, transport string) {
	if p := w.playerNamed(name); p != nil {
		p.conn, p.away = conn, 0
		must(w.server.SetOwnerConn(p.handle, conn))
		w.say("%s is back over %s, with %d health", name, transport, p.Health)
		return
	}
	h, pawn, err := w.Pawns.Spawn(w.server, replication.SpawnOptions{Conn: conn})
	must(err)
	weapon, _, err := w.Weapons.Spawn(w.server, replication.SpawnOptions{Root: h})
	must(err)
	pawn.Name = name
	p := &player{Pawn: pawn, handle: h, weapon: weapon, conn: conn}
	w.players = append(w.players, p)
	w.respawn(p)
	w.say("%s joined over %s", name, transport)
}

// leave keeps the player's pawn for now.
func (w *world) leave(conn replication.ConnID, reason error) {
	p := w.find(func(p *player) bool { return p.conn == conn })
	if p == nil {
		w.say("a player did not get in: %v", reason)
		return
	}
	p.conn = 0
	stats, _ := w.server.ConnStats(conn) // It answers inside OnLeave.
	w.say("%s left: %v (ping %d ms, loss %.0f%%)", p.Name, reason, stats.RTT.Milliseconds(), 100*stats.Loss)
}

// dismissAbsent removes the pawns whose players have not come back.
func (w *world) dismissAbsent() {
	w.players = slices.DeleteFunc(w.players, func(p *player) bool {
		if p.conn != 0 {
			return false
		}
		p.away++
		if p.away < graceTicks {
			return false
		}
		must(w.server.Destroy(p.handle))
		return true
	})
}
