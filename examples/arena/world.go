package main

import (
	"github.com/replbench/replbench/examples/arena/game"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/predict"
)

const (
	damage     = 25
	laserRange = 25
)

// world is the rules that only the server runs. It knows nothing of transports.
type world struct {
	*game.Game
	server  *replication.Server
	inputs  *predict.Server[game.Pawn, game.Input]
	history *predict.History[game.Pawn]
	say     func(format string, args ...any)

	players []*player // in order of joining
	maps    int       // played so far
	tape    *tape     // nil unless the match is being recorded

	spawnAngle float32 // in degrees from the centre of the map
}

// newWorld starts the first map on a new server.
func newWorld(g *game.Game, server *replication.Server, say func(format string, args ...any)) (*world, error) {
	w := &world{Game: g, server: server, say: say}
	var err error
	if w.inputs, err = predict.NewServer(server, g.Model, w.drive, predict.ServerOptions{}); err != nil {
		return nil, err
	}
	rewind := predict.HistoryOptions[game.Pawn]{Teleported: game.Teleported}
	if w.history, err = predict.NewHistory(server, &g.Registry, g.Pawns, rewind); err != nil {
		return nil, err
	}
	w.changeMap()
	return w, nil
}

// must is for errors that only a bug here could cause, such as a stale handle. No player can.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// changeMap travels to the next map, with the players' pawns.
func (w *world) changeMap() {
	w.Level = game.Levels[w.maps%len(game.Levels)]
	w.maps++
	var keep []replication.Handle
	for _, p := range w.players {
		keep = append(keep, p.handle)
		w.respawn(p)
		w.refill(p)
	}
	must(w.server.Travel(w.Level.Name, keep...))
	for i, at := range w.Level.Pickups {
		_, err := w.Pickups.Place(w.server, uint32(i+1), game.Pickup{Position: at}, replication.SpawnOptions{})
		must(err)
	}
	_, ball, err := w.Balls.Spawn(w.server, replication.SpawnOptions{})
	must(err)
	ball.Position = game.Vec{X: 3}
	w.say("the map is %s", w.Level.Name)
}

func (w *world) respawn(p *player) {
	w.spawnAngle += 137.5 // The golden angle keeps each spawn away from the last few.
	p.Position = game.Scale(game.Heading(w.spawnAngle), w.Level.Half*0.8)
	p.Velocity = game.Vec{}
	p.Health = 100
	p.Spawns++
	must(w.server.MarkDirty(p.handle))
}

func (w *world) refill(p *player) {
	weapon, err := w.Weapons.Edit(w.server, p.weapon)
	must(err)
	weapon.Ammo = game.FullAmmo
}

// update is the game's part of a tick, between receiving and the server's Tick.
func (w *world) update() {
	w.history.Record() // Nothing has moved since the last Tick, so this is the state that it sent.
	w.inputs.Step()
	for h, rocket := range w.Rockets.All(w.server) {
		if w.explode(rocket) || game.Length(rocket.Position) > 1.5*w.Level.Half {
			must(w.server.Destroy(h))
		}
	}
	for _, p := range w.players {
		w.collect(p)
		// These fail for a player who is away, or who has been kicked and has yet to leave.
		_ = w.server.SetViews(p.conn, game.ViewFrom(p.Position, p.Aim))
		if stats, err := w.server.ConnStats(p.conn); err == nil {
			p.Loss = float32(stats.Loss)
		}
	}
	w.dismissAbsent()
}

// drive is the server's step: the shared one, and the laser that it fires.
func (w *world) drive(f *predict.Frame, p *game.Pawn, in game.Input) {
	if !w.Step(f, p, in) {
		return
	}
	// The beam is judged against the pawns where the shooter drew them, and not where they are now.
	forward := game.Heading(p.Aim)
	reach := float32(laserRange)
	var victim *player
	for h, seen := range w.history.Seen(in.Sight) {
		to := game.Sub(seen.Position, p.Position)
		along := game.Dot(to, forward)
		miss := game.Length(game.Sub(to, game.Scale(forward, along)))
		other := w.playerOf(h)
		alive := other != nil && other.Spawns == seen.Spawns
		if h != f.Object && alive && along > 0 && along < reach && miss < game.PawnRadius {
			victim, reach = other, along
		}
	}
	must(w.Beam.Send(w.server, f.Object, game.Beam{To: game.Add(p.Position, game.Scale(forward, reach))}))
	if victim != nil {
		w.hurt(victim, f.Object, "laser")
	}
}

// explode reports whether a rocket has hit a pawn.
func (w *world) explode(rocket *game.Rocket) bool {
	for _, p := range w.players {
		if p.handle != rocket.Shooter && game.Length(game.Sub(p.Position, rocket.Position)) < 1 {
			p.Velocity = game.Scale(rocket.Velocity, 0.4) // No client can predict this push, so its owner is corrected.
			w.hurt(p, rocket.Shooter, "rocket")
			return true
		}
	}
	return false
}

func (w *world) hurt(victim *player, by replication.Handle, weapon string) {
	victim.Health -= damage
	must(w.server.MarkDirty(victim.handle))
	must(w.Hit.Send(w.server, victim.handle, game.Hit{By: by}))
	shooter := w.playerOf(by)
	if shooter != nil {
		w.say("%s hit %s with a %s", shooter.Name, victim.Name, weapon)
	}
	if victim.Health > 0 {
		return
	}
	w.say("%s is down", victim.Name)
	w.respawn(victim)
	w.refill(victim)
	if shooter != nil {
		shooter.Kills++
		must(w.server.MarkDirty(by))
	}
}

func (w *world) collect(p *player) {
	for h, pickup := range w.Pickups.All(w.server) {
		if !pickup.Taken && game.Length(game.Sub(pickup.Position, p.Position)) < 1 {
			pickup.Taken = true
			must(w.server.Flush(h))
			w.refill(p)
			w.say("%s took a pickup", p.Name)
		}
	}
}
