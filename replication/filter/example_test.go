package filter_test

import (
	"fmt"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/replicationtest"
)

// sameLevel keeps what is near, unless the ground lies between it and the first view.
type sameLevel struct{}

func (sameLevel) Filter(b *filter.Batch) {
	filter.Grid{Distance: 80}.Filter(b)
	for i, z := range b.Z {
		b.Relevant[i] = b.Relevant[i] && (z < 0) == (b.Views[0].Position.Z < 0)
	}
}

// A custom filter that builds on the distance test.
func ExampleFilter() {
	type Monster struct {
		At   replication.Vec3 `net:"position"`
		Name string
	}
	var registry replication.Registry
	monsters, _ := replication.Register[Monster](&registry, replication.ClassOptions{Filter: sameLevel{}})
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	player := game.Join(replicationtest.JoinOptions{Views: []replication.View{{Position: replication.Vec3{Z: 2}}}})
	for name, at := range map[string]replication.Vec3{"wolf": {X: 10}, "bat": {X: 10, Z: -5}, "bear": {X: 500}} {
		_, monster, _ := monsters.Spawn(game.Server, replication.SpawnOptions{})
		*monster = Monster{at, name}
	}
	game.Step()
	for _, monster := range monsters.All(player.Client) {
		fmt.Println(monster.Name)
	}
	// Output: wolf
}
