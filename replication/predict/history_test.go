package predict_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/replicationtest"
)

const (
	targetRadius = 0.4
	targetStride = 6.0 / 30 // metres a tick
)

type target struct {
	At replication.Vec3 `net:"position,min=-200,max=200,precision=0.01"`
}

type sniper struct{ predict.Stamp }

// shot is aimed from the origin at a point.
type shot struct {
	At    replication.Vec3
	Whom  replication.Handle `predict:"once"`
	Sight predict.Sight      `predict:"once"`
}

// offAim returns how far a point is from the line of a shot.
func (s shot) offAim(p replication.Vec3) float64 {
	return math.Abs(float64(s.At.X*p.Y-s.At.Y*p.X)) / math.Hypot(float64(s.At.X), float64(s.At.Y))
}

// A gait gives a target's speed across the line of fire in each tick, as a share of its top speed.
type gait func(random *rand.Rand, speed float64) float64

var gaits = map[string]gait{
	"running": func(*rand.Rand, float64) float64 { return 1 },
	// It turns round at once, about twice a second.
	"dodging": func(random *rand.Rand, speed float64) float64 {
		if random.IntN(15) == 0 {
			return -math.Copysign(1, speed)
		}
		return math.Copysign(1, speed)
	},
	// It stands or runs for about a second and a half at a time.
	"darting": func(random *rand.Rand, speed float64) float64 {
		if random.IntN(45) == 0 {
			return 1 - speed
		}
		return speed
	},
}

// shootingRange has targets go round a sniper, who aims at the middle of each in turn, as it is drawn.
// It returns how many shots the server judged, and how many of them hit.
func shootingRange(t *testing.T, link string, seed uint64, distance float64, move gait, aim bool) (shots, hits int) {
	var r replication.Registry
	targets := must(replication.Register[target](&r, replication.ClassOptions{}))
	snipers := must(replication.Register[sniper](&r, replication.ClassOptions{Autonomous: true}))
	model := must(predict.Register[shot](&r, snipers))
	profile := must(netsim.Preset(link))
	w := newWire(t, &r, profile, seed)
	check(t, w.server.SetBandwidth(w.conn, profile.BitsPerSecond/8))

	history := must(predict.NewHistory(w.server, &r, targets, predict.HistoryOptions[target]{}))
	host := must(predict.NewServer(w.server, model, func(_ *predict.Frame, _ *sniper, in shot) {
		if in.Whom == 0 {
			return
		}
		shots++
		for h, v := range history.Seen(in.Sight) {
			if h == in.Whom && in.offAim(v.At) <= targetRadius {
				hits++
			}
		}
	}, predict.ServerOptions{}))
	standStill := func(*predict.Frame, *sniper, shot) {}
	own := must(predict.NewClient(w.client, model, standStill, predict.ClientOptions[sniper]{}))
	clock := must(predict.NewClock(w.client, predict.ClockOptions{}))
	shown := must(predict.NewInterpolator(clock, &r, targets, predict.InterpolatorOptions[target]{}))

	const count = 20 // more than a Sight can name
	var handles [count]replication.Handle
	var angles, speeds [count]float64
	for i := range handles {
		handles[i], _, _ = targets.Spawn(w.server, replication.SpawnOptions{})
		angles[i], speeds[i] = float64(i)/10, 1
	}
	me, _, _ := snipers.Spawn(w.server, replication.SpawnOptions{Conn: w.conn})
	random := rand.New(rand.NewPCG(seed, 2))

	for n := range 1300 {
		w.serve(func() {
			host.Step()
			for i, h := range handles {
				speeds[i] = move(random, speeds[i])
				angles[i] += speeds[i] * targetStride / distance
				sin, cos := math.Sincos(angles[i])
				place := replication.Vec3{X: float32(cos * distance), Y: float32(sin * distance)}
				must(targets.Edit(w.server, h)).At = place
			}
		})
		history.Record()
		w.now += tick / 2
		w.frame(func() {
			clock.Update(w.now)
			var in shot
			if v := shown.Get(handles[n%count]); v != nil && n >= 100 {
				in = shot{At: v.At, Whom: handles[n%count]}
			}
			if in.Whom != 0 && aim {
				in.Sight = clock.Sight(replication.View{Forward: in.At})
			}
			_, _ = own.Step(me, in) // The sniper is not there at first.
		})
		w.now += tick - tick/2
	}
	return shots, hits
}

func TestShotsHitWhatWasDrawnAtEveryDistance(t *testing.T) {
	for i, distance := range []float64{5, 40, 80, 120, 149} {
		for _, name := range []string{"running", "dodging", "darting"} {
			shots, hits := shootingRange(t, "mobile", uint64(i), distance, gaits[name], true)
			result := fmt.Sprintf("%s at %v m: %d of %d shots hit", name, distance, hits, shots)
			if shots < 1100 || hits*100 < shots*99 {
				t.Error(result)
			} else {
				t.Log(result)
			}
		}
	}
}

func TestShotsWithNoSightMiss(t *testing.T) {
	if shots, hits := shootingRange(t, "mobile", 1, 120, gaits["running"], false); shots < 1100 || hits > 0 {
		t.Errorf("%d of %d shots hit", hits, shots)
	}
}

// lane is a server with one target, whose X is the tick, and a history of 10 ticks.
type lane struct {
	*replicationtest.Harness
	targets *replication.Class[target]
	handle  replication.Handle
	history *predict.History[target]
	clock   *predict.Clock
}

func newLane(t *testing.T) *lane {
	var r replication.Registry
	l := &lane{targets: must(replication.Register[target](&r, replication.ClassOptions{}))}
	l.Harness = replicationtest.New(t, &r, replication.ServerOptions{})
	client := l.Join(replicationtest.JoinOptions{Views: []replication.View{{}}}).Client
	l.clock = must(predict.NewClock(client, predict.ClockOptions{}))
	must(predict.NewInterpolator(l.clock, &r, l.targets, predict.InterpolatorOptions[target]{}))
	options := predict.HistoryOptions[target]{Limit: time.Second / 3}
	l.history = must(predict.NewHistory(l.Server, &r, l.targets, options))
	l.handle, _, _ = l.targets.Spawn(l.Server, replication.SpawnOptions{})
	return l
}

func (l *lane) run(ticks int) {
	for range ticks {
		if v, err := l.targets.Edit(l.Server, l.handle); err == nil {
			v.At.X++
		}
		l.Step()
		l.history.Record()
		l.clock.Update(time.Duration(l.Server.Stats().Tick) * tick)
	}
}

func (l *lane) seen(s predict.Sight) (at []replication.Vec3) {
	for _, v := range l.history.Seen(s) {
		at = append(at, v.At)
	}
	return at
}

func TestAnOldSightCountsAsTheLimit(t *testing.T) {
	l := newLane(t)
	l.run(15)
	sight := l.clock.Sight(replication.View{})
	near(t, "the target as it was drawn", l.seen(sight)[0].X, 13, 0.1)
	near(t, "the target with no sight", l.seen(predict.Sight{})[0].X, 15, 0)
	l.run(50)
	near(t, "the target 50 ticks later", l.seen(sight)[0].X, 55, 0)
}

func TestNoSightReachesPastTheLimitOrAlongAJump(t *testing.T) {
	l := newLane(t)
	l.run(55)
	must(l.targets.Edit(l.Server, l.handle)).At.Y = 30
	l.run(5)

	random := rand.New(rand.NewPCG(1, 2))
	lowest, highest := math.Inf(1), math.Inf(-1)
	for i := range 5000 {
		moment := func() float64 { return 30 + 40*random.Float64() }
		sight := predict.ForgeSight(moment(), l.handle, moment(), moment(), random.Float64())
		if i%2 == 0 {
			sight = predict.GarbleSight(sight, random)
		}
		at := l.seen(sight)[0]
		if !(at.X >= 50 && at.X <= 55 && at.Y == 0 || at.X >= 56 && at.X <= 60 && at.Y == 30) {
			t.Fatalf("the target was seen at %v, where it has not been in the last 10 ticks", at)
		}
		lowest, highest = min(lowest, float64(at.X)), max(highest, float64(at.X))
	}
	if lowest != 50 || highest != 60 {
		t.Errorf("the sights reached only from %v to %v", lowest, highest)
	}
}

func TestAnObjectIsSeenOnlyWhileItExisted(t *testing.T) {
	l := newLane(t)
	l.run(20)
	before := l.clock.Sight(replication.View{})
	check(t, l.Server.Destroy(l.handle))
	_, other, _ := l.targets.Spawn(l.Server, replication.SpawnOptions{})
	other.At.Y = 7
	l.run(4)
	if at := l.seen(before); len(at) != 1 || at[0].Y != 0 {
		t.Errorf("an earlier sight gives %v, want only the object that has ended since", at)
	}
	want := []replication.Vec3{{Y: 7}}
	if at := l.seen(l.clock.Sight(replication.View{})); !slices.Equal(at, want) {
		t.Errorf("a later sight gives %v, want %v", at, want)
	}
	l.run(10)
	if at := l.seen(before); !slices.Equal(at, want) {
		t.Errorf("past the limit the earlier sight gives %v, want %v", at, want)
	}
}

// BenchmarkHistory keeps the states of 100 moving objects. An op is one object.
func BenchmarkHistory(b *testing.B) {
	const objects = 100
	var r replication.Registry
	targets := must(replication.Register[target](&r, replication.ClassOptions{}))
	server := must(replication.NewServer(&r, replication.ServerOptions{}))
	history := must(predict.NewHistory(server, &r, targets, predict.HistoryOptions[target]{}))
	for range objects {
		_, _, _ = targets.Spawn(server, replication.SpawnOptions{})
	}
	var record, seen stopwatch
	for b.Loop() {
		for _, v := range targets.EditAll(server) {
			v.At.X += 0.1
		}
		server.Tick()
		record.time(history.Record)
		sight := predict.ForgeSight(max(float64(server.Stats().Tick)-7.5, 1), 0, 0, 0, 0)
		seen.time(func() {
			for range history.Seen(sight) {
			}
		})
	}
	record.report(b, objects)
	b.ReportMetric(time.Duration(seen).Seconds()/float64(b.N*objects), "seen-sec/op")
}
