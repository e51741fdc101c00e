package compare

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/replbench/replbench/internal/results"
)

// output runs a program in dir and returns what it printed. Its error quotes the
// program's own complaint.
func output(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	cmd.Env = append(cmd.Environ(), env...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		text := stderr.String()
		if _, failed, ok := strings.Cut(stdout.String(), "--- FAIL"); ok {
			text = "FAIL" + failed
		} else if text == "" {
			text = stdout.String()
		}
		text = strings.Join(strings.Fields(text), " ")
		return "", fmt.Errorf("%s: %w", strings.TrimSpace(fmt.Sprintf("%s %.400s", filepath.Base(args[0]), text)), err)
	}
	return strings.TrimRight(stdout.String(), "\r\n"), nil
}

// repository is the user's checkout, which is only ever read.
type repository struct {
	root   string
	prefix string // of the folder that packages are named from
}

func openRepository(ctx context.Context, dir string) (repository, error) {
	out, err := output(ctx, dir, nil, "git", "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return repository{}, fmt.Errorf("--git needs git, and a checkout here or at --repo: %w", err)
	}
	root, prefix, _ := strings.Cut(out, "\n")
	return repository{root, prefix}, nil
}

// revision is one side of the comparison.
type revision struct {
	name, commit string
	dir          string // scratch space of its own
	binaries     []binary
}

// binary is the compiled tests of one package.
type binary struct{ pkg, dir, path string }

func (repo repository) resolve(ctx context.Context, name string) (*revision, error) {
	commit, err := output(ctx, repo.root, nil, "git", "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	if err != nil {
		return nil, fmt.Errorf("%q is not a commit, branch or tag of %s", name, repo.root)
	}
	return &revision{name: name, commit: commit}, nil
}

func (r *revision) String() string { return fmt.Sprintf("%s (%.8s)", r.name, r.commit) }

// export writes the revision's files under its dir. With an index of its own,
// git changes nothing in the repository, and a shallow clone is enough.
func (repo repository) export(ctx context.Context, r *revision) (tree string, err error) {
	tree = filepath.Join(r.dir, "tree")
	if err := os.MkdirAll(tree, 0o777); err != nil {
		return "", err
	}
	env := []string{"GIT_INDEX_FILE=" + filepath.Join(r.dir, "index")}
	if _, err = output(ctx, repo.root, env, "git", "read-tree", r.commit); err == nil {
		_, err = output(ctx, repo.root, env, "git", "checkout-index", "--all", "--prefix="+filepath.ToSlash(tree)+"/")
	}
	return filepath.Join(tree, repo.prefix), err
}

// build compiles the tests of each package that has some.
func (r *revision) build(ctx context.Context, dir string, patterns []string) error {
	const format = "{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}} {{.Dir}}{{end}}"
	list, err := output(ctx, dir, nil, append([]string{"go", "list", "-f", format, "--"}, patterns...)...)
	if err != nil {
		return err
	}
	for line := range strings.Lines(list) {
		pkg, pkgDir, _ := strings.Cut(strings.TrimSpace(line), " ")
		b := binary{pkg, pkgDir, filepath.Join(r.dir, strconv.Itoa(len(r.binaries))+".test.exe")}
		if _, err := output(ctx, dir, nil, "go", "test", "-c", "-vet=off", "-o", b.path, pkg); err != nil {
			return err
		}
		r.binaries = append(r.binaries, b)
	}
	return nil
}

// run runs the benchmarks that match, once each, in the package's folder as `go test` does.
func (b binary) run(ctx context.Context, pattern, benchtime string) (*results.File, error) {
	out, err := output(ctx, b.dir, nil, b.path, "-test.run=^$", "-test.bench="+pattern, "-test.benchtime="+benchtime,
		"-test.benchmem", "-test.cpu="+strconv.Itoa(runtime.GOMAXPROCS(0)))
	if err != nil {
		return nil, fmt.Errorf("the benchmarks of %s failed: %w", b.pkg, err)
	}
	return results.Parse(strings.NewReader(out), b.pkg)
}
