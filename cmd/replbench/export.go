package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/internal/results"
)

func init() {
	register[exportCmd]("export", "Write a workload's operations to a file, for another engine to play.")
}

type exportCmd struct {
	Source string `arg:"" help:"A built-in name, a scenario .toml, a trace or a recording."`
	runFlags
	Out string `group:"Output" placeholder:"FILE" help:"A new file, of one JSON object a line. Default: standard output."`
}

func (*exportCmd) Help() string {
	return `The operations are those of the adapter protocol, in docs/adapters.md. Only the flags that shape the world,
its priorities and its budget have an effect, each with one value.

Example:

  replbench export royale --ticks 300 --out royale.jsonl`
}

func (c *exportCmd) Run(e *env) error {
	jobs, err := c.plan(c.Source)
	if err != nil {
		return err
	}
	if len(jobs) != 1 || len(jobs[0].Variants) != 1 {
		return errors.New("export writes one world: give each flag one value")
	}
	job := jobs[0]
	game, err := adapter.NewGame(job.Source.Info(), job.Variants[0].Server.Priorities)
	if err != nil {
		return err
	}
	game.Budget = job.Link.BitsPerSecond / 8
	write := func(w io.Writer) error { return adapter.Export(e.ctx, w, job.Source, game, job.Warmup, job.Ticks) }
	if c.Out == "" {
		out := bufio.NewWriter(e.stdout)
		return cmp.Or(write(out), out.Flush())
	}
	if _, err := os.Lstat(c.Out); err == nil {
		return fmt.Errorf("--out: %s exists: choose another name", c.Out)
	}
	return results.WriteFile(c.Out, write)
}
