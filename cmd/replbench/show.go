package main

import "github.com/replbench/replbench/workloads"

func init() { register[showCmd]("show", "Print a built-in workload as a TOML file to edit.") }

type showCmd struct {
	Name string `arg:"" help:"A name that the list command prints."`
}

func (showCmd) Help() string {
	return `Example:

  replbench show royale > my.toml
  replbench run my.toml`
}

func (c showCmd) Run(e *env) error {
	text, err := workloads.Text(c.Name)
	if err != nil {
		return err
	}
	_, err = e.stdout.Write(text)
	return err
}
