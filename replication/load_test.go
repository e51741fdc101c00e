package replication_test

import (
	"fmt"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

func TestReliableCallBeforeDisconnectArrives(t *testing.T) {
	for _, lostTicks := range []int{0, 20, 100} {
		w := newWorld(t)
		counters := addClass[counter](w, classOpt{})
		kick := addCall(w, "kick", schema.Client, true)
		w.start(servOpt{})
		p := w.join()
		w.logCalls(kick, p.Client, "kicked for")
		h := counters.spawnWith(counter{}, spawnOpt{Conn: p.Conn})
		w.Settle()

		check(kick.Send(w.Server, h, number{7}))
		check(w.Server.Disconnect(p.Conn, "cheating"))
		for tick := 0; p.Client.Err() == nil && tick < 100; tick++ {
			_ = w.Server.Receive(p.Conn, p.Client.Packet())
			for _, packet := range w.Server.Tick() {
				if tick >= lostTicks {
					_ = p.Client.Receive(packet.Data)
				}
			}
			p.Client.Apply()
		}
		if lostTicks == 100 {
			w.wantLog()
			equal(t, "packets once the wait is over", len(w.Server.Tick()), 0)
			continue
		}
		w.wantLog("kicked for 7")
		wantError(t, p.Client.Err(), replication.ErrClosed, "cheating")
	}
}

func TestLastStatesOfAWholeWorldCloseNoClient(t *testing.T) {
	const objects = 40_000
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	p := w.join()
	var all []handle
	for range objects {
		all = append(all, counters.spawn(counter{}))
	}
	w.Settle()
	lastStates := 0
	check(counters.OnRemove(p.Client, func(_ handle, last *counter, _ replication.Reason) { lastStates += int(last.N) }))
	for _, h := range all {
		counters.edit(h).N = 1
		check(w.Server.FlushAndDestroy(h))
	}
	w.Settle()
	check(p.Client.Err())
	equal(t, "objects removed with their last state", lastStates, objects)
}

func TestLostSpawnIsRepeatedOnlyOnALossyLink(t *testing.T) {
	const delay = 15
	wait := func(lossy bool) (ticks int) {
		w, counters := oneClass[counter](t, classOpt{}, servOpt{})
		p := w.join()
		p.Down.Delay = delay
		p.Up.Delay = delay
		for tick := range 200 {
			p.Down.Fate = replicationtest.Deliver
			if lossy && tick%3 == 0 {
				p.Down.Fate = replicationtest.Drop
			}
			w.Step()
		}
		counters.spawn(counter{1})
		p.Down.Fate = replicationtest.Drop
		for ; p.Client.Len() == 0 && ticks < 100; ticks++ {
			w.Step()
			p.Down.Fate = replicationtest.Deliver
		}
		return ticks
	}
	between(t, "the wait on a lossy link", wait(true), delay, delay+5)
	between(t, "the wait on a good link", wait(false), 3*delay, 3*delay+5)
}

// BenchmarkChainOfDependents gives the time for one link, which should not grow with the length of the chain.
func BenchmarkChainOfDependents(b *testing.B) {
	for _, links := range []int{500, 5000} {
		b.Run(fmt.Sprint("links=", links), func(b *testing.B) {
			for b.Loop() {
				w, counters := oneClass[counter](b, classOpt{}, servOpt{})
				child := counters.spawn(counter{})
				for range links {
					parent := counters.spawn(counter{})
					check(w.Server.AddDependent(parent, child))
					child = parent
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*links), "ns/link")
		})
	}
}

// BenchmarkLostPacket loses one packet in each tick. The time for one object should not grow with their number.
func BenchmarkLostPacket(b *testing.B) {
	for _, objects := range []int{3000, 30_000} {
		b.Run(fmt.Sprint("objects=", objects), func(b *testing.B) {
			w, counters := oneClass[counter](b, classOpt{}, servOpt{})
			p := w.join()
			p.Up.Delay = 6
			for range objects {
				counters.spawn(counter{})
			}
			w.Settle()
			fate := replicationtest.Deliver
			p.Down.Rule = func([]byte) replicationtest.Fate {
				chosen := fate
				fate = replicationtest.Deliver
				return chosen
			}
			for b.Loop() {
				for _, c := range counters.EditAll(w.Server) {
					c.N++
				}
				fate = replicationtest.Drop
				w.Step()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*objects), "ns/object")
		})
	}
}
