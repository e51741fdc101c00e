// Package predict hides a link's delay from the player. Like package replication,
// it has no clock or goroutine of its own.
//
// A client shows two times at once. Other players are drawn a little in the past, where their
// states are known. The player's own object is run ahead of the server, from inputs still on their way.
//
//   - Other players' objects: a [Clock] and an [Interpolator] draw them moving smoothly.
//     [HandleDrawn] runs a call when the picture reaches its tick.
//   - The player's own objects: [Register] their input, and run one step function
//     on a [Server] and a [Client]. [AddPart] takes in their subobjects.
//   - Balls and projectiles: [AddProp] predicts them too, and [Prop.Spawn] lets an input spawn one.
//   - Instant shots: a client's [Sight] lets the server's [History] judge them by what the player saw.
//   - Movement that the server cannot simulate: [RegisterTrusted] lets a [Mover]
//     report it, and a [Checker] accept or correct it.
//
// None of them writes to the objects of a replication.Client, which keep the
// server's values, as do its callbacks. Draw the copies that they return.
// The manual is docs/game.md.
package predict
