// Replbench measures game-state replication: its time, memory, bytes and quality.
// The manual is docs/lab.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/replbench/replbench/internal/results"
)

func main() {
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// An adapter is in a process group of its own, so it does not hear a terminal close, and must be ended.
	// Under nohup the signal stays ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	context.AfterFunc(ctx, stop) // a second interrupt kills at once
	os.Exit(replbench(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

const examples = `Replbench measures game-state replication: its time, memory, bytes and quality.

Examples:

  replbench run                                  royale on every kernel tier
  replbench run --engine legacy,pipeline         one design against another
  replbench run match.csv --link mobile          your own recorded movement
  replbench show royale > my.toml                a scenario to edit and run
  replbench compare --git main HEAD              did my change regress?
  replbench capacity --tick-budget 2ms           how many players fit?
  replbench profile endgame                      where do the time and bits go?

Exit status: 0 success, 1 a regression or a failed check, 2 bad input.`

// The exit statuses.
const (
	exitFailed       = 1
	exitBadInput     = 2
	exitInconclusive = 3
	exitInterrupted  = 130
)

// env is what a command may touch.
type env struct {
	ctx            context.Context // ends at an interrupt
	args           []string        // the whole command line, without the program
	stdout, stderr io.Writer
}

// command is a struct of flags with kong's tags. An error from Run is bad input
// unless it is a failure.
type command interface{ Run(e *env) error }

// failure is a verdict on sound input, such as a regression. With no error it prints nothing.
type failure struct{ error }

// commandOrder is the order of --help. Any other command is hidden.
var commandOrder = []string{
	"run", "compare", "capacity", "profile", "explain", "inspect", "view", "report", "plot", "adapter", "export",
	"list", "show", "env",
}

var commands = map[string]func(tags ...string) kong.Option{}

// register adds the command T. Each command's file calls it from init.
func register[T any, P interface {
	*T
	command
}](name, help string) {
	commands[name] = func(tags ...string) kong.Option { return kong.DynamicCommand(name, help, "", P(new(T)), tags...) }
}

// replbench runs one command line and returns the exit status.
func replbench(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	err := dispatch(&env{ctx, args, stdout, stderr})
	status := exitBadInput
	if err == nil {
		return 0
	} else if ctx.Err() != nil {
		status, err = exitInterrupted, errors.New("interrupted")
	} else if f, ok := errors.AsType[failure](err); ok {
		status, err = exitFailed, f.error
	} else if errors.Is(err, errInconclusive) {
		status = exitInconclusive
	}
	if err != nil {
		fmt.Fprintln(stderr, "replbench:", results.Printable(err.Error()))
	}
	return status
}

func dispatch(e *env) error {
	var global struct {
		Version kong.VersionFlag `help:"Print the version."`
	}
	answered := false // by --help or --version
	options := []kong.Option{
		kong.Name("replbench"), kong.Description(examples), kong.Vars{"version": "replbench " + version()},
		kong.Writers(e.stdout, e.stderr), kong.Exit(func(int) { answered = true }),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}), kong.WithHyphenPrefixedParameters(true),
	}
	parser, err := kong.New(&global, append(options, commandOptions()...)...)
	if err != nil {
		return err
	}
	args := e.args
	if len(args) == 0 || args[0] == "help" {
		args = append(args[min(1, len(args)):len(args):len(args)], "--help")
	}
	parsed, err := parser.Parse(args)
	if answered {
		return nil
	} else if err != nil {
		where := "replbench"
		if commands[args[0]] != nil {
			where += " " + args[0]
		}
		return fmt.Errorf("%s (see `%s --help`)", strings.TrimSuffix(err.Error(), "."), where)
	}
	return parsed.Run(e)
}

func commandOptions() (options []kong.Option) {
	listed := map[string]bool{}
	for _, name := range commandOrder {
		if listed[name] = true; commands[name] != nil {
			options = append(options, commands[name]())
		}
	}
	for name, option := range commands {
		if !listed[name] {
			options = append(options, option(`hidden:""`))
		}
	}
	return options
}

// release is set by the linker, for archives built outside a checkout.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}
