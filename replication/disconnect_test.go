package replication_test

import (
	"fmt"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

// drainTicks is how long a disconnected client's reliable calls are sent for, at the default tick rate.
const drainTicks = 60

// kicking is a world with one player, who notes the reliable calls that it runs.
type kicking struct {
	*world
	counters      kind[counter]
	notice, shout *replication.Call[number]
	p             *player
}

func newKicking(t *testing.T, o joinOpt) *kicking {
	return startKicking(newWorld(t), o)
}

// newPatchedKicking has a server of two versions, which holds a player's calls until its hello.
func newPatchedKicking(t *testing.T, o joinOpt) *kicking {
	w := newWorld(t)
	addClass[actor](w, classOpt{Since: 1})
	return startKicking(w, o)
}

func startKicking(base *world, o joinOpt) *kicking {
	w := &kicking{world: base}
	w.counters = addClass[counter](w.world, classOpt{})
	w.notice = addCall(w.world, "notice", schema.Client, true)
	w.shout = addCall(w.world, "shout", schema.Multicast, true)
	w.start(servOpt{})
	w.p = w.Join(o)
	w.logCalls(w.notice, w.p.Client, "notice")
	w.logCalls(w.shout, w.p.Client, "shout")
	return w
}

func (w *kicking) spawnOwned() handle {
	return w.counters.spawnWith(counter{}, spawnOpt{Conn: w.p.Conn})
}

// kick makes two calls on an object, and disconnects the player.
func (w *kicking) kick(h handle) {
	check(w.notice.Send(w.Server, h, number{1}))
	check(w.shout.Send(w.Server, h, number{2}))
	check(w.Server.Disconnect(w.p.Conn, "kicked"))
}

// loseOneTick steps once, and drops what a player is sent.
func (w *world) loseOneTick(p *player) {
	p.Down.Fate = replicationtest.Drop
	w.Step()
	p.Down.Fate = replicationtest.Deliver
}

// kicks holds the states in which a kick may find the object of its calls.
var kicks = map[string]func(w *kicking){
	"the client has the object": func(w *kicking) {
		h := w.spawnOwned()
		w.Settle()
		w.kick(h)
	},
	"the object is new": func(w *kicking) {
		w.Settle()
		w.kick(w.spawnOwned())
	},
	"the client has not said hello": func(w *kicking) { w.kick(w.spawnOwned()) },
	"the object is a subobject of a new root": func(w *kicking) {
		w.Settle()
		w.kick(w.counters.spawnWith(counter{}, spawnOpt{Root: w.spawnOwned()}))
	},
	"the object is destroyed with its player": func(w *kicking) {
		w.Settle()
		h := w.spawnOwned()
		w.loseOneTick(w.p)
		w.kick(h)
		check(w.Server.Destroy(h))
	},
	"a subobject of a new root is destroyed with its player": func(w *kicking) {
		w.Settle()
		root := w.spawnOwned()
		h := w.counters.spawnWith(counter{}, spawnOpt{Root: root})
		w.loseOneTick(w.p)
		w.kick(h)
		check(w.Server.Destroy(root))
	},
	"a subobject ends and its new root stays": func(w *kicking) {
		w.Settle()
		h := w.counters.spawnWith(counter{}, spawnOpt{Root: w.spawnOwned()})
		w.loseOneTick(w.p)
		w.kick(h)
		check(w.Server.Destroy(h))
	},
	"the object has just returned to scope": func(w *kicking) {
		h := w.spawnOwned()
		w.Settle()
		check(w.Server.SetHidden(h, w.p.Conn, true))
		w.loseOneTick(w.p)
		check(w.Server.SetHidden(h, w.p.Conn, false))
		w.kick(h)
	},
	"the server has just travelled": func(w *kicking) {
		w.Settle()
		check(w.Server.Travel("next"))
		w.kick(w.spawnOwned())
	},
}

func TestReliableCallsBeforeDisconnectArrive(t *testing.T) {
	for name, kick := range kicks {
		for _, lost := range []int{0, 1, 20} {
			t.Run(fmt.Sprintf("%s, %d ticks lost", name, lost), func(t *testing.T) {
				w := newKicking(t, joinOpt{})
				kick(w)
				w.p.Down.Fate = replicationtest.Drop
				w.Run(lost)
				w.p.Down.Fate = replicationtest.Deliver
				w.Run(10)
				w.wantLog("notice 1", "shout 2")
				wantError(t, w.p.Client.Err(), replication.ErrClosed, "kicked")
			})
		}
	}
}

func TestReliableCallsBeforeDisconnectArriveOnABadLink(t *testing.T) {
	link := netsim.Profile{RTT: 60e6, Jitter: 30e6, Loss: 0.25, Duplicate: 0.05}
	for name, kick := range kicks {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(20) {
				w := newKicking(t, joinOpt{Link: link, Seed: seed})
				kick(w)
				w.Run(drainTicks + 5)
				w.wantLog("notice 1", "shout 2")
			}
		})
	}
}

func TestCallsHeldForAHelloOutlastDisconnect(t *testing.T) {
	link := netsim.Profile{RTT: 60e6, Jitter: 30e6, Loss: 0.25, Duplicate: 0.05}
	// The calls are made so many ticks before the disconnect, and the hello is lost for so many after it.
	for _, ticks := range []struct{ before, after int }{{0, 0}, {0, 10}, {3, 0}, {3, 10}} {
		t.Run(fmt.Sprintf("%+v", ticks), func(t *testing.T) {
			for seed := range uint64(10) {
				w := newPatchedKicking(t, joinOpt{Link: link, Seed: seed})
				h := w.spawnOwned()
				w.p.Up.Fate = replicationtest.Drop
				check(w.notice.Send(w.Server, h, number{1}))
				check(w.shout.Send(w.Server, h, number{2}))
				w.Run(ticks.before)
				check(w.Server.Disconnect(w.p.Conn, "kicked"))
				check(w.shout.Send(w.Server, h, number{3}))
				w.Run(ticks.after)
				equal(t, "calls are undelivered", w.Server.Undelivered(w.p.Conn), true)
				w.p.Up.Fate = replicationtest.Deliver
				w.Run(drainTicks)
				w.wantLog("notice 1", "shout 2")
				equal(t, "calls are undelivered", w.Server.Undelivered(w.p.Conn), false)
			}
		})
	}
}

func TestDisconnectWaitsOnlyTwoSecondsForAHello(t *testing.T) {
	w := newPatchedKicking(t, joinOpt{})
	w.p.Up.Fate = replicationtest.Drop
	w.kick(w.spawnOwned())
	w.Run(drainTicks)
	check(w.p.Client.Err())
	w.Step()
	wantError(t, w.p.Client.Err(), replication.ErrClosed, "kicked")
	w.wantLog()
}

// A game may receive many packets between two frames, so the last packet can come before the calls have run.
func TestCallsBeforeDisconnectRunAfterTheLastPacket(t *testing.T) {
	w := newKicking(t, joinOpt{})
	h := w.spawnOwned()
	w.Settle()
	w.kick(h)
	for range 5 {
		for _, packet := range w.Server.Tick() {
			_ = w.p.Client.Receive(packet.Data) // The last gives the error that is checked below.
		}
		if w.p.Client.Err() == nil {
			check(w.Server.Receive(w.p.Conn, w.p.Client.Packet()))
		}
	}
	wantError(t, w.p.Client.Err(), replication.ErrClosed, "kicked")
	w.p.Client.Apply()
	w.wantLog("notice 1", "shout 2")
}

func TestDisconnectedClientGetsNothingThatFollows(t *testing.T) {
	w := newKicking(t, joinOpt{})
	h := w.spawnOwned()
	w.Settle()
	w.p.Up.Fate = replicationtest.Drop
	w.kick(h)
	check(w.shout.Send(w.Server, h, number{3}))
	wantError(t, w.notice.Send(w.Server, h, number{4}), replication.ErrRefused)
	w.Step()
	w.counters.edit(h).N = 5
	w.counters.spawn(counter{})
	check(w.shout.Send(w.Server, h, number{6}))
	w.Run(10)
	w.wantLog("notice 1", "shout 2")
	w.wantHeld(w.p, h)
	w.counters.want(w.p, h, counter{})
}

func TestDisconnectWaitsOnlyForCallsAndOnlyTwoSeconds(t *testing.T) {
	ticksToClose := func(disconnect func(w *kicking, h handle)) (ticks int) {
		w := newKicking(t, joinOpt{})
		h := w.spawnOwned()
		w.Settle()
		w.p.Up.Fate = replicationtest.Drop
		disconnect(w, h)
		for ; w.p.Client.Err() == nil && ticks < 10*drainTicks; ticks++ {
			w.Step()
		}
		w.Step()
		equal(t, "bytes after the last packet", sentBytes(w.p), 0)
		return ticks
	}
	between(t, "ticks with calls", ticksToClose((*kicking).kick), drainTicks, drainTicks+1)
	withNoCall := func(w *kicking, _ handle) { check(w.Server.Disconnect(w.p.Conn, "")) }
	equal(t, "ticks with none", ticksToClose(withNoCall), 1)
}

// The call arrives and is acknowledged, but cannot run, since the packet with its object's state was lost.
func TestDisconnectWaitsForTheStateThatACallNeeds(t *testing.T) {
	w := newKicking(t, joinOpt{})
	w.Settle()
	h := w.spawnOwned()
	w.p.Down.Fate = replicationtest.Drop
	w.p.Up.Fate = replicationtest.Drop
	w.Step()
	w.p.Down.Fate = replicationtest.Deliver
	check(w.notice.Send(w.Server, h, number{1}))
	w.Step()
	check(w.Server.Receive(w.p.Conn, w.p.Client.Packet()))
	w.wantLog()
	w.p.Up.Fate = replicationtest.Deliver
	check(w.Server.Disconnect(w.p.Conn, "kicked"))
	w.Run(10)
	w.wantLog("notice 1")
}
