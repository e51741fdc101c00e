package replication_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
)

const benchWarmup = 100 // ticks

// benchTicks runs one tick an iteration, after play has made that tick's changes.
// ns/op is the server's part: play, Receive and Tick. The clients' part is client-ns/op.
// Allocations, if asked for, are those of both.
func benchTicks(b *testing.B, w *benchWorld, play func(tick int)) {
	var server, clients time.Duration
	var bytes, updates, relevant int
	step := func(tick int) {
		start := time.Now()
		w.collect()
		collected := time.Now()
		play(tick)
		w.serve()
		served := time.Now()
		bytes += w.deliver()
		server, clients = server+served.Sub(collected), clients+collected.Sub(start)+time.Since(served)
		updates, relevant = updates+w.server.Stats().Updates, relevant+w.server.Stats().Relevant
	}
	tick := 0
	for ; tick < benchWarmup; tick++ {
		step(tick)
	}
	server, clients, w.inStage, bytes, updates, relevant = 0, 0, 0, 0, 0, 0
	for ; b.Loop(); tick++ {
		step(tick)
	}
	n, conns := float64(b.N), float64(len(w.conns))
	b.ReportMetric(float64(server)/n, "ns/op")
	b.ReportMetric(float64(clients)/n, "client-ns/op")
	b.ReportMetric(float64(bytes)/n/conns, "payload-B/client/tick")
	b.ReportMetric(float64(updates)/n, "updates/tick")
	b.ReportMetric(float64(relevant)/n/conns, "relevant/client")
	if w.inStage > 0 {
		b.ReportMetric(float64(w.inStage)/n, "stage-ns/op")
	}
}

type benchWorld struct {
	*world
	*wiring
	inStage time.Duration
}

// startBench starts a world with some connections. It times one stage, unless that is StageDone.
func startBench(w *world, conns int, timed observe.Stage) *benchWorld {
	bw := &benchWorld{world: w}
	var o servOpt
	if timed != observe.StageDone {
		var began time.Time
		o.OnStage = func(s observe.Stage) {
			switch s {
			case timed:
				began = time.Now()
			case timed + 1:
				bw.inStage += time.Since(began)
			}
		}
	}
	w.start(o)
	bw.wiring = newWiring(w, conns, replication.ConnOptions{})
	return bw
}

// benchField gives each of 1,000 objects a new value of one field in every tick, for one connection.
func benchField[T any](b *testing.B, name, tag string, value func(r *rand.Rand) T) {
	b.Run("kind="+name, func(b *testing.B) {
		w := newWorld(b)
		delta := dialSerializer()
		delta.SerializeDelta = func(w *bitstream.Writer, v, base *dial) { w.WriteInt(int32(v.Value - base.Value)) }
		delta.DeserializeDelta = func(r *bitstream.Reader, v, base *dial) { v.Value = base.Value + uint64(r.ReadInt()) }
		check(replication.RegisterSerializer(w.reg, delta))
		check(replication.RegisterSerializer(w.reg, movementSerializer))
		objects := addClass[holder[T]](w, classOpt{Name: name, Variant: schema.Variant{"Loot": tag}})
		bw, r := startBench(w, 1, observe.StageDone), rand.New(rand.NewPCG(1, 1))
		values := make([]T, 8191)
		for i := range values {
			values[i] = value(r)
		}
		for range 1000 {
			objects.spawn(holder[T]{})
		}
		next := 0
		benchTicks(b, bw, func(int) {
			for _, v := range objects.EditAll(w.Server) {
				v.Loot, next = values[next], (next+1)%len(values)
			}
		})
	})
}

// BenchmarkSerializer has values drawn at random, so deltas save nothing on most kinds.
func BenchmarkSerializer(b *testing.B) {
	const steps = "min=0,max=1,precision=0.0001"
	vec := func(r *rand.Rand) vec3 { return vec3{X: r.Float32(), Y: r.Float32(), Z: r.Float32()} }
	text := func(r *rand.Rand) string { return fmt.Sprintf("%016x", r.Uint64()) }
	benchField(b, "bool", "", func(r *rand.Rand) bool { return r.IntN(2) == 0 })
	benchField(b, "enum", "enum=8", func(r *rand.Rand) stance { return stance(r.IntN(8)) })
	benchField(b, "ranged-int", "max=9999", func(r *rand.Rand) int32 { return r.Int32N(10000) })
	benchField(b, "uint64", "", (*rand.Rand).Uint64)
	benchField(b, "raw-float", "", (*rand.Rand).Float32)
	benchField(b, "quantized-float", steps, (*rand.Rand).Float32)
	benchField(b, "vec2", steps, func(r *rand.Rand) replication.Vec2 {
		return replication.Vec2{X: r.Float32(), Y: r.Float32()}
	})
	benchField(b, "vec3", steps, vec)
	benchField(b, "angle", "angle", func(r *rand.Rand) float32 { return 360 * r.Float32() })
	benchField(b, "quaternion", "", func(r *rand.Rand) replication.Quat {
		return replication.Quat{X: r.Float32() - 0.5, Y: r.Float32() - 0.5, Z: r.Float32() - 0.5, W: r.Float32() - 0.5}
	})
	benchField(b, "string", "", text)
	benchField(b, "bytes", "", func(r *rand.Rand) []byte { return []byte(text(r)) })
	benchField(b, "reference", "", func(r *rand.Rand) handle { return 1<<32 | handle(1+r.IntN(1000)) })
	benchField(b, "asset", "", func(r *rand.Rand) replication.Asset { return replication.Asset(r.IntN(1000)) })
	benchField(b, "fixed-array", "", func(r *rand.Rand) [4]int32 {
		return [4]int32{r.Int32(), r.Int32(), r.Int32(), r.Int32()}
	})
	benchField(b, "dynamic-array", "", func(r *rand.Rand) []int32 {
		return []int32{r.Int32(), r.Int32(), r.Int32(), r.Int32()}
	})
	benchField(b, "custom", "serializer=movement", func(r *rand.Rand) Movement {
		return Movement{vec(r), r.IntN(2) == 0, vec(r)}
	})
	benchField(b, "custom-delta", "serializer=dial", func(r *rand.Rand) dial {
		return dial{Value: 1<<28 + r.Uint64N(100)}
	})
	benchField(b, "opaque", "opaque", func(r *rand.Rand) netip.Addr {
		return netip.AddrFrom4([4]byte{192, 0, 2, byte(r.Int())})
	})
}

// BenchmarkFastArray changes one item in each of 100 arrays, beside a plain array that does the same.
func BenchmarkFastArray(b *testing.B) {
	for _, items := range []int{8, 64, 255} {
		for _, array := range [][2]string{{"plain", ""}, {"fast", "fast"}} {
			b.Run(fmt.Sprintf("items=%d/array=%s", items, array[0]), func(b *testing.B) {
				w := newWorld(b)
				packs := addClass[backpack](w, classOpt{Variant: schema.Variant{"Items": array[1]}})
				bw, r := startBench(w, 1, observe.StageDone), rand.New(rand.NewPCG(1, 1))
				for range 100 {
					v := backpack{make([]stack, items)}
					for i := range v.Items {
						v.Items[i].Key = int16(i + 1)
					}
					packs.spawn(v)
				}
				benchTicks(b, bw, func(int) {
					for _, v := range packs.EditAll(w.Server) {
						v.Items[r.IntN(items)].Count++
					}
				})
			})
		}
	}
}

// crowd is 16 players and 4,000 actors on a square kilometre.
// In each tick the players and a quarter of the actors move.
type crowd struct {
	*benchWorld
	actors kind[actor]
	all    []handle
	r      *rand.Rand
}

func newCrowd(w *world, o classOpt, timed observe.Stage) *crowd {
	c := &crowd{actors: addClass[actor](w, o), r: rand.New(rand.NewPCG(1, 1))}
	c.benchWorld = startBench(w, 16, timed)
	for i := range 4000 {
		var owner spawnOpt
		if i < len(c.conns) {
			owner.Conn = c.conns[i]
		}
		c.all = append(c.all,
			c.actors.spawnWith(actor{At: vec3{X: 1000 * c.r.Float32(), Y: 1000 * c.r.Float32()}}, owner))
	}
	return c
}

func (c *crowd) play(int) {
	wander := func(x float32) float32 { return min(max(x+2*c.r.Float32()-1, 0), 1000) }
	for i, h := range c.all[:1000] {
		at := &c.actors.edit(h).At
		if at.X, at.Y = wander(at.X), wander(at.Y); i < len(c.conns) {
			check(c.server.SetViews(c.conns[i], replication.View{Position: *at, Forward: east(1)}))
		}
	}
}

// BenchmarkFilter gives the filter stage as stage-ns/op. Scopes differ, so read relevant/client beside it.
func BenchmarkFilter(b *testing.B) {
	for _, c := range []struct {
		name string
		filter.Filter
	}{
		{"always", filter.Always{}}, {"never", filter.Never{}}, {"owner-only", filter.OwnerOnly{}},
		{"grid-2d", filter.Grid{}},
		{"grid-3d", filter.Grid{ThreeD: true}}, {"custom-distance", filterFunc(filter.Grid{}.Filter)},
	} {
		b.Run("filter="+c.name, func(b *testing.B) {
			w := newCrowd(newWorld(b), classOpt{Filter: c.Filter}, observe.StageFilter)
			benchTicks(b, w.benchWorld, w.play)
		})
	}
	for kind, name := range []string{observe.Exclusion: "exclusion", observe.Inclusion: "inclusion"} {
		b.Run("filter="+name+"-group", func(b *testing.B) {
			w := newCrowd(newWorld(b), classOpt{}, observe.StageFilter)
			group := w.server.NewGroup(observe.GroupKind(kind))
			for _, h := range w.all[1000:1100] {
				check(group.Add(h))
			}
			// One connection gains or loses the group's 100 objects in each tick.
			benchTicks(b, w.benchWorld, func(tick int) {
				w.play(tick)
				check(group.Allow(w.conns[tick%16], tick/16%2 == 0))
			})
		})
	}
}

// BenchmarkPrioritizer gives the prioritize stage as stage-ns/op. Send rates differ, so read updates/tick beside it.
func BenchmarkPrioritizer(b *testing.B) {
	for _, c := range []struct {
		name string
		priority.Prioritizer
	}{
		{"flat", priority.Flat{}}, {"sphere", priority.Sphere{}}, {"view", priority.View{}},
		{"error", priority.Error{}},
		{"least-recent", priority.CountLimit{Count: 8}},
		{"round-robin", priority.CountLimit{Count: 8, RoundRobin: true}},
		{"custom-sphere", prioritizerFunc(priority.Sphere{}.Prioritize)},
	} {
		b.Run("priority="+c.name, func(b *testing.B) {
			w := newCrowd(newWorld(b), classOpt{Priority: c.Prioritizer}, observe.StagePrioritize)
			benchTicks(b, w.benchWorld, w.play)
		})
	}
}

// BenchmarkCall makes 16 calls a tick on the object of each of 16 connections, all of which see each other.
// A server call is made by a client, so that its sending counts in ns/op too.
func BenchmarkCall(b *testing.B) {
	for _, to := range []schema.Direction{schema.Server, schema.Client, schema.Multicast} {
		for _, reliable := range []bool{false, true} {
			b.Run(fmt.Sprintf("direction=%v/reliable=%v", to, reliable), func(b *testing.B) {
				w := newWorld(b)
				counters, call := addClass[counter](w, classOpt{}), addCall(w, "ping", to, reliable)
				bw, ran := startBench(w, 16, observe.StageDone), 0
				count := func(replication.CallInfo, *number) { ran++ }
				check(call.Handle(w.Server, count))
				var objects []handle
				var senders []replication.Peer
				for _, conn := range bw.conns {
					check(call.Handle(bw.clients[conn], count))
					objects = append(objects, counters.spawnWith(counter{}, spawnOpt{Conn: conn}))
					senders = append(senders,
						map[bool]replication.Peer{true: bw.clients[conn], false: w.Server}[to == schema.Server])
				}
				benchTicks(b, bw, func(tick int) {
					if tick == benchWarmup {
						ran = 0
					}
					for i := 0; i < 256 && tick > 0; i++ {
						check(call.Send(senders[i%16], objects[i%16], number{int32(i)}))
					}
				})
				b.ReportMetric(float64(ran)/float64(b.N), "handled/tick")
			})
		}
	}
}

// idleFeatures each add to a crowd something that no tick uses.
var idleFeatures = []struct {
	name string
	tags schema.Variant // of the crowd's class
	add  func(c *crowd, extras kind[guarded])
}{
	{"none", nil, func(*crowd, kind[guarded]) {}},
	// The server takes two versions, and every client has the newer.
	{"versions", schema.Variant{"N": "since=1"}, func(*crowd, kind[guarded]) {}},
	{"groups", nil, func(c *crowd, _ kind[guarded]) {
		for i := range 1000 {
			group := c.server.NewGroup([]observe.GroupKind{observe.Exclusion, observe.ConditionGroup}[i%2])
			for _, conn := range c.conns {
				check(group.Allow(conn, true))
			}
			for _, h := range c.all[4*i:][:4] {
				check(group.Add(h))
			}
		}
	}},
	{"conditions", nil, func(c *crowd, extras kind[guarded]) {
		for i := range 1000 {
			check(c.server.SetCondition(extras.spawn(guarded{}), "Guarded", schema.Condition(i%8)))
		}
	}},
	{"dormant-on-the-map", nil, func(c *crowd, _ kind[guarded]) {
		for i := range 10000 {
			check(c.server.Sleep(c.actors.spawn(actor{At: vec3{X: float32(i % 100 * 10), Y: float32(i / 100 * 10)}})))
		}
	}},
	{"dormant-everywhere", nil, func(c *crowd, extras kind[guarded]) {
		for range 10000 {
			check(c.server.Sleep(extras.spawn(guarded{})))
		}
	}},
}

// BenchmarkIdleFeature plays the same crowd with and without a feature that it does
// not use, in alternate ticks, and gives the median ratio of the server's times. Dormant objects
// are not quite free: a view that moves tests its distance to them, and a connection
// keeps a bit for each in its scope.
func BenchmarkIdleFeature(b *testing.B) {
	for _, feature := range idleFeatures {
		b.Run("idle="+feature.name, func(b *testing.B) {
			var crowds [2]*crowd
			for i := range crowds {
				w := newWorld(b)
				extras := addClass[guarded](w, classOpt{Variant: schema.Variant{"Guarded": "cond=Dynamic"}})
				if i == 0 {
					crowds[i] = newCrowd(w, classOpt{}, observe.StageDone)
					continue
				}
				crowds[i] = newCrowd(w, classOpt{Variant: feature.tags}, observe.StageDone)
				feature.add(crowds[i], extras)
			}
			step := func(c *crowd) float64 {
				c.collect()
				start := time.Now()
				c.play(0)
				c.serve()
				took := time.Since(start)
				c.deliver()
				return float64(took)
			}
			for range benchWarmup {
				step(crowds[0])
				step(crowds[1])
			}
			var total float64
			var ratios []float64
			for b.Loop() {
				// Going first is not free, so the two take turns.
				var took [2]float64
				first := len(ratios) % 2
				took[first] = step(crowds[first])
				took[1-first] = step(crowds[1-first])
				total, ratios = total+took[1], append(ratios, took[1]/took[0])
			}
			slices.Sort(ratios)
			b.ReportMetric(total/float64(b.N), "ns/op")
			b.ReportMetric(ratios[len(ratios)/2], "with/without")
		})
	}
}
