package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/replbench/replbench/examples/arena/game"
)

// kill has a player shoot another down, from the same two spots each time.
func (r *rig) kill(shooter *seat, victim string) {
	name := shooter.Scene().Me.Name
	r.place(name, game.Vec{X: -10, Y: 5})
	r.place(victim, game.Vec{X: -5, Y: 5})
	p := r.playerNamed(name)
	before := p.Kills
	shooter.think = func(game.Scene) game.Input { return game.Input{Laser: true} }
	r.until("the victim is down", func() bool { return p.Kills > before })
	shooter.once(game.Input{})
	r.run(2 * game.TickRate)
}

// told returns what watch says of a recording.
func (r *rig) told(path string, killcam bool) string {
	var text strings.Builder
	r.check(watch(path, killcam, func(line string) { text.WriteString(line + "\n") }))
	return text.String()
}

func wantLines(t *testing.T, text, pattern string, least, most int) {
	t.Helper()
	got := len(regexp.MustCompile("(?m)"+pattern).FindAllString(text, -1))
	if got < least || got > most {
		t.Errorf("%q matches %d times, want %d to %d:\n%s", pattern, got, least, most, text)
	}
}

func TestKillcamShowsWhatTheKillerSaw(t *testing.T) {
	r := newRig(t)
	ann, bob := r.sit("ann", false), r.sit("bob", false)
	r.kill(ann, "bob") // This one comes before the recording.
	r.check(r.record(t.TempDir(), "main"))
	path := r.tape.file.Name()
	bob.once(game.Input{Rocket: true, Aim: 90})
	r.kill(bob, "ann")
	r.stopRecording()

	killcam := r.told(path, true)
	wantLines(t, killcam, `^killcam of`, 1, 1)
	wantLines(t, killcam, `^killcam of bob$`, 1, 1)
	wantLines(t, killcam,
		`s as bob at -10.00,5.00 with 100 health and 0 kills; 5 rockets left; ann at -5.00,5.00`, 1, 3)
	wantLines(t, killcam, `s hit ann$`, 2, 3)

	spectator := r.told(path, false)
	wantLines(t, spectator, `^ +\d+\.0s ann at .* 1 kills; bob at .* 1 kills$`, 1, 3)
	wantLines(t, spectator, `rockets left| hit `, 0, 0)
}

func TestRecordingOfAnUnpatchedPlayerPlaysInThePatchedGame(t *testing.T) {
	r := newRig(t)
	ann := r.sit("ann", true)
	r.sit("bob", false)
	path := filepath.Join(t.TempDir(), "ann.rec")
	recording, err := recordPlayer(path, ann.Viewer)
	r.check(err)
	r.kill(ann, "bob")
	r.check(recording.close())

	text := r.told(path, false)
	wantLines(t, text, `as ann at -10.00,5.00 with 100 health and 0 kills; 6 rockets left; bob at -5.00,5.00`, 2, 6)
	wantLines(t, text, `s hit bob$`, 3, 4)
	wantLines(t, text, `1 kills`, 0, 0)
	if err := watch(path, true, func(string) {}); err == nil || !strings.Contains(err.Error(), "a player's") {
		t.Errorf("its killcam gave %v", err)
	}
}

func TestWatchingADamagedFile(t *testing.T) {
	r := newRig(t)
	r.sit("ann", false)
	r.check(r.record(t.TempDir(), "main"))
	path := r.tape.file.Name()
	r.run(3 * game.TickRate)
	r.stopRecording()
	data, err := os.ReadFile(path)
	r.check(err)

	r.check(os.WriteFile(path, data[:len(data)-100], 0o600))
	wantLines(t, r.told(path, true), `^the recording is cut short\nnobody scores`, 1, 1)
	wantLines(t, r.told(path, false), `s ann at `, 2, 3)
	r.check(os.WriteFile(path, []byte("id,x,y\n"), 0o600))
	if err := watch(path, false, func(string) {}); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}
