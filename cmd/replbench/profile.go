package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/replbench/replbench/internal/profile"
	"github.com/replbench/replbench/internal/results"
)

func init() {
	register[profileCmd]("profile", "Show where the CPU time, the allocations and the bits go.")
}

type profileCmd struct {
	Inputs []string `arg:"" optional:"" name:"input" help:"A source as for run, or a capture. Default: royale."`
	Diff   bool     `help:"Say why bandwidth changed between two inputs, OLD and NEW. Either may also be the folder of an earlier profile."`
	runFlags
	Duration time.Duration `group:"Measurement" default:"15s" help:"Repeat the ticks for this long, to gather CPU samples."`
	Out      string        `group:"Output" placeholder:"DIR" help:"Gets cpu.pprof, allocs.pprof and bandwidth.pprof. Default: a new folder under results/."`
	Top      int           `group:"Output" default:"12" help:"Rows of each table."`
	Quiet    bool          `group:"Output" short:"q" help:"Show no progress."`
}

func (*profileCmd) Help() string {
	return `Examples:

  replbench profile endgame --out before
  go tool pprof -http localhost:8080 before/bandwidth.pprof
  replbench profile server.cap --warmup 90
  replbench profile --diff before after
  replbench profile --diff royale my.toml`
}

// With fewer CPU samples than this, a share can be wrong by more than ten points.
const fewSamples = 100

func (c *profileCmd) Run(e *env) error {
	switch {
	case c.Top < 1 || c.Duration < 0:
		return errors.New("--top must be at least 1, and --duration at least 0s")
	case c.Diff:
		return c.diff(e)
	case len(c.Inputs) > 1:
		return errors.New("profile takes one input: to compare two, add --diff")
	case len(c.Inputs) == 1 && isCapture(c.Inputs[0]):
		return c.ofCapture(e, c.Inputs[0])
	}
	subjects, err := c.subjects(c.Inputs...)
	if err != nil {
		return err
	}
	dirs := folderNames(subjects)
	for _, dir := range dirs {
		if err := c.checkOut(dir); err != nil {
			return err
		}
	}
	for i, s := range subjects {
		if err := c.ofSubject(e, s, dirs[i]); err != nil {
			return verdict(err)
		}
	}
	return nil
}

func (c *profileCmd) subjects(sources ...string) (subjects []profile.Subject, err error) {
	jobs, err := c.plan(sources...)
	for _, job := range jobs {
		for _, v := range job.Variants {
			subjects = append(subjects, profile.Subject{Job: job, Variant: v})
		}
	}
	return subjects, err
}

// folderNames names the folder of each subject inside --out by the labels that vary. A lone subject has none.
func folderNames(subjects []profile.Subject) (names []string) {
	var sets []results.Labels
	for _, s := range subjects {
		sets = append(sets, s.Variant.Labels)
	}
	for _, labels := range sets {
		names = append(names, filepath.FromSlash(labels.Only(results.Varying(sets)...).String()))
	}
	return names
}

func (c *profileCmd) ofSubject(e *env, s profile.Subject, sub string) error {
	steps := newProgress(e, c.Quiet, 0)
	steps.update("Sampling the CPU: "+s.Variant.Labels.Short(), 0)
	cpu, err := s.CPU(e.ctx, c.Duration)
	if err != nil {
		return err
	}
	steps.update("Counting allocations", 0)
	allocs, err := s.Allocs(e.ctx)
	if err != nil {
		return err
	}
	steps.update("Tracing packets", 0)
	bandwidth, err := s.Bandwidth(e.ctx)
	if err != nil {
		return err
	}
	return c.finish(e, sub, bandwidth, func() { c.printStages(e, s, cpu, allocs) }, output{cpuFile, cpu.Write},
		output{allocsFile, allocs.Write})
}

func (c *profileCmd) printStages(e *env, s profile.Subject, cpu, allocs profile.Stages) {
	fmt.Fprintf(e.stdout, "%s: %d ticks after %d of warm-up\n",
		results.Printable(s.Variant.Labels.Short()), s.Job.Ticks, s.Job.Warmup)
	printNotes(e, s)
	fmt.Fprintln(e.stdout)
	printGrids(e, cpu.TopCPU(c.Top))
	if cpu.Samples() < fewSamples {
		fmt.Fprintf(e.stdout, "Warning: %d CPU samples are too few to trust: raise --duration.\n\n", cpu.Samples())
	}
	printGrids(e, allocs.TopAllocs(c.Top))
	if allocs.Samples() == 0 {
		fmt.Fprintf(e.stdout, "Allocations: none in %d ticks\n\n", allocs.Ticks)
	}
}

func printNotes(e *env, s profile.Subject) {
	info := s.Job.Source.Info()
	if info.Synthetic {
		fmt.Fprintf(e.stdout, "Note: %s is synthetic.\n", results.Printable(s.Job.Name))
	}
	for _, note := range slices.Concat([]string{s.Variant.Unequal}, info.Warnings, info.Notes) {
		if note != "" {
			fmt.Fprintln(e.stdout, "Note:", results.Printable(note))
		}
	}
}

func printGrids(e *env, grids []results.Grid) {
	for _, g := range grids {
		g.Write(e.stdout)
	}
}
