package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

// demo plays a short match, with this program as the server and as each bot.
func demo(ctx context.Context) error {
	first := make(chan string, 1)
	server, err := launch(func(line string) {
		if command, ok := strings.CutPrefix(line, invitation); ok {
			first <- command
		}
		fmt.Printf("%-7s %s\n", "server:", line)
	}, "server")
	if err != nil {
		return err
	}
	var join []string
	select {
	case line := <-first:
		join = strings.Fields(line)
	case err := <-server.done:
		return fmt.Errorf("the server ended: %w", err)
	}
	all := []*process{server}
	bot := func(name string) {
		p, failed := launch(func(line string) { fmt.Printf("%-7s %s\n", name+":", line) }, append(join, "-name", name)...)
		if err = errors.Join(err, failed); failed == nil {
			all = append(all, p)
		}
	}
	pause := func(d time.Duration) {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	bot("red")
	bot("blue")
	pause(6 * time.Second)
	bot("late")
	pause(2 * time.Second)
	fmt.Fprintln(server.input, "map")
	pause(4 * time.Second)
	fmt.Fprintln(server.input, "quit")
	for _, p := range all {
		err = errors.Join(err, <-p.done)
	}
	return err
}

// process is another run of this program.
type process struct {
	*os.Process
	input io.Writer
	done  chan error // gets the result of waiting, after the last line
}

// launch starts a process, and passes each line that it prints to say.
func launch(say func(line string), args ...string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, args...)
	input, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd.Process, input, make(chan error, 1)}
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			say(lines.Text())
		}
		p.done <- cmd.Wait()
	}()
	return p, nil
}
