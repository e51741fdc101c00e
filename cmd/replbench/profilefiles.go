package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/replbench/replbench/internal/profile"
	"github.com/replbench/replbench/internal/results"
)

// These are the files in the folder of a profile.
const (
	cpuFile       = "cpu.pprof"
	allocsFile    = "allocs.pprof"
	bandwidthFile = "bandwidth.pprof"
)

// checkOut refuses a folder that cannot be written, or whose profiles would be lost.
func (c *profileCmd) checkOut(sub string) error {
	if c.Out == "" {
		return results.CheckOut("")
	}
	dir := filepath.Join(c.Out, sub)
	for _, name := range []string{cpuFile, allocsFile, bandwidthFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s already holds a profile (%s), which is never overwritten; "+
				"choose another folder with --out", dir, name)
		}
	}
	if results.IsFolder(dir) { // Profiles may join the results of a run.
		return nil
	}
	return results.CheckOut(dir)
}

type output struct {
	name  string
	write func(io.Writer) error
}

// finish writes the files, and then prints the tables even if that failed, so
// that neither a closed pipe nor a full disk loses both.
func (c *profileCmd) finish(
	e *env, sub string, bandwidth *profile.Bandwidth, printFirst func(), files ...output,
) error {
	files = append(files, output{bandwidthFile, bandwidth.Write})
	dir, err := c.write(sub, files)
	printFirst()
	printGrids(e, bandwidth.Top(c.Top))
	if err != nil {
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
