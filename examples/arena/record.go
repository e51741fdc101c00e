package main

import (
	"errors"
	"os"

	"github.com/replbench/replbench/examples/arena/game"
	"github.com/replbench/replbench/replication/replay"
)

// tape is a recording that is being written to a file.
type tape struct {
	*replay.Recorder
	file *os.File
}

func (t *tape) close() error { return errors.Join(t.Close(), t.file.Close()) }

// record starts to record the match as it stands, into a new file in a folder.
func (w *world) record(folder, match string) error {
	if folder == "" {
		return errors.New("name a folder, as in `record .`")
	}
	// Only its owner may read a file that is made this way, which suits one that holds every player's secrets.
	file, err := os.CreateTemp(folder, match+"-*.rec")
	if err != nil {
		return err
	}
	w.stopRecording()
	recorder, err := replay.RecordServer(file, &w.Registry, w.server, replay.Options{Description: "arena: " + match})
	if err != nil {
		return errors.Join(err, file.Close())
	}
	w.tape = &tape{recorder, file}
	w.say("recording to %s", file.Name())
	return nil
}

// stopRecording ends the recording, if there is one.
func (w *world) stopRecording() {
	if w.tape == nil {
		return
	}
	if err := w.tape.close(); err != nil {
		w.say("the recording is cut short: %v", err)
	} else {
		w.say("saved %s", w.tape.file.Name())
	}
	w.tape = nil
}

// recordPlayer starts to record what reaches one player.
func recordPlayer(path string, v *game.Viewer) (*tape, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	recorder, err := replay.RecordClient(file, &v.Registry, v.Client, replay.Options{Description: "arena: a player"})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &tape{recorder, file}, nil
}
