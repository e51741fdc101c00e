package compare

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/replbench/replbench/internal/results"
)

// binary is the compiled tests of one package.
type binary struct {
	pkg, dir, path string
	env            []string
}

// build compiles the tests of each package that has some.
func (r *revision) build(ctx context.Context, dir string, patterns []string) error {
	const format = "{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}} {{.Dir}}{{end}}"
	list, err := output(ctx, dir, r.env, append([]string{"go", "list", "-f", format, "--"}, patterns...)...)
	if err != nil {
		return err
	}
	for line := range strings.Lines(list) {
		pkg, pkgDir, _ := strings.Cut(strings.TrimSpace(line), " ")
		if _, own := within(r.tree(), resolved(pkgDir)); !own {
			return fmt.Errorf("package %s is in %s, outside the repository, so both sides would be the same; "+
				"leave it out with --pkg", pkg, pkgDir)
		}
		b := binary{pkg, pkgDir, filepath.Join(r.dir, strconv.Itoa(len(r.binaries))+".test.exe"), r.env}
		if _, err := output(ctx, dir, r.env, "go", "test", "-c", "-vet=off", "-o", b.path, pkg); err != nil {
			return err
		}
		r.binaries = append(r.binaries, b)
	}
	return nil
}

// with returns the binary with one more variable in its environment.
func (b binary) with(variable, value string) binary {
	b.env = append([]string{variable + "=" + value}, b.env...)
	return b
}

// command prepares a run of the benchmarks that match, in the package's folder as under `go test`.
func (b binary) command(ctx context.Context, pattern, benchtime string, flags ...string) *exec.Cmd {
	args := []string{b.path, "-test.run=^$", "-test.bench=" + pattern, "-test.benchtime=" + benchtime,
		"-test.benchmem", "-test.cpu=" + strconv.Itoa(runtime.GOMAXPROCS(0))}
	return command(ctx, b.dir, b.env, append(args, flags...)...)
}

// run runs those benchmarks once each, and also returns the CPU time of the process.
func (b binary) run(
	ctx context.Context, pattern, benchtime string, flags ...string,
) (*results.File, time.Duration, error) {
	cmd := b.command(ctx, pattern, benchtime, flags...)
	out, err := outputOf(cmd)
	if err != nil {
		return nil, 0, fmt.Errorf("the benchmarks of %s failed: %w", b.pkg, err)
	}
	f, err := results.Parse(strings.NewReader(out), b.pkg)
	return f, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), err
}
