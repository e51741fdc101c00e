package main

import (
	"fmt"

	"github.com/replbench/replbench/internal/report"
	"github.com/replbench/replbench/internal/results"
)

func init() { register[plotCmd]("plot", "Plot any Go benchmark output.") }

type plotCmd struct {
	Files []string `arg:"" name:"file" help:"What go test -bench printed."`
	Unit  []string `placeholder:"UNIT" help:"Draw only these units, such as ns/op,B/op (default: all)."`
	Out   string   `placeholder:"DIR" help:"Gets each plot as SVG and PNG, and plots.html (default: a new folder under results/)."`
}

func (*plotCmd) Help() string {
	return `Examples:

  replbench plot kernels.txt
  replbench plot --unit ns/op --out figures old.txt new.txt`
}

func (c *plotCmd) Run(e *env) error {
	var files []*results.File
	for _, path := range c.Files {
		f, err := results.ReadFile(path)
		if err != nil {
			return err
		}
		f.NameSections(f.SectionKeys())
		files = append(files, f)
	}
	drawn, err := report.Plot(c.Out, files, c.Unit)
	if err != nil {
		return err
	}
	results.PrintNotes(e.stdout, drawn.Notes)
	fmt.Fprintf(e.stdout, "Plots: %d, all shown in %s\n", drawn.Plots, drawn.Page)
	return nil
}
