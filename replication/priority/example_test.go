package priority_test

import (
	"fmt"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/replicationtest"
)

// targeted ranks by distance, but sends each player's target in every tick.
type targeted map[replication.ConnID]replication.Handle

func (t targeted) Prioritize(b *priority.Batch) {
	priority.Sphere{}.Prioritize(b)
	for i, h := range b.Handles {
		if h == t[b.Conn] {
			b.Priority[i] = 1
		}
	}
}

// A custom prioritizer that builds on the sphere.
func ExamplePrioritizer() {
	type Deer struct {
		At replication.Vec3 `net:"position"`
	}
	var registry replication.Registry
	targets := targeted{}
	herd, _ := replication.Register[Deer](&registry, replication.ClassOptions{Priority: targets})
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	hunter := game.Join(replicationtest.JoinOptions{Views: []replication.View{{}}})
	aimedAt, _, _ := herd.Spawn(game.Server, replication.SpawnOptions{})
	other, _, _ := herd.Spawn(game.Server, replication.SpawnOptions{})
	targets[hunter.Conn] = aimedAt
	game.Step()

	updates := map[replication.Handle]int{}
	_ = herd.OnChange(hunter.Client, func(h replication.Handle, _, _ *Deer) { updates[h]++ })
	for tick := range 30 {
		for _, deer := range herd.EditAll(game.Server) {
			deer.At = replication.Vec3{X: 120, Y: float32(tick)}
		}
		game.Step()
	}
	fmt.Println(updates[aimedAt], updates[other])
	// Output: 30 3
}
