package replay_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/replay"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

type item struct {
	Key uint8
	On  replication.Handle
}

// pawn has fields of most kinds, and one for each condition.
type pawn struct {
	At     replication.Vec3 `net:"position,min=-500,max=500,precision=0.25"`
	Yaw    float32          `net:"angle,bits=8"`
	Turn   replication.Quat
	Raw    float64
	Health int32 `net:"min=-5,max=100,default=100"`
	Name   string
	Target replication.Handle
	Bag    []item `net:"fast,maxlen=8"`
	Trail  []int16
	Mood   uint8 `net:"serializer=nibble"`
	Seen   struct {
		A uint8 `net:"cond=InitialOnly"`
		B uint8 `net:"cond=OwnerOnly"`
		C uint8 `net:"cond=SkipOwner"`
		D uint8 `net:"cond=SimulatedOnly"`
		E uint8 `net:"cond=AutonomousOnly"`
		F uint8 `net:"cond=SimulatedOrPhysics"`
		G uint8 `net:"cond=InitialOrOwner"`
		H uint8 `net:"cond=ReplayOrOwner"`
		I uint8 `net:"cond=ReplayOnly"`
		J uint8 `net:"cond=SimulatedOnlyNoReplay"`
		K uint8 `net:"cond=SimulatedOrPhysicsNoReplay"`
		L uint8 `net:"cond=SkipReplay"`
		M uint8 `net:"cond=Never"`
		N uint8 `net:"cond=NetGroup"`
	}
	Custom  string `net:"cond=Custom"`
	Dynamic uint8  `net:"cond=Dynamic"`
}

type secret struct{ N uint8 }

type bang struct {
	N  uint16
	By replication.Handle
}

type types struct {
	reg         *replication.Registry
	pawn        *replication.Class[pawn]
	secret      *replication.Class[secret]
	bang, input *replication.Call[bang]
	classes     []schema.Class
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func register(reg *replication.Registry) types {
	check(replication.RegisterSerializer(reg, schema.Serializer[uint8, uint8]{Name: "nibble",
		Serialize:   func(w *bitstream.Writer, v *uint8) { w.WriteBits(uint64(*v&15), 4) },
		Deserialize: func(r *bitstream.Reader, v *uint8) { *v = uint8(r.ReadBits(4)) }}))
	return types{reg,
		must(replication.Register[pawn](reg, replication.ClassOptions{
			Filter:   filter.Grid{Distance: 5000},
			Priority: priority.Flat{Priority: 2},
		})),
		must(replication.Register[secret](reg, replication.ClassOptions{Filter: filter.OwnerOnly{}})),
		must(replication.RegisterCall[bang](reg, replication.CallOptions{Direction: schema.Multicast, Reliable: true})),
		must(replication.RegisterCall[bang](reg, replication.CallOptions{Name: "input", Direction: schema.Server})),
		reg.Classes()}
}

// viewer is a client that keeps a log of its callbacks, and releases what is torn off.
type viewer struct {
	types
	client *replication.Client
	log    []string
	torn   []replication.Handle
}

func (v *viewer) options() replication.ClientOptions {
	return replication.ClientOptions{
		OnTravel: func(world string) bool { v.log = append(v.log, "travel to "+world); v.load(); return true },
		OnRemove: func(h replication.Handle, r replication.Record, why replication.Reason) {
			if why == netid.TornOff {
				v.torn = append(v.torn, h)
				v.log = append(v.log, fmt.Sprint(h, " torn off as ", v.text(r)))
			}
		},
		OnCall: func(info replication.CallInfo, args replication.Record) {
			v.log = append(v.log, fmt.Sprint("call on ", info.Object, args.Int(0), args.Ref(1), " as ",
				v.text(must(v.client.Get(info.Object)))))
		},
	}
}

func levelPawn(id uint32) (p pawn) {
	p.Health, p.Name, p.Seen.B = int32(id), "door", 9
	return p
}

const levelSize = 3

func (v *viewer) load() {
	v.release()
	for id := range uint32(levelSize) {
		must(v.pawn.Load(v.client, id, levelPawn(id)))
	}
}

func (v *viewer) release() {
	for _, h := range v.torn {
		_ = v.client.Release(h) // A seek has released it already.
	}
	v.torn = nil
}

func (t types) text(r replication.Record) string {
	var words []uint32
	for i := range t.classes[r.Class()].Fields {
		words = r.AppendQuantized(words, i)
	}
	return fmt.Sprint(words)
}

// state returns every object of a peer as text.
func (t types) state(p replication.Peer) string {
	lines := map[replication.Handle]string{}
	for class, c := range t.classes {
		for h, r := range p.Objects(replication.ClassID(class)) {
			lines[h] = fmt.Sprintln(h, c.Name, t.text(r))
		}
	}
	var all strings.Builder
	for _, h := range slices.Sorted(maps.Keys(lines)) {
		all.WriteString(lines[h])
	}
	return all.String()
}

// moment is a viewer after a tick.
type moment struct{ state, log string }

func (v *viewer) moment() moment {
	v.release()
	slices.Sort(v.log) // Only the calls on one object have an order.
	m := moment{v.state(v.client), strings.Join(v.log, "\n")}
	v.log = nil
	return m
}

func watch(rec *replay.Recording, o replay.PlayOptions) (*viewer, *replay.Player) {
	v := &viewer{types: register(new(replication.Registry))}
	v.client = replication.NewClient(v.reg, v.options())
	v.load()
	return v, must(rec.Play(v.client, o))
}

// game does random things on a recorded server, while a real replay connection watches.
type game struct {
	types
	*replicationtest.Harness
	rng    *rand.Rand
	player *replicationtest.Player
	live   viewer
	other  viewer // the player's
	group  *replication.Group
	pawns  []replication.Handle

	// afterStep, if set, runs after each tick.
	afterStep func(g *game)

	file []byte
	// By tick: what the live replay connection had, unless it may have been behind, and what the server had.
	moments []*moment
	truths  []string
}

func play(t testing.TB, seed uint64, ticks, keyframeTicks int) *game {
	return playWith(t, seed, ticks, keyframeTicks, nil)
}

func playWith(t testing.TB, seed uint64, ticks, keyframeTicks int, afterStep func(*game)) *game {
	g := &game{
		types:   register(new(replication.Registry)),
		rng:     rand.New(rand.NewPCG(seed, 1)),
		moments: []*moment{nil},
		truths:  []string{""},
	}
	g.afterStep = afterStep
	var file bytes.Buffer
	options := replication.ServerOptions{TickRate: 20}
	recorder := must(replay.NewRecorder(&file, g.reg, &options, replay.Options{
		Description:   "random",
		KeyframeTicks: keyframeTicks,
	}))
	g.Harness, g.live.types = replicationtest.New(t, g.reg, options), g.types
	g.live.client = g.Join(replicationtest.JoinOptions{
		Conn:   replication.ConnOptions{Replay: true},
		Client: g.live.options(),
		Views:  []replication.View{{}},
	}).Client
	g.live.load()
	other := &g.other
	other.types = g.types
	g.player = g.Join(replicationtest.JoinOptions{Client: other.options()})
	other.client = g.player.Client
	other.load()
	g.group = g.Server.NewGroup(observe.ConditionGroup)
	g.placeLevel()
	for len(g.moments) <= ticks {
		for range g.rng.IntN(8) {
			g.act()
		}
		if g.step(true); g.rng.IntN(25) == 0 {
			g.travel()
		}
	}
	check(recorder.Close())
	g.file = file.Bytes()
	return g
}

func (g *game) step(compare bool) {
	g.Step()
	var m *moment
	if g.live.release(); compare {
		m = new(g.live.moment())
	}
	g.moments, g.truths = append(g.moments, m), append(g.truths, g.state(g.Server))
	if g.afterStep != nil {
		g.afterStep(g)
	}
	for _, h := range g.pawns {
		if g.player.Client.Owns(h) {
			check(g.input.Send(g.player.Client, h, bang{N: uint16(len(g.moments))}))
		}
	}
}

func (g *game) placeLevel() {
	for id := range uint32(levelSize) {
		g.pawns = append(g.pawns, must(g.pawn.Place(g.Server, id, levelPawn(id), replication.SpawnOptions{})))
		// A live client gets the fields sent once only with the first difference from the level.
		g.edit(g.Server.Placed(id))
	}
}

func (g *game) travel() {
	keep := slices.DeleteFunc(slices.Clone(g.pawns), func(h replication.Handle) bool {
		_, placed := h.LevelID()
		return placed || g.Server.Role(h) == netid.RoleNone || g.Server.Root(h) != 0 || g.rng.IntN(2) == 0
	})
	check(g.Server.Travel(fmt.Sprint("map", len(g.moments)), keep...))
	g.placeLevel()
	g.step(false) // A live client has the new world a round trip later.
	g.step(true)
}

func (g *game) act() {
	s, n, on := g.Server, g.rng.IntN(1000), g.rng.IntN(2) == 0
	g.pawns = slices.DeleteFunc(g.pawns, func(h replication.Handle) bool { return s.Role(h) == netid.RoleNone })
	if len(g.pawns) < 4 || g.rng.IntN(8) == 0 {
		g.spawn()
		return
	}
	h, other := g.pawns[g.rng.IntN(len(g.pawns))], g.pawns[g.rng.IntN(len(g.pawns))]
	// The server refuses some of these, such as a cycle of owners, and then records nothing.
	acts := []func() error{
		func() error { return s.Destroy(h) },
		func() error { g.edit(h); return s.FlushAndDestroy(h) },
		func() error { g.edit(h); return s.TearOff(h) },
		func() error { return g.bang.Send(s, h, bang{uint16(n), other}) },
		func() error { g.edit(h); check(g.bang.Send(s, h, bang{uint16(n), 0})); return s.Destroy(h) },
		func() error { return s.SetCondition(h, "Custom", []schema.Condition{schema.None, schema.Never}[n%2]) },
		func() error { return s.SetCondition(h, "Dynamic", schema.Condition(n%17)) },
		func() error { return s.SetOwnerConn(h, g.player.Conn) },
		func() error { return s.SetOwner(h, other) },
		func() error { return s.SetAutonomous(h, on) },
		func() error { return s.SetPhysics(h, on) },
		func() error { return s.Sleep(h) },
		func() error { return s.Wake(h) },
		func() error { return s.SetCullDistance(h, float32(5000+n)) },
		func() error { return s.SetHidden(h, g.player.Conn, on) },
		func() error { return s.AddDependent(h, other) },
		func() error { return g.group.Add(h) },
		func() error { return g.group.Allow(g.player.Conn, on) },
		func() error { g.group.Delete(); g.group = s.NewGroup(observe.ConditionGroup); return nil },
		func() error {
			return s.SetViews(g.player.Conn, replication.View{Position: replication.Vec3{X: float32(n)}})
		},
		func() error { return s.Disconnect(must(s.Connect(replication.ConnOptions{})), "left") },
	}
	if i := g.rng.IntN(3 * len(acts) / 2); i < len(acts) {
		_ = acts[i]()
	} else {
		g.edit(h)
	}
}

func (g *game) spawn() {
	var o replication.SpawnOptions
	switch n := g.rng.IntN(6); {
	case n == 0:
		_, v, err := g.secret.Spawn(g.Server, replication.SpawnOptions{Conn: g.player.Conn})
		check(err)
		v.N = 7
		return
	case n == 1:
		o.Temporary = true
	case n == 2 && len(g.pawns) > 0 && g.Server.Root(g.pawns[0]) == 0:
		o.Root = g.pawns[0]
	}
	h, _, err := g.pawn.Spawn(g.Server, o)
	check(err)
	g.pawns = append(g.pawns, h)
	g.edit(h)
}

func (g *game) edit(h replication.Handle) {
	r := must(g.Server.Edit(h))
	check(g.Server.Flush(h))
	v, n := must(g.pawn.Get(g.Server, h)), g.rng.IntN(200)
	v.At.X += float32(g.rng.IntN(9) - 4)
	v.Custom, v.Dynamic = strings.Repeat("c", n%7), uint8(n)
	for i, f := range g.classes[r.Class()].Fields {
		if strings.HasPrefix(f.Name, "Seen.") {
			r.SetInt(i, int64(n))
		}
	}
	switch other := g.pawns[n%len(g.pawns)]; g.rng.IntN(4) {
	case 0:
		v.Yaw, v.Raw, v.Health, v.Mood = float32(n), float64(n)/7, int32(n%105-5), uint8(n%16)
	case 1:
		v.Name, v.Target, v.Turn = strings.Repeat("é", n%9), other, replication.Quat{Z: 0.6, W: 0.8}
	case 2:
		v.Bag = append(v.Bag[min(n%2, len(v.Bag)):], item{uint8(n), other})
	case 3:
		v.Trail = append(v.Trail[:min(n%5, len(v.Trail))], int16(-n))
	}
}
