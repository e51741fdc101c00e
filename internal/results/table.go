package results

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// Grid is a table of text, for a terminal or a page.
type Grid struct {
	Title  string
	Header []string
	Rows   [][]string
}

// Write prints the grid in aligned columns, with a blank line after it. An empty
// grid prints nothing.
func (g Grid) Write(out io.Writer) {
	if len(g.Rows) == 0 {
		return
	}
	if g.Title != "" {
		fmt.Fprintln(out, Printable(g.Title))
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{g.Header}, g.Rows...) {
		for _, cell := range row {
			fmt.Fprint(w, Printable(cell), "\t")
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // a Builder does not fail
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(out, strings.TrimRight(line, " \n"))
	}
	fmt.Fprintln(out)
}

// Table prints the short form of an analyzed run: each variant's time, bytes,
// work and quality, the gain of each stage, joining, the verdicts,
// the error of each class, the requirements and the notes.
func (r *Run) Table(w io.Writer) {
	for _, g := range []Grid{r.Summary(), r.Gains(), r.KernelGains(), r.Joining(), r.VerdictGrid()} {
		g.Write(w)
	}
	r.ErrorByClass().Write(w)
	r.Requirements().Write(w)
	for _, workload := range r.Workloads {
		// The size of a trace shows at a glance whether its units were read as they were meant.
		if !workload.Synthetic && workload.Description != "" {
			fmt.Fprintf(w, "Workload %s: %s\n", Printable(workload.Name), Printable(workload.Description))
		}
	}
	PrintNotes(w, r.Notes)
}

// PrintNotes prints each note on a line.
func PrintNotes(w io.Writer, notes []Note) {
	for _, n := range notes {
		// Capitals, so that pasting this into a benchmark file adds no configuration.
		prefix := "Note:"
		if n.Kind == Warning || n.Kind == NothingSeen || n.Kind == FailedCell {
			prefix = "Warning:"
		}
		fmt.Fprintln(w, prefix, Printable(n.Text))
	}
}

// Namer returns a function that names a variant by the labels that vary in the run.
func (r *Run) Namer() func(Labels) string {
	sets := make([]Labels, len(r.Variants))
	for i, v := range r.Variants {
		sets[i] = v.Labels
	}
	keys := Varying(sets)
	return func(l Labels) string {
		if own := l.Only(keys...); len(own) > 0 {
			return own.Short()
		}
		return l.Short()
	}
}

// shared returns the labels that every variant has.
func (r *Run) shared() Labels {
	var sets []Labels
	for _, v := range r.Variants {
		sets = append(sets, v.Labels)
	}
	if len(sets) == 0 {
		return nil
	}
	return sets[0].Without(Varying(sets)...)
}

// Summary is the steady tick of each variant, with its work and quality.
func (r *Run) Summary() Grid {
	g := Grid{
		Title: strings.TrimSuffix("Steady tick: "+slices.Concat(r.shared(), r.Settings).Short(), ": "),
		Header: []string{
			"", "time", "p99", "speed-up", "allocs", "heap", "payload/client", "changes", "updates", "relevant",
			"p99 stale", "error", "missing", "loss",
		},
	}
	units := []string{Allocs, Heap, Payload, Changes, Updates, Relevant, Stale, Error, Missing, Loss}
	// Transports differ in what they add to the payload.
	if slices.ContainsFunc(r.Variants, func(v Variant) bool { return v.Labels.Get("transport") != "" }) {
		units = slices.Insert(units, slices.Index(units, Changes), Wire)
		g.Header = slices.Insert(g.Header, slices.Index(g.Header, "changes"), "wire/client")
	}
	name := r.Namer()
	for _, v := range slices.Concat(r.Groups()...) {
		if len(v.Steady) > 0 {
			row := append([]string{name(v.Labels)}, cells(v.Steady, Time, P99)...)
			row = append(row, r.speedupCell(v))
			g.Rows = append(g.Rows, append(row, cells(v.Steady, units...)...))
		}
	}
	return g
}

func (r *Run) speedupCell(v *Variant) string {
	name := v.Labels.String()
	ratio, ok := r.Speedup(v, Time)
	switch {
	case ok && ratio.Speedup.N < 2:
		return ratio.Speedup.Times() + " (no interval)"
	case ok:
		return ratio.Speedup.Times()
	case v.Unequal != "":
		return "unequal work"
	case slices.ContainsFunc(r.Ratios, func(x Ratio) bool { return x.Base == name }):
		return "baseline"
	}
	return "-"
}

func cells(samples []Sample, units ...string) []string {
	row := make([]string, len(units))
	for i, unit := range units {
		row[i] = Show(Median(Values(samples, unit)).Center, unit)
	}
	return row
}

// KernelStages are the stages whose inner loops are kernels.
var KernelStages = []string{"filter", "quantize", "prioritize", "serialize"}

// Gains sets the speed-up of the stages that call kernels beside the whole
// tick's, for the variants that differ from their baseline only in kernels.
func (r *Run) Gains() Grid {
	g := Grid{
		Title:  "Speed-up of the stages that call kernels",
		Header: slices.Concat([]string{""}, KernelStages, []string{"whole tick"}),
	}
	name := r.Namer()
	for _, group := range r.Groups() {
		for _, v := range group[1:] {
			whole, ok := r.Speedup(v, Time)
			if !ok || !r.OnlyKernelsDiffer(v) {
				continue
			}
			row := []string{name(v.Labels)}
			for _, stage := range KernelStages {
				cell := "-"
				if ratio, ok := r.Speedup(v, StageUnit(stage)); ok {
					cell = ratio.Speedup.Times()
				}
				row = append(row, cell)
			}
			g.Rows = append(g.Rows, append(row, whole.Speedup.Times()))
		}
	}
	return g
}

// Joining is the ticks before the steady state.
func (r *Run) Joining() Grid {
	g := Grid{
		Title:  "Joining",
		Header: []string{"", "ticks", "time", "max", "payload/client", "updates", "p99 stale", "missing"},
	}
	name := r.Namer()
	for _, v := range slices.Concat(r.Groups()...) {
		if len(v.Join) > 0 {
			row := []string{name(v.Labels), fmt.Sprint(v.Join[0].Iters)}
			g.Rows = append(g.Rows, append(row, cells(v.Join, Time, Max, Payload, Updates, Stale, Missing)...))
		}
	}
	return g
}

// VerdictGrid is the verdicts on bytes and quality. With one seed there are none.
func (r *Run) VerdictGrid() Grid {
	g := Grid{
		Title:  "Bytes and quality, paired by seed (what is the same within 1% is left out)",
		Header: []string{"", "against", "unit", "baseline", "difference", "better on", "verdict"},
	}
	name := r.Namer()
	short := func(labels string) string {
		_, l, _ := ParseName(tickPrefix + labels)
		return name(l)
	}
	for _, v := range r.Verdicts {
		if d := v.Difference; v.Seeds > 1 && v.Outcome != "same" {
			g.Rows = append(g.Rows, []string{short(v.Variant), short(v.Base), v.Unit, Number(v.BaseMean),
				fmt.Sprintf("%s (%s to %s)", Number(d.Center), Number(d.Lo), Number(d.Hi)),
				fmt.Sprintf("%d of %d seeds", v.Wins, v.Seeds), v.Outcome})
		}
	}
	return g
}
