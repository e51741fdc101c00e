package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/replbench/replbench/examples/arena/game"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/replay"
)

// A killcam starts so many ticks before its kill, and goes on until the kill has been drawn.
const (
	killcamBefore = 2 * game.TickRate
	killcamAfter  = game.TickRate / 2
)

// watch tells a recording in words: all of it, or each kill as the killer saw it.
func watch(path string, killcam bool, say func(line string)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	recording, err := replay.Open(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if recording.Truncated() {
		say("the recording is cut short")
	}
	if killcam {
		return tellKills(recording, say)
	}
	return tell(recording, 0, 0, recording.Ticks(), say)
}

// tell plays some ticks through the viewer that a live player has. They are seen as one
// connection saw them, or for zero as a spectator or the recorded client did.
func tell(recording *replay.Recording, as replication.ConnID, first, last uint32, say func(string)) error {
	// This is today's game, whichever patch made the recording. Fields are matched by name.
	g, err := game.New(false)
	if err != nil {
		return err
	}
	var playback *replay.Player
	stamped := func(line string) { say(fmt.Sprintf("%6.1fs %s", float64(playback.Tick())/game.TickRate, line)) }
	viewer, err := game.NewViewer(g, g.NewClient, stamped)
	if err != nil {
		return err
	}
	if playback, err = recording.Play(viewer.Client, replay.PlayOptions{As: as}); err != nil {
		return err
	}
	if first > playback.Tick() {
		err = playback.Seek(first)
	}
	for err == nil && playback.Tick() < min(last, recording.Ticks()) {
		err = playback.Step()
		viewer.Update(time.Duration(playback.Tick()) * game.Tick)
		if playback.Tick()%game.TickRate == 0 {
			stamped(describe(viewer))
		}
		err = cmp.Or(err, viewer.Err)
	}
	return err
}

// describe lists the pawns that a viewer draws, after its own. Only an owner is sent a weapon's ammunition.
func describe(v *game.Viewer) string {
	var parts []string
	for h, p := range v.Pawns.All(v.Client) {
		if v.Client.Owns(h) {
			parts = append(parts, "as "+p.String())
		}
	}
	for h, w := range v.Weapons.All(v.Client) {
		if v.Client.Owns(h) {
			parts = append(parts, fmt.Sprintf("%d rockets left", w.Ammo))
		}
	}
	own := len(parts)
	for _, p := range v.Scene().Others {
		parts = append(parts, p.String())
	}
	slices.Sort(parts[own:])
	return cmp.Or(strings.Join(parts, "; "), "nobody is playing")
}

// kill is a moment at which a player scored.
type kill struct {
	tick uint32
	name string
	conn replication.ConnID
}

func tellKills(recording *replay.Recording, say func(string)) error {
	if recording.Info().Client {
		return errors.New("a killcam needs the server's recording, and this one is a player's")
	}
	kills, err := findKills(recording)
	if err != nil {
		return err
	}
	if len(kills) == 0 {
		say("nobody scores in this recording")
	}
	for _, k := range kills {
		say("killcam of " + k.name)
		first := max(k.tick, killcamBefore) - killcamBefore
		if err := tell(recording, k.conn, first, k.tick+killcamAfter, say); err != nil {
			return err
		}
	}
	return nil
}

// findKills plays a recording for the scores, and reads its journal alongside for who owned each pawn.
func findKills(recording *replay.Recording) (kills []kill, err error) {
	g, err := game.New(false)
	if err != nil {
		return nil, err
	}
	client := g.NewClient(replication.ClientOptions{})
	owners := map[replication.Handle]replication.ConnID{}
	scores := map[replication.Handle]int{}
	err = g.Pawns.OnChange(client, func(h replication.Handle, _, p *game.Pawn) {
		// A pawn's first state may hold kills from before the recording.
		before, known := scores[h]
		if known && p.Kills > before && owners[h] != 0 {
			kills = append(kills, kill{client.Tick(), p.Name, owners[h]})
		}
		scores[h] = p.Kills
	})
	if err != nil {
		return nil, err
	}
	playback, err := recording.Play(client, replay.PlayOptions{})
	journal := recording.Journal()
	for err == nil {
		err = journal.Next(func(e *replay.Entry) {
			if e.Op == observe.OpOwner {
				owners[e.Handle] = e.Conn
			}
		})
		err = cmp.Or(err, playback.Step())
	}
	if errors.Is(err, io.EOF) {
		return kills, nil
	}
	return nil, err
}
