// Paired prints our engines' speed against Colyseus as a Markdown table, for scripts/peers/run.sh:
//
//	go run ./scripts/peers/paired colyseus.txt
//
// The nth sample of every engine on a world comes from the nth round of that script,
// so it pairs samples by their order.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/replbench/replbench/internal/results"
)

// These are the engines that peer.js reports: the library's own work, and that with a grid's.
const (
	library  = "colyseus-nogrid"
	withGrid = "colyseus"
)

func main() {
	if err := run(os.Stdout, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "paired:", err)
		os.Exit(2)
	}
}

func run(w io.Writer, args []string) error {
	if len(args) != 1 {
		return errors.New("usage: paired colyseus.txt")
	}
	file, err := results.ReadFile(args[0])
	if err != nil {
		return err
	}
	return write(w, file)
}

// entry names the samples of one engine on one world.
type entry struct{ world, engine string }

func write(w io.Writer, file *results.File) error {
	samples := map[entry][]results.Sample{}
	var ours []entry
	for _, b := range file.Benchmarks {
		_, labels, _ := results.ParseName(b.Name)
		e := entry{labels.Get("workload"), labels.Get("engine")}
		samples[e] = b.Samples
		if e.engine != library && e.engine != withGrid {
			ours = append(ours, e)
		}
	}
	fmt.Fprintln(w, "| World | Engine | Tick | Colyseus's own work | Speed-up | "+
		"With its grid | Speed-up | Bytes against its | Rounds |")
	fmt.Fprintln(w, "|---|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, e := range ours {
		own := samples[e]
		bare := samples[entry{e.world, library}]
		whole := samples[entry{e.world, withGrid}]
		if len(bare) != len(own) || len(whole) != len(own) {
			return fmt.Errorf("on %s, %s and Colyseus have unequal numbers of samples, so they cannot be paired",
				e.world, e.engine)
		}
		share := median(own, results.Payload).Center / median(bare, results.Payload).Center
		fmt.Fprintf(w, "| %s | %s | %s | %s | %s | %s | %s | %.0f%% | %d |\n", e.world, e.engine, tick(own),
			tick(bare), speedup(bare, own), tick(whole), speedup(whole, own), 100*share, len(own))
	}
	return nil
}

func median(samples []results.Sample, unit string) results.Interval {
	return results.Median(results.Values(samples, unit))
}

func tick(samples []results.Sample) string {
	return results.Show(median(samples, results.Time).Center, results.Time)
}

func speedup(theirs, ours []results.Sample) string {
	if results.UnequalScopes(theirs, ours) != "" {
		return "unequal work"
	}
	ratio, _ := results.PairedRatio(results.Values(theirs, results.Time), results.Values(ours, results.Time))
	if ratio.N < results.MinPairedSamples {
		return fmt.Sprintf("%.2fx (no interval)", ratio.Center)
	}
	return ratio.Times()
}
