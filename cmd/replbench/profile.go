package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/replbench/replbench/internal/profile"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication/capture"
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

const (
	cpuFile       = "cpu.pprof"
	allocsFile    = "allocs.pprof"
	bandwidthFile = "bandwidth.pprof"
	// With fewer CPU samples than this, a share can be wrong by more than ten points.
	fewSamples = 100
)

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

func isCapture(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false // Opening it as a source says why.
	}
	defer f.Close()
	return capture.Is(f)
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

// checkOut refuses a folder that cannot be written, or whose profiles would be lost.
func (c *profileCmd) checkOut(sub string) error {
	if c.Out == "" {
		return results.CheckOut("")
	}
	dir := filepath.Join(c.Out, sub)
	for _, name := range []string{cpuFile, allocsFile, bandwidthFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s already holds a profile (%s), which is never overwritten; choose another folder with --out", dir, name)
		}
	}
	if results.IsFolder(dir) { // Profiles may join the results of a run.
		return nil
	}
	return results.CheckOut(dir)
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
	return c.finish(e, sub, bandwidth, func() { c.printStages(e, s, cpu, allocs) }, output{cpuFile, cpu.Write}, output{allocsFile, allocs.Write})
}

func (c *profileCmd) printStages(e *env, s profile.Subject, cpu, allocs profile.Stages) {
	fmt.Fprintf(e.stdout, "%s: %d ticks after %d of warm-up\n", results.Printable(s.Variant.Labels.Short()), s.Job.Ticks, s.Job.Warmup)
	printNotes(e, s)
	fmt.Fprintln(e.stdout)
	if printGrids(e, cpu.TopCPU(c.Top)); cpu.Samples() < fewSamples {
		fmt.Fprintf(e.stdout, "Warning: %d CPU samples are too few to trust: raise --duration.\n\n", cpu.Samples())
	}
	if printGrids(e, allocs.TopAllocs(c.Top)); allocs.Samples() == 0 {
		fmt.Fprintf(e.stdout, "Allocations: none in %d ticks\n\n", allocs.Ticks)
	}
}

func (c *profileCmd) ofCapture(e *env, path string) error {
	if err := cmp.Or(c.checkCaptureFlags(), c.checkOut("")); err != nil {
		return err
	}
	bandwidth, err := c.readCapture(e, path)
	if err != nil {
		return err
	}
	return c.finish(e, "", bandwidth, func() {})
}

func (c *profileCmd) checkCaptureFlags() error {
	if !reflect.DeepEqual(c.runFlags, runFlags{Warmup: c.Warmup, Ticks: c.Ticks}) {
		return errors.New("packets that were already sent cannot be run another way: of the flags of run, a capture takes only --warmup and --ticks")
	}
	return nil
}

// readCapture adds up the packets of --ticks ticks, after the first --warmup.
func (c *profileCmd) readCapture(e *env, path string) (b *profile.Bandwidth, err error) {
	err = withCapture(e, path, func(file *capture.Capture) error {
		first, last := file.Ticks()
		from, to := int64(first), int64(last)
		if c.Warmup != nil {
			from += int64(min(*c.Warmup, math.MaxInt32))
		}
		if c.Ticks != nil {
			to = from + int64(min(*c.Ticks, math.MaxInt32)) - 1
		}
		if from < int64(first) || to < from || to > int64(last) {
			return fmt.Errorf("it has ticks %d to %d: keep --warmup and --ticks within those", first, last)
		}
		b, err = profile.FromCapture(e.ctx, file, capture.Selection{From: uint32(from), To: uint32(to)})
		return err
	})
	return b, err
}

func printNotes(e *env, s profile.Subject) {
	info := s.Job.Source.Info()
	if info.Synthetic {
		fmt.Fprintf(e.stdout, "Note: %s is synthetic.\n", results.Printable(s.Job.Name))
	}
	for _, note := range append([]string{s.Variant.Unequal}, info.Notes...) {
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

type output struct {
	name  string
	write func(io.Writer) error
}

// finish writes the files, and then prints the tables even if that failed, so
// that neither a closed pipe nor a full disk loses both.
func (c *profileCmd) finish(e *env, sub string, bandwidth *profile.Bandwidth, printFirst func(), files ...output) error {
	files = append(files, output{bandwidthFile, bandwidth.Write})
	dir, err := c.write(sub, files)
	printFirst()
	if printGrids(e, bandwidth.Top(c.Top)); err != nil {
		return err
	}
	for _, f := range files {
		fmt.Fprintln(e.stdout, "Wrote", results.Printable(filepath.Join(dir, f.name)))
	}
	fmt.Fprintln(e.stdout, "For a flame graph: go tool pprof -http localhost:8080 FILE")
	return nil
}

// write writes all of the files or none.
func (c *profileCmd) write(sub string, files []output) (dir string, err error) {
	if c.Out == "" {
		if c.Out, err = results.NewDir("results"); err != nil {
			return "", err
		}
	}
	dir = filepath.Join(c.Out, sub)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	for i, f := range files {
		if err := results.WriteFile(filepath.Join(dir, f.name), f.write); err != nil {
			for _, done := range files[:i] {
				_ = os.Remove(filepath.Join(dir, done.name)) // The first error is the one to report.
			}
			return "", err
		}
	}
	return dir, nil
}
