// Package game is what the arena's server and all its clients share: the classes, the
// steps that both sides run, and a player's side of a match. Lengths are in metres.
package game

import (
	"errors"
	"fmt"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
)

const (
	// Protocol changes only with a patch that must turn away every older client.
	// One that just adds to the classes marks what it adds with `since`.
	Protocol = "arena 2"

	TickRate = 30
	Tick     = time.Second / TickRate

	FullAmmo = 6
	MaxName  = 16

	PawnRadius = 0.6
	BallRadius = 0.8
)

// Pawn is a player's body.
type Pawn struct {
	predict.Stamp
	Position Vec     `net:"position,min=-50,max=50,precision=0.01"`
	Velocity Vec     `net:"min=-20,max=20,precision=0.01"`
	Aim      float32 `net:"angle,bits=10"`
	Spawns   uint8   // counts teleports, across which nobody should see it slide
	Name     string  `net:"maxlen=16"`

	// Only the server changes these, so they are left out of prediction and cause no correction.
	Health int     `net:"min=0,max=100,default=100" predict:"-"`
	Loss   float32 `net:"min=0,max=1,precision=0.01,cond=OwnerOnly" predict:"-"`
	// Kills came with the first patch. A client from before it still joins, and is never sent this.
	Kills int `net:"min=0,max=999,since=1" predict:"-"`
}

// String tells a pawn in words.
func (p *Pawn) String() string {
	at := p.Position
	return fmt.Sprintf("%s at %.2f,%.2f with %d health and %d kills", p.Name, at.X, at.Y, p.Health, p.Kills)
}

// Teleported reports whether a pawn has respawned between two states.
func Teleported(prev, cur *Pawn) bool { return prev.Spawns != cur.Spawns }

// Weapon is a subobject of a Pawn, predicted with it.
type Weapon struct {
	predict.Stamp
	Ammo     int `net:"min=0,max=6,default=6,cond=OwnerOnly"`
	Cooldown int `net:"min=0,max=30,cond=OwnerOnly"`
}

// Rocket flies until it hits a pawn or has left the map. Its shooter sees it before the server has spawned it.
type Rocket struct {
	predict.Origin
	Position Vec `net:"position,min=-50,max=50,precision=0.01"`
	Velocity Vec `net:"min=-30,max=30,precision=0.01"`
	Shooter  replication.Handle
}

// Ball belongs to nobody, and every client predicts it, so that a kick shows at once.
type Ball struct {
	Position Vec `net:"position,min=-50,max=50,precision=0.01"`
	Velocity Vec `net:"min=-20,max=20,precision=0.01"`
}

// Pickup refills a weapon, once. It is part of the map, so only its being taken is ever sent.
type Pickup struct {
	Position Vec `net:"position,min=-50,max=50,precision=0.01"`
	Taken    bool
}

// Input is one tick of a player's controls.
type Input struct {
	Move Vec     `net:"min=-1,max=1,precision=0.05"`
	Aim  float32 `net:"angle,bits=10"`
	// Rocket is a held button, so it may be repeated in place of a lost input. Laser is one press, and may not.
	Rocket bool
	Laser  bool `predict:"once"`
	// Sight is what the player saw while firing the laser, which hits at once.
	Sight predict.Sight `predict:"once"`
}

// Hit is a cosmetic multicast on the pawn that was hit.
type Hit struct{ By replication.Handle }

// Beam is a cosmetic multicast on the pawn that fired its laser.
type Beam struct {
	To Vec `net:"min=-50,max=50,precision=0.1"`
}

// Level is a square map.
type Level struct {
	Name    string
	Half    float32 // of its side
	Pickups []Vec
}

// Levels are played in turn.
var Levels = []Level{
	{"yard", 12, []Vec{{X: 0, Y: 0}, {X: 8, Y: 8}, {X: -8, Y: 8}, {X: 8, Y: -8}, {X: -8, Y: -8}}},
	{"docks", 18, []Vec{{X: 0, Y: 4}, {X: 0, Y: -4}, {X: 14, Y: 0}, {X: -14, Y: 0}, {X: 9, Y: 12}, {X: -9, Y: -12}}},
}

// Game is the schema, and the map that this side has loaded.
type Game struct {
	Registry replication.Registry
	Pawns    *replication.Class[Pawn]
	Weapons  *replication.Class[Weapon]
	Rockets  *replication.Class[Rocket]
	Balls    *replication.Class[Ball]
	Pickups  *replication.Class[Pickup]
	Hit      *replication.Call[Hit]
	Beam     *replication.Call[Beam]

	Model  *predict.Model[Pawn, Input]
	weapon *predict.Part[Weapon]
	rocket *predict.Prop[Rocket]
	ball   *predict.Prop[Ball]

	Level Level
}

// New registers the game. Unpatched stands in for a build from before the first patch.
func New(unpatched bool) (*Game, error) {
	g := new(Game)
	r := &g.Registry
	pawn := replication.ClassOptions{Autonomous: true, Priority: priority.Flat{}}
	if unpatched {
		pawn.Variant = schema.Variant{"Kills": "-"}
	}
	multicast := replication.CallOptions{Direction: schema.Multicast}
	var errs [7]error
	g.Pawns, errs[0] = replication.Register[Pawn](r, pawn)
	g.Weapons, errs[1] = replication.Register[Weapon](r, replication.ClassOptions{})
	g.Rockets, errs[2] = replication.Register[Rocket](r, replication.ClassOptions{})
	g.Balls, errs[3] = replication.Register[Ball](r, replication.ClassOptions{Priority: priority.Flat{}})
	g.Pickups, errs[4] = replication.Register[Pickup](r, replication.ClassOptions{Dormant: true})
	g.Hit, errs[5] = replication.RegisterCall[Hit](r, multicast)
	g.Beam, errs[6] = replication.RegisterCall[Beam](r, multicast)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return g, g.registerPrediction()
}

func (g *Game) registerPrediction() (err error) {
	if g.Model, err = predict.Register[Input](&g.Registry, g.Pawns); err != nil {
		return err
	}
	var errs [3]error
	g.weapon, errs[0] = predict.AddPart(g.Model, g.Weapons)
	g.ball, errs[1] = predict.AddProp(g.Model, g.Balls, predict.PropOptions[Ball]{Step: g.roll})
	g.rocket, errs[2] = predict.AddProp(g.Model, g.Rockets, predict.PropOptions[Rocket]{
		Step: fly,
		// Another player's rocket is interpolated, so that it leaves that player where it is drawn.
		Choose: func(replication.Handle, *Rocket) bool { return false },
	})
	return errors.Join(errs[:]...)
}
