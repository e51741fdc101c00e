package replication_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"runtime/debug"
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
// While they are refused, the game must go on exactly as it would have. Once one is
// accepted, nothing may panic or hang, and the other player must not notice.
//
// A game costs as much as a thousand packets, so each one tries many.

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
	s.things = fuzzMust(replication.Register[fuzzThing](s.registry,
		replication.ClassOptions{Filter: filter.Grid{Distance: 100}}))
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
	g.Harness = replicationtest.New(g, g.registry,
		replication.ServerOptions{Hysteresis: 1, OnCall: func(info replication.CallInfo, args replication.Record) {
			g.note(0, fmt.Append(nil, info.ID, info.Object, args.Text(0)))
		}})
	fuzzMust(g.things.Place(g.Server, 1, fuzzThing{}, replication.SpawnOptions{}))
	for i := range g.players {
		note := func(h replication.Handle, what int) { g.note(i, []byte{byte(h), byte(what)}) }
		p := g.Join(replicationtest.JoinOptions{Conn: replication.ConnOptions{PacketSize: 256},
			Views: []replication.View{{}},
			Client: replication.ClientOptions{
				PacketSize: 256,
				OnChange:   func(h replication.Handle, _, cur replication.Record) { g.noteState(i, cur) },
				OnRemove: func(h replication.Handle, _ replication.Record, why replication.Reason) {
					note(h, int(why))
				},
				OnCall:   func(info replication.CallInfo, _ replication.Record) { note(info.Object, int(info.ID)) },
				OnTravel: func(string) bool { return true },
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
		*fuzzMust(v, err) = fuzzThing{
			Health: 50,
			Mesh:   3,
			Wide:   r.Uint64(),
			Name:   g.text(600),
			Born:   time.Unix(1e9, 0).UTC(),
		}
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

// fuzzOutcome is what can be observed of a game.
type fuzzOutcome struct {
	// first holds the first player's sum after each tick, until a damaged packet is accepted.
	first []uint32
	// second is the other player's sum at the end.
	second uint32
	// packets counts the first player's packets that could be damaged.
	packets int
}

// play runs the game. From number at on, it passes each of the first player's packets one way to slip.
func (g *fuzzGame) play(up bool, at int, slip func(packet []byte)) (out fuzzOutcome) {
	link := &g.players[0].Down
	if up {
		link = &g.players[0].Up
	}
	link.Rule = func(packet []byte) replicationtest.Fate {
		out.packets++
		if out.packets > at {
			slip(packet)
		}
		if out.packets%7 == 5 {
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
		if !g.lenient {
			out.first = append(out.first, g.seen[0])
		}
	}
	out.second = g.seen[1]
	return out
}

// fuzzer damages the packets that go one way.
type fuzzer struct {
	up    bool
	clean [fuzzGames]fuzzOutcome
	// tried counts the damaged packets, and accepted those that gave no error.
	tried, accepted int
}

// fuzzTries is the most damaged copies of one packet that a game tries.
const fuzzTries = 12

// try plays one game with damaged packets. Half of the games spoil the end of each as well, so that
// it is read as far as can be and then refused. Those games stay exact for long, and test that nothing sticks.
func (z *fuzzer) try(t *testing.T, game, at uint8, edits []byte) {
	spoil := game/fuzzGames%2 == 1
	game %= fuzzGames
	want := &z.clean[game]
	if want.packets == 0 {
		*want = newFuzzGame(t, game).play(z.up, math.MaxInt, nil)
	}
	g := newFuzzGame(t, game)
	d := damager{edits: edits[:min(len(edits), 600)], spoil: spoil}
	got := g.play(z.up, int(at)%want.packets, func(packet []byte) {
		for range fuzzTries {
			if !z.refuses(g, d.damage(packet)) {
				g.lenient = true
				return
			}
		}
	})
	for tick, sum := range got.first {
		if sum != want.first[tick] {
			t.Fatalf("game %d from packet %d with edits %x (spoilt: %v): all were refused, and yet tick %d changed",
				game, at, edits, spoil, tick+1)
		}
	}
	if got.second != want.second {
		t.Fatalf("game %d from packet %d with edits %x (spoilt: %v) changed for the other player",
			game, at, edits, spoil)
	}
}

// refuses gives a damaged packet to its receiver, and reports whether that refused it and stayed open.
func (z *fuzzer) refuses(g *fuzzGame, packet []byte) bool {
	p := g.players[0]
	if _, err := g.Server.ConnStats(p.Conn); err != nil || p.Client.Err() != nil {
		return false
	}
	z.tried++
	var err error
	if z.up {
		err = g.Server.Receive(p.Conn, packet)
	} else {
		err = p.Client.Receive(packet)
	}
	if err == nil {
		z.accepted++
	}
	return err != nil && !errors.Is(err, replication.ErrClosed) && !errors.Is(err, replication.ErrMismatch)
}

// damager applies edits of three bytes each to the bits of packets, in other places each time.
type damager struct {
	edits []byte
	spoil bool
	made  int
	bits  []byte // one in each byte
}

// fuzzHeadBits covers a packet's kind and number. Damage there mostly makes it too old to be read at all.
const fuzzHeadBits = 18

func (d *damager) damage(packet []byte) []byte {
	d.bits = d.bits[:0]
	for _, b := range packet {
		d.appendByte(b)
	}
	skip := 0
	if d.spoil {
		skip = fuzzHeadBits
	}
	for edits := d.edits; len(edits) >= 3 && len(d.bits) > skip; {
		place := int(binary.LittleEndian.Uint16(edits[1:])) + d.made*7919
		edits = d.edit(edits[0], skip+place%(len(d.bits)-skip), edits[3:])
	}
	d.made++
	damaged := make([]byte, (len(d.bits)+7)/8)
	for i, bit := range d.bits {
		damaged[i/8] |= bit << (i % 8)
	}
	if d.spoil {
		damaged = append(damaged, 0xff, 0xff)
	}
	return damaged
}

func (d *damager) appendByte(b byte) {
	d.bits = append(d.bits, b&1, b>>1&1, b>>2&1, b>>3&1, b>>4&1, b>>5&1, b>>6&1, b>>7)
}

// edit makes one edit at a bit, and returns what it leaves of the edits that follow.
func (d *damager) edit(code byte, at int, rest []byte) []byte {
	n := int(code>>3) + 1
	end := min(at+n, len(d.bits))
	switch code & 7 {
	case 0, 1:
		d.bits[at] ^= 1
	case 2:
		d.bits = slices.Delete(d.bits, at, end)
	case 3:
		d.bits = slices.Insert(d.bits, at, slices.Clone(d.bits[at:min(at+8*n, len(d.bits))])...)
	case 4:
		clear(d.bits[at:end])
	case 5:
		copy(d.bits[at:end], bytes.Repeat([]byte{1}, n))
	case 6:
		d.bits = d.bits[:at]
	case 7: // The rest of the edits replace the rest of the packet.
		d.bits = d.bits[:at]
		for _, b := range rest {
			d.appendByte(b)
		}
		return nil
	}
	return rest
}

// fuzzInput returns random input number i.
func fuzzInput(i int) (game, at uint8, edits []byte) {
	random := rand.New(rand.NewPCG(uint64(i), 1))
	edits = make([]byte, 3+3*random.IntN(3))
	for j := range edits {
		edits[j] = byte(random.Uint32())
	}
	return uint8(i), uint8(random.IntN(1 + random.IntN(40))), edits
}

// lazyCollector saves the time that collecting a small heap after every game would take.
func lazyCollector(t testing.TB) {
	percent := debug.SetGCPercent(1000)
	t.Cleanup(func() { debug.SetGCPercent(percent) })
}

func fuzzPackets(f *testing.F, up bool) {
	for i := range 4 * fuzzGames {
		game, at, edits := fuzzInput(i)
		f.Add(game, at, edits)
	}
	lazyCollector(f)
	f.Fuzz((&fuzzer{up: up}).try)
}

func FuzzClientReceive(f *testing.F) { fuzzPackets(f, false) }
func FuzzServerReceive(f *testing.F) { fuzzPackets(f, true) }

var damagedPackets = flag.Int("damage.packets", 20_000, "how many packets TestDamagedPackets tries each way")

// TestDamagedPackets runs the two fuzz targets on random inputs, without the cost of measuring coverage.
func TestDamagedPackets(t *testing.T) {
	lazyCollector(t)
	for _, to := range []string{"client", "server"} {
		t.Run(to, func(t *testing.T) {
			z := fuzzer{up: to == "server"}
			games := 0
			for ; z.tried < *damagedPackets; games++ {
				game, at, edits := fuzzInput(games)
				z.try(t, game, at, edits)
			}
			t.Logf("%d damaged packets in %d games, of which %d were accepted", z.tried, games, z.accepted)
		})
	}
}
