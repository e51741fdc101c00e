package replication_test

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

// Random bytes rarely get past a header. So each target plays a real game, and
// slips in damaged copies of its packets, each just before the packet itself.
// While they are refused, the game must go on exactly as it would have. If one is
// accepted, nothing may panic or hang, and the other player must not notice.

const (
	fuzzGames = 6
	fuzzTicks = 24
)

type fuzzItem struct {
	Key   uint8
	Ref   replication.Handle
	Marks []uint16 `net:"maxlen=3"`
}

type fuzzThing struct {
	At     replication.Vec3 `net:"position,min=-500,max=500,precision=0.01"`
	Yaw    float32          `net:"angle"`
	Turn   replication.Quat
	Health int32 `net:"min=0,max=100,cond=OwnerOnly"`
	Wide   uint64
	Mesh   replication.Asset `net:"cond=InitialOnly"`
	Name   string            `net:"maxlen=600"`
	Items  []fuzzItem        `net:"fast,maxlen=8"`
	Born   time.Time         `net:"opaque,maxlen=20"`
}

type fuzzArgs struct {
	Text  string     `net:"maxlen=400"`
	Items []fuzzItem `net:"maxlen=5"`
}

type fuzzSchema struct {
	registry *replication.Registry
	things   *replication.Class[fuzzThing]
	up, down []*replication.Call[fuzzArgs]
}

func fuzzMust[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var fuzzTypes = sync.OnceValue(func() (s fuzzSchema) {
	s.registry = new(replication.Registry)
	s.things = fuzzMust(replication.Register[fuzzThing](s.registry, replication.ClassOptions{Filter: filter.Grid{Distance: 100}}))
	fuzzMust(replication.Register[fuzzItem](s.registry, replication.ClassOptions{}))
	for i, o := range []replication.CallOptions{
		{Direction: schema.Server}, {Direction: schema.Server, Reliable: true}, {Direction: schema.Multicast},
		{Direction: schema.Client, Reliable: true}, {Direction: schema.Multicast, Reliable: true, AfterState: true},
	} {
		o.Name = fmt.Sprint("Call", i)
		if call := fuzzMust(replication.RegisterCall[fuzzArgs](s.registry, o)); o.Direction == schema.Server {
			s.up = append(s.up, call)
		} else {
			s.down = append(s.down, call)
		}
	}
	return s
})

// fuzzGame is a short game of two players, of whom the first gets or sends the damaged packet.
type fuzzGame struct {
	fuzzSchema
	*replicationtest.Harness
	random  *rand.Rand
	players [2]*replicationtest.Player
	objects []replication.Handle
	// seen sums all that can be observed of each player: packets, callbacks and state.
	seen [2]uint32
	// lenient is set once a damaged packet has been accepted, after which real ones may rightly be refused.
	lenient bool
	t       *testing.T
}

func (g *fuzzGame) Helper() {}

func (g *fuzzGame) Fatalf(format string, args ...any) {
	if !g.lenient {
		g.t.Fatalf(format, args...)
	}
}

func (g *fuzzGame) note(player int, data []byte) {
	g.seen[player] = crc32.Update(g.seen[player], crc32.IEEETable, data)
}

func newFuzzGame(t *testing.T, game uint8) *fuzzGame {
	g := &fuzzGame{fuzzSchema: fuzzTypes(), random: rand.New(rand.NewPCG(uint64(game), 0)), t: t}
	g.Harness = replicationtest.New(g, g.registry, replication.ServerOptions{Hysteresis: 1, OnCall: func(info replication.CallInfo, args replication.Record) {
		g.note(0, fmt.Append(nil, info.ID, info.Object, args.Text(0)))
	}})
	fuzzMust(g.things.Place(g.Server, 1, fuzzThing{}, replication.SpawnOptions{}))
	for i := range g.players {
		note := func(h replication.Handle, what int) { g.note(i, []byte{byte(h), byte(what)}) }
		p := g.Join(replicationtest.JoinOptions{Conn: replication.ConnOptions{PacketSize: 256}, Views: []replication.View{{}},
			Client: replication.ClientOptions{
				PacketSize: 256,
				OnChange:   func(h replication.Handle, _, cur replication.Record) { g.noteState(i, cur) },
				OnRemove:   func(h replication.Handle, _ replication.Record, why replication.Reason) { note(h, int(why)) },
				OnCall:     func(info replication.CallInfo, _ replication.Record) { note(info.Object, int(info.ID)) },
				OnTravel:   func(string) bool { return true },
			}})
		g.objects = append(g.objects[:0], fuzzMust(g.things.Load(p.Client, 1, fuzzThing{})))
		g.players[i], p.Up.Delay = p, int(game%3)
	}
	return g
}

func (g *fuzzGame) noteState(player int, r replication.Record) {
	fields := 9
	if r.Class() != g.things.ID() {
		fields = 3
	}
	var words []uint32
	for field := range fields {
		words = r.AppendQuantized(words, field)
	}
	for _, word := range words {
		g.seen[player] = g.seen[player]*31 + word
	}
}

func (g *fuzzGame) text(most int) string {
	return string(bytes.Repeat([]byte{'a' + byte(g.random.IntN(26))}, []int{0, 3, 3, 9, most}[g.random.IntN(5)]))
}

func (g *fuzzGame) items() (items []fuzzItem) {
	for key := range uint8(g.random.IntN(4)) {
		items = append(items, fuzzItem{key + 1, g.objects[len(g.objects)-1], make([]uint16, g.random.IntN(2))})
	}
	return items
}

// act makes the changes of one tick. Their errors are ignored, as an object may have ended or have no owner.
func (g *fuzzGame) act(tick int) {
	r, s := g.random, g.Server
	if tick%3 == 0 {
		h, v, err := g.things.Spawn(s, replication.SpawnOptions{})
		_ = s.SetOwnerConn(h, g.players[0].Conn)
		*fuzzMust(v, err) = fuzzThing{Health: 50, Mesh: 3, Wide: r.Uint64(), Name: g.text(600), Born: time.Unix(1e9, 0).UTC()}
		g.objects = append(g.objects, h)
	}
	for _, h := range g.objects {
		v, err := g.things.Edit(s, h)
		if err != nil {
			continue
		}
		v.At.X, v.Yaw = v.At.X+1, v.Yaw+7
		switch r.IntN(32) {
		case 0, 1, 2:
			v.Items, v.Turn = g.items(), replication.Quat{X: 0.6, W: 0.8}
		case 3, 4:
			v.Name, v.Health = g.text(600), r.Int32N(100)
		case 5, 6, 7, 8:
			_ = g.down[r.IntN(len(g.down))].Send(s, h, fuzzArgs{g.text(400), g.items()})
		case 9, 10, 11, 12, 13, 14, 15, 16, 17, 18:
			_ = g.up[r.IntN(len(g.up))].Send(g.players[0].Client, h, fuzzArgs{g.text(400), g.items()})
		case 19:
			_ = []func(replication.Handle) error{s.Destroy, s.TearOff, s.FlushAndDestroy}[r.IntN(3)](h)
		case 20:
			_ = s.SetHidden(h, g.players[0].Conn, true)
		case 21:
			_, _, _ = s.Spawn(1, replication.SpawnOptions{Root: h})
		}
	}
	if tick == fuzzTicks-6 {
		_ = s.Travel("next")
	}
}

// play runs the game. From number at on, it passes each of the first player's
// packets one way to slip, until a damaged one has been accepted.
func (g *fuzzGame) play(up bool, at int, slip func(packet []byte)) (packets int) {
	link := &g.players[0].Down
	if up {
		link = &g.players[0].Up
	}
	link.Rule = func(packet []byte) replicationtest.Fate {
		if packets++; packets > at && !g.lenient {
			slip(packet)
		}
		if packets%7 == 5 {
			return replicationtest.Drop
		}
		return replicationtest.Deliver
	}
	for tick := range fuzzTicks {
		g.act(tick)
		g.Step()
		for i, p := range g.players {
			for _, packet := range slices.Concat(p.Down.Sent, p.Up.Sent) {
				g.note(i, packet)
			}
		}
	}
	return packets
}

// fuzzDamage applies edits of three bytes each to the bits of a packet.
func fuzzDamage(packet, edits []byte) []byte {
	var bits []byte
	for i := range 8 * len(packet) {
		bits = append(bits, packet[i/8]>>(i%8)&1)
	}
	for ; len(edits) >= 3 && len(bits) > 0; edits = edits[3:] {
		at, n := (int(edits[1])|int(edits[2])<<8)%len(bits), int(edits[0]>>3)+1
		end := min(at+n, len(bits))
		switch edits[0] & 7 {
		case 0, 1:
			bits[at] ^= 1
		case 2:
			bits = slices.Delete(bits, at, end)
		case 3:
			bits = slices.Insert(bits, at, slices.Clone(bits[at:min(at+8*n, len(bits))])...)
		case 4:
			clear(bits[at:end])
		case 5:
			copy(bits[at:end], bytes.Repeat([]byte{1}, n))
		case 6:
			bits = bits[:at]
		case 7: // The rest of the edits replace the rest of the packet.
			bits = bits[:at]
			for i := range 8 * len(edits[3:]) {
				bits = append(bits, edits[3+i/8]>>(i%8)&1)
			}
			edits = edits[:3]
		}
	}
	damaged := make([]byte, (len(bits)+7)/8)
	for i, bit := range bits {
		damaged[i/8] |= bit << (i % 8)
	}
	return damaged
}

func fuzzPackets(f *testing.F, up bool) {
	random := rand.NewChaCha8([32]byte{})
	for i := range 200 {
		edits := make([]byte, 3+3*(i%3))
		_, _ = random.Read(edits)
		f.Add(uint8(i), uint8(i/fuzzGames), edits)
	}
	var clean [fuzzGames]struct {
		seen    [2]uint32
		packets int
	}
	f.Fuzz(func(t *testing.T, game, at uint8, edits []byte) {
		game %= fuzzGames
		want := &clean[game]
		if want.packets == 0 {
			g := newFuzzGame(t, game)
			want.packets = g.play(up, math.MaxInt, nil)
			want.seen = g.seen
		}
		g := newFuzzGame(t, game)
		var damaged []byte
		var err error
		g.play(up, int(at)%want.packets, func(packet []byte) {
			if damaged = fuzzDamage(packet, edits[:min(len(edits), 600)]); up {
				err = g.Server.Receive(g.players[0].Conn, damaged)
			} else {
				err = g.players[0].Client.Receive(damaged)
			}
			g.lenient = err == nil || errors.Is(err, replication.ErrClosed) || errors.Is(err, replication.ErrMismatch)
		})
		if !g.lenient && g.seen != want.seen {
			t.Fatalf("every damaged packet was refused, and yet the game changed; the last was %x (%v)", damaged, err)
		}
		if g.seen[1] != want.seen[1] {
			t.Fatalf("the packet %x changed the game for the other player", damaged)
		}
	})
}

func FuzzClientReceive(f *testing.F) { fuzzPackets(f, false) }
func FuzzServerReceive(f *testing.F) { fuzzPackets(f, true) }
