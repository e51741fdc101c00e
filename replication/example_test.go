package replication_test

import (
	"fmt"

	"github.com/replbench/replbench/replication"
)

// A tagged struct reaches a client. A real game checks the errors, and carries
// the packets over a network.
func Example() {
	type Player struct {
		Name   string
		Health int `net:"min=0,max=100"`
	}
	var registry replication.Registry
	players, _ := replication.Register[Player](&registry, replication.ClassOptions{})

	server, _ := replication.NewServer(&registry, replication.ServerOptions{})
	conn, _ := server.Connect(replication.ConnOptions{})
	client := replication.NewClient(&registry, replication.ClientOptions{})

	h, player, _ := players.Spawn(server, replication.SpawnOptions{Conn: conn})
	player.Name = "Red"
	player.Health = 100

	// Once a tick:
	_ = server.Receive(conn, client.Packet())
	for _, packet := range server.Tick() {
		_ = client.Receive(packet.Data)
	}
	client.Apply()

	seen, _ := players.Get(client, h)
	fmt.Println(seen.Name, seen.Health)
	// Output: Red 100
}
