package predict_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/priority"
)

type car struct {
	Position replication.Vec3 `net:"position,min=-140,max=140,precision=0.001"`
	Yaw      float32          `net:"angle"`
	Spin     replication.Quat `net:"bits=16"`
	Fuel     float32          `net:"min=0,max=1,precision=0.001"`
	Lap      int32
	Cargo    []int32
}

// scene draws one car at four frames a tick.
type scene struct {
	*wire
	cars   *replication.Class[car]
	handle replication.Handle
	clock  *predict.Clock
	shown  *predict.Interpolator[car]
}

const frames = 4

func newScene(t testing.TB, link netsim.Profile, class replication.ClassOptions,
	o predict.InterpolatorOptions[car]) *scene {
	var r replication.Registry
	s := &scene{cars: must(replication.Register[car](&r, class))}
	s.wire = newWire(t, &r, link, 1)
	s.clock = must(predict.NewClock(s.client, predict.ClockOptions{}))
	s.shown = must(predict.NewInterpolator(s.clock, &r, s.cars, o))
	s.handle, _, _ = s.cars.Spawn(s.server, replication.SpawnOptions{})
	return s
}

func flatScene(t testing.TB, link netsim.Profile) *scene {
	return newScene(t, link, replication.ClassOptions{Priority: priority.Flat{}}, predict.InterpolatorOptions[car]{})
}

// play lets drive set the car for each tick, and gives draw each frame in which it is shown.
func (s *scene) play(ticks int, drive func(tick float64, c *car), draw func(at float64, c *car)) {
	for range ticks {
		s.serve(func() {
			if c, err := s.cars.Edit(s.server, s.handle); err == nil {
				drive(float64(s.server.Stats().Tick+1), c)
			}
		})
		for range frames {
			before := s.clock.Render()
			s.now += tick / frames
			s.frame(func() { s.clock.Update(s.now) })
			if s.clock.Render() < before {
				s.Fatalf("the clock went back from %v to %v", before, s.clock.Render())
			}
			if c := s.shown.Get(s.handle); c != nil && draw != nil {
				draw(s.clock.Render(), c)
			}
		}
	}
}

func cruise(tick float64, c *car) { c.Position.X = float32(tick / 10) }

func near[F float32 | float64](t testing.TB, what string, got F, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= tolerance) {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func TestEveryKindIsDrawnAtTheClocksMoment(t *testing.T) {
	s := flatScene(t, netsim.Profile{RTT: 100 * time.Millisecond})
	drive := func(tick float64, c *car) {
		sin, cos := math.Sincos(tick * 0.2)
		*c = car{Yaw: float32(tick * 50), Spin: replication.Quat{Z: float32(sin), W: float32(cos)},
			Fuel: float32(tick / 500),
			Lap:  int32(tick), Cargo: []int32{int32(tick)}}
		cruise(tick, c)
	}
	s.play(30, drive, nil)
	s.play(300, drive, func(at float64, c *car) {
		near(t, "the position", c.Position.X, at/10, 0.002)
		near(t, "the fuel", c.Fuel, at/500, 0.002)
		near(t, "the yaw's error", math.Remainder(float64(c.Yaw)-at*50, 360), 0, 0.02)
		sin, cos := math.Sincos(at * 0.2)
		near(t, "the rotation's likeness", math.Abs(float64(c.Spin.Z)*sin+float64(c.Spin.W)*cos), 1, 1e-6)
		near(t, "the lap", float64(c.Lap), math.Floor(at), 0)
		near(t, "the cargo", float64(c.Cargo[0]), math.Floor(at), 0)
	})
}

func TestJitterAndLossDoNotShow(t *testing.T) {
	delay := map[string]float64{}
	for _, name := range []string{"broadband", "mobile"} {
		link := must(netsim.Preset(name))
		s := flatScene(t, link)
		s.play(100, cruise, nil)
		var last float32
		rough := 0
		s.play(1200, cruise, func(at float64, c *car) {
			if speed := (c.Position.X - last) * 10 * frames; last != 0 && (speed < 0.7 || speed > 1.3) {
				rough++
			}
			last = c.Position.X
			near(t, "the server's time", s.clock.Server(), 1+(s.now-link.RTT/2).Seconds()*30, 1)
		})
		// Only a burst of loss that outlasts both the buffer and extrapolation may.
		if rough > 1200*frames/100 {
			t.Errorf("%s: the speed was off in %d frames", name, rough)
		}
		delay[name] = s.clock.Server() - s.clock.Render()
	}
	if delay["broadband"] > 3.5 || delay["mobile"] < delay["broadband"]+0.5 {
		t.Errorf("the buffer does not follow the jitter: %v", delay)
	}
}

func TestExtrapolationIsBounded(t *testing.T) {
	s := flatScene(t, netsim.Profile{})
	s.play(100, cruise, nil)
	s.down.SetProfile(netsim.Profile{Loss: 1})
	s.play(50, cruise, nil)
	near(t, "the position in a blackout", s.shown.Get(s.handle).Position.X, 10.4, 0.01)
	s.down.SetProfile(netsim.Profile{})
	s.play(30, cruise, nil)
	near(t, "the delay after it", 180-s.clock.Render(), 1.3, 1)
	near(t, "the position after it", s.shown.Get(s.handle).Position.X, s.clock.Render()/10, 0.01)
}

func TestStopAndStartDoNotOvershootOrCreep(t *testing.T) {
	s := flatScene(t, netsim.Profile{RTT: 100 * time.Millisecond})
	path := func(tick float64) float64 { return (min(tick, 50) + max(tick-120, 0)) / 10 }
	drive := func(tick float64, c *car) { c.Position.X = float32(path(tick)) }
	s.play(20, drive, nil)
	s.play(150, drive, func(at float64, c *car) {
		near(t, fmt.Sprint("the position at ", at), c.Position.X, path(at), 0.002)
	})
}

func TestNoSlidingAcrossATeleport(t *testing.T) {
	for _, c := range []struct {
		name        string
		jump, still float64
		marked      func(prev, cur *car) bool
	}{
		{"far", 20, 0, nil},
		{"after a pause", 20, 10, nil},
		{"after a rest", 20, 40, nil},
		{"short but marked", 2, 0, func(prev, cur *car) bool { return prev.Lap != cur.Lap }},
	} {
		s := newScene(t, lossy, replication.ClassOptions{Priority: priority.Flat{}},
			predict.InterpolatorOptions[car]{Teleported: c.marked})
		seen := map[float32]bool{}
		s.play(100, func(tick float64, v *car) {
			if tick >= 60 {
				v.Position.Y, v.Lap = float32(c.jump), 1
			} else if tick < 60-c.still {
				cruise(tick, v)
			}
		}, func(_ float64, v *car) { seen[v.Position.Y] = true })
		if len(seen) != 2 {
			t.Errorf("%s: it was drawn at %v", c.name, seen)
		}
	}
}

// The default priority sends an object this far away once in about ten ticks.
func TestRareUpdatesAreSmooth(t *testing.T) {
	s := newScene(t, netsim.Profile{RTT: 100 * time.Millisecond}, replication.ClassOptions{},
		predict.InterpolatorOptions[car]{})
	drive := func(tick float64, c *car) { c.Position = replication.Vec3{X: float32(tick / 10), Y: 120} }
	s.play(120, drive, nil)
	last, updates := s.shown.Get(s.handle).Position.X, map[uint32]bool{}
	s.play(300, drive, func(_ float64, c *car) {
		near(t, "the speed", (c.Position.X-last)*10*frames, 1, 0.35)
		last, updates[s.client.StateTick(s.handle)] = c.Position.X, true
	})
	if len(updates) > 40 {
		t.Errorf("it was sent %d times, so this tests nothing", len(updates))
	}
}

func TestSpawnAndRemovalAreDelayedLikeMovement(t *testing.T) {
	s := flatScene(t, netsim.Profile{})
	s.play(20, cruise, nil)
	var other replication.Handle
	for tick := 21; tick < 50; tick++ {
		switch tick {
		case 21:
			other, _, _ = s.cars.Spawn(s.server, replication.SpawnOptions{})
		case 31:
			check(t, s.server.Destroy(other))
		}
		s.play(1, cruise, func(at float64, _ *car) {
			listed := 0
			for h := range s.shown.All() {
				if h == other {
					listed++
				}
			}
			if want := at >= 21 && at < 31; (s.shown.Get(other) != nil) != want || (listed == 1) != want {
				t.Fatalf("at %v it is listed %d times, and Get gives %v", at, listed, s.shown.Get(other))
			}
		})
	}
}

func TestLevelObjectStartsFromWhereItWasPlaced(t *testing.T) {
	s := flatScene(t, netsim.Profile{})
	level := car{Position: replication.Vec3{X: 5}}
	s.handle = must(s.cars.Place(s.server, 1, level, replication.SpawnOptions{}))
	must(s.cars.Load(s.client, 1, level))
	path := func(tick float64) float64 { return 5 + max(tick-40, 0)/10 }
	s.play(80, func(tick float64, c *car) { c.Position.X = float32(path(tick)) },
		func(at float64, c *car) { near(t, fmt.Sprint("the position at ", at), c.Position.X, path(at), 0.07) })
}

func TestClockFollowsAServerThatStalls(t *testing.T) {
	s := flatScene(t, netsim.Profile{})
	s.play(50, cruise, nil)
	for range 200 {
		s.now += tick
		s.clock.Update(s.now)
	}
	s.play(60, cruise, nil)
	near(t, "the delay", 110-s.clock.Render(), 1.3, 1)
}

// BenchmarkInterpolate draws a frame of 1,000 moving objects. An op is one object.
func BenchmarkInterpolate(b *testing.B) {
	type drone struct {
		Position replication.Vec3 `net:"position,min=-140,max=140,precision=0.01"`
		Yaw      float32          `net:"angle"`
		Health   uint8
	}
	const objects = 1000
	var r replication.Registry
	drones := must(replication.Register[drone](&r, replication.ClassOptions{Priority: priority.Flat{}}))
	w := newWire(b, &r, netsim.Profile{}, 1)
	clock := must(predict.NewClock(w.client, predict.ClockOptions{}))
	shown := must(predict.NewInterpolator(clock, &r, drones, predict.InterpolatorOptions[drone]{}))
	for range objects {
		_, _, _ = drones.Spawn(w.server, replication.SpawnOptions{})
	}
	for range 30 {
		w.tick(func() {
			for h, d := range drones.EditAll(w.server) {
				d.Position.X, d.Yaw = d.Position.X+0.1, d.Yaw+float32(h%40)
			}
		}, func() { clock.Update(w.now) })
	}
	clock.Update(w.now - tick/4) // between two ticks
	b.ReportAllocs()
	for b.Loop() {
		n := 0
		for range shown.All() {
			n++
		}
		if n != objects {
			b.Fatalf("drew %d objects", n)
		}
	}
	stopwatch(b.Elapsed()).report(b, objects)
}
