// Package predict hides a link's delay from the player. It uses only the public
// API of package replication, and like it has no clock or goroutine of its own.
//
//   - Other players' objects: a [Clock] and an [Interpolator] show them a little in the past, moving smoothly.
//   - The player's own objects: [Register] their input, and run one step function
//     on a [Server] and a [Client]. [AddPart] takes in their subobjects.
//   - Movement that the server cannot simulate: [RegisterTrusted] lets a [Mover]
//     report it, and a [Checker] accept or correct it.
//
// None of them writes to the objects of a replication.Client, which keep the
// server's values, as do its callbacks. Draw the copies that they return.
// The manual is docs/game.md.
package predict
