package predict_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/predict"
)

type kicker struct {
	predict.Stamp
	At   replication.Vec2 `net:"position,min=-100,max=100,precision=0.01"`
	Yaw  float32          `net:"angle"`
	Tilt replication.Quat `net:"bits=16"`
	Ammo int              `net:"min=0,max=1000,default=1000"`
}

type ball struct {
	predict.Origin
	At    replication.Vec2 `net:"position,min=-1000,max=1000,precision=0.01"`
	Speed float32          `net:"min=-5,max=5,precision=0.01"` // along X, in metres a tick
	Life  int              // in ticks, or zero for a ball that stays
	Loose bool             // It is not to be predicted.
}

type kick struct {
	Speed float32 `predict:"once"`
	Throw int     `predict:"once"` // so many new balls
}

// pitch is a kicker, who can reach every ball and throw new ones.
type pitch struct {
	*wire
	kickers *replication.Class[kicker]
	balls   *replication.Class[ball]
	prop    *predict.Prop[ball]
	host    *predict.Server[kicker, kick]
	own     *predict.Client[kicker, kick]
	me      replication.Handle
	// refuses makes the server's step throw nothing, which the client cannot foresee.
	refuses bool
}

func newPitch(t *testing.T, link netsim.Profile, seed uint64) *pitch {
	var r replication.Registry
	p := new(pitch)
	p.kickers = must(replication.Register[kicker](&r, replication.ClassOptions{Autonomous: true}))
	p.balls = must(replication.Register[ball](&r, replication.ClassOptions{}))
	model := must(predict.Register[kick](&r, p.kickers))
	p.prop = must(predict.AddProp(model, p.balls, predict.PropOptions[ball]{
		Step:   p.roll,
		Choose: func(_ replication.Handle, b *ball) bool { return !b.Loose },
	}))
	p.wire = newWire(t, &r, link, seed)
	p.host = must(predict.NewServer(p.server, model, p.step, predict.ServerOptions{}))
	p.own = must(predict.NewClient(p.client, model, p.step, predict.ClientOptions[kicker]{}))
	p.me, _, _ = p.kickers.Spawn(p.server, replication.SpawnOptions{Conn: p.conn})
	p.play(60, kick{})
	return p
}

func (p *pitch) step(f *predict.Frame, k *kicker, in kick) {
	for _, b := range p.prop.All(f) {
		if in.Speed != 0 {
			b.Speed = in.Speed
		}
	}
	for i := range in.Throw {
		if k.Ammo > 0 && (!f.Authority || !p.refuses) {
			k.Ammo--
			check(p, p.prop.Spawn(f, ball{At: replication.Vec2{Y: float32(i)}, Speed: 0.5, Life: 40, Loose: true}))
		}
	}
}

func (p *pitch) roll(f *predict.Frame, b *ball) {
	b.At.X += b.Speed
	if b.Life == 1 && f.Authority {
		check(p, p.server.Destroy(f.Object))
		return
	}
	b.Life = max(b.Life-1, 0)
}

func (p *pitch) play(ticks int, in kick) {
	for range ticks {
		p.tick(p.host.Step, func() { _, _ = p.own.Step(p.me, in) }) // The kicker is not there at first.
	}
}

func (p *pitch) place(b ball) *ball {
	_, v, err := p.balls.Spawn(p.server, replication.SpawnOptions{})
	check(p, err)
	*v = b
	return v
}

// list returns the balls of the frame that get gives.
func (p *pitch) list(get func(replication.Handle) (*kicker, *predict.Frame)) (balls []ball) {
	_, f := get(p.me)
	for _, b := range p.prop.All(f) {
		balls = append(balls, *b)
	}
	return balls
}

func TestAKickShowsAtOnceAndNeedsNoCorrection(t *testing.T) {
	p := newPitch(t, netsim.Profile{RTT: 200 * time.Millisecond}, 1)
	truth := p.place(ball{})
	p.play(30, kick{})
	p.play(1, kick{Speed: 0.25})
	if got := p.list(p.own.Get); len(got) != 1 || got[0].At.X != 0.25 || truth.Speed != 0 {
		t.Fatalf("the client predicts %+v while the server has %+v", got, *truth)
	}
	p.play(39, kick{})
	near(t, "the predicted ball", p.list(p.own.Get)[0].At.X, 10, 0)
	near(t, "the server's ball, which is behind by the inputs on their way", truth.At.X, 9, 0.25)
	if stats := p.own.Stats(); stats.Corrections != 0 {
		t.Errorf("%+v", stats)
	}
}

func TestAPropMovesSteadilyUnderJitterAndLoss(t *testing.T) {
	for seed := range uint64(5) {
		p := newPitch(t, must(netsim.Preset("mobile")), seed)
		p.place(ball{At: replication.Vec2{X: -60}, Speed: 0.1})
		p.play(60, kick{})
		before, last := p.own.Stats().Corrections, p.list(p.own.Drawn)[0].At.X
		for range 1000 {
			p.play(1, kick{})
			x := p.list(p.own.Drawn)[0].At.X
			near(t, "the drawn speed", x-last, 0.1, 0.101) // It stands for a tick if an input is held back.
			last = x
		}
		if n := p.own.Stats().Corrections - before; n > 20 {
			t.Errorf("seed %d: %d corrections in 1,000 ticks", seed, n)
		}
	}
}

func TestACorrectionIsSmoothedForDrawing(t *testing.T) {
	p := newPitch(t, lossy, 2)
	truth := p.place(ball{})
	p.play(30, kick{})
	truth.At.Y = 3
	me := must(p.kickers.Edit(p.server, p.me))
	me.At.Y, me.Yaw = 3, 330
	me.Tilt = replication.Quat{Z: 0.6, W: 0.8}

	var last [4]float64
	for range 40 {
		p.play(1, kick{})
		y := p.list(p.own.Drawn)[0].At.Y
		k, _ := p.own.Drawn(p.me)
		// Each is the share of its correction that is shown.
		shares := [4]float64{
			float64(y) / 3,
			float64(k.At.Y) / 3,
			math.Remainder(float64(k.Yaw), 360) / -30,
			math.Asin(float64(k.Tilt.Z)) / math.Asin(0.6),
		}
		for i, share := range shares {
			near(t, "one tick's share", share-last[i], 0.15, 0.151)
		}
		last = shares
		if y := p.list(p.own.Get)[0].At.Y; y != 0 && y != 3 {
			t.Fatalf("the prediction itself is at %v", y)
		}
	}
	for _, share := range last {
		near(t, "the share in the end", share, 1, 0.001)
	}

	truth.At.Y = 30
	for range 20 {
		p.play(1, kick{})
		if y := p.list(p.own.Drawn)[0].At.Y; y != 3 && y != 30 {
			t.Fatalf("a correction past the snap is drawn at %v", y)
		}
	}
}

// The server sends nothing of a ball that stays at rest, so no state shows that the kick was wrong.
func TestAKickThatNeverArrivesIsTakenBack(t *testing.T) {
	p := newPitch(t, netsim.Profile{RTT: 100 * time.Millisecond}, 1)
	truth := p.place(ball{})
	p.play(30, kick{})
	p.lose = func() bool { return true }
	p.play(1, kick{Speed: 0.1})
	p.play(10, kick{})
	p.lose = nil
	p.play(15, kick{})
	if got := p.list(p.own.Get); got[0] != (ball{}) || *truth != (ball{}) {
		t.Errorf("the client predicts %+v, and the server has %+v", got, *truth)
	}
}

func TestOnlyChosenPropsArePredicted(t *testing.T) {
	p := newPitch(t, lossy, 1)
	truth := p.place(ball{Loose: true})
	for _, want := range []int{0, 1, 0} {
		p.play(20, kick{})
		if got := p.list(p.own.Get); len(got) != want {
			t.Errorf("%d balls are predicted, want %d", len(got), want)
		}
		truth.Loose = !truth.Loose
	}
}

func TestASpawnShowsAtOnceAndIsMatched(t *testing.T) {
	for seed := range uint64(5) {
		p := newPitch(t, must(netsim.Preset("mobile")), seed)
		for range 25 {
			for steps := p.own.Stats().Steps; p.own.Stats().Steps == steps; {
				p.play(1, kick{Throw: 2})
			}
			last := map[predict.Origin]float32{}
			for range 30 {
				balls := p.list(p.own.Drawn)
				if len(balls) != 2 || balls[0].At.Y == balls[1].At.Y {
					t.Fatalf("seed %d: two balls were thrown, and these are drawn: %+v", seed, balls)
				}
				for _, b := range balls {
					near(t, "the drawn speed", b.At.X-last[b.Origin], 0.5, 0.6)
					last[b.Origin] = b.At.X
				}
				p.play(1, kick{})
			}
			p.play(40, kick{})
			if balls := p.list(p.own.Get); len(balls) != 0 {
				t.Fatalf("seed %d: the server has ended these: %+v", seed, balls)
			}
		}
		if stats := p.own.Stats(); stats.Matched != 50 || stats.Withdrawn != 0 {
			t.Errorf("seed %d: %+v", seed, stats)
		}
	}
}

func TestASpawnThatTheServerRefusesIsWithdrawn(t *testing.T) {
	p := newPitch(t, lossy, 1)
	p.refuses = true
	p.play(1, kick{Throw: 1})
	if len(p.list(p.own.Get)) != 1 {
		t.Fatal("the ball did not show at once")
	}
	p.play(20, kick{})
	if stats := p.own.Stats(); len(p.list(p.own.Get)) != 0 || stats.Withdrawn != 1 || stats.Matched != 0 {
		t.Errorf("%+v", stats)
	}
}

func TestAReplayWithdrawsASpawnOrMakesOne(t *testing.T) {
	p := newPitch(t, netsim.Profile{RTT: 300 * time.Millisecond}, 1)
	// The client throws before it learns of each change, and learns of it before the server has run the throw.
	for _, c := range []struct{ ammo, first, then int }{{0, 1, 0}, {5, 0, 1}} {
		must(p.kickers.Edit(p.server, p.me)).Ammo = c.ammo
		p.play(3, kick{})
		p.play(1, kick{Throw: 1})
		first := len(p.list(p.own.Get))
		p.play(3, kick{})
		if then := len(p.list(p.own.Get)); first != c.first || then != c.then {
			t.Errorf("with ammo %d there were %d balls and then %d", c.ammo, first, then)
		}
		p.play(60, kick{})
	}
	if stats := p.own.Stats(); stats.Withdrawn != 1 || stats.Matched != 1 {
		t.Errorf("%+v", stats)
	}
}

func TestPropErrors(t *testing.T) {
	var r replication.Registry
	kickers := must(replication.Register[kicker](&r, replication.ClassOptions{}))
	balls := must(replication.Register[ball](&r, replication.ClassOptions{}))
	targets := must(replication.Register[target](&r, replication.ClassOptions{}))
	model := must(predict.Register[kick](&r, kickers))
	want := func(text string, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
	_, err := predict.AddProp(model, balls, predict.PropOptions[ball]{})
	want("set PropOptions.Step", err)
	options := predict.PropOptions[ball]{Step: func(*predict.Frame, *ball) {}}
	prop := must(predict.AddProp(model, balls, options))
	_, err = predict.AddProp(model, balls, options)
	want("add it once", err)
	want("outside the step of an input", prop.Spawn(new(predict.Frame), ball{}))
	plain := must(predict.AddProp(model, targets, predict.PropOptions[target]{Step: func(*predict.Frame, *target) {}}))
	want("embed predict.Origin", plain.Spawn(new(predict.Frame), target{}))
}
