package replication_test

import (
	"errors"
	"fmt"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// Nobody owns a door, so no client may call on it. A player asks through a
// subobject of its own, and the server decides.
func Example_doorThroughSubobject() {
	type Pawn struct{}
	type Hands struct{}
	type Door struct{ Open bool }
	type Use struct{ Target replication.Handle }
	var registry replication.Registry
	pawns := must(replication.Register[Pawn](&registry, replication.ClassOptions{}))
	hands := must(replication.Register[Hands](&registry, replication.ClassOptions{}))
	doors := must(replication.Register[Door](&registry, replication.ClassOptions{}))
	use := must(replication.RegisterCall[Use](&registry, replication.CallOptions{Direction: schema.Server, Reliable: true}))
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	server, red := game.Server, game.Join(replicationtest.JoinOptions{})

	door, _, _ := doors.Spawn(server, replication.SpawnOptions{})
	pawn, _, _ := pawns.Spawn(server, replication.SpawnOptions{Conn: red.Conn})
	myHands, _, _ := hands.Spawn(server, replication.SpawnOptions{Root: pawn})
	check(use.Handle(server, func(_ replication.CallInfo, args *Use) {
		if door, err := doors.Edit(server, args.Target); err == nil {
			door.Open = true
		}
	}))
	game.Step()

	err := use.Send(red.Client, door, Use{door})
	fmt.Println("on the door, refused:", errors.Is(err, replication.ErrRefused))
	check(use.Send(red.Client, myHands, Use{door}))
	game.Step()
	fmt.Println("through the hands, open:", must(doors.Get(red.Client, door)).Open)
	// Output:
	// on the door, refused: true
	// through the hands, open: true
}

// What lasts belongs in state. A notify runs for a player who joins long after
// the change, which a multicast would not.
func Example_chestForLateJoiner() {
	type Chest struct{ Open bool }
	var registry replication.Registry
	chests := must(replication.Register[Chest](&registry, replication.ClassOptions{Dormant: true}))
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	server := game.Server

	const levelID = 17
	chest := must(chests.Place(server, levelID, Chest{}, replication.SpawnOptions{}))
	game.Run(10)
	must(chests.Edit(server, chest)).Open = true
	check(server.Flush(chest))
	game.Run(1000)

	client := game.Join(replicationtest.JoinOptions{}).Client
	must(chests.Load(client, levelID, Chest{}))
	check(chests.Notify(client, "Open", func(h replication.Handle, c *Chest) {
		fmt.Println(h, "open:", c.Open)
	}))
	game.Step()
	// Output: level:17 open: true
}

// Everyone sees the pawn, and only its owner what it carries. A fast array sends
// only the items that changed.
func Example_ownerOnlyInventory() {
	type Item struct {
		Slot  uint8 // The first field is the key.
		Count int   `net:"min=0,max=999"`
	}
	type Pawn struct {
		Items []Item `net:"fast,maxlen=40,cond=OwnerOnly"`
	}
	var registry replication.Registry
	pawns := must(replication.Register[Pawn](&registry, replication.ClassOptions{}))
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	red, blue := game.Join(replicationtest.JoinOptions{}), game.Join(replicationtest.JoinOptions{})
	check(pawns.OnItem(red.Client, "Items", func(_ replication.Handle, _ *Pawn, item replication.ItemChange) {
		fmt.Printf("%+v\n", item)
	}))

	h, pawn, _ := pawns.Spawn(game.Server, replication.SpawnOptions{Conn: red.Conn})
	pawn.Items = []Item{{Slot: 1, Count: 30}, {Slot: 2, Count: 5}}
	game.Step()
	must(pawns.Edit(game.Server, h)).Items = []Item{{Slot: 2, Count: 4}}
	game.Step()
	fmt.Println("red:", must(pawns.Get(red.Client, h)).Items, "blue:", must(pawns.Get(blue.Client, h)).Items)
	// Output:
	// {Key:1 Index:0 Added:true}
	// {Key:2 Index:1 Added:true}
	// {Key:1 Index:-1 Added:false}
	// {Key:2 Index:0 Added:false}
	// red: [{2 4}] blue: []
}

// An effect that nobody would miss is an unreliable multicast. It runs on the
// server and for those nearby, and never for a late joiner.
func Example_cosmeticMulticast() {
	type Barrel struct {
		At replication.Vec3 `net:"position,min=-2000,max=2000,precision=0.01"`
	}
	type Sparks struct{ Count uint8 }
	var registry replication.Registry
	barrels := must(replication.Register[Barrel](&registry, replication.ClassOptions{}))
	sparks := must(replication.RegisterCall[Sparks](&registry, replication.CallOptions{Direction: schema.Multicast}))
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	show := func(who string, peer replication.Peer) {
		check(sparks.Handle(peer, func(_ replication.CallInfo, args *Sparks) { fmt.Println(who, "sees", args.Count, "sparks") }))
	}
	join := func(who string, x float32) {
		show(who, game.Join(replicationtest.JoinOptions{Views: []replication.View{{Position: replication.Vec3{X: x}}}}).Client)
	}
	show("the server", game.Server)
	join("a player nearby", 10)
	join("a player far away", 1000)
	barrel, _, _ := barrels.Spawn(game.Server, replication.SpawnOptions{})
	game.Step()

	check(sparks.Send(game.Server, barrel, Sparks{Count: 12}))
	game.Step()
	join("a late joiner", 10)
	game.Settle()
	// Output:
	// the server sees 12 sparks
	// a player nearby sees 12 sparks
}

// A body needs no agreement once it falls. The server sends the last blow and
// lets go, and each client runs the ragdoll itself.
func Example_tornOffRagdoll() {
	type Soldier struct {
		Blow replication.Vec3 `net:"min=-50,max=50,precision=0.5"`
	}
	var registry replication.Registry
	soldiers := must(replication.Register[Soldier](&registry, replication.ClassOptions{}))
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	server, client := game.Server, game.Join(replicationtest.JoinOptions{}).Client
	check(soldiers.OnRemove(client, func(h replication.Handle, s *Soldier, why replication.Reason) {
		fmt.Println(why, s.Blow, client.Role(h))
	}))
	h, soldier, _ := soldiers.Spawn(server, replication.SpawnOptions{})
	game.Step()

	soldier.Blow = replication.Vec3{X: 12, Z: 3.5}
	check(server.TearOff(h))
	game.Step()
	fmt.Println("objects:", client.Len())
	check(client.Release(h)) // when the body has faded
	fmt.Println("objects:", client.Len())
	// Output:
	// torn off {12 0 3.5} authority
	// objects: 1
	// objects: 0
}

// The shooter shows its own shot at once and tells the server. The others learn
// of it from a field that skips the owner, so nobody sees it twice.
func Example_effectWithoutLag() {
	type Gun struct {
		Shots uint8 `net:"cond=SkipOwner"`
	}
	type Fire struct{}
	var registry replication.Registry
	guns := must(replication.Register[Gun](&registry, replication.ClassOptions{}))
	fire := must(replication.RegisterCall[Fire](&registry, replication.CallOptions{Direction: schema.Server, Reliable: true}))
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	red, blue := game.Join(replicationtest.JoinOptions{}), game.Join(replicationtest.JoinOptions{})
	check(guns.Notify(red.Client, "Shots", func(replication.Handle, *Gun) { fmt.Println("red: flash") }))
	check(guns.Notify(blue.Client, "Shots", func(replication.Handle, *Gun) { fmt.Println("blue: flash") }))
	check(fire.Handle(game.Server, func(info replication.CallInfo, _ *Fire) { must(guns.Edit(game.Server, info.Object)).Shots++ }))
	gun, _, _ := guns.Spawn(game.Server, replication.SpawnOptions{Conn: red.Conn})
	game.Step()

	// Every client runs this line, and only the owner's acts.
	for _, client := range []*replication.Client{red.Client, blue.Client} {
		if client.Owns(gun) {
			fmt.Println("red: flash, at once")
			check(fire.Send(client, gun, Fire{}))
		}
	}
	game.Settle()
	// Output:
	// red: flash, at once
	// blue: flash
}

// The host of a listen server is a client like the others, so one callback serves both.
func Example_listenServer() {
	type Match struct{ Score int32 }
	var registry replication.Registry
	matches := must(replication.Register[Match](&registry, replication.ClassOptions{}))
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	server, guest := game.Server, game.Join(replicationtest.JoinOptions{}).Client

	host, _, _ := server.Local(replication.ClientOptions{})
	for _, client := range []*replication.Client{host, guest} {
		check(matches.OnChange(client, func(_ replication.Handle, prev, cur *Match) {
			fmt.Println(client.Mode(), prev.Score, "to", cur.Score)
		}))
	}
	_, match, _ := matches.Spawn(server, replication.SpawnOptions{})
	match.Score = 3
	game.Step()
	// Output:
	// listen 0 to 3
	// client 0 to 3
}

// A call with AfterState can rely on the state written before it, even when the packet with that state is lost.
func Example_callAfterState() {
	type Match struct{ Winner string }
	type ShowResult struct{}
	var registry replication.Registry
	matches := must(replication.Register[Match](&registry, replication.ClassOptions{}))
	show := must(replication.RegisterCall[ShowResult](&registry, replication.CallOptions{
		Direction: schema.Multicast, Reliable: true, AfterState: true,
	}))
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	red := game.Join(replicationtest.JoinOptions{})
	check(show.Handle(red.Client, func(info replication.CallInfo, _ *ShowResult) {
		fmt.Println(must(matches.Get(red.Client, info.Object)).Winner, "wins")
	}))
	match, _, _ := matches.Spawn(game.Server, replication.SpawnOptions{})
	game.Settle()

	must(matches.Edit(game.Server, match)).Winner = "Blue"
	red.Down.Fate = replicationtest.Drop
	game.Step()
	red.Down.Fate = replicationtest.Deliver
	check(show.Send(game.Server, match, ShowResult{}))
	game.Settle()
	// Output: Blue wins
}

// An exclusion group holds back a part of the map until a client has streamed it in.
func Example_levelStreaming() {
	type Lamp struct{ Lit bool }
	var registry replication.Registry
	lamps := must(replication.Register[Lamp](&registry, replication.ClassOptions{}))
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	server, red := game.Server, game.Join(replicationtest.JoinOptions{})
	lamp, _, _ := lamps.Spawn(server, replication.SpawnOptions{})

	cellar := server.NewGroup(observe.Exclusion)
	check(cellar.Add(lamp))
	game.Step()
	fmt.Println(red.Client.Len(), must(server.Explain(lamp, red.Conn)).Verdict)

	check(cellar.Allow(red.Conn, true))
	game.Step()
	fmt.Println(red.Client.Len(), must(server.Explain(lamp, red.Conn)).Verdict)
	// Output:
	// 0 in an exclusion group
	// 1 always relevant
}

// A bullet is sent once, and each client flies it.
func Example_temporaryProjectile() {
	type Bullet struct{ Speed int16 }
	var registry replication.Registry
	bullets := must(replication.Register[Bullet](&registry, replication.ClassOptions{}))
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	server, client := game.Server, game.Join(replicationtest.JoinOptions{}).Client

	h, bullet, _ := bullets.Spawn(server, replication.SpawnOptions{Temporary: true})
	bullet.Speed = 900
	game.Step()
	fmt.Println("server:", server.Role(h), "client:", client.Role(h), must(bullets.Get(client, h)).Speed)
	// Output: server: none client: authority 900
}

// The next map replaces the world. The connection and the player's score stay.
func Example_seamlessTravel() {
	type Score struct{ Points int32 }
	type Crate struct{}
	var registry replication.Registry
	scores := must(replication.Register[Score](&registry, replication.ClassOptions{}))
	crates := must(replication.Register[Crate](&registry, replication.ClassOptions{}))
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	server := game.Server
	client := game.Join(replicationtest.JoinOptions{Client: replication.ClientOptions{
		OnTravel: func(world string) (loaded bool) {
			fmt.Println("loading", world)
			return true
		},
	}}).Client
	check(crates.OnRemove(client, func(_ replication.Handle, _ *Crate, why replication.Reason) { fmt.Println("crate:", why) }))
	_, _, _ = crates.Spawn(server, replication.SpawnOptions{})
	kept, score, _ := scores.Spawn(server, replication.SpawnOptions{})
	score.Points = 40
	game.Settle()

	check(server.Travel("harbour", kept))
	game.Settle()
	fmt.Println("points:", must(scores.Get(client, kept)).Points)
	// Output:
	// crate: travelled
	// loading harbour
	// points: 40
}
