package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// figures holds what a side measured over some ticks, by unit.
type figures map[string]float64

// process is a running side. Its half of the conversation is in _side/side.go.
type process struct {
	side    side
	command *exec.Cmd
	in      io.WriteCloser
	answers *json.Decoder
}

// start runs a side's program, which is in dir.
func start(dir string, s side) (*process, error) {
	if err := writeTrace(dir, s); err != nil {
		return nil, err
	}
	command := exec.Command(filepath.Join(dir, s.program))
	command.Dir = dir
	command.Stderr = os.Stderr
	in, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	return &process{s, command, in, json.NewDecoder(out)}, json.NewEncoder(in).Encode(s.matrix())
}

// writeTrace makes the trace that a side plays, if it plays one and dir lacks it.
func writeTrace(dir string, s side) error {
	path := filepath.Join(dir, s.source)
	if _, err := os.Stat(path); err == nil || s.yardstick() == "" {
		return nil
	}
	trace, err := exec.Command(filepath.Join(dir, "yardstick"), s.yardstick()).Output()
	if err != nil {
		return err
	}
	return os.WriteFile(path, trace, 0o666)
}

// ask has the side play some ticks in a step, which is warm, play or audit.
func (p *process) ask(step string, ticks int) (figures, error) {
	request := struct {
		Step  string
		Ticks int
	}{step, ticks}
	var answer figures
	if err := errors.Join(json.NewEncoder(p.in).Encode(request), p.answers.Decode(&answer)); err != nil {
		return nil, fmt.Errorf("the %s stopped on %s: %w", p.side.program, p.side.source, err)
	}
	return answer, nil
}

// stop ends the process. A failure has been reported by ask already.
func (p *process) stop() {
	_ = p.in.Close()
	_ = p.command.Wait()
}
