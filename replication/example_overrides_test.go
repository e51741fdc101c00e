package replication_test

import (
	"fmt"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest"
)

// Soldiers are culled by distance, but everybody sees the one who carries the flag, and is sent it more often.
func ExampleServer_SetOverrides() {
	type Soldier struct {
		At replication.Vec3 `net:"position,min=-1000,max=1000,precision=0.01"`
	}
	var registry replication.Registry
	soldiers := must(replication.Register[Soldier](&registry, replication.ClassOptions{}))
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	server := game.Server
	red := game.Join(replicationtest.JoinOptions{Views: []replication.View{{}}})

	carrier, soldier, _ := soldiers.Spawn(server, replication.SpawnOptions{})
	soldier.At.X = 900
	game.Settle()
	fmt.Println("far away, seen:", red.Client.Len() == 1)

	check(server.SetOverrides(carrier, replication.Overrides{AlwaysRelevant: true, PriorityScale: 4}))
	game.Settle()
	fmt.Println("with the flag, seen:", red.Client.Len() == 1)

	check(server.SetOverrides(carrier, replication.Overrides{}))
	game.Settle()
	fmt.Println("having dropped it, seen:", red.Client.Len() == 1)
	// Output:
	// far away, seen: false
	// with the flag, seen: true
	// having dropped it, seen: false
}
