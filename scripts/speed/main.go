// Speed prints the table of scripts/speed.sh, which builds the programs that it runs.
//
// Each side of a row is a process. The sides warm up together, take turns through the
// timed ticks so that only one runs at a time, and then audit some further ticks together.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
)

// sliceTicks is the length of a turn, as in the lab.
const sliceTicks = 10

// record is all that one side measured.
type record struct {
	slices []figures
	audit  figures
}

func main() {
	dir := flag.String("dir", "", "the folder with the programs that scripts/speed.sh built")
	name := flag.String("revision", revision, "what the table calls the revision")
	count := flag.Int("count", 1, "how many times to repeat each row, in fresh processes")
	list := flag.Bool("list", false, "print the names of the rows")
	flag.Parse()
	if *list {
		fmt.Println(rowNames())
		return
	}
	chosen, err := choose(flag.Args())
	if err == nil && *count < 1 {
		err = errors.New("-count must be at least 1")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "speed:", err)
		os.Exit(2)
	}
	records, err := measure(*dir, chosen, *count)
	if err != nil {
		fmt.Fprintln(os.Stderr, "speed:", err)
		os.Exit(1)
	}
	printTable(os.Stdout, *name, chosen, records)
}

func rowNames() string {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	return strings.Join(names, " ")
}

// choose returns the rows with the given names, or with no names all of them.
func choose(names []string) ([]row, error) {
	if len(names) == 0 {
		return rows, nil
	}
	var chosen []row
	for _, name := range names {
		i := slices.IndexFunc(rows, func(r row) bool { return r.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no row is named %q: choose from %s", name, rowNames())
		}
		chosen = append(chosen, rows[i])
	}
	return chosen, nil
}

// measure plays each schedule that the rows have, with all the sides that they need on it.
func measure(dir string, chosen []row, count int) (map[schedule]map[side]*record, error) {
	records := map[schedule]map[side]*record{}
	for _, r := range chosen {
		if records[r.schedule] != nil {
			continue
		}
		sides := sidesOn(r.schedule, chosen)
		records[r.schedule] = map[side]*record{}
		for _, s := range sides {
			records[r.schedule][s] = new(record)
		}
		fmt.Fprintf(os.Stderr, "measuring %d sides on %s\n", len(sides), r.schedule.name)
		for round := range count * max(r.schedule.rounds, 1) {
			if err := playRound(dir, r.schedule, round, sides, records[r.schedule]); err != nil {
				return nil, err
			}
		}
	}
	return records, nil
}

func sidesOn(plan schedule, chosen []row) []side {
	var sides []side
	for _, r := range chosen {
		for _, s := range []side{r.baseline, r.subject} {
			if r.schedule == plan && !slices.Contains(sides, s) {
				sides = append(sides, s)
			}
		}
	}
	return sides
}

// playRound plays a schedule once, in fresh processes. The order of the turns rotates with each slice and round.
func playRound(dir string, plan schedule, round int, sides []side, records map[side]*record) error {
	var processes []*process
	for _, s := range sides {
		p, err := start(dir, s)
		if err != nil {
			return err
		}
		defer p.stop()
		processes = append(processes, p)
	}
	if _, err := askAll(processes, "warm", plan.warmup); err != nil {
		return err
	}
	for slice := range plan.timed / sliceTicks {
		for turn := range processes {
			p := processes[(round+slice+turn)%len(processes)]
			answer, err := p.ask("play", sliceTicks)
			if err != nil {
				return err
			}
			records[p.side].slices = append(records[p.side].slices, answer)
		}
	}
	// Every round sends the same packets, so one audit speaks for all.
	if plan.audit == 0 || round > 0 {
		return nil
	}
	audits, err := askAll(processes, "audit", plan.audit)
	for i, p := range processes {
		records[p.side].audit = audits[i]
	}
	return err
}

// askAll runs a step that is not timed in all the processes at once.
func askAll(processes []*process, step string, ticks int) ([]figures, error) {
	answers := make([]figures, len(processes))
	errs := make([]error, len(processes))
	var group sync.WaitGroup
	for i, p := range processes {
		group.Go(func() { answers[i], errs[i] = p.ask(step, ticks) })
	}
	group.Wait()
	return answers, errors.Join(errs...)
}
