// Table prints result folders as one Markdown table of engines, for scripts/peers/table.sh:
//
//	go run ./scripts/peers/table DIR...
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

func main() {
	if err := run(os.Stdout, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "table:", err)
		os.Exit(2)
	}
}

func run(w io.Writer, dirs []string) error {
	if len(dirs) == 0 {
		return errors.New("usage: table DIR...")
	}
	var runs []*results.Run
	for _, dir := range dirs {
		r, err := results.Read(dir)
		if err != nil {
			return err
		}
		runs = append(runs, r)
	}
	writeRow(w, "World", "Link", "Engine", "Clients", "Server tick", "Speed-up", "Server heap",
		"Sent to a client", "Error", "95th percentile", "Missing", "In scope")
	fmt.Fprintln(w, "|---|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, r := range runs {
		for _, v := range slices.Concat(r.Groups()...) {
			writeVariant(w, r, v)
		}
	}
	fmt.Fprintln(w)
	for _, note := range notes(runs) {
		fmt.Fprintln(w, "-", escape(note))
	}
	return nil
}

func writeVariant(w io.Writer, r *results.Run, v *results.Variant) {
	show := func(unit string) string { return results.Show(v.Median(unit).Center, unit) }
	speedup := "baseline"
	if ratio, ok := r.Speedup(v, results.Time); ok {
		speedup = ratio.Speedup.Times()
	} else if v.Unequal != "" {
		speedup = "unequal work"
	}
	kilobits := v.Median(results.Wire).Center * v.TickRate * 8 / 1000
	link := cmp.Or(v.Labels.Get("link"), r.Settings.Get("link"))
	writeRow(w, v.Labels.Get("workload"), link, v.Labels.Get("engine"), fmt.Sprint(v.Connections),
		show(results.Time), speedup, show(results.Heap), results.Number(kilobits)+" kbit/s",
		show(results.Error), show(results.ErrorP95), show(results.Missing), show(results.Relevant))
}

// notes returns the machine, the method and the version of each engine, without repeats.
func notes(runs []*results.Run) (all []string) {
	add := func(format string, args ...any) {
		if note := fmt.Sprintf(format, args...); !slices.Contains(all, note) {
			all = append(all, note)
		}
	}
	for _, r := range runs {
		m := r.Machine
		add("Measured on %s, %d cores, with replbench %s and %s.", m.CPU, m.Cores, m.Version, m.Go)
		for _, w := range r.Workloads {
			add("Ticks of warm-up: %d. Ticks in a sample: %d. Samples: %d.", w.Warmup, w.Ticks, r.Method.Count)
		}
		for _, v := range r.Variants {
			if v.Adapter != nil {
				add("%s is %s.", v.Labels.Get("engine"), v.Adapter.Describe())
			}
		}
		for _, f := range r.Failures {
			add("%s failed: %s.", f.Labels.Short(), f.Reason)
		}
	}
	return all
}

func writeRow(w io.Writer, cells ...string) {
	for _, cell := range cells {
		fmt.Fprintf(w, "| %s ", escape(cell))
	}
	fmt.Fprintln(w, "|")
}

var markdown = strings.NewReplacer(`\`, `\\`, "|", `\|`, "<", `\<`, "[", `\[`, "*", `\*`, "`", "\\`")

func escape(text string) string { return markdown.Replace(results.Printable(text)) }
