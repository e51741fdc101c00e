package replication_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

// callWorld has one call, and one object that one of two players owns.
type callWorld struct {
	*world
	actors       kind[actor]
	call         *replication.Call[number]
	owner, other *player
	object       handle
}

func newCallWorld(t *testing.T, to schema.Direction, reliable bool, link joinOpt) *callWorld {
	w := &callWorld{world: newWorld(t)}
	w.actors, w.call = addClass[actor](w.world, classOpt{}), addCall(w.world, "ping", to, reliable)
	w.start(servOpt{OnError: func(conn replication.ConnID, err error) {
		wantError(t, err, replication.ErrRefused, "ping")
		w.note("refused from the owner: %v", conn == w.owner.Conn)
	}})
	link.Views = viewsAt(0)
	w.owner, w.other = w.Join(link), w.Join(link)
	w.object = w.actors.spawnWith(actor{}, spawnOpt{Conn: w.owner.Conn})
	w.logCalls(w.call, w.Server, "server")
	w.logCalls(w.call, w.owner.Client, "owner")
	w.logCalls(w.call, w.other.Client, "other")
	w.Settle()
	return w
}

// sender is the peer that makes calls in a direction.
func (w *callWorld) sender(to schema.Direction) replication.Peer {
	if to == schema.Server {
		return w.owner.Client
	}
	return w.Server
}

func TestCallsRunWhereTheirDirectionSays(t *testing.T) {
	for to, want := range map[schema.Direction][]string{
		schema.Server: {"server 7"}, schema.Client: {"owner 7"}, schema.Multicast: {"server 7", "owner 7", "other 7"},
	} {
		for _, reliable := range []bool{false, true} {
			w := newCallWorld(t, to, reliable, joinOpt{})
			w.logCalls(w.call, w.join(far).Client, "out of scope")
			w.Settle()
			check(w.call.Send(w.sender(to), w.object, number{7}))
			w.logCalls(w.call, w.join(0).Client, "late joiner")
			w.Step()
			w.wantLog(want...)
			w.Settle()
			w.wantLog()
		}
	}
}

func TestCallCarriesTypedArgumentsAndItsSender(t *testing.T) {
	type order struct {
		Text  string
		Spots []vec3 `net:"min=-8,max=8,precision=0.5"`
		Count int    `net:"max=9"`
	}
	w := newWorld(t)
	counters := addClass[counter](w, classOpt{})
	call := must(replication.RegisterCall[order](w.reg, replication.CallOptions{Direction: schema.Server}))
	w.start(servOpt{})
	p := w.join()
	h := counters.spawnWith(counter{}, spawnOpt{Conn: p.Conn})
	check(call.Handle(w.Server, func(info replication.CallInfo, args *order) {
		equal(t, "info", info, replication.CallInfo{ID: call.ID(), Object: h, From: p.Conn})
		w.note("%v", *args)
	}))
	w.Step()
	check(call.Send(p.Client, h, order{"go", []vec3{east(1.4)}, 12}))
	w.Step()
	w.wantLog("{go [{1.5 0 0}] 9}")
	equal(t, "clamped", p.Client.Clamped(), []observe.Clamp{{Class: "order", Field: "Count", Count: 1}})
}

func TestCallsDescribedAtRunTime(t *testing.T) {
	w := newWorld(t)
	counters := addClass[counter](w, classOpt{})
	id := must(w.reg.DefineCall(schema.Call{Name: "say", Direction: schema.Multicast, Args: []schema.Field{{Name: "Text", Kind: schema.String}}}))
	hear := func(_ replication.CallInfo, args replication.Record) { w.note("%s", args.Text(0)) }
	w.start(servOpt{OnCall: hear})
	w.Join(joinOpt{Client: replication.ClientOptions{OnCall: hear}})
	h, args := counters.spawn(counter{}), must(w.reg.NewArgs(id))
	args.SetText(0, "hello")
	check(w.Server.Call(id, h, args))
	w.Step()
	w.wantLog("hello", "hello")
	wantError(t, w.Server.Call(id, h, must(w.Server.Get(h))), replication.ErrRefused, "NewArgs")
}

func TestReliableCallsArriveOnceInOrderAndUnreliableAtMostOnce(t *testing.T) {
	for _, to := range []schema.Direction{schema.Server, schema.Client, schema.Multicast} {
		for _, reliable := range []bool{false, true} {
			w := newCallWorld(t, to, reliable, joinOpt{Link: badLink})
			var got, sent []int32
			receiver := map[bool]replication.Peer{true: w.Server, false: w.owner.Client}[to == schema.Server]
			check(w.call.Handle(receiver, func(_ replication.CallInfo, args *number) { got = append(got, args.N) }))
			for n := range int32(600) {
				check(w.call.Send(w.sender(to), w.object, number{n}))
				if sent = append(sent, n); n%3 == 0 {
					w.Step()
				}
			}
			if w.Settle(); reliable {
				equal(t, "calls", got, sent)
			} else {
				between(t, "unreliable calls", len(got), 100, 550)
				equal(t, "unreliable calls, without repeats", len(slices.Compact(slices.Sorted(slices.Values(got)))), len(got))
			}
		}
	}
}

func TestQueuedCallsGoOutBeforeTheirObjectGoes(t *testing.T) {
	ways := map[string]func(*world, *player, handle) error{
		"sleep":  func(w *world, _ *player, h handle) error { return w.Server.Sleep(h) },
		"travel": func(w *world, _ *player, _ handle) error { return w.Server.Travel("harbour") },
	}
	for name, way := range departures {
		ways[name] = way
	}
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			for _, lost := range []int{0, 5} {
				w := newCallWorld(t, schema.Client, true, joinOpt{})
				check(w.actors.OnRemove(w.owner.Client, func(handle, *actor, replication.Reason) { w.note("gone") }))
				check(w.call.Send(w.Server, w.object, number{1}))
				check(w.call.Send(w.Server, w.object, number{2}))
				check(way(w.world, w.owner, w.object))
				if settleAfterLoss(w.world, w.owner, lost); name == "sleep" {
					w.note("gone")
				}
				w.wantLog("owner 1", "owner 2", "gone")
			}
		})
	}
}

func TestCallOnANewOrDormantObject(t *testing.T) {
	w := newCallWorld(t, schema.Client, true, joinOpt{})
	check(w.actors.OnSpawn(w.owner.Client, func(handle, *actor) { w.note("spawn") }))
	h := w.actors.spawnWith(actor{}, spawnOpt{Conn: w.owner.Conn})
	check(w.call.Send(w.Server, h, number{1}))
	check(w.Server.Sleep(h))
	settleAfterLoss(w.world, w.owner, 1)
	check(w.call.Send(w.Server, h, number{2}))
	w.Step()
	w.wantLog("spawn", "owner 1", "owner 2")
}

func TestServerCallFromAFormerOwnerIsRefusedAndReported(t *testing.T) {
	for _, reliable := range []bool{false, true} {
		w := newCallWorld(t, schema.Server, reliable, joinOpt{})
		wantError(t, w.call.Send(w.other.Client, w.object, number{}), replication.ErrRefused, "ping", "does not own")
		check(w.Server.SetOwnerConn(w.object, w.other.Conn))
		check(w.call.Send(w.owner.Client, w.object, number{1}))
		w.Step()
		check(w.call.Send(w.other.Client, w.object, number{2}))
		w.Settle()
		w.wantLog("refused from the owner: true", "server 2")
		equal(t, "the former owner's connection", w.owner.Client.Err(), nil)
	}
}

func TestCallsThatTheSenderMayNotMake(t *testing.T) {
	for _, to := range []schema.Direction{schema.Client, schema.Multicast} {
		w := newCallWorld(t, to, true, joinOpt{})
		wantError(t, w.call.Send(w.owner.Client, w.object, number{}), replication.ErrRefused, "only the server")
		if to == schema.Client {
			wantError(t, w.call.Send(w.Server, w.actors.spawn(actor{}), number{}), replication.ErrRefused, "no connection owns")
		}
		w.Settle()
		w.wantLog()
	}
}

// checkedNumber is number on the wire.
type checkedNumber struct{ N int32 }

var errNegative = errors.New("the number is negative")

func (n *checkedNumber) Validate() error {
	if n.N < 0 {
		return errNegative
	}
	return nil
}

func TestArgumentsAreValidatedOnBothSides(t *testing.T) {
	w, lax := newWorld(t), newWorld(t)
	counters := addClass[counter](w, classOpt{})
	addClass[counter](lax, classOpt{})
	checked := must(replication.RegisterCall[checkedNumber](w.reg, replication.CallOptions{Name: "buy", Direction: schema.Server, Reliable: true}))
	unchecked := addCall(lax, "buy", schema.Server, true)
	w.start(servOpt{OnError: func(_ replication.ConnID, err error) { w.note("%v", errors.Is(err, errNegative)) }})
	check(checked.Handle(w.Server, func(_ replication.CallInfo, args *checkedNumber) { w.note("ran %d", args.N) }))
	honest, careless := w.join(), w.Join(joinOpt{Registry: lax.reg})
	a, b := counters.spawnWith(counter{}, spawnOpt{Conn: honest.Conn}), counters.spawnWith(counter{}, spawnOpt{Conn: careless.Conn})
	w.Step()
	wantError(t, checked.Send(honest.Client, a, checkedNumber{-1}), replication.ErrRefused, "buy", errNegative.Error())
	check(unchecked.Send(careless.Client, b, number{-1}))
	check(unchecked.Send(careless.Client, b, number{1}))
	w.Settle()
	w.wantLog("true", "ran 1")
}

func TestListenServersPlayerCallsLocally(t *testing.T) {
	w := newWorld(t)
	counters := addClass[counter](w, classOpt{})
	ask, tell := addCall(w, "ask", schema.Server, true), addCall(w, "tell", schema.Multicast, true)
	w.start(servOpt{})
	host, conn, err := w.Server.Local(replication.ClientOptions{})
	check(err)
	w.logCalls(tell, host, "host")
	w.logCalls(tell, w.join().Client, "guest")
	check(ask.Handle(w.Server, func(info replication.CallInfo, args *number) {
		w.note("asked by the host: %v", info.From == conn)
		check(tell.Send(w.Server, info.Object, *args))
	}))
	h := counters.spawnWith(counter{}, spawnOpt{Conn: conn})
	check(ask.Send(host, h, number{3}))
	w.wantLog("asked by the host: true")
	w.Settle()
	w.wantLog("host 3", "guest 3")
	wantError(t, ask.Send(host, counters.spawn(counter{}), number{}), replication.ErrRefused, "does not own")
}

func TestHandlerMayMakeTheSameCallAgain(t *testing.T) {
	w := newCallWorld(t, schema.Multicast, true, joinOpt{})
	check(w.call.Handle(w.Server, func(info replication.CallInfo, args *number) {
		if args.N < 2 {
			check(w.call.Send(w.Server, info.Object, number{args.N + 1}))
		}
		w.note("server %d", args.N)
	}))
	check(w.call.Send(w.Server, w.object, number{1}))
	w.Step()
	w.wantLog("server 2", "server 1", "owner 1", "owner 2", "other 1", "other 2")
}

func TestCallLargerThanAPacket(t *testing.T) {
	type upload struct {
		Text string `net:"maxlen=20000"`
	}
	for _, to := range []schema.Direction{schema.Server, schema.Client} {
		w := newWorld(t)
		counters := addClass[counter](w, classOpt{})
		call := must(replication.RegisterCall[upload](w.reg, replication.CallOptions{Direction: to, Reliable: true}))
		w.start(servOpt{})
		p, text := w.Join(joinOpt{Link: badLink}), strings.Repeat("0123456789", 2000)
		h := counters.spawnWith(counter{}, spawnOpt{Conn: p.Conn})
		w.Settle()
		from, at := replication.Peer(w.Server), replication.Peer(p.Client)
		if to == schema.Server {
			from, at = at, from
		}
		check(call.Handle(at, func(_ replication.CallInfo, args *upload) { w.note("%v", args.Text == text) }))
		check(call.Send(from, h, upload{text}))
		w.Run(400)
		w.wantLog("true")
	}
}

func TestOverflowClosesOneConnectionWithAReason(t *testing.T) {
	type chat struct{ Text string }
	for to, reason := range map[schema.Direction]string{schema.Server: "past the limit of 10 a second", schema.Client: "has not acknowledged"} {
		w := newWorld(t)
		counters := addClass[counter](w, classOpt{})
		call := must(replication.RegisterCall[chat](w.reg, replication.CallOptions{Direction: to, Reliable: true}))
		w.start(servOpt{CallRate: 10, OnClose: func(_ replication.ConnID, why error) { w.note("%v", strings.Contains(why.Error(), reason)) }})
		busy, calm := w.join(), w.join()
		h := counters.spawnWith(counter{}, spawnOpt{Conn: busy.Conn})
		w.Settle()
		for range 11 {
			if to == schema.Server {
				check(call.Send(busy.Client, h, chat{}))
				continue
			}
			for range 500 {
				check(call.Send(w.Server, h, chat{strings.Repeat("x", 255)}))
			}
		}
		counters.edit(h).N = 1
		w.Settle()
		w.wantLog("true")
		wantError(t, busy.Client.Err(), replication.ErrClosed, reason)
		counters.want(calm, h, counter{1})
	}
}

// orderWorld has a class that is sent only every tenth tick, and two calls that note its state as they run.
type orderWorld struct {
	*world
	heroes       kind[hero]
	after, plain *replication.Call[aim]
	p            *player
	h            handle
	assetLoaded  bool
}

type aim struct{ At handle }

func newOrderWorld(t *testing.T) *orderWorld {
	w := &orderWorld{world: newWorld(t)}
	w.heroes = addClass[hero](w.world, classOpt{Priority: priority.Flat{Priority: 0.1}})
	options := replication.CallOptions{Name: "plain", Direction: schema.Multicast, Reliable: true}
	w.plain = must(replication.RegisterCall[aim](w.reg, options))
	options.Name, options.AfterState = "after", true
	w.after = must(replication.RegisterCall[aim](w.reg, options))
	w.start(servOpt{})
	w.p = w.Join(joinOpt{Client: replication.ClientOptions{
		HasAsset: func(replication.Asset) bool { return w.assetLoaded },
		OnCall: func(info replication.CallInfo, _ replication.Record) {
			w.note("%s %d", w.reg.Calls()[info.ID].Name, w.heroes.on(w.p, info.Object).Health)
		},
	}})
	w.h = w.heroes.spawn(hero{})
	w.Settle()
	return w
}

func TestAfterStateCallWaitsForTheStateBeforeIt(t *testing.T) {
	w := newOrderWorld(t)
	w.heroes.edit(w.h).Health = 1
	check(w.plain.Send(w.Server, w.h, aim{}))
	w.Step()
	w.wantLog("plain 0")
	check(w.after.Send(w.Server, w.h, aim{}))
	w.Step()
	w.wantLog("after 1")

	w.heroes.edit(w.h).Health = 2
	w.p.Down.Fate = replicationtest.Drop
	w.Run(10)
	w.p.Down.Fate = replicationtest.Deliver
	check(w.after.Send(w.Server, w.h, aim{}))
	check(w.plain.Send(w.Server, w.h, aim{}))
	w.Step()
	w.wantLog()
	w.Settle()
	w.wantLog("after 2", "plain 2")

	check(w.Server.Sleep(w.h))
	w.Settle()
	w.heroes.edit(w.h).Health = 3
	check(w.after.Send(w.Server, w.h, aim{}))
	check(w.Server.Destroy(w.h))
	w.Settle()
	w.wantLog("after 3")
}

func TestAfterStateCallWaitsForReferences(t *testing.T) {
	for _, where := range []string{"field", "argument", "asset", "never"} {
		t.Run(where, func(t *testing.T) {
			w := newOrderWorld(t)
			target, args := w.heroes.spawn(hero{}), aim{}
			check(w.Server.SetHidden(target, w.p.Conn, true))
			switch where {
			case "field":
				w.heroes.edit(w.h).Target = target
			case "asset":
				w.heroes.edit(w.h).Skin = 9
			default:
				args.At = target
			}
			check(w.after.Send(w.Server, w.h, args))
			w.Run(100)
			w.wantLog()
			switch where {
			case "asset":
				w.assetLoaded = true
				w.p.Client.AssetLoaded(9)
			case "never":
				w.Run(50)
				w.wantLog()
			default:
				check(w.Server.SetHidden(target, w.p.Conn, false))
			}
			w.Step()
			w.wantLog("after 0")
		})
	}
}
