package replication_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

// Each test in the faults files is a kind of fault that another replication system shipped.

const (
	faultDeliver = replicationtest.Deliver
	faultDrop    = replicationtest.Drop
	faultHold    = replicationtest.Hold
)

type faultPart struct {
	Wear int32 `net:"min=0,max=100000"`
}

type faultItem struct {
	Key   uint16
	Count uint8
}

type faultThing struct {
	At          replication.Vec3 `net:"position,min=-1000,max=1000,precision=0.01"`
	A           int32            `net:"min=-100000,max=100000"`
	B           int32            `net:"min=-100000,max=100000,default=7"`
	Left, Right faultPart
	Target      replication.Handle
	List        []faultItem
	Items       []faultItem      `net:"fast"`
	Blob        []byte           `net:"maxlen=60000"`
	Turn        replication.Quat `net:"bits=12"`
}

type faultPing struct{ N int32 }

// faultWorld is a server with one class and one call, and a player at the origin who has said hello.
type faultWorld struct {
	*replicationtest.Harness
	t      *testing.T
	things *replication.Class[faultThing]
	ping   *replication.Call[faultPing]
	player *replicationtest.Player
	// events is what the players' callbacks have been told.
	events []string
}

func newFaultWorld(t *testing.T, conn replication.ConnOptions, p priority.Prioritizer) *faultWorld {
	w, r := &faultWorld{t: t}, new(replication.Registry)
	var err error
	w.things, err = replication.Register[faultThing](r, replication.ClassOptions{Filter: filter.Grid{Distance: 200}, Priority: p})
	w.ok(err)
	w.ping, err = replication.RegisterCall[faultPing](r, replication.CallOptions{Direction: schema.Multicast, Reliable: true})
	w.ok(err)
	w.Harness = replicationtest.New(t, r, replication.ServerOptions{Hysteresis: -1})
	w.player = w.join(conn)
	return w
}

// faultStart returns a world in which the player holds one thing, and has acknowledged it.
func faultStart(t *testing.T) (*faultWorld, replication.Handle) {
	w := newFaultWorld(t, replication.ConnOptions{}, priority.Flat{})
	h := w.spawn(faultThing{A: 1, B: 1})
	w.Settle()
	w.events = nil
	return w, h
}

func (w *faultWorld) join(conn replication.ConnOptions) *replicationtest.Player {
	note := func(format string, args ...any) { w.events = append(w.events, fmt.Sprintf(format, args...)) }
	p := w.Join(replicationtest.JoinOptions{Conn: conn, Views: []replication.View{{}}, Client: replication.ClientOptions{
		OnSpawn:  func(h replication.Handle, _ replication.Record) { note("spawn %v", h) },
		OnRemove: func(h replication.Handle, _ replication.Record, why replication.Reason) { note("%v %v", why, h) },
	}})
	w.ok(w.ping.Handle(p.Client, func(info replication.CallInfo, args *faultPing) { note("ping %d %v", args.N, info.Object) }))
	return p
}

func (w *faultWorld) ok(err error) {
	if err != nil {
		w.t.Helper()
		w.t.Fatal(err)
	}
}

func (w *faultWorld) spawn(v faultThing) replication.Handle {
	h, thing, err := w.things.Spawn(w.Server, replication.SpawnOptions{})
	w.ok(err)
	*thing = v
	return h
}

func (w *faultWorld) edit(h replication.Handle) *faultThing {
	thing, err := w.things.Edit(w.Server, h)
	w.ok(err)
	return thing
}

// seen returns the player's copy.
func (w *faultWorld) seen(h replication.Handle) *faultThing {
	w.t.Helper()
	thing, err := w.things.Get(w.player.Client, h)
	w.ok(err)
	return thing
}

// step runs a tick whose packets to the player meet a fate.
func (w *faultWorld) step(down replicationtest.Fate) {
	w.t.Helper()
	w.player.Down.Fate = down
	w.Step()
	w.player.Down.Fate = faultDeliver
}

func (w *faultWorld) want(what string, got, want any) {
	if !reflect.DeepEqual(got, want) {
		w.t.Helper()
		w.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (w *faultWorld) wantEvents(format string, args ...any) {
	w.t.Helper()
	w.want("the callbacks", fmt.Sprint(w.events), "["+fmt.Sprintf(format, args...)+"]")
}

func TestFaultLostFieldIsResentAfterALaterAck(t *testing.T) {
	w, h := faultStart(t)
	w.edit(h).A = 2
	w.step(faultDrop)
	w.edit(h).B = 3
	w.step(faultDeliver)
	w.Settle()
	w.want("A and B", []int32{w.seen(h).A, w.seen(h).B}, []int32{2, 3})
}

func TestFaultDeltasInFlightUseTheBaselineThatTheyName(t *testing.T) {
	w, h := faultStart(t)
	w.player.Up.Fate = faultHold
	for i := range int32(100) {
		w.edit(h).A = 1000 + i*i
		w.Step()
		w.want("A", w.seen(h).A, 1000+i*i)
		if i%7 == 6 {
			w.player.Up.Held = w.player.Up.Held[:3]
			w.player.Up.Release()
		}
	}
}

func TestFaultLatePacketNeverBecomesABaseline(t *testing.T) {
	w, h := faultStart(t)
	w.edit(h).A = 5000
	w.step(faultHold)
	w.edit(h).A = 9000
	w.step(faultDeliver)
	w.player.Down.Release()
	w.step(faultDrop)
	w.want("A after the late packet", w.seen(h).A, int32(9000))
	for _, a := range []int32{5001, 5000, 9000} {
		w.edit(h).A = a
		w.Step()
		w.want("A", w.seen(h).A, a)
	}
}

func TestFaultAckOfOneFragmentDoesNotCoverAnother(t *testing.T) {
	w, h := faultStart(t)
	w.edit(h).Left.Wear = 600
	w.step(faultDeliver)
	// The acknowledgement of Left reaches the server when it already holds the new Right.
	w.edit(h).Right.Wear = 900
	w.step(faultDrop)
	w.Settle()
	w.want("the fragments", []faultPart{w.seen(h).Left, w.seen(h).Right}, []faultPart{{600}, {900}})
}

func TestFaultLostSpawnIsFollowedByFullState(t *testing.T) {
	w, _ := faultStart(t)
	h := w.spawn(faultThing{A: 10, B: 20})
	for i := range int32(3) {
		w.step(faultDrop)
		w.edit(h).A = 11 + i
	}
	w.step(faultDeliver)
	w.want("A and B", []int32{w.seen(h).A, w.seen(h).B}, []int32{13, 20})
	w.Settle()
	w.wantEvents("spawn %v", h)
}

func TestFaultLateAckIsHarmless(t *testing.T) {
	w, h := faultStart(t)
	w.edit(h).A = 2
	w.ok(w.ping.Send(w.Server, h, faultPing{1}))
	w.player.Up.Fate = faultHold
	w.Run(300)
	// The acks arrive ten seconds late, newest first, and then all again.
	acks := w.player.Up.Held
	slices.Reverse(acks)
	w.player.Up.Held, w.player.Up.Fate = append(acks, acks...), faultDeliver
	w.player.Up.Release()
	w.edit(h).A = 3
	w.Settle()
	stats, err := w.Server.ConnStats(w.player.Conn)
	w.ok(err)
	w.want("the packets taken for lost", stats.Lost, uint64(0))
	w.want("A", w.seen(h).A, int32(3))
	w.wantEvents("ping 1 %v", h)
}

func TestFaultValueReturnsBeforeItsChangeIsAcked(t *testing.T) {
	// One bit a packet: of B, of the return to A, and of the one after.
	for lost := range 8 {
		w, h := faultStart(t)
		w.player.Up.Delay = 5
		for i, a := range []int32{2, 1, 1} {
			w.edit(h).A = a
			w.step([]replicationtest.Fate{faultDeliver, faultDrop}[lost>>i&1])
		}
		w.Settle()
		w.want(fmt.Sprintf("A with the packets %03b lost", lost), w.seen(h).A, int32(1))
	}
}

func TestFaultValueReturnsToItsDefaultUnseen(t *testing.T) {
	for name, away := range map[string]func(w *faultWorld, h replication.Handle, away bool) error{
		"dormant": func(w *faultWorld, h replication.Handle, away bool) error {
			if away {
				return w.Server.Sleep(h)
			}
			return w.Server.Wake(h)
		},
		"out of scope": func(w *faultWorld, h replication.Handle, away bool) error {
			return w.Server.SetHidden(h, w.player.Conn, away)
		},
	} {
		// A placed object stays on the client while it is out of scope, with its old values.
		for _, placed := range []bool{false, true} {
			w := newFaultWorld(t, replication.ConnOptions{}, priority.Flat{})
			h := w.spawn(faultThing{})
			if placed {
				h = w.place(1, faultThing{B: 7})
			}
			w.edit(h).A, w.edit(h).B = 50, 60
			w.Settle()
			w.ok(away(w, h, true))
			w.Settle()
			w.edit(h).A, w.edit(h).B = 0, 7
			w.Run(3)
			w.ok(away(w, h, false))
			w.Settle()
			w.want(fmt.Sprintf("%s, placed %v: A and B", name, placed), []int32{w.seen(h).A, w.seen(h).B}, []int32{0, 7})
		}
	}
}

// place adds an object to the level of the server and of the first player.
func (w *faultWorld) place(id uint32, level faultThing) replication.Handle {
	h, err := w.things.Place(w.Server, id, level, replication.SpawnOptions{})
	w.ok(err)
	_, err = w.things.Load(w.player.Client, id, level)
	w.ok(err)
	return h
}

func TestFaultIdleForMoreThan65536Packets(t *testing.T) {
	w, idle := faultStart(t)
	busy := w.spawn(faultThing{})
	w.ok(w.ping.Send(w.Server, idle, faultPing{1}))
	for i := range int32(66000) {
		w.edit(busy).A = i
		w.Step()
	}
	stats, err := w.Server.ConnStats(w.player.Conn)
	w.ok(err)
	w.want("more than 65,536 packets", stats.Packets > 65536, true)
	w.events = nil
	w.edit(idle).A = 2
	w.ok(w.ping.Send(w.Server, idle, faultPing{2}))
	w.Step()
	w.want("A", w.seen(idle).A, int32(2))
	w.wantEvents("ping 2 %v", idle)
}
