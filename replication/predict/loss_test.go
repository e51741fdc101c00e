package predict_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/replicationtest"
)

// badLinks calls f with several seeds of each link that loses packets in bursts.
func badLinks(f func(name string, o replicationtest.JoinOptions)) {
	for _, name := range []string{"mobile", "hostile"} {
		for seed := range uint64(10) {
			f(name, replicationtest.JoinOptions{Link: must(netsim.Preset(name)), Seed: seed})
		}
	}
}

func TestNoOldInputOutlivesControlUnderLoss(t *testing.T) {
	for how, handOver := range handovers {
		badLinks(func(link string, o replicationtest.JoinOptions) {
			g := newGalleryOn(t, o)
			back := handOver(g.Harness, g.handle)
			g.play(2+3*int(o.Seed), trigger{Press: true})
			check(t, back())
			g.play(120, trigger{})
			if len(g.fired) != 0 {
				t.Errorf("%s on %s, seed %d: %d shots were made without control", how, link, o.Seed, len(g.fired))
			}
			g.play(30, trigger{Hold: true})
			g.play(60, trigger{})
			if len(g.fired) == 0 {
				t.Errorf("%s on %s, seed %d: no input runs once control is back", how, link, o.Seed)
			}
		})
	}
}

func TestNoOldMovementOutlivesControlUnderLoss(t *testing.T) {
	for how, handOver := range handovers {
		badLinks(func(link string, o replicationtest.JoinOptions) {
			y := newYardOn(t, o)
			stay := func(*stride) {}
			y.play(30, func(s *stride) { s.X += 0.25 })
			back := handOver(y.Harness, y.handle)
			y.truth().X = 15
			y.play(2+3*int(o.Seed), stay)
			check(t, back())
			y.play(120, stay)
			if x := y.truth().X; x != 15 {
				t.Errorf("%s on %s, seed %d: it was handed back at 15, and is now at %v", how, link, o.Seed, x)
			}
		})
	}
}

func TestTrustedMemberRecoversFromNaNUnderLoss(t *testing.T) {
	badLinks(func(link string, o replicationtest.JoinOptions) {
		y := newYardOn(t, o)
		y.play(30, func(*stride) {})
		y.truth().Y = float32(math.NaN())
		y.play(300, func(s *stride) { s.Y = 3 })
		if got := y.truth().Y; got != 3 {
			t.Errorf("on %s, seed %d: the owner reports 3, and the server has %v", link, o.Seed, got)
		}
	})
}

// One copy of each input is sent, so that many are lost and repeated.
func TestNoPressFiresTwiceUnderLoss(t *testing.T) {
	badLinks(func(link string, o replicationtest.JoinOptions) {
		g := newGalleryWith(t, o, predict.ClientOptions[turret]{Redundancy: 1})
		const presses = 600
		g.play(presses, trigger{Press: true, Hold: true})
		g.play(60, trigger{})
		shots := must(g.turrets.Get(g.Server, g.handle)).Shots
		pressed := func(in trigger) bool { return in.Press }
		if shots != len(g.fired) || shots >= presses || len(g.repeated) == 0 ||
			slices.ContainsFunc(g.repeated, pressed) {
			const result = "on %s, seed %d: %d presses arrived and %d were repeated, and there were %d shots"
			t.Errorf(result, link, o.Seed, len(g.fired), len(g.repeated), shots)
		}
	})
}

func TestJumpOfARarelySentObjectIsACutUnderLoss(t *testing.T) {
	link := must(netsim.Preset("mobile"))
	for wait := range 60 { // This moves the jump among the losses.
		s := newScreen(t, link, nil, far(0))
		walk := func(d *drone) { d.At.X += 0.05 }
		s.play(60+wait, walk)
		s.play(1, func(d *drone) { d.At.Y = 30 })
		s.play(60, walk)
		sliding := func(d drone) bool { return d.At.Y != 0 && d.At.Y != 30 }
		if slices.ContainsFunc(s.frames, sliding) || s.frames[len(s.frames)-1].At.Y != 30 {
			t.Errorf("a jump of 30 m after %d ticks was drawn as a slide", 60+wait)
		}
	}
}

func TestFarProjectileIsDrawnToItsEndUnderLoss(t *testing.T) {
	link := must(netsim.Preset("mobile"))
	for flight := 60; flight < 120; flight++ {
		s := newScreen(t, link, nil, far(-60))
		s.play(flight-1, func(d *drone) { d.At.Y++ })
		must(s.drones.Edit(s.server, s.handle)).At.Y++
		check(t, s.server.FlushAndDestroy(s.handle))
		s.play(60, nil)
		last := s.frames[len(s.frames)-1].At.Y
		if s.shown.Get(s.handle) != nil || math.Abs(float64(last)-float64(flight-60)) > 1 {
			t.Errorf("the projectile ended at %d, and was last drawn at %v", flight-60, last)
		}
	}
}

func TestADefaultClockFollowsTheServersTickRate(t *testing.T) {
	for _, rate := range []float64{10, 60, 128} {
		var r replication.Registry
		game := replicationtest.New(t, &r, replication.ServerOptions{TickRate: rate})
		client := game.Join(replicationtest.JoinOptions{Link: lossy}).Client
		clock := must(predict.NewClock(client, predict.ClockOptions{}))
		for n := range 1000 {
			game.Step()
			before := clock.Render()
			clock.Update(time.Duration(float64(n) / rate * float64(time.Second)))
			if clock.Render() < before {
				t.Fatalf("at %v Hz the clock went back from %v to %v", rate, before, clock.Render())
			}
			if n > 100 {
				// The picture is half a round trip and the buffer of two ticks behind the server.
				late := float64(game.Server.Stats().Tick) - clock.Render()
				near(t, "the picture's delay", late, lossy.RTT.Seconds()/2*rate+2, 1)
			}
		}
	}
}
