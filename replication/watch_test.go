package replication_test

import (
	"slices"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest"
)

func TestAWatcherMayStopItselfAndAnotherInACallback(t *testing.T) {
	type dial struct{ N int }
	var registry replication.Registry
	dials := must(replication.Register[dial](&registry, replication.ClassOptions{}))
	game := replicationtest.New(t, &registry, replication.ServerOptions{})
	client := game.Join(replicationtest.JoinOptions{}).Client

	var seen [3][]int
	var stops [3]func()
	for i := range stops {
		stops[i] = must(dials.Watch(client, nil, func(_ replication.Handle, _, cur *dial) {
			seen[i] = append(seen[i], cur.N)
			if i == 0 && cur.N == 2 {
				stops[0]()
				stops[1]()
			}
		}, nil))
	}
	h, _, _ := dials.Spawn(game.Server, replication.SpawnOptions{})
	game.BeforeTick = func() { must(dials.Edit(game.Server, h)).N++ }
	game.Run(3)

	for i, want := range [][]int{{1, 2}, {1}, {1, 2, 3}} {
		if !slices.Equal(seen[i], want) {
			t.Errorf("watcher %d saw %v, want %v", i, seen[i], want)
		}
	}
}
