package results

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// tickColumns lists the columns of ticks.csv after "benchmark" and "phase",
// each with the field that it holds.
func tickColumns(t *Tick, total *float64) []tickColumn {
	columns := []tickColumn{
		{"sample", &t.Sample, nil}, {"slice", &t.Slice, nil}, {"tick", &t.Tick, nil}, {"sec", nil, total},
	}
	for i, s := range Stages {
		columns = append(columns, tickColumn{s + "-sec", nil, &t.Stages[i]})
	}
	return append(columns,
		tickColumn{"payload-B/client", nil, &t.Payload}, tickColumn{"wire-B/client", nil, &t.Wire},
		tickColumn{"up-B/client", nil, &t.Up},
		tickColumn{"changes", &t.Changes, nil}, tickColumn{"updates", &t.Updates, nil},
		tickColumn{"limited", &t.Limited, nil})
}

type tickColumn struct {
	name  string
	count *int
	value *float64
}

func (r *Run) writeTicks(out io.Writer) error {
	var t Tick
	var total float64
	columns := tickColumns(&t, &total)
	w := csv.NewWriter(out)
	row := []string{"benchmark", "phase"}
	for _, c := range columns {
		row = append(row, c.name)
	}
	_ = w.Write(row) // the writer keeps its first error for Error
	for _, v := range r.Variants {
		// The prefix also keeps a spreadsheet from reading a user's name as a formula.
		name := tickPrefix + v.Labels.String()
		for _, t = range v.Ticks {
			total, row = t.Seconds(), append(row[:0], name, "steady")
			if t.Warmup {
				row[1] = "warmup"
			}
			for _, c := range columns {
				if c.count != nil {
					row = append(row, strconv.Itoa(*c.count))
				} else {
					row = append(row, strconv.FormatFloat(round(*c.value), 'f', -1, 64))
				}
			}
			_ = w.Write(row)
		}
	}
	w.Flush()
	return w.Error()
}

// readTicks finds columns by name, so that later versions can add some.
func readTicks(in io.Reader, variants map[string]*Variant) error {
	var t Tick
	var total float64
	columns := tickColumns(&t, &total)
	r := csv.NewReader(in)
	header, err := r.Read()
	if err != nil {
		return fmt.Errorf("no header: %w", err)
	}
	at := make([]int, len(columns))
	for i, c := range columns {
		if at[i] = slices.Index(header, c.name); at[i] < 2 {
			return fmt.Errorf("line 1: no column %q: restore the file as replbench wrote it", c.name)
		}
	}
	for {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, _ := r.FieldPos(0)
		v := variants[row[0]]
		if v == nil {
			return fmt.Errorf("line %d: %s does not list %q", line, runFile, row[0])
		}
		t.Warmup = row[1] == "warmup"
		for i, c := range columns {
			if !c.parse(row[at[i]]) {
				return fmt.Errorf("line %d: %s is %q, not a count or an amount", line, c.name, row[at[i]])
			}
		}
		v.Ticks = append(v.Ticks, t)
	}
}

func (c tickColumn) parse(text string) bool {
	v, err := strconv.ParseFloat(text, 64)
	if c.count != nil {
		*c.count = int(v)
	} else {
		*c.value = v
	}
	return err == nil && v >= 0 && v < 1<<53
}
