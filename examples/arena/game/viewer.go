package game

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/predict"
)

// beamTime is how long a laser's beam is drawn.
const beamTime = 200 * time.Millisecond

// Viewer draws a match, live or from a recording.
type Viewer struct {
	*Game
	Client *replication.Client
	// Err is the first failure in a callback.
	Err error

	say     func(line string)
	clock   *predict.Clock
	pawns   *predict.Interpolator[Pawn]
	rockets *predict.Interpolator[Rocket]
	balls   *predict.Interpolator[Ball]

	now   time.Duration
	beams []beam
}

type beam struct {
	Line
	fired time.Duration
}

// Line is a laser's beam.
type Line struct{ From, To Vec }

// Scene is what to draw in one frame.
type Scene struct {
	Half float32 // of the map's side
	// Me is the player's own pawn, or nil. Ammo is that of its weapon.
	Me   *Pawn
	Ammo int

	Others                  []Pawn
	Rockets, Balls, Pickups []Vec
	Beams                   []Line
}

// ClientMaker is Game.NewClient, or in a test the harness's way of making a client.
type ClientMaker func(replication.ClientOptions) *replication.Client

// NewClient makes a client for the game.
func (g *Game) NewClient(o replication.ClientOptions) *replication.Client {
	return replication.NewClient(&g.Registry, o)
}

// NewViewer returns a viewer with a new client. It tells what it sees to say.
func NewViewer(g *Game, newClient ClientMaker, say func(string)) (*Viewer, error) {
	v := &Viewer{Game: g, say: say}
	r := &g.Registry
	v.Client = newClient(replication.ClientOptions{OnTravel: v.load})
	var err error
	if v.clock, err = predict.NewClock(v.Client, predict.ClockOptions{}); err != nil {
		return nil, err
	}
	var errs [3]error
	pawns := predict.InterpolatorOptions[Pawn]{Teleported: Teleported}
	v.pawns, errs[0] = predict.NewInterpolator(v.clock, r, g.Pawns, pawns)
	v.rockets, errs[1] = predict.NewInterpolator(v.clock, r, g.Rockets, predict.InterpolatorOptions[Rocket]{})
	v.balls, errs[2] = predict.NewInterpolator(v.clock, r, g.Balls, predict.InterpolatorOptions[Ball]{})
	return v, errors.Join(errors.Join(errs[:]...), v.narrate())
}

// load builds the map that the server names, on joining and at each change.
func (v *Viewer) load(name string) (loaded bool) {
	i := slices.IndexFunc(Levels, func(l Level) bool { return l.Name == name })
	if i < 0 {
		v.Err = fmt.Errorf("the server plays the map %q, which this build lacks", name)
		return false
	}
	v.Level = Levels[i]
	for i, at := range v.Level.Pickups {
		_, err := v.Pickups.Load(v.Client, uint32(i+1), Pickup{Position: at})
		v.Err = errors.Join(v.Err, err)
	}
	v.say("loaded " + name)
	return true
}

func (v *Viewer) narrate() error {
	return errors.Join(
		v.Pawns.OnSpawn(v.Client, func(h replication.Handle, p *Pawn) {
			if !v.Client.Owns(h) {
				v.say("sees " + p.Name)
			}
		}),
		v.Pawns.OnRemove(v.Client, func(_ replication.Handle, p *Pawn, why replication.Reason) {
			v.say(fmt.Sprintf("lost sight of %s: %v", p.Name, why))
		}),
		v.Pickups.Notify(v.Client, "Taken", func(_ replication.Handle, p *Pickup) {
			v.say(fmt.Sprintf("sees that the pickup at %g,%g is gone", p.Position.X, p.Position.Y))
		}),
		// These two wait until their pawn is drawn as it was then, or a beam would start ahead of its shooter.
		predict.HandleDrawn(v.clock, &v.Registry, v.Hit, func(info replication.CallInfo, hit *Hit) {
			victim := v.pawns.Get(info.Object)
			if victim != nil && v.Client.Owns(hit.By) {
				v.say("hit " + victim.Name)
			}
		}),
		predict.HandleDrawn(v.clock, &v.Registry, v.Beam, func(info replication.CallInfo, b *Beam) {
			if shooter := v.pawns.Get(info.Object); shooter != nil {
				v.beams = append(v.beams, beam{Line{shooter.Position, b.To}, v.now})
			}
		}))
}

// Update brings the picture to a moment, counted from any origin. Call it after the client has been given packets.
func (v *Viewer) Update(now time.Duration) {
	v.now = now
	v.Client.Apply()
	v.clock.Update(now)
	v.beams = slices.DeleteFunc(v.beams, func(b beam) bool { return now-b.fired > beamTime })
}

// Scene returns the match with everything interpolated, which is a little in the past.
func (v *Viewer) Scene() Scene {
	s := Scene{Half: v.Level.Half}
	for _, p := range v.pawns.All() {
		s.Others = append(s.Others, *p)
	}
	for _, r := range v.rockets.All() {
		if !v.Client.Owns(r.Shooter) {
			s.Rockets = append(s.Rockets, r.Position)
		}
	}
	for _, b := range v.balls.All() {
		s.Balls = append(s.Balls, b.Position)
	}
	for _, p := range v.Pickups.All(v.Client) {
		if !p.Taken {
			s.Pickups = append(s.Pickups, p.Position)
		}
	}
	for _, b := range v.beams {
		s.Beams = append(s.Beams, b.Line)
	}
	return s
}
