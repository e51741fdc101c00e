// Package replication keeps game objects on clients in step with a server.
//
// A [Server] holds the true state, and each [Client] a copy of the part that it may see. They share nothing but
// packets, and have no clock or socket: the game calls [Server.Tick] and carries the packets, over package quicnet or
// any unreliable transport. Neither is safe for concurrent use.
//
// The steps below take one object to one client, and leave out error checks. docs/first-game.md builds a whole
// game, docs/engine.md is the manual, and docs/glossary.md has the words of Unreal and Unity.
//
// # Describe the state
//
// Each kind of object is a struct, whose tags say how its fields are sent. [Register] makes it a [Class].
// The server and its clients must register the same classes in the same order.
//
//	type Pawn struct {
//		At     replication.Vec3 `net:"position,min=-500,max=500,precision=0.25"`
//		Health int              `net:"min=0,max=100,default=100"`
//	}
//	var registry replication.Registry
//	pawns, _ := replication.Register[Pawn](&registry, replication.ClassOptions{})
//
// # Connect a client
//
// The server has a connection for each client. An object with a position is sent only if it is near one of the
// connection's views, and a connection has none until [Server.SetViews].
//
//	server, _ := replication.NewServer(&registry, replication.ServerOptions{})
//	conn, _ := server.Connect(replication.ConnOptions{})
//	_ = server.SetViews(conn, replication.View{Position: replication.Vec3{X: 10}})
//	client := replication.NewClient(&registry, replication.ClientOptions{})
//
// # Spawn and change objects
//
// [Class.Spawn] returns a [Handle], which names the object on both sides. Make each later change through
// [Class.Edit], which tells the server to look at the object.
//
//	h, _, _ := pawns.Spawn(server, replication.SpawnOptions{Conn: conn})
//	pawn, _ := pawns.Edit(server, h)
//	pawn.Health -= 25
//
// # Tick
//
// Carry packets both ways in every tick. They may be lost, repeated or reordered. [Client.Apply] writes what has
// arrived into the client's objects, and runs callbacks such as [Class.OnSpawn] and [Class.OnChange].
//
//	_ = server.Receive(conn, client.Packet())
//	for _, packet := range server.Tick() {
//		_ = client.Receive(packet.Data)
//	}
//	client.Apply()
//	seen, _ := pawns.Get(client, h)
//
// # Where to look next
//
//   - To send an event, use [RegisterCall], [Call.Send] and [Call.Handle].
//   - To end an object, use [Server.Destroy], [Server.FlushAndDestroy] or [Server.TearOff].
//   - To choose who sees what, use [ClassOptions], [Server.SetOwner], [Server.NewGroup] and [Server.SetCondition].
//   - To spend less on what seldom changes, use [Class.Place], [Server.Sleep] and [Server.Flush].
//   - To describe classes at run time, use [Registry.Define].
//   - To look inside, use [Server.Stats], [Server.ConnStats], [Server.Explain] and the hooks of [ServerOptions].
//   - Package predict hides the delay, package replay records a match, and package replicationtest tests a game.
//
// # Tags
//
// Every field of a registered struct is replicated, private ones too. A tag such
// as `net:"min=-100,max=100,precision=0.01"` says how:
//
//	min=, max=    the range of an integer or a quantized float
//	precision=    the step of a float or vector; without it all bits are sent
//	enum=N        an integer from 0 to N-1
//	angle         a float in degrees
//	bits=         of an angle, or of each component of a quaternion
//	position      the vector that filters and priorities read
//	vector        two or three float32 in a type of your own
//	quaternion    four float32 in a type of your own
//	maxlen=       of a string, bytes, slice or custom value; 255 by default
//	fast          a slice whose items, keyed by their first field, are sent singly
//	default=      the value of a new object, components separated by spaces
//	cond=         a schema.Condition, such as OwnerOnly
//	since=        the version of the game that added the field: see [Registry.Version]
//	serializer=   the name given to RegisterSerializer
//	opaque        an encoding.BinaryMarshaler, carried as a blob
//	-             leave the field out
package replication
