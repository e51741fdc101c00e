package game

import "github.com/replbench/replbench/replication/predict"

// Speeds are in metres a second, and cooldowns in ticks.
const (
	runSpeed    = 7
	rocketSpeed = 20
	kickSpeed   = 12

	rocketCooldown = 12
	laserCooldown  = 24
)

// Step runs one input, on the server and on the pawn's own client, and reports whether it fired the laser.
func (g *Game) Step(f *predict.Frame, p *Pawn, in Input) (laser bool) {
	move := Scale(in.Move, runSpeed/max(Length(in.Move), 1))
	p.Velocity = Add(p.Velocity, Scale(Sub(move, p.Velocity), 0.25))
	p.Position = g.inside(Add(p.Position, Scale(p.Velocity, 1.0/TickRate)))
	p.Aim = in.Aim

	for _, ball := range g.ball.All(f) {
		away := Sub(ball.Position, p.Position)
		if distance := Length(away); distance > 0 && distance < PawnRadius+BallRadius {
			ball.Velocity = Scale(away, kickSpeed/distance)
		}
	}

	w := g.weapon.Of(f)
	if w == nil {
		return false
	}
	w.Cooldown = max(w.Cooldown-1, 0)
	switch {
	case w.Cooldown > 0:
	case in.Laser:
		w.Cooldown = laserCooldown
		return true
	case in.Rocket && w.Ammo > 0:
		w.Ammo--
		w.Cooldown = rocketCooldown
		rocket := Rocket{Position: p.Position, Velocity: Scale(Heading(p.Aim), rocketSpeed), Shooter: f.Object}
		_ = g.rocket.Spawn(f, rocket) // It fails only on a server with two million objects.
	}
	return false
}

func fly(_ *predict.Frame, r *Rocket) { r.Position = Add(r.Position, Scale(r.Velocity, 1.0/TickRate)) }

// roll moves the ball, which slows down and bounces off the walls.
func (g *Game) roll(_ *predict.Frame, b *Ball) {
	b.Velocity = Scale(b.Velocity, 0.96)
	if Length(b.Velocity) < 0.3 {
		b.Velocity = Vec{}
	}
	free := Add(b.Position, Scale(b.Velocity, 1.0/TickRate))
	b.Position = g.inside(free)
	if b.Position.X != free.X {
		b.Velocity.X = -b.Velocity.X
	}
	if b.Position.Y != free.Y {
		b.Velocity.Y = -b.Velocity.Y
	}
}

// inside returns the nearest point of the map.
func (g *Game) inside(v Vec) Vec {
	half := g.Level.Half
	return Vec{X: min(max(v.X, -half), half), Y: min(max(v.Y, -half), half)}
}
