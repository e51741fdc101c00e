package main

import (
	"errors"
	"math"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
)

// This file is what the server and the bots share. Lengths are in metres.

const (
	version  = "arena 1"
	tickRate = 30
	tick     = time.Second / tickRate

	runSpeed  = 7 // a second
	shotSpeed = 30
	fullAmmo  = 6
	maxName   = 16
)

type vec = replication.Vec2

// Pawn is a player's body.
type Pawn struct {
	predict.Stamp
	Position vec     `net:"position,min=-50,max=50,precision=0.01"`
	Velocity vec     `net:"min=-20,max=20,precision=0.01"`
	Aim      float32 `net:"angle,bits=10"`
	Health   int     `net:"min=0,max=100,default=100"`
	Spawns   uint8   // counts teleports, across which nobody should see it slide
	Name     string  `net:"maxlen=16"`
}

// Weapon is a subobject of a Pawn, predicted with it.
type Weapon struct {
	predict.Stamp
	Ammo     int `net:"min=0,max=6,default=6,cond=OwnerOnly"`
	Cooldown int `net:"min=0,max=15,cond=OwnerOnly"`
}

// Shot flies until it hits a pawn or a wall.
type Shot struct {
	Position vec `net:"position,min=-50,max=50,precision=0.01"`
	Shooter  replication.Handle
	velocity vec `net:"-"`
}

// Pickup refills a weapon, once. It is part of the map, so only its being taken is ever sent.
type Pickup struct {
	Position vec `net:"position,min=-50,max=50,precision=0.01"`
	Taken    bool
}

// Input is one tick of a player's controls.
type Input struct {
	Move vec     `net:"min=-1,max=1,precision=0.05"`
	Aim  float32 `net:"angle,bits=10"`
	Fire bool
}

// Hit is a cosmetic multicast on the pawn that was hit.
type Hit struct{ By replication.Handle }

// level is a square map.
type level struct {
	name    string
	half    float32 // of its side
	pickups []vec
}

var levels = []level{
	{"yard", 12, []vec{{X: 0, Y: 0}, {X: 8, Y: 8}, {X: -8, Y: 8}, {X: 8, Y: -8}, {X: -8, Y: -8}}},
	{"docks", 18, []vec{{X: 0, Y: 4}, {X: 0, Y: -4}, {X: 14, Y: 0}, {X: -14, Y: 0}, {X: 9, Y: 12}, {X: -9, Y: -12}}},
}

// game is the schema, and the map that this side has loaded.
type game struct {
	registry replication.Registry
	pawns    *replication.Class[Pawn]
	weapons  *replication.Class[Weapon]
	shots    *replication.Class[Shot]
	pickups  *replication.Class[Pickup]
	hit      *replication.Call[Hit]
	model    *predict.Model[Pawn, Input]
	weapon   *predict.Part[Weapon]
	level    level
}

func newGame() (*game, error) {
	g := new(game)
	r := &g.registry
	var errs [5]error
	g.pawns, errs[0] = replication.Register[Pawn](r, replication.ClassOptions{Autonomous: true, Priority: priority.Flat{}})
	g.weapons, errs[1] = replication.Register[Weapon](r, replication.ClassOptions{})
	g.shots, errs[2] = replication.Register[Shot](r, replication.ClassOptions{})
	g.pickups, errs[3] = replication.Register[Pickup](r, replication.ClassOptions{Dormant: true})
	g.hit, errs[4] = replication.RegisterCall[Hit](r, replication.CallOptions{Direction: schema.Multicast})
	err := errors.Join(errs[:]...)
	if err == nil {
		g.model, err = predict.Register[Input](r, g.pawns)
	}
	if err == nil {
		g.weapon, err = predict.AddPart(g.model, g.weapons)
	}
	return g, err
}

// step runs one input, on the server and on the pawn's own client, and reports whether it fired.
func (g *game) step(f *predict.Frame, p *Pawn, in Input) (fired bool) {
	move := scale(in.Move, runSpeed/max(length(in.Move), 1))
	p.Velocity = add(p.Velocity, scale(sub(move, p.Velocity), 0.25))
	p.Position = add(p.Position, scale(p.Velocity, 1.0/tickRate))
	half := g.level.half
	p.Position = vec{X: min(max(p.Position.X, -half), half), Y: min(max(p.Position.Y, -half), half)}
	p.Aim = in.Aim

	w := g.weapon.Of(f)
	if w == nil {
		return false
	}
	if w.Cooldown = max(w.Cooldown-1, 0); !in.Fire || w.Cooldown > 0 || w.Ammo == 0 {
		return false
	}
	w.Ammo, w.Cooldown = w.Ammo-1, 12
	return true
}

func add(a, b vec) vec { return vec{X: a.X + b.X, Y: a.Y + b.Y} }
func sub(a, b vec) vec { return vec{X: a.X - b.X, Y: a.Y - b.Y} }

// scale converts each product, or Go would fuse it with a later sum on some processors and not on others.
func scale(a vec, k float32) vec { return vec{X: float32(a.X * k), Y: float32(a.Y * k)} }

func length(a vec) float32 { return float32(math.Sqrt(float64(float32(a.X*a.X) + float32(a.Y*a.Y)))) }

func heading(degrees float32) vec {
	sin, cos := math.Sincos(float64(degrees) * math.Pi / 180)
	return vec{X: float32(cos), Y: float32(sin)}
}

func bearing(a vec) float32 { return float32(math.Atan2(float64(a.Y), float64(a.X)) * 180 / math.Pi) }
