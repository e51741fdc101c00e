package compare

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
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

func TestGit(t *testing.T) {
	repo := t.TempDir()
	git := func(args ...string) string {
		t.Helper()
		out, err := output(t.Context(), repo, nil, append([]string{"git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"}, args...)...)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	write := func(name, text string) {
		path := filepath.Join(repo, "my game", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil || os.WriteFile(path, []byte(text), 0o666) != nil {
			t.Fatal("cannot write", path)
		}
	}
	git("init")
	write("go.mod", "module game\n")
	write("net/net_test.go", tinyBenchmarks)
	write("net/testdata/packet", "")
	for _, code := range []string{"broken", `const cost, only = 100, "gone"`, `const cost, only = 110, "added"`} {
		write("net/net.go", "package net\n"+code)
		git("add", ".")
		git("commit", "-m", "change")
	}
	write("net/net.go", "not committed")
	before := git("status", "--porcelain", "--ignored") + git("worktree", "list")

	o := GitOptions{Options: defaults, Repo: filepath.Join(repo, "my game"), Benchtime: "1x", Out: t.TempDir(), Progress: io.Discard}
	r, err := Git(t.Context(), "HEAD~", "HEAD", o)
	if err != nil {
		t.Fatal(err)
	}
	worse := slices.DeleteFunc(slices.Clone(r.Rows), func(row Row) bool { return row.Verdict != Regression })
	if len(worse) != 1 || !strings.Contains(worse[0].Benchmark, "(a|b)") || worse[0].Ratio.N != leastRounds || len(r.OnlyOld) != 1 || len(r.OnlyNew) != 1 {
		t.Errorf("%+v", r)
	}
	if !strings.Contains(strings.Join(r.Warnings, ""), "Uncommitted") {
		t.Errorf("warnings: %q", r.Warnings)
	}
	if saved, err := Files(filepath.Join(o.Out, "old.txt"), filepath.Join(o.Out, "new.txt"), defaults); err != nil || saved.Verdict != Regression {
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
