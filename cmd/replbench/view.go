package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/viewer"
	"github.com/replbench/replbench/replication/capture"
)

func init() { register[viewCmd]("view", "Explore a capture on a page: packets, totals and a map.") }

type viewCmd struct {
	Capture string `arg:"" help:"A file from run --capture, or from your own server."`
	Out     string `placeholder:"FILE.html" help:"Gets the page (default: the capture's name, ending in .html)."`

	Tick       tickRange `placeholder:"N[-M]" help:"Only these ticks: 120-420, or 120- for all from 120."`
	Connection []uint64  `aliases:"conn,client" placeholder:"N" help:"Only these connections, by number from 0 or by id."`
}

func (*viewCmd) Help() string {
	return `The page is one file that works offline.

Examples:

  replbench run royale --kernels auto --count 1 --capture royale.cap
  replbench view royale.cap --out royale.html
  replbench view match.cap --tick 9000-9600 --connection 3,4`
}

func (c *viewCmd) Run(e *env) error {
	out, err := c.outPath()
	if err != nil {
		return err
	}
	return withCapture(e, c.Capture, func(file *capture.Capture) error {
		options := viewer.Options{Title: filepath.Base(c.Capture), From: c.Tick.from, To: c.Tick.to}
		for _, number := range c.Connection {
			id, err := findConnection(file, number)
			if err != nil {
				return err
			}
			options.Connections = append(options.Connections, id)
		}
		page, err := viewer.New(e.ctx, file, options)
		if err != nil {
			return err
		}
		if err := results.WriteFile(out, page.Write); err != nil {
			return err
		}
		_, err = fmt.Fprintf(e.stdout, "%s Page: %s\n", page.Summary(), results.Printable(out))
		return err
	})
}

// outPath names the page. A page replaces an earlier one, so a slip such as --out royale.cap must not pass.
func (c *viewCmd) outPath() (string, error) {
	out := c.Out
	if out == "" {
		out = strings.TrimSuffix(c.Capture, filepath.Ext(c.Capture)) + ".html"
	}
	existing, err := os.Stat(out)
	if err != nil {
		return out, nil // Writing it will report any real fault.
	}
	source, err := os.Stat(c.Capture)
	isPage := strings.EqualFold(filepath.Ext(out), ".html") && existing.Mode().IsRegular()
	if !isPage || err == nil && os.SameFile(source, existing) {
		return "", fmt.Errorf("%s exists and is not a page: give --out another name that ends in .html", out)
	}
	return out, nil
}
