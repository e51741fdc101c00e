// Package replication keeps game objects on clients in step with a server.
//
// A [Server] and its [Client] values share nothing but packets. They have no
// clock, socket or global state: the game calls [Server.Tick] and carries the
// packets, over package quicnet or any unreliable transport. Neither is safe for
// concurrent use. The manual is docs/engine.md.
//
//   - Describe state: [Register] a tagged struct, or [Registry.Define] descriptors at run time.
//   - Start and end objects: [Class.Spawn], [Class.Place], [Server.Destroy], [Server.FlushAndDestroy], [Server.TearOff].
//   - Change them: [Class.Edit], [Server.MarkDirty], [Server.Sleep], [Server.Flush].
//   - Choose who sees them: [ClassOptions], [Server.SetViews], [Server.SetOwner], [Server.NewGroup], [Server.SetCondition].
//   - Receive them: [Client.Receive], [Client.Apply], [Class.OnChange], [Class.Notify].
//   - Call across: [RegisterCall], [Call.Send], [Call.Handle].
//   - Look inside: [Server.Stats], [Server.ConnStats], [Server.Explain], and the hooks of [ServerOptions].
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
