package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/report"
	"github.com/replbench/replbench/internal/results"
)

func init() { register[runCmd]("run", "Measure what a workload costs.") }

type runCmd struct {
	Sources []string `arg:"" optional:"" name:"source" help:"A built-in name, a scenario .toml, a trace or a recording. Default: royale."`
	runFlags
	adapterFlags
	Count int `group:"Measurement" default:"6" help:"Samples, each a fresh run from the same seed."`
	seriesFlags
	Dump    string `group:"Output" placeholder:"FILE" help:"Write, as CSV, every object that client 0 holds after every tick."`
	Capture string `group:"Output" placeholder:"FILE" help:"Write the packets, for inspect and profile."`
	Record  string `group:"Output" placeholder:"FILE" help:"Write a recording, to play back or to run as a source."`
}

// seriesFlags are the flags of the commands that write a result folder.
type seriesFlags struct {
	Paced bool     `group:"Measurement" help:"Tick in real time, so that caches cool between ticks as on a real server."`
	Clock cpuClock `group:"Measurement" placeholder:"NAME" help:"wall (default), or cpu, which leaves out the time that other programs take."`
	Shard shard    `group:"Measurement" placeholder:"I/N" help:"Measure part I of the matrix split N ways. report merges the parts."`
	Out   string   `group:"Output" placeholder:"DIR" help:"Gets bench.txt, ticks.csv, plots and report.html. Default: a new folder under results/."`
	Quiet bool     `group:"Output" short:"q" help:"Show no progress."`
}

func (*runCmd) Help() string {
	return `Examples:

  replbench run
  replbench run royale --engine legacy,graph,snapshot,pipeline
  replbench run endgame --bandwidth 128kbit --priority sphere,error --seed 1,2,3
  replbench run royale --connections 25,50,100,200
  replbench run my.toml --require 'err-m{class=Pawn,within=50m,p=95} < 0.2'
  replbench run royale --set Projectile.cull=80,150
  replbench run match.csv --link perfect --priority flat --dump seen.csv`
}

func (c *runCmd) Run(e *env) error {
	m, err := c.matrix(c.Sources...)
	if err != nil {
		return err
	}
	if m.Adapters, err = c.adapters(); err != nil {
		return err
	}
	m.Shard = results.Shard(c.Shard)
	jobs, settings, err := m.Jobs()
	if err != nil {
		return err
	}
	o := measure.Options{Count: c.Count, Paced: c.Paced, CPUClock: c.Clock.on, Bytes: true}
	o.KeepGoing = c.Dump == "" // A dump could be that of the variant that fails.
	if err := cmp.Or(o.Check(), results.CheckOut(c.Out), c.checkFile("dump", c.Dump, jobs),
		c.checkFile("capture", c.Capture, jobs),
		c.checkFile("record", c.Record, jobs)); err != nil {
		return err
	}
	if err := c.writePasses(e, jobs); err != nil {
		return err
	}
	run, err := c.measure(e, jobs, o)
	if err != nil {
		return verdict(err)
	}
	run.Settings, run.Shard = settings, m.Shard
	if err := save(e, run, c.Out, func() { run.Table(e.stdout) }); err != nil {
		return err
	}
	return outcome(run)
}

// outcome returns a failure if a variant has no figures, or does not meet a requirement.
func outcome(run *results.Run) error {
	var faults []string
	if n := len(run.Failures); n > 0 {
		faults = append(faults, fmt.Sprintf("%d of %d variants failed, and have no figures", n, n+len(run.Variants)))
	}
	failed, all := run.CountChecks()
	if failed > 0 {
		faults = append(faults, fmt.Sprintf("%d of %d checks of requirements failed", failed, all))
	}
	if len(faults) == 0 {
		return nil
	}
	return failure{errors.New(strings.Join(faults, "; "))}
}

func (c *runCmd) measure(e *env, jobs []*measure.Job, o measure.Options) (run *results.Run, err error) {
	bar := newProgress(e, c.Quiet, measure.Work(jobs, o.Count))
	defer bar.close()
	o.Progress = bar.update
	if c.Dump == "" {
		return measure.Run(e.ctx, jobs, o)
	}
	written := results.WriteFile(c.Dump, func(w io.Writer) error {
		o.Dump = w
		run, err = measure.Run(e.ctx, jobs, o)
		return err
	})
	if err != nil {
		return nil, err
	}
	return run, written
}

// checkFile refuses a file of one run's packets or objects, if there are several runs or the path is unsafe.
func (c *runCmd) checkFile(flag, path string, jobs []*measure.Job) error {
	if path == "" {
		return nil
	}
	if slices.ContainsFunc(jobs, (*measure.Job).HasAdapter) {
		return fmt.Errorf("--%s follows only replbench's own engines, not an adapter", flag)
	}
	if len(jobs) != 1 || !jobs[0].Alike() {
		return fmt.Errorf("--%s follows one run: give one source, and lists only for kernels and workers", flag)
	}
	if old, err := os.Lstat(path); err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("--%s: %s is not a plain file: choose another name", flag, path)
	} else if err == nil && slices.ContainsFunc(c.Sources, func(source string) bool {
		in, err := os.Stat(source)
		return err == nil && os.SameFile(in, old)
	}) {
		return fmt.Errorf("--%s would replace the source %s: choose another name", flag, path)
	}
	others := slices.DeleteFunc([]string{c.Dump, c.Capture, c.Record}, func(p string) bool {
		return filepath.Clean(p) == filepath.Clean(path)
	})
	ownFiles := []string{results.BenchFile, "ticks.csv", "run.json", "report.html"}
	if slices.Contains(ownFiles, filepath.Base(path)) || len(others) < 2 {
		return fmt.Errorf("--%s: %s is the name of another result: choose another name", flag, path)
	}
	return os.MkdirAll(filepath.Dir(path), 0o777)
}

// save writes a run's folder and then prints it, so that a closed pipe does not lose
// the files. It prints after a failure too, so that a full disk does not lose the figures.
func save(e *env, run *results.Run, out string, table func()) error {
	run.Command, run.Machine.Version = commandLine(e.args), version()
	dir, err := run.Write(out)
	if err == nil && len(run.Variants) > 0 {
		if err = report.Write(dir, run); err != nil {
			err = fmt.Errorf("%w; the figures are saved, and `replbench report` draws them", err)
		}
	}
	if table(); err != nil {
		return err
	}
	if len(run.Variants) == 0 {
		fmt.Fprintf(e.stdout, "Shard %d/%d is empty: the matrix has fewer worlds and links than shards.\n",
			run.Shard.Index, run.Shard.Count)
		return nil
	}
	fmt.Fprintf(e.stdout, "\n%s Report: %s\n", run.Conclusion(), filepath.Join(dir, "report.html"))
	return nil
}

var plainWord = regexp.MustCompile(`^[\w%+,./:=@-]+$`)

// commandLine quotes the arguments for a POSIX shell.
func commandLine(args []string) string {
	words := []string{"replbench"}
	for _, arg := range args {
		if !plainWord.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}
