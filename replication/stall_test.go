package replication_test

import (
	"bytes"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

// caller is a player that makes numbered server calls, which must run in order.
type caller struct {
	*world
	*player
	counters  kind[counter]
	object    handle
	call      *replication.Call[number]
	made, ran int32
}

func newCaller(t *testing.T, o servOpt, reliable bool) *caller {
	c := &caller{world: newWorld(t)}
	c.counters = addClass[counter](c.world, classOpt{})
	c.call = addCall(c.world, "ask", schema.Server, reliable)
	o.OnClose = func(_ replication.ConnID, why error) { c.note("%v", why) }
	c.start(o)
	c.player = c.join()
	c.object = c.counters.spawnWith(counter{}, spawnOpt{Conn: c.Conn})
	check(c.call.Handle(c.Server, func(_ replication.CallInfo, args *number) {
		equal(t, "the next call", args.N, c.ran)
		c.ran++
	}))
	c.Settle()
	return c
}

func (c *caller) send(calls int) {
	for range calls {
		check(c.call.Send(c.Client, c.object, number{c.made}))
		c.made++
	}
}

func TestBacklogOfCallsAfterABlackoutWaits(t *testing.T) {
	for _, game := range []struct{ rate, perTick, seconds int }{{2000, 10, 9}, {100, 1, 4}, {100, 3, 25}} {
		for _, uplink := range []bool{true, false} {
			c := newCaller(t, servOpt{CallRate: game.rate}, true)
			link := &c.Down
			if uplink {
				link = &c.Up
			}
			link.Fate = replicationtest.Drop
			for tick := range 30*game.seconds + 60 {
				if tick == 30*game.seconds {
					link.Fate = replicationtest.Deliver
				}
				before := c.ran
				c.send(game.perTick)
				c.Step()
				between(t, "calls run in a tick", int(c.ran-before), 0, game.rate)
			}
			c.Settle()
			c.wantLog()
			equal(t, "calls run", c.ran, c.made)
		}
	}
}

func TestBacklogOfCallsAfterAPauseOfTheServerWaits(t *testing.T) {
	for _, reliable := range []bool{true, false} {
		c := newCaller(t, servOpt{CallRate: 100}, reliable)
		for range 4 * 30 {
			c.send(2)
			check(c.Server.Receive(c.Conn, c.Client.Packet()))
		}
		equal(t, "calls run at once", c.ran, 100)
		c.Settle()
		c.wantLog()
		equal(t, "calls run", c.ran, c.made)
	}
}

func TestFloodSpreadOverManyPacketsIsClosed(t *testing.T) {
	c := newCaller(t, servOpt{CallRate: 100}, false)
	var err error
	for err == nil && c.made < 10_000 {
		c.send(3)
		err = c.Server.Receive(c.Conn, c.Client.Packet())
	}
	wantError(t, err, replication.ErrClosed, "past the limit of 100 a second")
	equal(t, "calls run", c.ran, 100)
}

func TestClientIsHeardAtOnceAfterAnyNumberOfLostPackets(t *testing.T) {
	for _, lost := range []int{33_000, 1<<16 - 1, 1 << 16} {
		c := newCaller(t, servOpt{}, true)
		for range lost {
			c.Client.Packet()
		}
		c.send(1)
		c.Step()
		equal(t, "calls run", c.ran, 1)
	}
}

func TestVeryLateDuplicatesChangeNothing(t *testing.T) {
	c := newCaller(t, servOpt{}, false)
	c.counters.edit(c.object).N = 7
	c.send(1)
	c.Step()
	up, down := bytes.Clone(c.Up.Sent[0]), bytes.Clone(c.Down.Sent[0])
	c.counters.edit(c.object).N = 1000
	for range 1<<16 + 2 {
		c.Step()
		check(c.Client.Receive(down))
		check(c.Server.Receive(c.Conn, up))
	}
	c.counters.want(c.player, c.object, counter{1000})
	equal(t, "calls run", c.ran, 1)
}

func TestClientLearnsTheTickRateFromItsFirstPacket(t *testing.T) {
	for _, rate := range []float64{1, 30, 59.94, 1000} {
		w, _ := oneClass[counter](t, classOpt{}, servOpt{TickRate: rate})
		p := w.join()
		p.Down.Fate = replicationtest.Drop
		w.Run(5)
		equal(t, "the rate before any packet", p.Client.TickRate(), 0)
		p.Down.Fate = replicationtest.Deliver
		for range 3 {
			w.Step()
			equal(t, "the rate", p.Client.TickRate(), rate)
		}
	}
}
