package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/replbench/replbench/internal/report"
	"github.com/replbench/replbench/internal/results"
)

func init() {
	register[reportCmd]("report", "Draw saved results again, or merge shards into one report.")
}

type reportCmd struct {
	Paths []string `arg:"" name:"dir" help:"Result folders, and files of Go benchmark output to show beside them."`
	Out   string   `placeholder:"DIR" help:"Gets the merged results and their report (default: a new folder under results/; one folder alone is drawn in place)."`
}

func (*reportCmd) Help() string {
	return `Examples:

  replbench report results/mine
  replbench report --out all shard-1 shard-2 shard-3
  replbench report --out both results/mine kernels.txt`
}

func (c *reportCmd) Run(e *env) error {
	parts, files, err := c.read()
	if err != nil {
		return err
	}
	run, err := results.Merge(parts, files)
	if err != nil {
		return err
	}
	dir := c.Paths[0]
	inPlace := len(c.Paths) == 1 && len(parts) == 1 && (c.Out == "" || filepath.Clean(c.Out) == filepath.Clean(dir))
	if !inPlace {
		if dir, err = run.Write(c.Out); err != nil {
			return err
		}
	}
	if err := report.Write(dir, run); err != nil {
		return err
	}
	run.Table(e.stdout)
	fmt.Fprintln(e.stdout, "Report:", filepath.Join(dir, "report.html"))
	return nil
}

func (c *reportCmd) read() (parts []results.Part, files []*results.File, err error) {
	var seen []os.FileInfo
	for _, path := range c.Paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, nil, err
		}
		for _, earlier := range seen {
			if os.SameFile(earlier, info) {
				return nil, nil, fmt.Errorf("%s is given twice; give each folder and file once", path)
			}
		}
		if seen = append(seen, info); info.IsDir() {
			run, err := results.Read(path)
			if err != nil {
				return nil, nil, err
			}
			parts = append(parts, results.Part{Name: path, Run: run})
			continue
		}
		f, err := results.ReadFile(path)
		if err != nil {
			return nil, nil, err
		}
		f.NameSections(f.SectionKeys())
		files = append(files, f)
	}
	return parts, files, nil
}
