package replication_test

import (
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/replicationtest"
)

// lever is an object of a level that refers to another.
type lever struct {
	Opens handle
	Pulls int32
}

func TestHandleOfAPlacedObjectIsStaleInTheNextWorld(t *testing.T) {
	const id = 7
	w, levers := oneClass[lever](t, classOpt{}, servOpt{})
	var p *player
	var loaded handle
	p = w.Join(joinOpt{Client: replication.ClientOptions{OnTravel: func(string) bool {
		loaded = must(levers.Load(p.Client, id, lever{Opens: netid.Placed(id), Pulls: 900}))
		return true
	}}})
	must(levers.Load(p.Client, id, lever{}))
	old := must(levers.Place(w.Server, id, lever{}, spawnOpt{}))
	carried := levers.spawn(lever{Opens: old})
	w.Settle()

	check(w.Server.Travel("vault", carried))
	equal(t, "the object under the id, before it is placed", w.Server.Placed(id), 0)
	fresh := must(levers.Place(w.Server, id, lever{Opens: netid.Placed(id), Pulls: 900}, spawnOpt{}))
	w.Settle()
	equal(t, "its handles", []handle{loaded, w.Server.Placed(id), p.Client.Placed(id)}, []handle{fresh, fresh, fresh})
	for _, peer := range []replication.Peer{w.Server, p.Client} {
		equal(t, "the level's own reference", must(levers.Get(peer, fresh)).Opens, fresh)
		wantError(t, errorOf(levers.Get(peer, must(levers.Get(peer, carried)).Opens)), replication.ErrStale)
	}
	wantError(t, w.Server.Destroy(old), replication.ErrStale)
}

func TestLevelIsLoadedAgain(t *testing.T) {
	const id = 7
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	early, late, never := w.Join(joinOpt{Link: badLink}), w.Join(joinOpt{Link: badLink}), w.Join(joinOpt{Link: badLink})
	must(counters.Load(late.Client, id, counter{5}))
	must(counters.Load(never.Client, id, counter{5}))
	var last handle
	for visit := range int32(4) {
		loaded := must(counters.Load(early.Client, id, counter{5}))
		h := must(counters.Place(w.Server, id, counter{5}, spawnOpt{}))
		equal(t, "the handle that was loaded first", loaded, h)
		counters.edit(h).N += visit
		w.Settle()
		if visit > 0 {
			equal(t, "the handle that was loaded last", must(counters.Load(late.Client, id, counter{5})), h)
			wantError(t, errorOf(counters.Load(late.Client, id, counter{5})), nil, "level id 7 is taken")
		}
		joiner := w.Join(joinOpt{Link: badLink})
		must(counters.Load(joiner.Client, id, counter{5}))
		w.Settle()
		for _, p := range []*player{early, late, never, joiner} {
			w.wantHeld(p, h)
			counters.want(p, h, counter{5 + visit})
		}
		wantError(t, w.Server.MarkDirty(last), replication.ErrStale)
		last = h
		check(w.Server.Destroy(h))
		w.Settle()
		w.wantHeld(never)
	}
}

func TestReloadedLevelRefersToItsNewObjects(t *testing.T) {
	w, levers := oneClass[lever](t, classOpt{}, servOpt{})
	p := w.join()
	// Each refers to the other, and to one that is placed after it.
	level := []lever{{Opens: netid.Placed(1)}, {Opens: netid.Placed(0)}}
	for range 3 {
		for id, v := range level {
			must(levers.Load(p.Client, uint32(id), v))
			must(levers.Place(w.Server, uint32(id), v, spawnOpt{}))
		}
		w.Settle()
		a, b := w.Server.Placed(0), w.Server.Placed(1)
		levers.want(p, a, lever{Opens: b})
		levers.want(p, b, lever{Opens: a})
		check(w.Server.Destroy(a))
		check(w.Server.Destroy(b))
		w.Settle()
	}
}

func TestReloadsDoNotPileUpForThoseWhoAreBehind(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	for range 5000 {
		check(w.Server.Destroy(must(counters.Place(w.Server, 1, counter{}, spawnOpt{}))))
		w.Step()
	}
	p := w.join()
	must(counters.Load(p.Client, 1, counter{}))
	w.Settle()
	w.wantHeld(p)
	between(t, "bytes to a late joiner", int(must(w.Server.ConnStats(p.Conn)).Bytes), 1, 100)
}

func TestTornOffPlacedObjectDoesNotBlockItsID(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	p := w.join()
	must(counters.Load(p.Client, 1, counter{}))
	first := must(counters.Place(w.Server, 1, counter{}, spawnOpt{}))
	w.Settle()
	check(w.Server.TearOff(first))
	second := must(counters.Place(w.Server, 1, counter{2}, spawnOpt{}))
	p.Down.Fate = replicationtest.Drop
	w.Step()
	p.Down.Fate = replicationtest.Deliver
	w.Settle()
	w.wantHeld(p, first, second)
	equal(t, "the object under the id", p.Client.Placed(1), second)
}

func TestLimitOnReloads(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	for range 1 << 16 {
		check(w.Server.Destroy(must(counters.Place(w.Server, 1, counter{}, spawnOpt{}))))
	}
	wantError(t, errorOf(counters.Place(w.Server, 1, counter{}, spawnOpt{})), nil, "limit of 65535")
	check(w.Server.Travel("next"))
	must(counters.Place(w.Server, 1, counter{}, spawnOpt{}))
}
