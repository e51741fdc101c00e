package replay_test

import (
	"bytes"
	"fmt"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replay"
	"github.com/replbench/replbench/replication/replicationtest"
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

// A server starts to record in mid-match, and the clip is played as the winner saw it.
func ExampleRecordServer() {
	type Pawn struct {
		At   replication.Vec3 `net:"position,min=-500,max=500,precision=0.01"`
		Ammo int32            `net:"min=0,max=30,cond=OwnerOnly"`
	}
	registry := new(replication.Registry)
	pawns := must(replication.Register[Pawn](registry, replication.ClassOptions{}))
	game := replicationtest.New(nil, registry, replication.ServerOptions{})
	winner := game.Join(replicationtest.JoinOptions{Views: []replication.View{{}}})
	for i, owner := range []replication.ConnID{winner.Conn, 0, 0} {
		_, pawn, err := pawns.Spawn(game.Server, replication.SpawnOptions{Conn: owner})
		check(err)
		*pawn = Pawn{replication.Vec3{X: 100 * float32(i)}, 30} // The last is out of the winner's sight.
	}
	game.Run(500)

	var clip bytes.Buffer
	recorder := must(replay.RecordServer(&clip, registry, game.Server, replay.Options{}))
	game.Run(90)
	check(recorder.Close())

	recording := must(replay.Open(bytes.NewReader(clip.Bytes())))
	fmt.Println("ticks", recording.Info().Start+1, "to", recording.Ticks())
	client := replication.NewClient(registry, replication.ClientOptions{})
	check(pawns.OnSpawn(client, func(h replication.Handle, p *Pawn) {
		fmt.Printf("at %v with ammo %d, own: %v\n", p.At.X, p.Ammo, client.Owns(h))
	}))
	check(must(recording.Play(client, replay.PlayOptions{As: winner.Conn})).Step())
	// Output:
	// ticks 501 to 590
	// at 0 with ammo 30, own: true
	// at 100 with ammo 0, own: false
}

// A client records what reaches it. A later build, with one more field and another range, plays it.
func ExampleRecordClient() {
	type Old struct{ Score int32 }
	type New struct {
		Lives uint8 `net:"default=3"`
		Score int32 `net:"min=0,max=35"`
	}
	old := new(replication.Registry)
	boards := must(replication.Register[Old](old, replication.ClassOptions{Name: "Board"}))
	game := replicationtest.New(nil, old, replication.ServerOptions{})
	player := game.Join(replicationtest.JoinOptions{})
	h, _, err := boards.Spawn(game.Server, replication.SpawnOptions{})
	check(err)

	var file bytes.Buffer
	recorder := must(replay.RecordClient(&file, old, player.Client, replay.Options{}))
	for _, fate := range []replicationtest.Fate{
		replicationtest.Deliver, replicationtest.Drop, replicationtest.Deliver, replicationtest.Deliver,
	} {
		player.Down.Fate = fate
		must(boards.Edit(game.Server, h)).Score += 10
		game.Step()
	}
	check(recorder.Close())

	patched := new(replication.Registry)
	newBoards := must(replication.Register[New](patched, replication.ClassOptions{Name: "Board"}))
	client := replication.NewClient(patched, replication.ClientOptions{})
	playback := must(must(replay.Open(bytes.NewReader(file.Bytes()))).Play(client, replay.PlayOptions{}))
	for playback.Step() == nil {
		fmt.Printf("%d: %+v\n", playback.Tick(), *must(newBoards.Get(client, h)))
	}
	// Output:
	// 1: {Lives:3 Score:10}
	// 2: {Lives:3 Score:10}
	// 3: {Lives:3 Score:30}
	// 4: {Lives:3 Score:35}
}
