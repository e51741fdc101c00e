package replay_test

import (
	"bytes"
	"fmt"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replay"
)

func Example() {
	type Pawn struct {
		Health int32 `net:"min=0,max=100"`
		Ammo   int32 `net:"min=0,max=30,cond=OwnerOnly"`
	}
	registry := new(replication.Registry)
	pawns := must(replication.Register[Pawn](registry, replication.ClassOptions{}))

	// Record.
	var file bytes.Buffer
	options := replication.ServerOptions{TickRate: 30}
	recorder := must(replay.NewRecorder(&file, registry, &options, replay.Options{}))
	server := must(replication.NewServer(registry, options))
	h, _, err := pawns.Spawn(server, replication.SpawnOptions{})
	check(err)
	for health := int32(100); health > 0; health-- {
		*must(pawns.Edit(server, h)) = Pawn{health, 30}
		server.Tick()
	}
	check(recorder.Close())

	// Play.
	recording := must(replay.Open(bytes.NewReader(file.Bytes())))
	client := replication.NewClient(registry, replication.ClientOptions{})
	check(pawns.OnChange(client, func(_ replication.Handle, _, cur *Pawn) { fmt.Println(client.Tick(), *cur) }))
	player := must(recording.Play(client, replay.PlayOptions{}))
	check(player.Seek(51))
	check(player.Step())
	check(player.Seek(1))
	// Output:
	// 51 {50 0}
	// 52 {49 0}
	// 1 {100 0}
}
