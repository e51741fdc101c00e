package predict_test

import (
	"math"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/replicationtest"
)

// handovers are the ways in which a player can lose control of an object. Each returns the way back.
var handovers = map[string]func(game *replicationtest.Harness, h replication.Handle) (back func() error){
	"to nobody": func(game *replicationtest.Harness, h replication.Handle) func() error {
		return giveTo(game.Server, h, 0)
	},
	"to another player": func(game *replicationtest.Harness, h replication.Handle) func() error {
		return giveTo(game.Server, h, game.Join(replicationtest.JoinOptions{}).Conn)
	},
	"to the server's own steering": func(game *replicationtest.Harness, h replication.Handle) func() error {
		must(0, game.Server.SetAutonomous(h, false))
		return func() error { return game.Server.SetAutonomous(h, true) }
	},
}

func giveTo(s *replication.Server, h replication.Handle, conn replication.ConnID) (back func() error) {
	owner := must(s.Owner(h))
	must(0, s.SetOwnerConn(h, conn))
	return func() error { return s.SetOwnerConn(h, owner) }
}

// yard has one runner, who reports where it is and may go up to 10 m a tick.
type yard struct {
	*replicationtest.Harness
	player  *replicationtest.Player
	runners *replication.Class[runner]
	handle  replication.Handle
	mover   *predict.Mover[runner, stride]
}

func newYard(t *testing.T) *yard { return newYardOn(t, replicationtest.JoinOptions{}) }

func newYardOn(t *testing.T, link replicationtest.JoinOptions) *yard {
	var r replication.Registry
	y := &yard{runners: must(replication.Register[runner](&r, replication.ClassOptions{Autonomous: true}))}
	trusted := must(predict.RegisterTrusted(&r, y.runners, func(v *runner) *stride { return &v.Move }))
	y.Harness = replicationtest.New(t, &r, replication.ServerOptions{})
	y.player = y.Join(link)
	possible := func(_ replication.Handle, from, to stride, ticks int) bool {
		return math.Hypot(float64(to.X-from.X), float64(to.Y-from.Y)) <= 10*float64(ticks)
	}
	y.BeforeTick = must(predict.NewChecker(y.Server, trusted, possible, predict.ServerOptions{})).Step
	y.mover = must(predict.NewMover(y.player.Client, trusted))
	y.handle, _, _ = y.runners.Spawn(y.Server, replication.SpawnOptions{Conn: y.player.Conn})
	y.Settle()
	return y
}

// play steps the runner only while it is autonomous, so the Mover is not told when control ends.
func (y *yard) play(ticks int, move func(*stride)) {
	for range ticks {
		if y.player.Client.Role(y.handle) == netid.RoleAutonomous {
			must(0, y.mover.Step(y.handle, func(s *stride, _ bool) { move(s) }))
		}
		y.Step()
	}
}

func (y *yard) truth() *stride { return &must(y.runners.Edit(y.Server, y.handle)).Move }

func TestRegainedRunnerStaysWhereItIs(t *testing.T) {
	for name, handOver := range handovers {
		y := newYard(t)
		stay := func(*stride) {}
		y.play(10, func(s *stride) { s.X++ })
		back := handOver(y.Harness, y.handle)
		y.play(5, stay)
		y.truth().X = 15
		y.play(30, stay)
		check(t, back())
		y.play(30, stay)
		if x := y.truth().X; x != 15 {
			t.Errorf("%s: it was handed back at 15, and is now at %v", name, x)
		}
	}
}

func TestTrustedMemberRecoversFromNaN(t *testing.T) {
	y := newYard(t)
	y.play(5, func(*stride) {})
	y.truth().Y = float32(math.NaN())
	y.play(60, func(s *stride) { s.Y = 3 })
	if got := y.truth().Y; got != 3 {
		t.Errorf("the owner has reported 3 for 60 ticks, and the server has %v", got)
	}
}

type turret struct {
	predict.Stamp
	Shots  int
	Health int `predict:"-"`
}

type trigger struct {
	Hold  bool
	Press bool `predict:"once"`
	Slots [2]struct {
		Hold  bool
		Press bool `predict:"once"`
	}
}

// gallery is one predicted turret.
type gallery struct {
	*replicationtest.Harness
	player  *replicationtest.Player
	turrets *replication.Class[turret]
	handle  replication.Handle
	own     *predict.Client[turret, trigger]
	// fired and repeated are the inputs with something set that the server ran.
	fired, repeated []trigger
}

func newGallery(t *testing.T) *gallery { return newGalleryOn(t, replicationtest.JoinOptions{}) }

func newGalleryOn(t *testing.T, link replicationtest.JoinOptions) *gallery {
	return newGalleryWith(t, link, predict.ClientOptions[turret]{})
}

func newGalleryWith(t *testing.T, link replicationtest.JoinOptions, o predict.ClientOptions[turret]) *gallery {
	var r replication.Registry
	g := &gallery{turrets: must(replication.Register[turret](&r, replication.ClassOptions{Autonomous: true}))}
	model := must(predict.Register[trigger](&r, g.turrets))
	step := func(f *predict.Frame, v *turret, in trigger) {
		if in.Press {
			v.Shots++
		}
		switch {
		case in == trigger{} || !f.Authority:
		case f.Repeated:
			g.repeated = append(g.repeated, in)
		default:
			g.fired = append(g.fired, in)
		}
	}
	g.Harness = replicationtest.New(t, &r, replication.ServerOptions{})
	g.player = g.Join(link)
	g.BeforeTick = must(predict.NewServer(g.Server, model, step, predict.ServerOptions{})).Step
	g.own = must(predict.NewClient(g.player.Client, model, step, o))
	g.handle, _, _ = g.turrets.Spawn(g.Server, replication.SpawnOptions{Conn: g.player.Conn})
	g.Settle()
	g.play(20, trigger{})
	return g
}

// play steps the turret only while it is autonomous, so the Client is not told when control ends.
func (g *gallery) play(ticks int, in trigger) {
	for range ticks {
		if g.player.Client.Role(g.handle) == netid.RoleAutonomous {
			must(g.own.Step(g.handle, in))
		}
		g.Step()
	}
}

func TestRegainedTurretFiresNoOldInput(t *testing.T) {
	for name, handOver := range handovers {
		for _, away := range []int{3, 100} { // The first is shorter than the round trip.
			g := newGallery(t)
			g.player.Down.Delay, g.player.Up.Delay = 7, 3
			g.play(20, trigger{})
			back := handOver(g.Harness, g.handle)
			g.play(away, trigger{Press: true})
			check(t, back())
			g.play(60, trigger{})
			if len(g.fired) != 0 {
				t.Errorf("%s for %d ticks: %d shots that were made without control", name, away, len(g.fired))
			}
			g.play(1, trigger{Press: true})
			g.play(20, trigger{})
			if v, _ := g.own.Get(g.handle); len(g.fired) != 1 || v.Shots != 1 {
				t.Errorf("%s for %d ticks: a new press fired %d shots, and %d are predicted",
					name, away, len(g.fired), v.Shots)
			}
		}
	}
}

func TestAPressIsNotRepeatedAndAHeldKeyIs(t *testing.T) {
	g := newGallery(t)
	held := trigger{Hold: true}
	held.Slots[1].Hold = true
	pressed := held
	pressed.Press, pressed.Slots[1].Press = true, true

	g.play(1, pressed)
	g.player.Up.Fate = replicationtest.Drop
	g.play(12, trigger{})
	g.player.Up.Fate = replicationtest.Deliver
	g.play(60, trigger{})

	if len(g.fired) != 1 || g.fired[0] != pressed {
		t.Errorf("the real inputs were %v", g.fired)
	}
	// Of 12 lost packets, the next one carries the inputs of the last 7.
	if len(g.repeated) != 5 || g.repeated[0] != held || g.repeated[4] != held {
		t.Errorf("the repeats were %v", g.repeated)
	}
}

func TestAFieldThatIsNotPredictedCausesNoCorrection(t *testing.T) {
	g := newGallery(t)
	g.player.Down.Delay, g.player.Up.Delay = 3, 3
	for range 20 {
		must(g.turrets.Edit(g.Server, g.handle)).Health -= 5
		g.play(3, trigger{Press: true})
		predicted, _ := g.own.Get(g.handle)
		if sent := must(g.turrets.Get(g.player.Client, g.handle)); predicted.Health != sent.Health {
			t.Fatalf("the predicted health is %d, and the server last sent %d", predicted.Health, sent.Health)
		}
	}
	predicted, _ := g.own.Get(g.handle)
	if stats := g.own.Stats(); stats.Corrections != 0 || predicted.Shots != 60 || predicted.Health > -80 {
		t.Errorf("%+v, and %+v is predicted", stats, *predicted)
	}
}

func TestATagInTheWrongPlaceIsRefused(t *testing.T) {
	type misspelt struct {
		Aim struct {
			Fire bool `predict:"Once"`
		}
	}
	type misplaced struct {
		predict.Stamp
		Health int `predict:"once"`
	}
	var r replication.Registry
	_, err := predict.Register[misspelt](&r, must(replication.Register[turret](&r, replication.ClassOptions{})))
	if err == nil || !strings.Contains(err.Error(), `Aim.Fire has the tag predict:"Once"`) {
		t.Errorf("got %v", err)
	}
	_, err = predict.Register[trigger](&r, must(replication.Register[misplaced](&r, replication.ClassOptions{})))
	if err == nil || !strings.Contains(err.Error(), `can only be predict:"-"`) {
		t.Errorf("got %v", err)
	}
}
