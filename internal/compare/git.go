package compare

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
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
	// Time is how long to measure, once both sides are built. Each benchmark gets
	// the least rounds that a verdict needs, however long they take.
	Time time.Duration
	// CPUClock measures CPU time, and not time on the wall.
	CPUClock bool
	// ProfileTime is how long to profile the worst regression in time. Zero is not at all.
	ProfileTime time.Duration
	Out         string // if set, a folder for the samples and the profiles
	Progress    io.Writer
}

// In replbench's own repository the default is the headline benchmark, not all of them.
const (
	ownModule  = "github.com/replbench/replbench"
	ownPackage = "./workloads"
	ownBench   = "Tick/workload=royale/engine=pipeline/kernels="
)

// These are the files in GitOptions.Out, by side.
var (
	sampleFiles  = [2]string{"old.txt", "new.txt"}
	profileFiles = [2]string{"old.pprof", "new.pprof"}
)

// Git builds two revisions outside the working tree and compares their benchmarks
// in interleaved rounds. Either may be [WorkingTree].
func Git(ctx context.Context, oldRev, newRev string, o GitOptions) (*Result, error) {
	if err := prepareOut(o.Out); err != nil {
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
	if err := o.build(ctx, repo, sides, resolved(scratch)); err != nil {
		return nil, err
	}
	m := &match{GitOptions: o, sides: sides}
	if err := m.play(ctx); err != nil {
		return nil, err
	}
	fmt.Fprintf(o.Progress, "Measured for %.0f s\n", time.Since(m.began).Seconds())
	r, err := m.result()
	if err != nil {
		return nil, err
	}
	r.warnOfSides(ctx, repo, sides)
	for i, name := range sampleFiles {
		m.save(r, name, m.files[i].Write)
	}
	if err := m.findFunctions(ctx, r); err != nil {
		r.warnf("The regression could not be profiled: %v.", err)
	}
	return r, nil
}

func prepareOut(dir string) error {
	if dir == "" {
		return nil
	}
	for _, name := range slices.Concat(sampleFiles[:], profileFiles[:]) {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists, and results are never overwritten; choose another folder with --out", path)
		}
	}
	return os.MkdirAll(dir, 0o777)
}

// save writes a file to Out, if there is one. A failure does not cost the verdict.
func (o *GitOptions) save(r *Result, name string, write func(io.Writer) error) {
	if o.Out == "" {
		return
	}
	if err := results.WriteFile(filepath.Join(o.Out, name), write); err != nil {
		r.warnf("%s was not saved: %v.", name, err)
	}
}

// build compiles both sides, and fills in the default packages and pattern.
func (o *GitOptions) build(ctx context.Context, repo repository, sides [2]*revision, scratch string) error {
	for i, side := range sides {
		// Paths of one length give both sides the same layout in memory.
		side.dir = filepath.Join(scratch, "ab"[i:i+1])
		if err := repo.export(ctx, side); err != nil {
			return err
		}
	}
	for _, side := range sides {
		fmt.Fprintf(o.Progress, "Building %s\n", side)
		if err := o.buildSide(ctx, repo, side); err != nil {
			if exists(filepath.Join(side.tree(), ".gitmodules")) {
				err = fmt.Errorf("%w (submodules are not checked out)", err)
			}
			return fmt.Errorf("%s does not build: %w", side, err)
		}
	}
	o.Bench = cmp.Or(o.Bench, ".")
	return nil
}

func (o *GitOptions) buildSide(ctx context.Context, repo repository, side *revision) error {
	dir := filepath.Join(side.tree(), repo.prefix)
	if !exists(dir) {
		return fmt.Errorf("it has no folder %s", repo.prefix)
	}
	if err := repo.isolate(ctx, side, dir); err != nil {
		return err
	}
	if len(o.Packages) == 0 {
		o.Packages = []string{"./..."}
		module, _ := output(ctx, dir, []string{"GOWORK=off"}, "go", "list", "-m")
		if module == ownModule && repo.prefix == "" && o.Bench == "" {
			o.Packages, o.Bench = []string{ownPackage}, ownBench+simd.Best().String()
		}
	}
	if err := repo.checkOrigins(ctx, side, dir, o.Packages); err != nil {
		return err
	}
	return side.build(ctx, dir, o.Packages)
}

// warnOfSides names what the two sides have in common, and what neither has.
func (r *Result) warnOfSides(ctx context.Context, repo repository, sides [2]*revision) {
	if sides[0].commit == sides[1].commit {
		r.warnf("Both sides are the same revision.")
	}
	if repo.leavesOutChanges(ctx, sides) {
		r.warnf("Uncommitted changes were not measured. To measure the working tree, give %q as the new revision.",
			WorkingTree)
	}
	shared := slices.Compact(slices.Sorted(slices.Values(slices.Concat(sides[0].shared, sides[1].shared))))
	if len(shared) > 0 {
		r.warnf("Modules outside the repository were used as they are on disk, "+
			"so changes in them were not measured: %s.",
			strings.Join(shared, ", "))
	}
}
