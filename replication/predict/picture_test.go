package predict_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
)

type drone struct {
	At   replication.Vec3 `net:"position,min=-500,max=500,precision=0.01"`
	Fuel float32
	Wind replication.Vec2
}

type flash struct {
	Y     float32 // of the drone, in the tick of the call
	Marks []int32
}

// screen draws one drone at four frames a tick, for a viewer at the origin.
type screen struct {
	*wire
	registry replication.Registry
	drones   *replication.Class[drone]
	flash    *replication.Call[flash]
	handle   replication.Handle
	clock    *predict.Clock
	shown    *predict.Interpolator[drone]
	frames   []drone // those in which it was drawn
}

// newScreen takes nil for the default priority, which sends a drone past 100 m in every tenth tick.
func newScreen(t *testing.T, link netsim.Profile, rate priority.Prioritizer, start drone) *screen {
	s := new(screen)
	r := &s.registry
	s.drones = must(replication.Register[drone](r, replication.ClassOptions{Priority: rate}))
	toAll := replication.CallOptions{Direction: schema.Multicast, Reliable: true}
	s.flash = must(replication.RegisterCall[flash](r, toAll))
	s.wire = newWire(t, r, link, 1)
	s.clock = must(predict.NewClock(s.client, predict.ClockOptions{}))
	s.shown = must(predict.NewInterpolator(s.clock, r, s.drones, predict.InterpolatorOptions[drone]{}))
	s.play(30, nil)
	h, v, err := s.drones.Spawn(s.server, replication.SpawnOptions{})
	check(t, err)
	s.handle, *v = h, start
	s.play(1, nil)
	return s
}

func (s *screen) play(ticks int, change func(*drone)) {
	for range ticks {
		s.serve(func() {
			if change != nil {
				change(must(s.drones.Edit(s.server, s.handle)))
			}
		})
		for range frames {
			before := s.clock.Render()
			s.now += tick / frames
			s.frame(func() { s.clock.Update(s.now) })
			if s.clock.Render() < before {
				s.Fatalf("the clock went back from %v to %v", before, s.clock.Render())
			}
			if v := s.shown.Get(s.handle); v != nil {
				s.frames = append(s.frames, *v)
			}
		}
	}
}

func far(y float32) drone { return drone{At: replication.Vec3{X: 110, Y: y}} }

func TestJumpOfARarelySentObjectIsACut(t *testing.T) {
	for name, c := range map[string]struct {
		rate  priority.Prioritizer
		pause int
	}{
		"far":                 {nil, 0},
		"far, after standing": {nil, 30},
		"sent twice a second": {priority.Flat{Priority: 0.07}, 0},
	} {
		s := newScreen(t, netsim.Profile{}, c.rate, far(0))
		walk := func(d *drone) { d.At.X += 0.05 }
		s.play(90, walk)
		s.play(c.pause, nil)
		s.play(1, func(d *drone) { d.At.Y = 30 })
		s.play(90, walk)
		sliding := func(d drone) bool { return d.At.Y != 0 && d.At.Y != 30 }
		if slices.ContainsFunc(s.frames, sliding) || s.frames[len(s.frames)-1].At.Y != 30 {
			t.Errorf("%s: a jump of 30 m was drawn as a slide", name)
		}
	}
}

func TestFastMovementOfARarelySentObjectIsBlended(t *testing.T) {
	s := newScreen(t, netsim.Profile{}, priority.Flat{Priority: 0.1}, far(-400))
	check(t, s.server.SetCullDistance(s.handle, 1000))
	s.play(90, func(d *drone) { d.At.Y += 0.01 })
	fly := func(d *drone) { d.At.Y += 3 } // 90 m/s, from one tick to the next
	s.play(50, fly)
	s.frames = nil
	s.play(100, fly)
	for i := 1; i < len(s.frames); i++ {
		near(t, "the speed", (s.frames[i].At.Y-s.frames[i-1].At.Y)*frames, 3, 1)
	}
}

func TestFarProjectileIsDrawnToItsEnd(t *testing.T) {
	s := newScreen(t, netsim.Profile{}, nil, far(-89))
	s.play(99, func(d *drone) { d.At.Y++ })
	must(s.drones.Edit(s.server, s.handle)).At.Y++
	check(t, s.server.FlushAndDestroy(s.handle))
	s.play(60, nil)
	if s.shown.Get(s.handle) != nil {
		t.Error("the projectile is still drawn")
	}
	near(t, "the last place at which it was drawn", s.frames[len(s.frames)-1].At.Y, 11, 0.5)
}

func TestValuesThatAreNoNumbersAreNotBlended(t *testing.T) {
	s := newScreen(t, netsim.Profile{}, nil, drone{})
	infinity := float32(math.Inf(1))
	values := []float32{infinity, infinity, -infinity, 1, infinity, 1}
	for _, v := range values {
		s.play(5, func(d *drone) {
			d.At.X += 0.1
			d.Fuel, d.Wind.Y = v, v
		})
	}
	for i, d := range s.frames[4*frames:] {
		if !slices.Contains(values, d.Fuel) || d.Wind.Y != d.Fuel {
			t.Fatalf("frame %d draws %+v", i, d)
		}
	}
}

func TestACallRunsWhenItsTickIsDrawn(t *testing.T) {
	for name, start := range map[string]drone{"near": {}, "far": far(0)} {
		s := newScreen(t, netsim.Profile{RTT: 100 * time.Millisecond, Loss: 0.05}, nil, start)
		var order []int32
		late := 0
		check(t, predict.HandleDrawn(s.clock, &s.registry, s.flash, func(info replication.CallInfo, f *flash) {
			order = append(order, f.Marks...)
			drawn := s.shown.Get(info.Object)
			if drawn == nil {
				t.Fatalf("%s: call %v ran with its object off the screen", name, f.Marks)
			}
			if math.Abs(float64(drawn.At.Y-f.Y)) > 0.05 { // half a tick
				late++
			}
		}))
		move := func(d *drone) { d.At.Y += 0.1 }
		s.play(100, move)
		var sent []int32
		for i := range int32(60) {
			s.play(2, move)
			s.play(1, func(d *drone) {
				move(d)
				sent = append(sent, i)
				check(t, s.flash.Send(s.server, s.handle, flash{d.At.Y, []int32{i}}))
				if i == 59 {
					check(t, s.server.FlushAndDestroy(s.handle))
				}
			})
		}
		s.play(40, nil)
		// A call that was lost comes a round trip late, and so does the picture after a lost update.
		if !slices.Equal(order, sent) || late > 15 {
			t.Errorf("%s: %d calls did not match the picture, and they ran as %v", name, late, order)
		}
	}
}

func TestAClosedInterpolatorIsNoLongerKeptUpToDate(t *testing.T) {
	s := newScreen(t, netsim.Profile{}, nil, drone{})
	updates := 0
	other := must(predict.NewInterpolator(s.clock, &s.registry, s.drones, predict.InterpolatorOptions[drone]{
		Teleported: func(_, _ *drone) bool { updates++; return false },
	}))
	move := func(d *drone) { d.At.X++ }
	s.play(10, move)
	other.Close()
	s.play(10, move)
	if updates != 10 || other.Get(s.handle).At.X != 20 {
		t.Errorf("it saw %d updates, and gives %+v", updates, other.Get(s.handle))
	}
	near(t, "the position in the open interpolator", s.shown.Get(s.handle).At.X, 18.5, 1)
}
