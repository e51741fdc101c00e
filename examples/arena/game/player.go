package game

import (
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/predict"
)

// Player is a viewer that also drives a pawn. A bot and the browser's page are both one.
type Player struct {
	*Viewer
	own *predict.Client[Pawn, Input]
	// laser keeps a press for the next tick, when prediction did not take its input.
	laser bool
}

// NewPlayer returns a player whose client is ready to dial.
func NewPlayer(g *Game, newClient ClientMaker, say func(string)) (*Player, error) {
	v, err := NewViewer(g, newClient, say)
	if err != nil {
		return nil, err
	}
	step := func(f *predict.Frame, p *Pawn, in Input) { g.Step(f, p, in) }
	// A rocket's push is about a metre, and is smoothed. A correction past Snap is a respawn, and is a cut.
	own, err := predict.NewClient(v.Client, g.Model, step, predict.ClientOptions[Pawn]{Snap: 3})
	return &Player{Viewer: v, own: own}, err
}

// Stats counts the player's predictions.
func (p *Player) Stats() predict.ClientStats { return p.own.Stats() }

// pawn returns the player's own pawn, or zero while it has none.
func (p *Player) pawn() replication.Handle {
	for h := range p.Pawns.All(p.Client) {
		if p.Client.Role(h) == netid.RoleAutonomous {
			return h
		}
	}
	return 0
}

// Act gives the player's pawn the input of one tick. Call it before the next Update,
// so that the laser is judged against the scene that the player aimed by.
func (p *Player) Act(in Input) error {
	h := p.pawn()
	me, _ := p.own.Get(h)
	if me == nil {
		return nil
	}
	in.Laser = in.Laser || p.laser
	if in.Laser {
		in.Sight = p.clock.Sight(ViewFrom(me.Position, in.Aim))
	}
	taken, err := p.own.Step(h, in)
	p.laser = in.Laser && !taken
	return err
}

// Scene is the viewer's, with the player's pawn, its rockets and the ball as they are predicted.
func (p *Player) Scene() Scene {
	s := p.Viewer.Scene()
	me, frame := p.own.Drawn(p.pawn())
	if me == nil {
		return s
	}
	s.Me = new(*me)
	if w := p.weapon.Of(frame); w != nil {
		s.Ammo = w.Ammo
	}
	for _, r := range p.rocket.All(frame) {
		s.Rockets = append(s.Rockets, r.Position)
	}
	s.Balls = nil
	for _, b := range p.ball.All(frame) {
		s.Balls = append(s.Balls, b.Position)
	}
	return s
}
