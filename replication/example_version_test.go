package replication_test

import (
	"fmt"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest"
)

// A patch adds a field and a class. Players who have yet to install it keep playing, and see neither.
func Example_patchedGame() {
	type LaunchSoldier struct {
		Health int `net:"min=0,max=100"`
	}
	var launch replication.Registry
	launchSoldiers := must(replication.Register[LaunchSoldier](&launch, replication.ClassOptions{Name: "Soldier"}))

	type Soldier struct {
		Health int `net:"min=0,max=100"`
		Shield int `net:"min=0,max=50,since=2"`
	}
	type Drone struct{}
	var registry replication.Registry
	soldiers := must(replication.Register[Soldier](&registry, replication.ClassOptions{}))
	drones := must(replication.Register[Drone](&registry, replication.ClassOptions{Since: 2}))

	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	patched := game.Join(replicationtest.JoinOptions{})
	unpatched := game.Join(replicationtest.JoinOptions{Registry: &launch})
	h, soldier, _ := soldiers.Spawn(game.Server, replication.SpawnOptions{})
	*soldier = Soldier{Health: 80, Shield: 25}
	_, _, _ = drones.Spawn(game.Server, replication.SpawnOptions{})
	game.Settle()

	fmt.Println("the server has version", registry.Version())
	fmt.Printf("patched: %+v, objects: %d\n", *must(soldiers.Get(patched.Client, h)), patched.Client.Len())
	fmt.Printf("unpatched: %+v, objects: %d\n", *must(launchSoldiers.Get(unpatched.Client, h)), unpatched.Client.Len())
	// Output:
	// the server has version 2
	// patched: {Health:80 Shield:25}, objects: 2
	// unpatched: {Health:80}, objects: 1
}
