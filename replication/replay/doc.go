// Package replay records a game and plays it back.
//
//   - Record: call [NewRecorder] before the server is made, [RecordServer] in mid-match, or [RecordClient]
//     for what one client is sent. Call [Recorder.Close] at the end.
//   - Watch: [Open] the file, [Recording.Play] it into a client, and call [Player.Step] or [Player.Seek].
//     [PlayOptions] can show it as one player saw it.
//   - Analyze: [Recording.Journal] gives every operation, and replbench run measures the match.
//
// A recording keeps descriptors, views, owners, calls and every quantized change, and no packets.
// Conditions apply at playback, so a server's recording holds what they hide too. It still plays
// once the game's classes have changed. The manual is docs/recordings.md.
package replay
