package compare

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/simd"
)

// GitOptions says what to build and how long to measure it.
type GitOptions struct {
	Options
	Repo     string   // any folder of a checkout; packages are named from it
	Packages []string // as for `go test`; by default all of them
	Bench    string   // as for `go test -bench`; by default all of them
	// Benchtime is one round of one side, as for `go test -benchtime`. By default
	// it is fitted to each benchmark.
	Benchtime string
	// Time is when to stop measuring benchmarks that are still undecided. Each
	// gets its first rounds however long they take.
	Time     time.Duration
	Out      string // if set, a folder for old.txt and new.txt
	Progress io.Writer
}

// In replbench's own repository the default is the headline benchmark, not all of them.
const (
	ownModule  = "github.com/replbench/replbench"
	ownPackage = "./workloads"
	ownBench   = "Tick/workload=royale/engine=pipeline/kernels="
)

// Git builds two revisions outside the working tree and compares their benchmarks
// in interleaved rounds.
func Git(ctx context.Context, oldRev, newRev string, o GitOptions) (*Result, error) {
	saved := [2]string{filepath.Join(o.Out, "old.txt"), filepath.Join(o.Out, "new.txt")}
	if err := prepareOut(o.Out, saved); err != nil {
		return nil, err
	}
	repo, err := openRepository(ctx, o.Repo)
	if err != nil {
		return nil, err
	}
	var sides [2]*revision
	for i, name := range []string{oldRev, newRev} {
		if sides[i], err = repo.resolve(ctx, name); err != nil {
			return nil, err
		}
	}
	scratch, err := os.MkdirTemp("", "replbench-compare")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	if err := o.build(ctx, repo, sides, scratch); err != nil {
		return nil, err
	}
	m := &match{GitOptions: o, sides: sides}
	if err := m.play(ctx); err != nil {
		return nil, err
	}
	r, err := compare(m.files[0], m.files[1], o.Options, true)
	if err != nil {
		return nil, err
	}
	r.warnOfNoise()
	if repo.hasUncommitted(ctx, sides) {
		r.warnf("Uncommitted changes were not measured. `git stash create` prints a commit that holds them.")
	}
	for i := 0; i < 2 && o.Out != ""; i++ {
		if err := results.WriteFile(saved[i], m.files[i].Write); err != nil {
			r.warnf("The samples were not saved: %v.", err)
		}
	}
	return r, nil
}

func prepareOut(dir string, paths [2]string) error {
	if dir == "" {
		return nil
	}
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists, and results are never overwritten; choose another folder with --out", path)
		}
	}
	return os.MkdirAll(dir, 0o777)
}

// build compiles both sides, and fills in the default packages and pattern.
func (o *GitOptions) build(ctx context.Context, repo repository, sides [2]*revision, scratch string) error {
	for i, side := range sides {
		fmt.Fprintf(o.Progress, "Building %s\n", side)
		// Paths of one length give both sides the same layout in memory.
		side.dir = filepath.Join(scratch, "ab"[i:i+1])
		dir, err := repo.export(ctx, side)
		if err != nil {
			return err
		}
		if len(o.Packages) == 0 {
			o.Packages = []string{"./..."}
			if module, _ := output(ctx, dir, nil, "go", "list", "-m"); module == ownModule && repo.prefix == "" && o.Bench == "" {
				o.Packages, o.Bench = []string{ownPackage}, ownBench+simd.Best().String()
			}
		}
		if err := side.build(ctx, dir, o.Packages); err != nil {
			return fmt.Errorf("%s does not build: %w", side, err)
		}
	}
	o.Bench = cmp.Or(o.Bench, ".")
	return nil
}

func (repo repository) hasUncommitted(ctx context.Context, sides [2]*revision) bool {
	head, err := repo.resolve(ctx, "HEAD")
	if err != nil || head.commit != sides[1].commit {
		return false
	}
	status, _ := output(ctx, repo.root, nil, "git", "--no-optional-locks", "status", "--porcelain", "--untracked-files=no")
	return status != ""
}

// warnOfNoise names the rows whose interval reaches past the threshold without an alarm.
func (r *Result) warnOfNoise() {
	var names []string
	for _, row := range r.Rows {
		if row.Gates && row.Ratio != nil && row.Verdict != Regression && row.worstHarm() > r.Threshold {
			names = append(names, row.Benchmark+" "+row.Unit)
		}
	}
	if len(names) > 0 {
		r.warnf("Too noisy to rule out a regression in %s. A longer --time narrows the intervals.", strings.Join(names, ", "))
	}
}

// worstHarm is the harm at the worse end of a paired row's interval.
func (row *Row) worstHarm() float64 {
	if row.direction == results.Higher {
		return 1 - row.Ratio.Lo
	}
	return row.Ratio.Hi - 1
}
