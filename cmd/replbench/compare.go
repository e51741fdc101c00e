package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/replbench/replbench/internal/compare"
)

func init() {
	register[compareCmd]("compare", "Did my change regress? Compare two results, or two revisions.")
}

type compareCmd struct {
	Old string `arg:"" help:"A file of Go benchmark output or a result folder; with --git, a revision."`
	New string `arg:"" help:"The same, after the change. With --git, a dot is the working tree."`

	Threshold string   `default:"5%" help:"The least change that counts."`
	Alpha     float64  `default:"0.05" help:"The chance of a false alarm, over all comparisons together."`
	Strict    bool     `help:"Exit with status 3 when a regression can be neither shown nor ruled out."`
	Ignore    []string `placeholder:"KEY" help:"Pool results that differ only in these configuration lines."`
	Format    string   `default:"text" enum:"text,markdown,json" help:"text, markdown or json."`

	Git         bool          `group:"Revisions" help:"Build OLD and NEW outside the working tree, and interleave them."`
	Repo        string        `group:"Revisions" placeholder:"DIR" help:"The checkout (default: this folder)."`
	Pkg         []string      `group:"Revisions" placeholder:"PATTERN" help:"Packages, as for go test (default: ./...)."`
	Bench       string        `group:"Revisions" placeholder:"REGEXP" help:"Benchmarks, as for go test (default: all; in replbench itself, royale's tick)."`
	Benchtime   string        `group:"Revisions" placeholder:"TIME" help:"One round of one side, such as 50ms or 100x (default: fitted to each benchmark)."`
	Clock       string        `group:"Revisions" default:"wall" enum:"wall,cpu" help:"wall, or cpu for a busy machine."`
	Time        time.Duration `group:"Revisions" default:"2m" help:"When to stop measuring what is still undecided."`
	ProfileTime time.Duration `group:"Revisions" default:"30s" help:"How long to look for the functions that grew."`
	Out         string        `group:"Revisions" placeholder:"DIR" help:"Save the samples and profiles there."`
}

func (*compareCmd) Help() string {
	return `Exit status: 0 no regression shown, 1 a regression, 2 bad input, lost results or too few samples,
3 inconclusive under --strict.

Examples:

  replbench compare old.txt new.txt
  replbench compare --git HEAD . --clock cpu
  replbench compare --git main HEAD --format markdown --strict
  replbench compare --git v1.2.0 HEAD --repo ../game --pkg ./net --bench Encode`
}

// errInconclusive ends the program with a status of its own.
var errInconclusive = errors.New("inconclusive, which --strict does not accept")

func (c *compareCmd) Run(e *env) error {
	r, err := c.compare(e)
	if err != nil {
		return err
	}
	switch c.Format {
	case "json":
		err = r.JSON(e.stdout)
	case "markdown":
		r.Markdown(e.stdout)
	default:
		r.Text(e.stdout)
	}
	switch r.Verdict {
	case compare.Regression:
		return failure{err}
	case compare.TooFew:
		return errors.New(string(compare.TooFew))
	case compare.Incomplete:
		return errors.New(r.Lost[0])
	case compare.Inconclusive:
		if c.Strict && err == nil {
			return errInconclusive
		}
	}
	return err
}

func (c *compareCmd) compare(e *env) (*compare.Result, error) {
	// A bare 0.05 could be five percent or a twentieth of one.
	number, isPercent := strings.CutSuffix(c.Threshold, "%")
	percent, err := strconv.ParseFloat(number, 64)
	if err != nil || !(percent >= 0 && percent <= 1e6) || !isPercent && percent != 0 {
		return nil, fmt.Errorf("--threshold is %q; give a percentage with its sign, such as 5%%", c.Threshold)
	}
	if !(c.Alpha > 0 && c.Alpha < 1) {
		return nil, fmt.Errorf("--alpha is %v; give a chance between 0 and 1, such as 0.05", c.Alpha)
	}
	o := compare.Options{Threshold: percent / 100, Alpha: c.Alpha, Ignore: c.Ignore}
	if c.Git {
		return compare.Git(e.ctx, c.Old, c.New, compare.GitOptions{
			Options: o, Repo: c.Repo, Packages: c.Pkg, Bench: c.Bench, Benchtime: c.Benchtime,
			Time: c.Time, CPUClock: c.Clock == "cpu", ProfileTime: c.ProfileTime, Out: c.Out, Progress: e.stderr,
		})
	}
	if c.Repo+c.Bench+c.Benchtime+c.Out != "" || len(c.Pkg) > 0 || c.Clock == "cpu" {
		return nil, errors.New("--repo, --pkg, --bench, --benchtime, --clock and --out need --git")
	}
	return compare.Files(c.Old, c.New, o)
}
