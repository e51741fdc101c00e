// Package replay records a game on its server and plays it back.
//
//   - Record: call [NewRecorder] before the server is made, and [Recorder.Close] at the end.
//   - Watch: [Open] the file, [Recording.Play] it into a client, and call [Player.Step] or [Player.Seek].
//   - Analyze: [Recording.Journal] gives every operation, and replbench run measures the match.
//
// A recording keeps descriptors, views, owners, calls and every quantized change,
// and no packets. Conditions apply at playback, so it holds what they hide too.
// docs/recordings.md is the manual, and gives the format.
package replay
