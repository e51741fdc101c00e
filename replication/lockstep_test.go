package replication_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

var herdSeeds = flag.Int("lockstep.seeds", 12, "the seeds that TestLockstepChangesNothing plays")

type grazer struct {
	At     vec3    `net:"position,min=-300,max=300,precision=0.01"`
	Yaw    float32 `net:"angle"`
	Noise  [2]float32
	Hunger int32 `net:"cond=OwnerOnly"`
	Mood   int32 `net:"cond=Custom"`
	Name   string
}

// herd is a game whose objects change in nearly every tick, with one of everything that can end lockstep.
type herd struct {
	*world
	r       *rand.Rand
	grazers kind[grazer]
	bells   kind[counter] // subobjects, and roots with a vector kernel
	calls   []*replication.Call[number]
	players []*player
	members []handle
	rung    []handle
}

func newHerd(t *testing.T, seed uint64, o servOpt) *herd {
	h := &herd{world: newWorld(t), r: rand.New(rand.NewPCG(seed, 1))}
	h.grazers = addClass[grazer](h.world, classOpt{Priority: priority.Flat{Priority: 1 + float32(seed%2)}, Filter: filter.Grid{Distance: 60}})
	h.bells = addClass[counter](h.world, classOpt{})
	for i, o := range []replication.CallOptions{{}, {Reliable: true}, {AfterState: true}} {
		o.Name, o.Direction = fmt.Sprint("low", i), schema.Multicast
		h.calls = append(h.calls, must(replication.RegisterCall[number](h.reg, o)))
	}
	o.PlainDeltas = seed%5 == 4
	h.start(o)
	for i, link := range []netsim.Profile{
		{}, {RTT: 100 * time.Millisecond}, {RTT: 150 * time.Millisecond, Jitter: 3 * time.Millisecond, Loss: 0.005}, {RTT: 900 * time.Millisecond},
	} {
		h.players = append(h.players, h.Join(joinOpt{Link: link, Seed: seed, Views: viewsAt(float32(10 * i)), Conn: replication.ConnOptions{PacketSize: 256 << (seed % 3)}}))
	}
	for range 60 {
		h.members = append(h.members, h.calve())
	}
	for i := range 8 {
		h.rung = append(h.rung, h.bells.spawnWith(counter{}, spawnOpt{Root: h.members[i] * handle(i%2)}))
	}
	return h
}

func (h *herd) calve() handle { return h.grazers.spawn(grazer{At: east(160*h.r.Float32() - 80)}) }

func (h *herd) play() {
	r := h.r
	for i, m := range h.members {
		v := h.grazers.edit(m)
		if v.Hunger++; r.IntN(200) > 0 {
			v.At.X, v.Yaw = v.At.X+float32(i%5-2)*0.3-v.At.X/200, 360*r.Float32()
		}
		if i%8 == 0 {
			v.Noise = [2]float32{r.Float32(), r.Float32()}
		}
	}
	for _, bell := range h.rung {
		if v, err := h.bells.Edit(h.Server, bell); err == nil { // It may have ended with its root.
			v.N++
		}
	}
	for _, p := range h.players {
		if r.IntN(4) == 0 {
			p.Down.Release()
		}
	}
	h.disturb()
}

func (h *herd) disturb() {
	r, s := h.r, h.Server
	i, p := r.IntN(len(h.members)), h.players[r.IntN(len(h.players))]
	switch m := h.members[i]; r.IntN(40) {
	case 0, 1, 2:
		check(h.calls[r.IntN(len(h.calls))].Send(s, m, number{r.Int32()}))
	case 3, 4:
		check([]func(handle) error{s.Destroy, s.FlushAndDestroy}[r.IntN(2)](m))
		h.members[i] = h.calve()
	case 5:
		check(s.SetOwnerConn(m, p.Conn))
	case 6:
		check(s.SetHidden(m, p.Conn, r.IntN(2) == 0))
	case 7:
		check(s.SetCondition(m, "Mood", []schema.Condition{schema.None, schema.Never}[r.IntN(2)]))
	case 8:
		check(s.SetCullDistance(m, 30+100*r.Float32()))
	case 9:
		h.grazers.edit(m).Name = townNames[r.IntN(len(townNames))]
	case 10, 11: // a little less than it is using
		check(s.SetBandwidth(p.Conn, 28*(sentBytes(p)+28*len(p.Down.Sent))))
	case 12, 17, 18:
		check(s.SetBandwidth(p.Conn, 0))
	case 13:
		// The later packets of a tick come late, so that the client acknowledges only the first.
		n := r.IntN(3)
		p.Down.Rule = func([]byte) replicationtest.Fate {
			if n--; n < 0 && n > -3 {
				return replicationtest.Hold
			}
			return replicationtest.Deliver
		}
	case 14:
		p.Up.Fate = []replicationtest.Fate{replicationtest.Drop, replicationtest.Deliver, replicationtest.Deliver}[r.IntN(3)]
	case 15:
		p.Up.Fate = replicationtest.Deliver
	case 16:
		if r.IntN(8) == 0 {
			check(s.Travel("pasture", h.members...))
		}
	}
}

// observed is all that the outside can see of a tick.
func (h *herd) observed() (seen []string) {
	seen = append(seen, fmt.Sprintf("%+v", h.Server.Stats()))
	for _, p := range h.players {
		seen = append(seen, fmt.Sprintf("%x", p.Down.Sent), fmt.Sprintf("%+v", must(h.Server.ConnStats(p.Conn))), fmt.Sprint(must(h.Server.AppendUpdates(nil, p.Conn))))
		for _, m := range h.members[:10] {
			seen = append(seen, fmt.Sprintf("%+v", must(h.Server.Explain(m, p.Conn))))
		}
	}
	return seen
}

// A server with an OnPacket hook keeps every slot out of lockstep, and so is the reference.
func TestLockstepChangesNothing(t *testing.T) {
	updates, inStep := 0, 0
	for seed := range uint64(*herdSeeds) {
		fast, plain := newHerd(t, seed, servOpt{Workers: 1 + int(seed%2)}), newHerd(t, seed, servOpt{OnPacket: func(*observe.PacketTrace) {}})
		for tick := range 300 {
			for _, h := range []*herd{fast, plain} {
				h.play()
				h.Step()
			}
			want := plain.observed()
			for i, got := range fast.observed() {
				if got != want[i] {
					t.Fatalf("seed %d, tick %d:\n got %s\nwant %s", seed, tick+1, got, want[i])
				}
			}
			equal(t, "updates in lockstep with OnPacket", plain.Server.InStep(), 0)
			updates, inStep = updates+fast.Server.Stats().Updates, inStep+fast.Server.InStep()
		}
	}
	between(t, "the percentage of updates in lockstep", 100*inStep/updates, 25, 95)
}

func TestAnUpdateInLockstepIsAwaited(t *testing.T) {
	w, k := oneClass[counter](t, classOpt{}, servOpt{})
	p, h := w.join(), k.spawn(counter{})
	for range 20 {
		k.edit(h).N++
		w.Step()
	}
	equal(t, "updates in lockstep", w.Server.InStep(), 1)
	equal(t, "settled before the ack", must(w.Server.ConnStats(p.Conn)).Settled, false)
	check(w.Server.Receive(p.Conn, p.Client.Packet()))
	equal(t, "settled after it", must(w.Server.ConnStats(p.Conn)).Settled, true)
	k.want(p, h, counter{20})
}

// Deltas that each fill just over half a packet run out of packets although their bits fit the budget.
func TestLockstepThatDoesNotFitAfterAll(t *testing.T) {
	type wide struct{ Noise [36]float32 }
	play := func(o servOpt) (packets []string, cutShort int) {
		w, k := oneClass[wide](t, classOpt{}, o)
		p, r := w.Join(joinOpt{Conn: replication.ConnOptions{PacketSize: 256}}), rand.New(rand.NewPCG(1, 1))
		var objects []handle
		for range 10 {
			objects = append(objects, k.spawn(wide{}))
		}
		for tick := range 600 {
			for _, h := range objects {
				for i := range 36 {
					k.edit(h).Noise[i] = math.Float32frombits(r.Uint32() >> 2)
				}
			}
			if tick == 20 {
				check(w.Server.SetBandwidth(p.Conn, (sentBytes(p)+28*len(p.Down.Sent))*2975/100))
			}
			w.Step()
			if w.Server.InStep() > 0 && w.Server.Stats().Updates < len(objects) {
				cutShort++
			}
			packets = append(packets, fmt.Sprintf("%x %v", p.Down.Sent, must(w.Server.AppendUpdates(nil, p.Conn))))
		}
		return packets, cutShort
	}
	got, cutShort := play(servOpt{})
	want, _ := play(servOpt{OnPacket: func(*observe.PacketTrace) {}})
	between(t, "ticks that sent only some of those in lockstep", cutShort, 1, 500)
	for tick := range want {
		equal(t, fmt.Sprint("tick ", tick+1), got[tick], want[tick])
	}
}
