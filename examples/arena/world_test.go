package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/replbench/replbench/examples/arena/game"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/replicationtest"
)

// rig is the arena's world and its players on the link `mobile`, with no sockets and no clock.
type rig struct {
	*testing.T
	*world
	harness *replicationtest.Harness
	seats   []*seat
	now     time.Duration
	said    []string
}

// seat is a player, and what it does with each scene.
type seat struct {
	*game.Player
	conn  replication.ConnID
	think func(game.Scene) game.Input
	said  []string
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t}
	g, err := game.New(false)
	r.check(err)
	r.harness = replicationtest.New(t, &g.Registry, replication.ServerOptions{TickRate: game.TickRate})
	say := func(format string, args ...any) { r.said = append(r.said, fmt.Sprintf(format, args...)) }
	r.world, err = newWorld(g, r.harness.Server, say)
	r.check(err)
	r.harness.BeforeTick = r.update
	return r
}

// sit adds a player that stands still, and plays until it has settled in.
func (r *rig) sit(name string, unpatched bool) *seat {
	g, err := game.New(unpatched)
	r.check(err)
	s := &seat{think: func(game.Scene) game.Input { return game.Input{} }}
	link, err := netsim.Preset("mobile")
	r.check(err)
	connect := func(o replication.ClientOptions) *replication.Client {
		joined := r.harness.Join(replicationtest.JoinOptions{Client: o, Registry: &g.Registry, Link: link})
		s.conn = joined.Conn
		return joined.Client
	}
	s.Player, err = game.NewPlayer(g, connect, func(line string) { s.said = append(s.said, line) })
	r.check(err)
	r.seats = append(r.seats, s)
	r.join(s.conn, name, "a link")
	r.run(2 * game.TickRate)
	return s
}

func (r *rig) run(ticks int) {
	for range ticks {
		r.harness.Step()
		r.now += game.Tick
		for _, s := range r.seats {
			if s.Client.Err() == nil {
				s.Update(r.now)
				r.check(s.Err)
				r.check(s.Act(s.think(s.Scene())))
			}
		}
	}
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	for tick := 0; !done(); tick++ {
		if tick == 20*game.TickRate {
			r.Fatalf("gave up waiting until %s", what)
		}
		r.run(1)
	}
}

// place moves a pawn, and waits until every client has seen that.
func (r *rig) place(name string, at game.Vec) {
	p := r.playerNamed(name)
	r.respawn(p)
	p.Position = at
	r.run(game.TickRate)
}

// once makes a seat give one input, and then stand still.
func (s *seat) once(in game.Input) {
	s.think = func(game.Scene) game.Input {
		now := in
		in = game.Input{Aim: in.Aim}
		return now
	}
}

func count(lines []string, want string) int {
	return len(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line != want }))
}

// The target runs 2 m while its picture and the shot cross the link, and is 1.2 m wide.
func TestLaserHitsWhatItsPlayerSaw(t *testing.T) {
	r := newRig(t)
	ann, bob := r.sit("ann", false), r.sit("bob", false)
	r.place("ann", game.Vec{X: -10})
	const shots = 20
	for range shots {
		r.place("bob", game.Vec{X: 6, Y: -10})
		bob.think = func(game.Scene) game.Input { return game.Input{Move: game.Vec{Y: 1}} }
		r.run(40)
		scene := ann.Scene()
		aim := game.Bearing(game.Sub(scene.Others[0].Position, scene.Me.Position))
		ann.think = func(game.Scene) game.Input { return game.Input{Aim: aim} }
		r.check(ann.Act(game.Input{Aim: aim, Laser: true}))
		r.run(20)
		bob.once(game.Input{})
	}
	if hits := count(r.said, "ann hit bob with a laser"); hits != shots {
		t.Errorf("%d of %d shots hit", hits, shots)
	}
	if told := count(ann.said, "hit bob"); told < shots*3/4 {
		t.Errorf("the shooter was told of %d hits", told)
	}
}

func TestRocketShowsAtOnceAndOnlyOnce(t *testing.T) {
	r := newRig(t)
	ann := r.sit("ann", false)
	r.place("ann", game.Vec{X: -10, Y: 5})
	ann.once(game.Input{Rocket: true})
	for tick := range 25 {
		r.run(1)
		if rockets := ann.Scene().Rockets; len(rockets) != 1 {
			t.Fatalf("%d ticks after the press the rockets are %v", tick, rockets)
		}
	}
	if stats := ann.Stats(); stats.Matched != 1 || stats.Withdrawn != 0 {
		t.Errorf("the server's rocket was not matched with the client's: %+v", stats)
	}
}

func TestKickMovesTheBallBeforeTheServerKnows(t *testing.T) {
	r := newRig(t)
	ann := r.sit("ann", false)
	r.place("ann", game.Vec{X: 6})
	ann.think = func(game.Scene) game.Input { return game.Input{Move: game.Vec{X: -1}} }
	for tick := 0; ann.Scene().Balls[0].X == 3; tick++ {
		if tick == game.TickRate {
			t.Fatal("the ball has not moved")
		}
		r.run(1)
	}
	for _, ball := range r.Balls.All(r.server) {
		if ball.Position.X != 3 {
			t.Errorf("the server's ball was first, and is at %v", ball.Position)
		}
	}
}

func TestLosingHealthIsNoCorrection(t *testing.T) {
	r := newRig(t)
	ann := r.sit("ann", false)
	r.place("ann", game.Vec{X: -10})
	before := ann.Stats().Corrections
	for range 3 {
		r.hurt(r.playerNamed("ann"), 0, "test")
		r.run(game.TickRate)
	}
	if corrections := ann.Stats().Corrections - before; corrections != 0 || ann.Scene().Me.Health != 100-3*damage {
		t.Errorf("after %d corrections the player sees %v", corrections, ann.Scene().Me)
	}
}

func TestCorrectionIsDrawnOverSeveralFrames(t *testing.T) {
	r := newRig(t)
	ann := r.sit("ann", false)
	r.place("ann", game.Vec{X: -10})
	pawn := r.playerNamed("ann")
	pawn.Position.Y = 1
	r.check(r.server.MarkDirty(pawn.handle))
	var drawn, longest float32
	for range game.TickRate {
		r.run(1)
		y := ann.Scene().Me.Position.Y
		longest = max(longest, y-drawn)
		drawn = y
	}
	if drawn < 0.99 || longest > 0.5 {
		t.Errorf("a push of 1 m was drawn as %v m, and %v m of it in one frame", drawn, longest)
	}
}

// A respawn is a teleport, so it is neither smoothed for its owner nor interpolated for the others.
func TestRespawnIsACut(t *testing.T) {
	r := newRig(t)
	ann, bob := r.sit("ann", false), r.sit("bob", false)
	r.place("ann", game.Vec{X: -10})
	pawn := r.playerNamed("ann")
	r.respawn(pawn)
	pawn.Position = game.Vec{X: -10, Y: 5}
	for range game.TickRate {
		r.run(1)
		for _, y := range []float32{ann.Scene().Me.Position.Y, bob.Scene().Others[0].Position.Y} {
			if y > 0.01 && y < 4.99 {
				t.Fatalf("the pawn was drawn on its way, at %v", y)
			}
		}
	}
}

// The call that draws a beam arrives ahead of the picture, which is in the past.
func TestBeamStartsWhereItsShooterFired(t *testing.T) {
	r := newRig(t)
	ann, bob := r.sit("ann", false), r.sit("bob", false)
	r.place("ann", game.Vec{X: -10, Y: -11})
	ann.think = func(s game.Scene) game.Input {
		return game.Input{Move: game.Vec{Y: 1}, Laser: s.Me.Position.Y > -6}
	}
	r.until("a beam is drawn", func() bool { return len(bob.Scene().Beams) > 0 })
	// The beam runs along x. Its shooter moves 0.23 m in a tick, and the picture is over two ticks behind.
	beam := bob.Scene().Beams[0]
	if off := beam.From.Y - beam.To.Y; off < -0.1 || off > 0.35 {
		t.Errorf("the beam is %+v", beam)
	}
}

func TestUnpatchedPlayerSharesTheMatch(t *testing.T) {
	r := newRig(t)
	ann, bob := r.sit("ann", true), r.sit("bob", false)
	r.kill(ann, "bob")
	if old, patched := ann.Scene().Me.Kills, bob.Scene().Others[0].Kills; old != 0 || patched != 1 {
		t.Errorf("the unpatched player sees %d kills, and the other %d", old, patched)
	}
}

func TestPawnWaitsForItsPlayer(t *testing.T) {
	r := newRig(t)
	first := r.sit("ann", false)
	pawn := r.playerNamed("ann")
	drop := func(s *seat) {
		r.check(r.server.Disconnect(s.conn, "crashed"))
		r.leave(s.conn, replication.ErrClosed)
	}
	drop(first)
	r.run(graceTicks / 2)
	second := r.sit("ann", false)
	r.place("ann", game.Vec{})
	pawn.Health = 50
	second.think = func(game.Scene) game.Input { return game.Input{Move: game.Vec{Y: 1}} }
	r.run(game.TickRate)
	if me := second.Scene().Me; r.playerNamed("ann") != pawn || me == nil || me.Health != 50 || pawn.Position.Y < 3 {
		t.Errorf("the second connection sees %+v, and its pawn is %+v", me, pawn.Pawn)
	}
	drop(second)
	r.run(graceTicks)
	if _, err := r.Pawns.Get(r.server, pawn.handle); err == nil {
		t.Error("the pawn is still there")
	}
}
