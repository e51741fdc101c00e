package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/internal/adapter/check"
)

func init() {
	register[adapterCmd]("adapter", "Check an adapter, which enters another engine in the lab.")
}

type adapterCmd struct {
	Check struct {
		Timeout time.Duration `default:"30s" help:"The longest wait for one reply."`
		Command []string      `arg:"" passthrough:"partial" help:"The adapter: a program and its arguments, or one command line in quotes."`
	} `cmd:"" help:"Play small worlds that grow harder, and say which step is wrong."`
}

func (*adapterCmd) Help() string {
	return `docs/adapters.md says how to write an adapter.

Example:

  replbench adapter check python3 scripts/peers/template/adapter.py`
}

func (c *adapterCmd) Run(e *env) error {
	command := adapter.Command{Args: c.Check.Command, Timeout: c.Check.Timeout}
	if command.Args[0] == "--" {
		command.Args = command.Args[1:]
	}
	if strings.TrimSpace(strings.Join(command.Args, "")) == "" {
		return errors.New("give the command that starts the adapter")
	}
	if len(command.Args) == 1 {
		command.Args = adapter.Shell(command.Args[0])
	}
	if command.Timeout <= 0 {
		return errors.New("--timeout: give a time above 0, such as 30s")
	}
	err := check.Run(e.ctx, command, e.stdout)
	if errors.Is(err, check.ErrWrong) {
		return failure{err}
	}
	return err
}

// adapterFlags are the flags of the commands that measure adapters.
type adapterFlags struct {
	Adapter        []string      `group:"Adapters" sep:"none" placeholder:"NAME=COMMAND" help:"Makes NAME an engine, which the shell command runs. May be repeated."`
	AdapterTimeout time.Duration `group:"Adapters" default:"2m" help:"The longest wait for one reply of an adapter."`
}

// adapters returns the adapters that the flags name, in order.
func (f *adapterFlags) adapters() ([]adapter.Command, error) {
	if f.AdapterTimeout <= 0 {
		return nil, errors.New("--adapter-timeout: give a time above 0, such as 2m")
	}
	var commands []adapter.Command
	for _, text := range f.Adapter {
		name, line, _ := strings.Cut(text, "=")
		if strings.TrimSpace(line) == "" {
			return nil, fmt.Errorf("--adapter: %q is not NAME=COMMAND, such as mine='python3 adapter.py'", text)
		}
		name = strings.ToLower(strings.TrimSpace(name))
		commands = append(commands, adapter.Command{Name: name, Args: adapter.Shell(line), Timeout: f.AdapterTimeout})
	}
	return commands, nil
}
