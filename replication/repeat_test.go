package replication_test

import (
	"slices"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/observe"
)

// farTicks is the delay each way of the player in these tests.
const farTicks = 10

// repeating is a world with one distant player, which notes the ticks in which each object is named in a packet.
type repeating struct {
	*world
	counters kind[counter]
	p        *player
	named    map[handle][]uint32
}

// newRepeating returns a world whose link has been losing one packet in so many, or with zero none.
func newRepeating(t *testing.T, loseEvery int, conn replication.ConnOptions) *repeating {
	w := &repeating{named: map[handle][]uint32{}}
	w.world, w.counters = oneClass[counter](t, classOpt{}, servOpt{OnPacket: func(p *observe.PacketTrace) {
		for _, span := range p.Spans {
			if !slices.Contains(w.named[span.Handle], p.Tick) {
				w.named[span.Handle] = append(w.named[span.Handle], p.Tick)
			}
		}
	}})
	w.p = w.Join(joinOpt{Conn: conn})
	w.p.Down.Delay = farTicks
	w.p.Up.Delay = farTicks
	for tick := 1; tick <= 300; tick++ {
		if loseEvery > 0 && tick%loseEvery == 0 {
			w.loseOneTick(w.p)
		} else {
			w.Step()
		}
	}
	return w
}

// waitAfterLoss loses the next tick, and returns the ticks beyond the link's delay
// until the client has so many objects.
func (w *repeating) waitAfterLoss(objects int) (ticks int) {
	w.loseOneTick(w.p)
	for ; w.p.Client.Len() != objects && ticks < 100; ticks++ {
		w.Step()
	}
	return ticks - farTicks
}

func TestLostSpawnAndRemovalAreRepeatedOnALossyLink(t *testing.T) {
	w := newRepeating(t, 3, replication.ConnOptions{})
	check(w.counters.OnSpawn(w.p.Client, func(_ handle, v *counter) { w.note("spawn %d", v.N) }))
	w.counters.logRemovals(w.p)
	h := w.counters.spawn(counter{1})
	between(t, "the wait for a lost spawn", w.waitAfterLoss(1), 1, 3)
	w.Run(2 * farTicks)
	check(w.Server.Destroy(h))
	between(t, "the wait for a lost removal", w.waitAfterLoss(0), 1, 3)

	// The slot is used again while copies of its removal are still on their way.
	w.Run(farTicks + 1)
	next := w.counters.spawn(counter{2})
	w.Settle()
	w.wantLog("spawn 1", "destroyed {1}", "spawn 2")
	w.wantHeld(w.p, next)
	between(t, "bytes once all is acknowledged", sentBytes(w.p), 1, bareHeader)
}

// The server uses an object's index again after two ticks, long before a distant client has acknowledged its end.
func TestSpawnDoesNotWaitForTheRemovalOfAnotherObject(t *testing.T) {
	w := newRepeating(t, 0, replication.ConnOptions{})
	old := w.counters.spawn(counter{1})
	w.Settle()
	check(w.Server.Destroy(old))
	w.loseOneTick(w.p)
	w.Run(2)
	h := w.counters.spawn(counter{2})
	equal(t, "the index in its handle", uint32(h), uint32(old))
	w.Run(farTicks + 1)
	w.wantHeld(w.p, old, h)
	w.Settle()
	w.counters.edit(h).N = 3
	w.Settle()
	w.wantHeld(w.p, h)
	w.counters.want(w.p, h, counter{3})
}

func TestNothingIsRepeatedOnAGoodLink(t *testing.T) {
	for name, loseEvery := range map[string]int{"perfect": 0, "2% loss": 50} {
		t.Run(name, func(t *testing.T) {
			w := newRepeating(t, loseEvery, replication.ConnOptions{})
			h := w.counters.spawn(counter{1})
			w.Settle()
			check(w.Server.Destroy(h))
			w.Settle()
			equal(t, "ticks that name the object", len(w.named[h]), 2)
			w.counters.spawn(counter{2})
			between(t, "the wait for a lost spawn", w.waitAfterLoss(1), 2*farTicks, 2*farTicks+3)
		})
	}
}

func TestRepeatsEndOnceTheLinkHasRecovered(t *testing.T) {
	w := newRepeating(t, 3, replication.ConnOptions{})
	w.Run(300)
	h := w.counters.spawn(counter{1})
	w.Settle()
	equal(t, "ticks that name the object", len(w.named[h]), 1)
}

func TestRepeatsTakeOnlySpareBudget(t *testing.T) {
	w := newRepeating(t, 3, replication.ConnOptions{Bandwidth: 3000, PacketSize: 256})
	var handles []handle
	for n := range int32(400) {
		handles = append(handles, w.counters.spawn(counter{n}))
	}
	w.Run(farTicks)
	between(t, "objects that still wait", must(w.Server.ConnStats(w.p.Conn)).Backlog, 100, 390)
	for _, h := range handles {
		between(t, "ticks that name an object", len(w.named[h]), 0, 1)
	}
}

// A repeat carries no change, so the lab must not count it as an update that waited for no time.
func TestRepeatIsNotListedAsAnUpdate(t *testing.T) {
	w := newRepeating(t, 3, replication.ConnOptions{})
	h := w.counters.spawn(counter{1})
	var updates []observe.Update
	for range farTicks {
		w.Step()
		updates = must(w.Server.AppendUpdates(updates, w.p.Conn))
	}
	between(t, "ticks that name the object", len(w.named[h]), 3, farTicks)
	equal(t, "updates listed", len(updates), 1)
}
