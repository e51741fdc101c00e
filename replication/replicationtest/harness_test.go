package replicationtest_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

type Door struct {
	Open bool
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ExampleHarness() {
	var registry replication.Registry
	doors, _ := replication.Register[Door](&registry, replication.ClassOptions{})
	h := replicationtest.New(nil, &registry, replication.ServerOptions{})
	player := h.Join(replicationtest.JoinOptions{})
	handle, _, _ := doors.Spawn(h.Server, replication.SpawnOptions{})
	h.Settle()

	door, _ := doors.Edit(h.Server, handle)
	door.Open = true
	player.Down.Fate = replicationtest.Drop
	h.Step()
	seen, _ := doors.Get(player.Client, handle)
	fmt.Println("after the loss:", seen.Open)

	player.Down.Fate = replicationtest.Deliver
	h.Settle()
	fmt.Println("once settled:", seen.Open)
	// Output:
	// after the loss: false
	// once settled: true
}

// The game's own step sees the calls of this tick, and what it writes goes out in this tick.
func ExampleHarness_beforeTick() {
	type Knock struct{}
	var registry replication.Registry
	doors, _ := replication.Register[Door](&registry, replication.ClassOptions{})
	knock, _ := replication.RegisterCall[Knock](&registry, replication.CallOptions{Direction: schema.Server})
	h := replicationtest.New(nil, &registry, replication.ServerOptions{})
	player := h.Join(replicationtest.JoinOptions{})
	handle, _, _ := doors.Spawn(h.Server, replication.SpawnOptions{Conn: player.Conn})
	h.Settle()

	knocked := false
	_ = knock.Handle(h.Server, func(replication.CallInfo, *Knock) { knocked = true })
	h.BeforeTick = func() {
		door, _ := doors.Edit(h.Server, handle)
		door.Open = knocked
	}
	_ = knock.Send(player.Client, handle, Knock{})
	h.Step()
	seen, _ := doors.Get(player.Client, handle)
	fmt.Println("open after one step:", seen.Open)
	// Output: open after one step: true
}

// failure returns what f passes to Fatalf through a nil TB.
func failure(f func()) (text string) {
	defer func() { text = fmt.Sprint(recover()) }()
	f()
	return ""
}

func TestLinkFates(t *testing.T) {
	h := replicationtest.New(t, new(replication.Registry), replication.ServerOptions{})
	p := h.Join(replicationtest.JoinOptions{})
	var ticks []uint32
	step := func(f replicationtest.Fate) {
		p.Down.Fate = f
		h.Step()
		ticks = append(ticks, p.Client.Tick())
	}
	step(replicationtest.Duplicate)
	step(replicationtest.Hold)
	step(replicationtest.Hold)
	p.Down.Held = p.Down.Held[:1]
	p.Down.Release()
	step(replicationtest.Drop)
	p.Down.Delay = 2
	for range 4 {
		step(replicationtest.Deliver)
	}
	if want := []uint32{1, 1, 1, 2, 2, 2, 5, 6}; !slices.Equal(ticks, want) {
		t.Errorf("the client's ticks are %v, not %v", ticks, want)
	}
}

func TestSettleWaitsForEverything(t *testing.T) {
	for seed := range uint64(30) {
		r := new(replication.Registry)
		doors := must(replication.Register[Door](r, replication.ClassOptions{PollRate: 1}))
		knock := must(replication.RegisterCall[struct{ Text string }](r,
			replication.CallOptions{Name: "Knock", Direction: schema.Server, Reliable: true}))
		knocks := 0
		h := replicationtest.New(t, r, replication.ServerOptions{
			OnCall: func(replication.CallInfo, replication.Record) { knocks++ },
		})
		p := h.Join(replicationtest.JoinOptions{Link: must(netsim.Preset("hostile")), Seed: seed})
		handle, door, err := doors.Spawn(h.Server, replication.SpawnOptions{Conn: p.Conn})
		h.Settle()
		must(door, err).Open = true
		if h.Settle(); !must(doors.Get(p.Client, handle)).Open {
			t.Fatalf("seed %d: the polled change has not arrived", seed)
		}
		lost := 0
		p.Up.Rule = func([]byte) replicationtest.Fate {
			if lost++; lost < 200 {
				return replicationtest.Drop
			}
			return replicationtest.Deliver
		}
		for range 30 {
			err = errors.Join(err, knock.Send(p.Client, handle, struct{ Text string }{strings.Repeat("k", 200)}))
		}
		if h.Settle(); err != nil || knocks != 30 {
			t.Fatalf("seed %d: %d of 30 calls have arrived, with the error %v", seed, knocks, err)
		}
	}
}

func TestHarnessFailures(t *testing.T) {
	for want, f := range map[string]func(h *replicationtest.Harness, p *replicationtest.Player){
		"has not settled": func(h *replicationtest.Harness, p *replicationtest.Player) {
			p.Up.Fate = replicationtest.Drop
			h.Settle()
		},
		"a client refused a packet": func(h *replicationtest.Harness, p *replicationtest.Player) {
			p.Down.Held = [][]byte{{0xFF}}
			p.Down.Release()
			h.Step()
		},
		"packet size": func(h *replicationtest.Harness, _ *replicationtest.Player) {
			h.Join(replicationtest.JoinOptions{Conn: replication.ConnOptions{PacketSize: 1}})
		},
	} {
		h := replicationtest.New(nil, new(replication.Registry), replication.ServerOptions{})
		if got := failure(func() { f(h, h.Join(replicationtest.JoinOptions{})) }); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

type Item struct {
	Slot  uint8
	Count int `net:"min=0,max=999"`
}

type Soldier struct {
	Position replication.Vec3 `net:"position,min=-4000,max=4000,precision=0.01"`
	Aim      replication.Quat
	Weapon   replication.Handle
	Name     string `net:"maxlen=24,cond=InitialOnly"`
	Bag      []Item `net:"fast,maxlen=20,cond=OwnerOnly"`
	Ammo     uint16 `net:"serializer=ammo"`
}

type Shot struct {
	Power float32 `net:"min=0,max=2,precision=0.01"`
}

func (s *Shot) Validate() error {
	if s.Power > 1 {
		return errors.New("too strong")
	}
	return nil
}

// game returns a game's registry, whose serializer reads a delta with the given error.
func game(bug uint16) *replication.Registry {
	r := new(replication.Registry)
	must(0, replication.RegisterSerializer(r, schema.Serializer[uint16, uint16]{
		Name:             "ammo",
		Serialize:        func(w *bitstream.Writer, v *uint16) { w.WriteBits(uint64(*v), 16) },
		Deserialize:      func(r *bitstream.Reader, v *uint16) { *v = uint16(r.ReadBits(16)) },
		SerializeDelta:   func(w *bitstream.Writer, v, base *uint16) { w.WriteUint(uint32(*v - *base)) },
		DeserializeDelta: func(r *bitstream.Reader, v, base *uint16) { *v = *base + uint16(r.ReadUint()) + bug },
	}))
	must(replication.Register[Soldier](r, replication.ClassOptions{Autonomous: true}))
	must(replication.Register[Door](r, replication.ClassOptions{Dormant: true}))
	must(replication.RegisterCall[Shot](r, replication.CallOptions{Direction: schema.Server, Reliable: true}))
	must(replication.RegisterCall[struct{}](r, replication.CallOptions{
		Name:      "Bang",
		Direction: schema.Multicast,
		Reliable:  true,
	}))
	return r
}

func TestSimulateAGamesOwnClasses(t *testing.T) {
	if ticks := replicationtest.Simulate(t, replicationtest.SimulateOptions{Registry: game(0)}); ticks < 20*300 {
		t.Errorf("it played %d ticks", ticks)
	}
	replicationtest.Simulate(t, replicationtest.SimulateOptions{Registry: new(replication.Registry), Seeds: 3})
}

func TestSimulateShrinksAFailure(t *testing.T) {
	simulate := func() { replicationtest.Simulate(nil, replicationtest.SimulateOptions{Registry: game(1), Seed: 7}) }
	text := failure(simulate)
	t.Log(text)
	if !strings.Contains(text, "Ammo of Soldier") || !strings.Contains(text, "seed ") ||
		strings.Count(text, "\n") > 25 {
		t.Errorf("the failure does not give the seed, the field and a short script")
	}
	if again := failure(simulate); again != text {
		t.Errorf("a second run gave another failure:\n%s", again)
	}
}
