package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/predict"
)

// world is the rules that only the server runs.
type world struct {
	*game
	server  *replication.Server
	players map[replication.ConnID]player
	maps    int // played so far
}

type player struct {
	*Pawn
	handle, weapon replication.Handle
}

func newWorld() (*world, error) {
	g, err := newGame()
	if err != nil {
		return nil, err
	}
	server, err := replication.NewServer(&g.registry, replication.ServerOptions{TickRate: tickRate})
	return &world{game: g, server: server, players: map[replication.ConnID]player{}}, err
}

// must is for errors that only a bug here could cause, such as a stale handle. No player can.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// changeMap travels to the next map, with the players' pawns.
func (w *world) changeMap() {
	w.level = levels[w.maps%len(levels)]
	w.maps++
	var keep []replication.Handle
	for _, p := range w.players {
		keep = append(keep, p.handle)
		w.respawn(p)
		w.refill(p)
	}
	must(w.server.Travel(w.level.name, keep...))
	for i, at := range w.level.pickups {
		_, err := w.pickups.Place(w.server, uint32(i+1), Pickup{Position: at}, replication.SpawnOptions{})
		must(err)
	}
	fmt.Printf("the map is %s\n", w.level.name)
}

func (w *world) respawn(p player) {
	p.Position, p.Velocity = scale(heading(rand.Float32()*360), w.level.half*0.8), vec{}
	p.Health = 100
	p.Spawns++
	must(w.server.MarkDirty(p.handle))
}

func (w *world) refill(p player) {
	weapon, err := w.weapons.Edit(w.server, p.weapon)
	must(err)
	weapon.Ammo = fullAmmo
}

// drive is the server's step: the shared one, and the shots that it fires.
func (w *world) drive(f *predict.Frame, p *Pawn, in Input) {
	if w.step(f, p, in) {
		_, shot, err := w.shots.Spawn(w.server, replication.SpawnOptions{})
		must(err)
		*shot = Shot{Position: p.Position, Shooter: f.Object, velocity: scale(heading(p.Aim), shotSpeed)}
	}
}

// update is one tick of everything that no input drives.
func (w *world) update() {
	for h, shot := range w.shots.EditAll(w.server) {
		shot.Position = add(shot.Position, scale(shot.velocity, 1.0/tickRate))
		if w.strike(shot) || length(shot.Position) > 1.5*w.level.half {
			must(w.server.Destroy(h))
		}
	}
	for conn, p := range w.players {
		// It fails for a player who has just been kicked, and has yet to leave.
		_ = w.server.SetViews(conn, replication.View{Position: replication.Vec3{X: p.Position.X, Y: p.Position.Y}})
		for h, pickup := range w.pickups.All(w.server) {
			if !pickup.Taken && length(sub(pickup.Position, p.Position)) < 1 {
				pickup.Taken = true
				must(w.server.Flush(h))
				w.refill(p)
				fmt.Printf("%s took a pickup\n", p.Name)
			}
		}
	}
}

// strike reports whether a shot has hit a pawn.
func (w *world) strike(shot *Shot) bool {
	for _, p := range w.players {
		if p.handle == shot.Shooter || length(sub(p.Position, shot.Position)) > 1 {
			continue
		}
		p.Health -= 25
		p.Velocity = scale(shot.velocity, 0.3) // No client can predict this push, so its owner is corrected.
		must(w.server.MarkDirty(p.handle))
		must(w.hit.Send(w.server, p.handle, Hit{By: shot.Shooter}))
		if p.Health <= 0 {
			fmt.Printf("%s is down\n", p.Name)
			w.respawn(p)
		}
		return true
	}
	return false
}
