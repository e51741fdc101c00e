package replication_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/replicationtest"
)

// The sizes here take a moment, where a cost that is quadratic in them would take minutes.
// The tests of packages relations and server count the same work exactly.

func TestLongChainOfDependentsIsBuiltFromEitherEnd(t *testing.T) {
	const links = 100_000
	for name, fromTop := range map[string]bool{"from the top": true, "from the bottom": false} {
		t.Run(name, func(t *testing.T) {
			w, actors := oneClass[actor](t, classOpt{}, servOpt{})
			chain := make([]handle, links+1)
			for i := range chain {
				chain[i] = actors.spawn(actor{At: east(far)})
			}
			for i := range links {
				if !fromTop {
					i = links - 1 - i
				}
				check(w.Server.AddDependent(chain[i], chain[i+1]))
			}
			wantError(t, w.Server.AddDependent(chain[links], chain[0]), nil, "cycle")

			// The client says no hello, so the test pays only for the scope.
			conn := must(w.Server.Connect(replication.ConnOptions{}))
			check(w.Server.SetViews(conn, viewsAt(0)...))
			inScope := func() int {
				w.Server.Tick()
				return must(w.Server.ConnStats(conn)).Relevant
			}
			equal(t, "objects in scope at first", inScope(), 0)
			actors.edit(chain[0]).At = east(0)
			equal(t, "objects in scope with the top", inScope(), len(chain))
			check(w.Server.SetHidden(chain[0], conn, true))
			equal(t, "objects in scope without it", inScope(), 0)
		})
	}
}

func TestEveryoneIsDisconnectedFromALargeWorld(t *testing.T) {
	const players, objectsEach = 20_000, 10
	w, counters := oneClass[counter](t, classOpt{Filter: filter.OwnerOnly{}}, servOpt{})
	shared := counters.spawn(counter{})
	check(w.Server.SetOverrides(shared, replication.Overrides{AlwaysRelevant: true}))
	waiting := map[replication.ConnID]bool{}
	var conns []replication.ConnID
	for range players {
		conn := must(w.Server.Connect(replication.ConnOptions{}))
		conns = append(conns, conn)
		waiting[conn] = true
		for range objectsEach {
			counters.spawnWith(counter{}, spawnOpt{Conn: conn})
		}
	}
	w.Server.Tick()
	equal(t, "objects in scope", w.Server.Stats().Relevant, players*(objectsEach+1))
	for _, conn := range conns {
		check(w.Server.Disconnect(conn, "the match is over"))
	}
	last := w.Server.Tick()
	for _, packet := range last {
		delete(waiting, packet.Conn)
	}
	equal(t, "last packets, and players without one", []int{len(last), len(waiting)}, []int{players, 0})
	equal(t, "objects in scope afterwards", w.Server.Stats().Relevant, 0)
}

func TestFlushAndDestroyOfManyObjectsClosesNobody(t *testing.T) {
	const objects = 40_000
	// The last states come to more than may be in flight at once.
	type crate struct {
		N     int32
		Cargo [8]uint32
	}
	for _, bandwidth := range []int{0, 500_000} {
		w, crates := oneClass[crate](t, classOpt{}, servOpt{})
		p := w.Join(joinOpt{Conn: replication.ConnOptions{Bandwidth: bandwidth}})
		var handles []handle
		for range objects {
			handles = append(handles, crates.spawn(crate{}))
		}
		w.Settle()
		withLastState := 0
		check(crates.OnRemove(p.Client, func(h handle, v *crate, _ replication.Reason) {
			if v.N == int32(h) {
				withLastState++
			}
		}))
		for _, h := range handles {
			v := crates.edit(h)
			v.N = int32(h)
			for i := range v.Cargo {
				v.Cargo[i] = 0x9e3779b9 * uint32(h)
			}
			check(w.Server.FlushAndDestroy(h))
		}
		before := must(w.Server.ConnStats(p.Conn)).Bytes
		w.Settle()
		check(p.Client.Err())
		equal(t, "objects that left with their last state", withLastState, objects)
		between(t, "bytes sent", int(must(w.Server.ConnStats(p.Conn)).Bytes-before), 1<<20, 4<<20)
	}
}

// Deltas are encoded many at a time, and one that is too long for that is encoded again by itself.
func TestLongDeltasOfManyObjectsArriveWhole(t *testing.T) {
	type wide struct{ A, B, C, D, E, F uint32 }
	w, wides := oneClass[wide](t, classOpt{}, servOpt{})
	p := w.join()
	var all []handle
	for range 20 {
		all = append(all, wides.spawn(wide{}))
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		for _, h := range all {
			shift := r.IntN(32)
			next := func() uint32 { return r.Uint32() >> shift }
			*wides.edit(h) = wide{next(), next(), next(), next(), next(), next()}
		}
		w.Settle()
		for _, h := range all {
			wides.want(p, h, *wides.unmarked(h))
		}
	}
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
