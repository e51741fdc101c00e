package relations_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/relations"
	"github.com/replbench/replbench/replication/internal/world"
	. "github.com/replbench/replbench/replication/internal/world/worldtest"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// spawned returns the relations of a world with n objects, whose indexes are 1 to n.
func spawned(n int, connected func(netid.ConnID) bool) (*World, *relations.Relations) {
	w := New(world.ClassOptions{Filter: world.Always})
	for range n {
		w.Spawn(0)
	}
	return w, relations.New(w.World, connected)
}

func TestBuildingAChainSearchesLittleInAnyOrder(t *testing.T) {
	const links = 1000
	forward := make([]int, links)
	for i := range forward {
		forward[i] = i
	}
	backward := slices.Clone(forward)
	slices.Reverse(backward)
	orders := map[string][]int{
		"forward":  forward,
		"backward": backward,
		"random":   rand.New(rand.NewPCG(1, 1)).Perm(links),
	}
	for name, order := range orders {
		_, related := spawned(2*links+2, allConnected)
		searched := 0
		for _, i := range order {
			// Each new link joins two pieces that have links already, so no search can be skipped.
			upper, lower := core.Object(2*i+1), core.Object(2*i+3)
			for _, top := range []core.Object{upper, lower} {
				_, err := related.SetDependent(top, top+1, true)
				OK(t, err)
				OK(t, related.SetOwner(top+1, top, 0))
			}
			related.Searched()
			_, err := related.SetDependent(upper+1, lower, true)
			OK(t, err)
			searched += related.Searched()
			OK(t, related.SetOwner(lower, upper+1, 0))
			searched += related.Searched()
		}
		// A search from one end alone would reach two million in one of the orders.
		if searched < links || searched > 60*links {
			t.Errorf("%s: the searches for %d links reached %d objects", name, links, searched)
		}
	}
}

func TestEndOfAParentRechecksItsDependents(t *testing.T) {
	w, related := spawned(2, allConnected)
	_, err := related.SetDependent(1, 2, true)
	OK(t, err)
	related.End(1, world.Destroyed)
	w.Read()
	related.Checked()
	related.Finish()
	Equal(t, "the rechecks", related.Rechecks, []relations.Recheck{{Object: 2, Holders: 2}})
}

func TestSubobjectIsAutonomousWithItsRootForTheOwnerAlone(t *testing.T) {
	_, related := spawned(2, allConnected)
	OK(t, related.SetOwner(1, 0, 7))
	related.Attach(2, 1)
	related.Checked()
	related.SetAutonomous(1, true)
	Equal(t, "the rechecks", related.Rechecks, []relations.Recheck{{Object: 1, Conn: 7}, {Object: 2, Conn: 7}})
	Equal(t, "whether it is for the owner", related.Role(2, 7, false).Autonomous, true)
	Equal(t, "whether it is for another", related.Role(2, 8, false).Autonomous, false)
}

func TestSetsOfConnectionsDropThoseThatHaveClosed(t *testing.T) {
	var newest netid.ConnID
	_, related := spawned(1, func(conn netid.ConnID) bool { return conn == 1 || conn == newest })
	g := related.NewGroup(observe.Inclusion)
	for newest = 1; newest <= 1000; newest++ {
		g.Allow(newest, true)
		related.SetHidden(1, newest, true)
	}
	for _, set := range [][]netid.ConnID{g.Allowed(), related.HiddenFrom(1)} {
		if len(set) > 16 || set[0] != 1 || set[len(set)-1] != 1000 {
			t.Errorf("the set is %v, want 1, 1000 and few others", set)
		}
	}
}
