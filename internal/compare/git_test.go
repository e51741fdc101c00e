package compare

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/results"
)

// The benchmarks report a time of their own, so that no clock decides the test.
const tinyBenchmarks = `package net

import (
	"os"
	"testing"
)

func BenchmarkSend(b *testing.B) {
	if _, err := os.Stat("testdata/packet"); err != nil {
		b.Fatal(err)
	}
	for name, ns := range map[string]float64{"size=1 (a|b)/x-64": cost, "size=1": 50, only: 1} {
		b.Run(name, func(b *testing.B) { b.ReportMetric(ns+float64(os.Getpid()%7)/100, "ns/op") })
	}
}
`

// checkout is a repository of a test's own.
type checkout struct {
	*testing.T
	root string
}

func newCheckout(t *testing.T) checkout {
	c := checkout{t, filepath.Join(t.TempDir(), "repo")}
	c.write(".gitignore", "go.work\n")
	c.git("init")
	return c
}

func (c checkout) git(args ...string) string {
	c.Helper()
	git := strings.Fields("git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false")
	out, err := output(c.Context(), c.root, nil, append(git, args...)...)
	if err != nil {
		c.Fatal(err)
	}
	return out
}

func (c checkout) write(name, text string) {
	c.Helper()
	path := filepath.Join(c.root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil || os.WriteFile(path, []byte(text), 0o666) != nil {
		c.Fatal("cannot write", path)
	}
}

func (c checkout) commit() {
	c.git("add", ".")
	c.git("commit", "-m", "change")
}

func (c checkout) options(dir string) GitOptions {
	return GitOptions{Options: defaults, Repo: filepath.Join(c.root, dir), Benchtime: "1x", Progress: io.Discard}
}

func (c checkout) compare(oldRev, newRev string, o GitOptions) *Result {
	c.Helper()
	r, err := Git(c.Context(), oldRev, newRev, o)
	if err != nil {
		c.Fatal(err)
	}
	return r
}

func TestGit(t *testing.T) {
	c := newCheckout(t)
	repo, git := c.root, c.git
	write := func(name, text string) { c.write("my game/"+name, text) }
	write("go.mod", "module game\n")
	write("net/net_test.go", tinyBenchmarks)
	write("net/testdata/packet", "")
	for _, code := range []string{"broken", `const cost, only = 100, "gone"`, `const cost, only = 110, "added"`} {
		write("net/net.go", "package net\n"+code)
		c.commit()
	}
	write("net/net.go", "not committed")
	before := git("status", "--porcelain", "--ignored") + git("worktree", "list")

	o := GitOptions{
		Options:   defaults,
		Repo:      filepath.Join(repo, "my game"),
		Benchtime: "1x",
		Out:       t.TempDir(),
		Progress:  io.Discard,
	}
	r, err := Git(t.Context(), "HEAD~", "HEAD", o)
	if err != nil {
		t.Fatal(err)
	}
	worse := slices.DeleteFunc(slices.Clone(r.Rows), func(row Row) bool { return row.Verdict != Regression })
	if len(worse) != 1 || !strings.Contains(worse[0].Benchmark, "(a|b)") || worse[0].Ratio.N != leastRounds ||
		len(r.OnlyOld) != 1 || len(r.OnlyNew) != 1 {
		t.Errorf("%+v", r)
	}
	if !strings.Contains(strings.Join(r.Warnings, ""), "Uncommitted") {
		t.Errorf("warnings: %q", r.Warnings)
	}
	if saved, err := Files(filepath.Join(o.Out, "old.txt"), filepath.Join(o.Out, "new.txt"), defaults); err != nil ||
		saved.Verdict != Regression {
		t.Errorf("the saved samples give %+v, %v", saved, err)
	}
	if after := git("status", "--porcelain", "--ignored") + git("worktree", "list"); after != before {
		t.Errorf("the checkout went from %q to %q", before, after)
	}

	refused := func(want, oldRev string) {
		t.Helper()
		if _, err := Git(t.Context(), oldRev, "HEAD", o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused("never overwritten", "HEAD~")
	o.Out = ""
	refused("is not a commit", "--all")
	refused("does not build", "HEAD~2")
	o.Bench = "Nothing"
	refused("no results", "HEAD~")
}

// The game's benchmark takes as long as the module lib says.
const gameBenchmark = `package game

import (
	"lib"
	"testing"
)

func BenchmarkTick(b *testing.B) { b.ReportMetric(lib.Cost, "ns/op") }
`

// twoModules commits a game and a library, and then makes the library five times as slow.
func twoModules(t *testing.T, goMod string) checkout {
	c := newCheckout(t)
	c.write("game/go.mod", "module game\ngo 1.26\n"+strings.ReplaceAll(goMod, "ROOT", c.root))
	c.write("game/game_test.go", gameBenchmark)
	c.write("lib/go.mod", "module lib\ngo 1.26\n")
	for _, cost := range []string{"100", "500"} {
		c.write("lib/lib.go", "package lib\nconst Cost = "+cost)
		c.commit()
	}
	return c
}

func TestEachSideIsBuiltFromItsOwnRevision(t *testing.T) {
	const require, work = "require lib v0.0.0\nreplace lib => ", "go 1.26\nuse ./game\nuse ./lib\n"
	for _, way := range []struct{ name, goMod, workFile, work string }{
		{"a relative replace", require + "../lib", "", ""},
		{"an absolute replace", require + `"ROOT/lib"`, "", ""},
		{"an ignored go.work", "", "go.work", work},
		{"GOWORK", "", "../other.work", strings.ReplaceAll(work, "./", "./repo/")},
		{"GOWORK of another project", require + "../lib", "../other.work", "go 1.26\n"},
	} {
		t.Run(way.name, func(t *testing.T) {
			c := twoModules(t, way.goMod)
			t.Setenv("GOWORK", "")
			if way.workFile != "" {
				c.write(way.workFile, way.work)
			}
			if strings.HasPrefix(way.name, "GOWORK") {
				t.Setenv("GOWORK", filepath.Join(c.root, way.workFile))
			}
			if r := c.compare("HEAD~", "HEAD", c.options("game")); r.Verdict != Regression {
				t.Errorf("%+v", r)
			}
		})
	}
}

func TestALinkIntoTheCheckoutIsRefused(t *testing.T) {
	c := twoModules(t, "require lib v0.0.0\nreplace lib => ./link")
	if err := os.Symlink(filepath.Join(c.root, "lib"), filepath.Join(c.root, "game", "link")); err != nil {
		t.Skip(err)
	}
	c.commit()
	_, err := Git(t.Context(), "HEAD", "HEAD", c.options("game"))
	if err == nil || !strings.Contains(err.Error(), "package lib would come from the checkout") {
		t.Error(err)
	}
}

func TestTheWorkingTreeIsARevisionAndASiblingFolderIsShared(t *testing.T) {
	c := newCheckout(t)
	c.write("../lib/go.mod", "module lib\n")
	c.write("../lib/lib.go", "package lib\nvar Cost = 100.0")
	c.write("go.mod", "module game\nrequire lib v0.0.0\nreplace lib => ../lib")
	c.write("game_test.go", gameBenchmark)
	c.write("deleted.go", "package game")
	c.commit()
	c.write("new.go", "package game\nimport \"lib\"\nfunc init() { lib.Cost *= 5 }")
	if err := os.Remove(filepath.Join(c.root, "deleted.go")); err != nil {
		t.Fatal(err)
	}
	r := c.compare("HEAD", WorkingTree, c.options(""))
	if r.Verdict != Regression || len(r.Warnings) != 1 || !strings.HasSuffix(r.Warnings[0], "not measured: lib.") {
		t.Errorf("%+v", r)
	}
}

func TestAShallowCloneIsExplained(t *testing.T) {
	c := twoModules(t, "")
	c.git("clone", "--depth=1", "--no-local", ".", "../clone")
	_, err := Git(t.Context(), "HEAD~", "HEAD", c.options("../clone"))
	if err == nil || !strings.Contains(err.Error(), "git fetch --unshallow") {
		t.Error(err)
	}
}

func TestTheCPUClockReplacesABenchmarksOwnTime(t *testing.T) {
	c := newCheckout(t)
	c.write("go.mod", "module game\n")
	c.write("game_test.go", `package game

import "testing"

func BenchmarkTick(b *testing.B) { b.ReportMetric(1e12, "ns/op") }
`)
	c.commit()
	o := c.options("")
	o.CPUClock = true
	// The benchmark claims 1000 s an iteration, which no CPU time bears out.
	if row := c.compare("HEAD", "HEAD", o).Rows[0]; row.Unit != results.Time || row.New.Center > 100 {
		t.Errorf("%+v", row)
	}
}
