package replication_test

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/internal/design"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
	"github.com/replbench/replbench/simd"
)

type citizen struct {
	At     vec3    `net:"position,min=-300,max=300,precision=0.01"`
	Yaw    float32 `net:"angle"`
	Turn   replication.Quat
	Health int32   `net:"min=0,max=100"`
	Purse  []stack `net:"fast,cond=OwnerOnly"`
	Friend handle
	Name   string
}

// town is a game that uses most of the engine in every tick, and allocates nothing itself.
type town struct {
	*world
	r       *rand.Rand
	classes []kind[citizen]
	shout   *replication.Call[number]
	people  []handle
	conns   []replication.ConnID
	team    *replication.Group
}

var townNames = []string{"", "miller", "smith", strings.Repeat("long ", 50)}

func newTown(t testing.TB, o servOpt) *town {
	w := &town{world: newWorld(t), r: rand.New(rand.NewPCG(9, 9))}
	for i, class := range []classOpt{
		{}, {Priority: priority.View{}, Filter: filter.Grid{Distance: 90, ThreeD: true}},
		{Priority: priority.Error{}, PollRate: 10},
		{Priority: priority.CountLimit{}, Filter: filterFunc(filter.Grid{}.Filter)},
	} {
		class.Name = fmt.Sprint("citizen", i)
		w.classes = append(w.classes, addClass[citizen](w.world, class))
	}
	w.shout = addCall(w.world, "shout", schema.Multicast, true)
	w.start(o)
	w.team = w.Server.NewGroup(observe.Inclusion)
	return w
}

// populate gives each connection a view and some of the people.
func (w *town) populate(conns ...replication.ConnID) {
	w.conns = conns
	check(w.team.Allow(conns[0], true))
	for i := range 400 {
		w.people = append(w.people, w.born(i))
	}
}

func (w *town) born(i int) handle {
	var o spawnOpt
	if i < 4*len(w.conns) {
		o.Conn = w.conns[i/4]
	}
	return w.classes[i%4].spawnWith(citizen{At: vec3{X: 500*w.r.Float32() - 250, Y: 500*w.r.Float32() - 250}}, o)
}

func (w *town) play() {
	r := w.r
	for i, conn := range w.conns {
		check(w.Server.SetViews(conn, replication.View{
			Position: w.classes[0].unmarked(w.people[4*i]).At,
			Forward:  east(1),
		}))
	}
	for range 120 {
		i := r.IntN(len(w.people))
		v := w.classes[i%4].edit(w.people[i])
		v.At = vec3{X: 0.99*v.At.X + 30*r.Float32() - 15, Y: 0.99*v.At.Y + 30*r.Float32() - 15, Z: r.Float32()}
		v.Yaw = 900 * r.Float32()
		v.Turn = replication.Quat{X: r.Float32(), Y: -r.Float32(), W: r.Float32()}
		v.Health = r.Int32N(110)
		if r.IntN(20) == 0 {
			v.Name, v.Friend, v.Purse = townNames[r.IntN(4)], w.people[r.IntN(len(w.people))], townPurse[r.IntN(3):]
		}
	}
	i := r.IntN(len(w.people))
	check(w.shout.Send(w.Server, w.people[i], number{r.Int32()}))
	check([]func(handle) error{w.Server.Destroy, w.Server.FlushAndDestroy}[i%2](w.people[i]))
	if w.people[i] = w.born(i); i%16 == 0 {
		check(w.team.Add(w.people[i]))
	}
}

var townPurse = []stack{{1, 1}, {2, 2}, {3, 3}}

// playTown runs a town over bad links and tight budgets, and returns a hash of every packet.
func playTown(t *testing.T, o servOpt) string {
	w := newTown(t, o)
	var players []*player
	var conns []replication.ConnID
	for i := range 7 {
		p := w.Join(joinOpt{Link: badLink, Conn: replication.ConnOptions{Bandwidth: 5000 * i, PacketSize: 256 + 100*i}})
		players, conns = append(players, p), append(conns, p.Conn)
	}
	w.populate(conns...)
	hash := sha256.New()
	for tick := range 80 {
		w.play()
		if tick == 79 {
			check(w.Server.Disconnect(conns[3], "goodbye"))
		}
		w.Step()
		for _, p := range players {
			for _, packet := range p.Down.Sent {
				hash.Write(packet)
			}
		}
	}
	between(t, "objects on a client", players[0].Client.Len(), 50, 400)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func TestSameBytesOnEveryTierAndWorkerCount(t *testing.T) {
	kernels := func(tier simd.Tier) replication.Kernels {
		return replication.Kernels{Filter: tier, Priority: tier, Quantize: tier, Serialize: tier}
	}
	want := playTown(t, servOpt{Kernels: kernels(simd.Scalar)})
	for _, tier := range simd.Tiers() {
		equal(t, fmt.Sprint("the packets on ", tier), playTown(t, servOpt{Kernels: kernels(tier)}), want)
	}
	for _, workers := range []int{2, 16} {
		equal(t, fmt.Sprint("the packets with ", workers, " workers"), playTown(t, servOpt{Workers: workers}), want)
	}
	slow := servOpt{Design: replication.Design(design.SlowPath(design.Design{}))}
	equal(t, "the packets with every slot off the fast path", playTown(t, slow), want)
	watched := servOpt{CheckDirty: true, OnError: func(replication.ConnID, error) {}, OnStage: func(observe.Stage) {},
		OnEvent: func(*observe.Event) {}, OnPacket: func(*observe.PacketTrace) {}}
	equal(t, "the packets with every hook", playTown(t, watched), want)
	equal(t, "whether plain deltas are the same", playTown(t, servOpt{PlainDeltas: true}) == want, false)
}

// steadyAllocations returns what a town's server allocates in 300 ticks. The warm-up lasts until as many
// people have names and purses as ever will.
func steadyAllocations(t *testing.T, workers int) (allocations uint64) {
	const warmUp, counted = 900, 300
	w := newTown(t, servOpt{Workers: workers})
	wired := newWiring(w.world, 7, replication.ConnOptions{Bandwidth: 20000})
	w.populate(wired.conns...)
	for range warmUp {
		wired.collect()
		w.play()
		wired.serve()
		wired.deliver()
	}
	var before, after runtime.MemStats
	for range counted {
		wired.collect()
		runtime.ReadMemStats(&before)
		w.play()
		wired.serve()
		runtime.ReadMemStats(&after)
		allocations += after.Mallocs - before.Mallocs
		wired.deliver()
	}
	between(t, "updates in the last tick", w.Server.Stats().Updates, 20, 1000)
	return allocations
}

func TestSteadyTickAllocatesNothing(t *testing.T) {
	build, ok := debug.ReadBuildInfo()
	if testing.Short() || ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the pools need a long warm-up")
	}
	// This is what testing.AllocsPerRun does. On several processors the runtime now and then allocates for itself,
	// when a goroutine that it has moved blocks where no record of a waiter is cached.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for _, workers := range []int{1, 2, 4} {
		equal(t, fmt.Sprint("allocations on ", workers, " workers"), steadyAllocations(t, workers), 0)
	}
}

// wiring joins clients to a server with no link between, and keeps the server's part of a step apart from theirs.
type wiring struct {
	server  *replication.Server
	conns   []replication.ConnID
	clients map[replication.ConnID]*replication.Client
	up      [][]byte
	down    []replication.Packet
}

func newWiring(w *world, n int, o replication.ConnOptions) *wiring {
	wired := &wiring{server: w.Server, clients: map[replication.ConnID]*replication.Client{}, up: make([][]byte, n)}
	for range n {
		conn := must(w.Server.Connect(o))
		wired.conns = append(wired.conns, conn)
		wired.clients[conn] = replication.NewClient(w.reg, replication.ClientOptions{})
	}
	return wired
}

func (w *wiring) collect() {
	for i, conn := range w.conns {
		w.up[i] = w.clients[conn].Packet()
	}
}

func (w *wiring) serve() {
	for i, conn := range w.conns {
		check(w.server.Receive(conn, w.up[i]))
	}
	w.down = w.server.Tick()
}

func (w *wiring) deliver() (bytes int) {
	for _, p := range w.down {
		check(w.clients[p.Conn].Receive(p.Data))
		bytes += len(p.Data)
	}
	for _, conn := range w.conns {
		w.clients[conn].Apply()
	}
	return bytes
}
