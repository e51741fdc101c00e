package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/replbench/replbench/internal/explain"
	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/results"
)

func init() { register[explainCmd]("explain", "Say why a client had an object wrong or late.") }

// maxWorst bounds --worst, since each case is followed through a whole match.
const maxWorst = 100

type explainCmd struct {
	Source string `arg:"" default:"royale" help:"A built-in name, a scenario .toml, a trace or a recording. Default: royale."`

	Worst  *int    `group:"The worst cases" placeholder:"N" help:"How many of each kind to find (default 5)."`
	Class  string  `group:"The worst cases" placeholder:"NAME" help:"Only objects of this class."`
	Within *metres `group:"The worst cases" placeholder:"50m" help:"Only objects this near to the client's view."`

	Connection *int   `group:"One story" placeholder:"N" help:"The client, from 0 in order of joining. Alone, it narrows --worst."`
	Object     string `group:"One story" placeholder:"ID" help:"The object, as --worst and a dump name it. Alone, it narrows --worst."`
	From       *int   `group:"One story" placeholder:"TICK" help:"The first tick to show, from 0 and with the warm-up."`
	To         *int   `group:"One story" placeholder:"TICK" help:"The last tick to show."`

	runFlags
}

// metres is a distance, with or without its unit.
type metres float64

func (m *metres) UnmarshalText(text []byte) error {
	number := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(string(text)), "m"))
	v, err := strconv.ParseFloat(number, 64)
	if err != nil || !(v > 0) {
		return fmt.Errorf("%q is not a distance above 0, such as 50m", text)
	}
	*m = metres(v)
	return nil
}

func (*explainCmd) Help() string {
	return `It plays the same match as run does with the same flags.

Examples:

  replbench explain endgame --worst 5
  replbench explain endgame --class Pawn --within 50m --bandwidth 128kbit
  replbench explain royale --connection 0 --object 1 --from 200 --to 230`
}

func (c *explainCmd) Run(e *env) error {
	story := c.Connection != nil && c.Object != "" && c.Worst == nil
	if err := c.check(story); err != nil {
		return err
	}
	jobs, err := c.plan(c.Source)
	if err != nil {
		return err
	}
	if len(jobs) != 1 || len(jobs[0].Variants) != 1 {
		return errors.New("explain follows one match: give each flag one value")
	}
	if story {
		return verdict(c.tell(e, jobs[0]))
	}
	return verdict(c.findWorst(e, jobs[0]))
}

func (c *explainCmd) check(story bool) error {
	switch worst := valueOr(c.Worst, 1); {
	case worst < 1 || worst > maxWorst:
		return fmt.Errorf("--worst: give 1 to %d", maxWorst)
	case valueOr(c.Connection, 0) < 0:
		return errors.New("--connection: connections count from 0")
	case !story && (c.From != nil || c.To != nil):
		return errors.New("--from and --to are for one story: give --connection and --object, and no --worst")
	case story && (c.Class != "" || c.Within != nil):
		return errors.New("--class and --within narrow the worst cases, and do not apply to one story")
	case valueOr(c.From, 0) < 0 || valueOr(c.From, 0) > valueOr(c.To, math.MaxInt):
		return errors.New("--from and --to: give ticks from 0, with the earlier one first")
	}
	return nil
}

func (c *explainCmd) tell(e *env, job *measure.Job) error {
	from, to := valueOr(c.From, 0), valueOr(c.To, math.MaxInt)
	pair := explain.Pair{Connection: *c.Connection, Object: c.Object}
	stories, err := explain.Tell(e.ctx, job, explain.TicksToKnow(job, to), pair)
	if err != nil {
		return err
	}
	grid := stories[0].Grid(from, to)
	if len(grid.Rows) == 0 {
		fmt.Fprintf(e.stdout, "%s: in none of these ticks is the client connected while the object exists.\n",
			results.Printable(grid.Title))
	}
	grid.Write(e.stdout)
	return nil
}

func (c *explainCmd) findWorst(e *env, job *measure.Job) error {
	cases, err := explain.Worst(e.ctx, job, explain.Search{
		Count:      valueOr(c.Worst, 5),
		Class:      c.Class,
		Within:     float64(valueOr(c.Within, 0)),
		Connection: c.Connection,
		Object:     c.Object,
	})
	if err != nil {
		return err
	}
	for _, grid := range cases.Grids() {
		if len(grid.Rows) == 0 {
			fmt.Fprintf(e.stdout, "%s: no case matches in the measured ticks.\n\n", grid.Title)
		}
		grid.Write(e.stdout)
	}
	if all := slices.Concat(cases.Error, cases.Staleness); len(all) > 0 {
		fmt.Fprintf(e.stdout, "For the story of the first, in place of --worst, --class and --within give:\n  %s\n",
			results.Printable(storyFlags(all[0])))
	}
	return nil
}

// storyFlags returns the flags that show a case, from just before its cause until just after it.
func storyFlags(c explain.Case) string {
	const context = 3
	from := c.Tick
	if len(c.Cause) > 0 {
		from = c.Cause[0].Tick
	}
	line := commandLine([]string{
		"--connection", strconv.Itoa(c.Connection), "--object", c.Object,
		"--from", strconv.Itoa(max(from-context, 0)), "--to", strconv.Itoa(c.Tick + context),
	})
	return strings.TrimPrefix(line, "replbench ")
}
