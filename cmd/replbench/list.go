package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/workloads"
)

func init() { register[listCmd]("list", "List the built-in workloads.") }

type listCmd struct{}

func (listCmd) Run(e *env) error {
	w := tabwriter.NewWriter(e.stdout, 0, 0, 2, ' ', 0)
	for _, name := range workloads.Names() {
		s, err := workloads.Open(name, workloads.Options{})
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%s\t%s\n", name, (*source.Source)(s).Info().Description)
	}
	return w.Flush()
}
