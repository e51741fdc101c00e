// Table prints result folders as one Markdown table of engines, for scripts/peers/table.sh:
//
//	go run ./scripts/peers/table DIR [DIR ...]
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
		return errors.New("usage: table DIR [DIR ...]")
	}
	var runs []*results.Run
	for _, dir := range dirs {
		r, err := results.Read(dir)
		if err != nil {
			return err
		}
		runs = append(runs, r)
	}
	writeRow(w, "World", "Link", "Engine", "Clients", "Ticks", "Server tick", "Time ratio", "Server heap",
		"Sent to a client", "Error", "95th percentile", "Missing", "In scope")
	fmt.Fprintln(w, "|---|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, row := range rows(runs) {
		writeRow(w, row...)
	}
	fmt.Fprintln(w)
	for _, note := range notes(runs) {
		fmt.Fprintln(w, "-", escape(note))
	}
	return nil
}

// rows has a row for each variant. Those of one world and link stay together, whichever run they are from.
func rows(runs []*results.Run) (all [][]string) {
	var order []string
	groups := map[string][][]string{}
	for _, r := range runs {
		for _, v := range slices.Concat(r.Groups()...) {
			row := cells(r, v)
			worldAndLink := row[0] + " " + row[1]
			if groups[worldAndLink] == nil {
				order = append(order, worldAndLink)
			}
			groups[worldAndLink] = append(groups[worldAndLink], row)
		}
	}
	for _, key := range order {
		all = append(all, groups[key]...)
	}
	return all
}

func cells(r *results.Run, v *results.Variant) []string {
	show := func(unit string) string { return results.Show(v.Median(unit).Center, unit) }
	kilobits := v.Median(results.Wire).Center * v.TickRate * 8 / 1000
	link := cmp.Or(v.Labels.Get("link"), r.Settings.Get("link"))
	return []string{
		v.Labels.Get("workload"), link, v.Labels.Get("engine"), fmt.Sprint(v.Connections), measuredTicks(v),
		show(results.Time), timeRatio(r, v), show(results.Heap), results.Number(kilobits) + " kbit/s",
		show(results.Error), show(results.ErrorP95), show(results.Missing), show(results.Relevant),
	}
}

// measuredTicks returns the range of the ticks after the warm-up, such as "120-269".
func measuredTicks(v *results.Variant) string {
	first := 0
	if len(v.Join) > 0 {
		first = v.Join[0].Iters
	}
	return fmt.Sprintf("%d-%d", first, first+v.Steady[0].Iters-1)
}

// timeRatio returns a variant's time as a multiple of its baseline's. That is the inverse of its speed-up,
// which would show few digits for an engine that is much slower.
func timeRatio(r *results.Run, v *results.Variant) string {
	ratio, ok := r.Speedup(v, results.Time)
	if !ok && v.Unequal != "" {
		return "unequal work"
	}
	if !ok {
		return "baseline"
	}
	s := ratio.Speedup
	text := results.Interval{Center: 1 / s.Center, Lo: 1 / s.Hi, Hi: 1 / s.Lo, N: s.N}.Times()
	if s.N < 2 {
		return text + " (no interval)"
	}
	return text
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
		add("Samples of each row: %d.", r.Method.Count)
		add("The time ratio is an engine's server time over the baseline's on the same ticks, with a 95%% interval.")
		if r.Settings.Get("bandwidth") == "none" {
			add("The links have their delay and loss, but no bandwidth budget.")
		}
		for _, note := range r.Notes {
			if note.Kind == results.Warning {
				add("Warning: %s", note.Text)
			}
		}
		for _, v := range r.Variants {
			if v.Adapter != nil {
				add("The engine %s is %s.", v.Labels.Get("engine"), v.Adapter.Describe())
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
