package replication_test

import (
	"strings"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

type signpost struct {
	At   vec3 `net:"position,min=-10000,max=10000,precision=0.25"`
	Text string
	Hits int32
}

var levelPost = signpost{Text: strings.Repeat("north ", 40), Hits: 5}

// levelWorld places n signposts, and returns a way to join that loads them.
func levelWorld(t *testing.T, n uint32) (*world, kind[signpost], func(x float32) *player) {
	w, posts := oneClass[signpost](t, classOpt{}, servOpt{})
	for id := range n {
		equal(t, "the handle", must(posts.Place(w.Server, id, levelPost, spawnOpt{})), netid.Placed(id))
	}
	return w, posts, func(x float32) *player {
		p := w.join(x)
		for id := range n {
			must(posts.Load(p.Client, id, levelPost))
		}
		return p
	}
}

func TestUntouchedLevelCostsNoBytes(t *testing.T) {
	w, _, join := levelWorld(t, 500)
	p := join(0)
	for range 10 {
		w.Step()
		between(t, "bytes in a tick", sentBytes(p), 0, bareHeader)
	}
	equal(t, "objects in scope", must(w.Server.ConnStats(p.Conn)).Relevant, 500)
}

func TestOnlyDifferencesFromTheLevelAreSent(t *testing.T) {
	w, posts, join := levelWorld(t, 3)
	early, h := join(0), netid.Placed(1)
	w.Settle()
	posts.edit(h).Hits = 0 // the class's default, which the level is not
	late := join(0)
	w.Step()
	for _, p := range []*player{early, late} {
		posts.want(p, h, signpost{Text: levelPost.Text})
		between(t, "the bytes of the difference", sentBytes(p), 1, bareHeader+12)
	}
}

func TestPlacedObjectStaysOutOfScopeAndCatchesUp(t *testing.T) {
	w, posts, join := levelWorld(t, 1)
	p, h := join(0), netid.Placed(0)
	posts.logRemovals(p)
	posts.edit(h).Hits = 6
	w.Settle()
	check(w.Server.SetViews(p.Conn, viewsAt(far)...))
	w.Settle()
	posts.edit(h).Hits = levelPost.Hits
	w.Settle()
	equal(t, "hits, out of scope", posts.on(p, h).Hits, 6)
	check(w.Server.SetViews(p.Conn, viewsAt(0)...))
	w.Settle()
	posts.want(p, h, levelPost)
	w.wantLog()
}

func TestEndOfAPlacedObjectReachesEveryClient(t *testing.T) {
	for _, how := range []string{"destroy", "flush and destroy", "tear off"} {
		w, _, join := levelWorld(t, 2)
		near, distant := join(0), join(far)
		w.Settle()
		check(departures[how](w, nil, netid.Placed(0)))
		w.Settle()
		late := join(0)
		w.Settle()
		w.wantHeld(distant, netid.Placed(1))
		w.wantHeld(late, netid.Placed(1))
		equal(t, "whether a client in scope keeps it after "+how, near.Client.Role(netid.Placed(0)) == netid.RoleAuthority, how == "tear off")
		equal(t, "whether it has one object", near.Client.Len() == 1, how != "tear off")
	}
}

func TestLevelIDsAreUnique(t *testing.T) {
	w, posts, join := levelWorld(t, 1)
	wantError(t, errorOf(posts.Place(w.Server, 0, levelPost, spawnOpt{})), nil, "level id 0", "its own")
	wantError(t, errorOf(posts.Load(join(0).Client, 0, levelPost)), nil, "level id 0", "its own")
}

func TestTravelReplacesTheWorld(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	join := func(o joinOpt) (p *player) {
		o.Client.OnTravel = func(world string) bool {
			w.note("load %s", world)
			must(counters.Load(p.Client, 1, counter{20}))
			return true
		}
		p = w.Join(o)
		return p
	}
	p := join(joinOpt{Link: badLink})
	must(counters.Place(w.Server, 1, counter{10}, spawnOpt{}))
	must(counters.Load(p.Client, 1, counter{10}))
	kept := counters.spawnWith(counter{1}, spawnOpt{Conn: p.Conn})
	part, left := counters.spawnWith(counter{2}, spawnOpt{Root: kept}), counters.spawn(counter{3})
	counters.logRemovals(p)
	w.Settle()
	before := counters.on(p, kept)

	check(w.Server.Travel("harbour", kept))
	wantError(t, w.Server.MarkDirty(left), replication.ErrStale)
	placed, born := must(counters.Place(w.Server, 1, counter{20}, spawnOpt{})), counters.spawn(counter{4})
	counters.edit(placed).N++
	counters.edit(kept).N = 100
	w.Settle()
	equal(t, "callbacks", len(w.log), 3)
	equal(t, "the last callback", w.log[2], "load harbour")
	equal(t, "removals", []bool{strings.HasPrefix(w.log[0], "travelled"), strings.HasPrefix(w.log[1], "travelled")}, []bool{true, true})
	equal(t, "the kept object, through its old pointer", before.N, 100)
	equal(t, "whether the client still owns it", p.Client.Owns(kept), true)

	w.log = nil
	late := join(joinOpt{})
	w.Settle()
	w.wantLog("load harbour")
	for _, p := range []*player{p, late} {
		w.wantHeld(p, kept, part, placed, born)
		counters.want(p, placed, counter{21})
	}
}

func TestTravelWaitsForASlowClientAlone(t *testing.T) {
	w := newWorld(t)
	counters, ping := addClass[counter](w, classOpt{}), addCall(w, "ping", schema.Multicast, true)
	w.start(servOpt{})
	quick, slow := w.join(), w.Join(joinOpt{Client: replication.ClientOptions{OnTravel: func(string) bool { return false }}})
	w.logCalls(ping, slow.Client, "slow")
	counters.spawn(counter{1})
	w.Settle()
	check(w.Server.Travel("harbour"))
	h := counters.spawn(counter{2})
	check(ping.Send(w.Server, h, number{1}))
	w.Run(300)
	w.wantHeld(quick, h)
	w.wantHeld(slow)
	w.wantLog()
	equal(t, "whether it is ready", must(w.Server.ConnStats(slow.Conn)).Ready, false)
	slow.Client.WorldLoaded()
	w.Settle()
	w.wantHeld(slow, h)
	w.wantLog("slow 1")
}

func TestTravelTwiceBeforeTheClientHears(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	var last string
	p := w.Join(joinOpt{Client: replication.ClientOptions{OnTravel: func(world string) bool { last = world; return true }}})
	kept := counters.spawn(counter{})
	w.Settle()
	p.Down.Fate = replicationtest.Drop
	var h handle
	for _, world := range []string{"first", "second"} {
		check(w.Server.Travel(world, kept))
		h = counters.spawn(counter{})
		w.Run(3)
	}
	settleAfterLoss(w, p, 0)
	equal(t, "the world", last, "second")
	w.wantHeld(p, kept, h)
}

func TestTravelOfAListenServersPlayer(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	host, _, err := w.Server.Local(replication.ClientOptions{OnTravel: func(world string) bool { w.note("%s", world); return true }})
	check(err)
	counters.spawn(counter{})
	w.Step()
	check(w.Server.Travel("harbour"))
	h := counters.spawn(counter{})
	w.Run(2)
	w.wantLog("harbour")
	w.wantHeld(&player{Client: host}, h)
}

func TestClientWithoutTheLevelIsToldWhatToLoad(t *testing.T) {
	w, posts, _ := levelWorld(t, 1)
	conn, client := must(w.Server.Connect(replication.ConnOptions{})), replication.NewClient(w.reg, replication.ClientOptions{})
	check(w.Server.SetViews(conn, viewsAt(0)...))
	posts.edit(netid.Placed(0)).Hits++
	check(w.Server.Receive(conn, client.Packet()))
	wantError(t, client.Receive(w.Server.Tick()[0].Data), nil, "signpost", "level id 0", "load the same")
}
