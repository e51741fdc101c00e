package replication_test

import (
	"fmt"
	"strings"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest"
)

// These are the steps of the package's documentation.
func Example_firstSteps() {
	type Pawn struct {
		At     replication.Vec3 `net:"position,min=-500,max=500,precision=0.25"`
		Health int              `net:"min=0,max=100,default=100"`
	}
	var registry replication.Registry
	pawns, _ := replication.Register[Pawn](&registry, replication.ClassOptions{})

	server, _ := replication.NewServer(&registry, replication.ServerOptions{})
	conn, _ := server.Connect(replication.ConnOptions{})
	_ = server.SetViews(conn, replication.View{Position: replication.Vec3{X: 10}})
	client := replication.NewClient(&registry, replication.ClientOptions{})

	h, _, _ := pawns.Spawn(server, replication.SpawnOptions{Conn: conn})
	pawn, _ := pawns.Edit(server, h)
	pawn.Health -= 25

	_ = server.Receive(conn, client.Packet())
	for _, packet := range server.Tick() {
		_ = client.Receive(packet.Data)
	}
	client.Apply()
	seen, _ := pawns.Get(client, h)

	fmt.Println(seen.Health)
	// Output: 75
}

// Tags say how each field is sent. A field that cannot be sent is refused by name.
func ExampleRegister() {
	type Crate struct {
		At      replication.Vec3 `net:"position,min=-500,max=500,precision=0.01"`
		Weight  int              `net:"min=0,max=200,default=20"`
		Prize   string           `net:"maxlen=32,cond=OwnerOnly"`
		Scratch map[string]int   `net:"-"`
	}
	var registry replication.Registry
	crates, err := replication.Register[Crate](&registry, replication.ClassOptions{})
	if err != nil {
		panic(err)
	}
	for _, field := range registry.Classes()[crates.ID()].Fields {
		fmt.Println(field.Name, field.Kind, field.Condition)
	}

	type Shelf struct{ Stock map[string]int }
	_, err = replication.Register[Shelf](&registry, replication.ClassOptions{})
	problem, _, _ := strings.Cut(err.Error(), ": leave")
	fmt.Println(problem)
	// Output:
	// At vec3 None
	// Weight int None
	// Prize string OwnerOnly
	// type replication_test.Shelf: field Stock: a map cannot be replicated
}

// What is written before the next tick is an object's first state. The handle finds it on the client too.
func ExampleClass_Spawn() {
	type Pawn struct {
		Name   string
		Health int `net:"min=0,max=100,default=100"`
	}
	var registry replication.Registry
	pawns, _ := replication.Register[Pawn](&registry, replication.ClassOptions{})
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	red := game.Join(replicationtest.JoinOptions{})

	h, pawn, err := pawns.Spawn(game.Server, replication.SpawnOptions{Conn: red.Conn})
	if err != nil {
		panic(err)
	}
	pawn.Name = "Red"
	game.Settle()

	seen, _ := pawns.Get(red.Client, h)
	fmt.Printf("%+v, owned: %v\n", *seen, red.Client.Owns(h))
	// Output: {Name:Red Health:100}, owned: true
}

// By default a connection sees what is within 150 units of any of its views.
func ExampleServer_SetViews() {
	type Tree struct {
		At replication.Vec3 `net:"position,min=-500,max=500,precision=1"`
	}
	var registry replication.Registry
	trees, _ := replication.Register[Tree](&registry, replication.ClassOptions{})
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	red := game.Join(replicationtest.JoinOptions{})
	for _, x := range []float32{0, 100, 400} {
		_, tree, _ := trees.Spawn(game.Server, replication.SpawnOptions{})
		tree.At.X = x
	}
	game.Settle()
	fmt.Println("with no view:", red.Client.Len())

	eyes := replication.View{Position: replication.Vec3{X: 10}}
	_ = game.Server.SetViews(red.Conn, eyes)
	game.Settle()
	fmt.Println("from the player:", red.Client.Len())

	drone := replication.View{Position: replication.Vec3{X: 300}}
	_ = game.Server.SetViews(red.Conn, eyes, drone)
	game.Settle()
	fmt.Println("and from a drone:", red.Client.Len())
	// Output:
	// with no view: 0
	// from the player: 2
	// and from a drone: 3
}
