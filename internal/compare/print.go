package compare

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

// JSON writes every row.
func (r *Result) JSON(w io.Writer) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	return e.Encode(r)
}

// Text writes the comparison for a terminal, with the verdict last.
func (r *Result) Text(w io.Writer) {
	fmt.Fprintf(w, "Old: %s\nNew: %s\n\n", results.Printable(r.Old), results.Printable(r.New))
	for _, g := range r.grids() {
		g.Write(w)
	}
	for _, line := range append(r.remarks(), r.Summary()) {
		fmt.Fprintln(w, results.Printable(line))
	}
}

// Markdown writes the comparison for a pull request, with the verdict first.
func (r *Result) Markdown(w io.Writer) {
	fmt.Fprintf(w, "**%s**\n\n- Old: %s\n- New: %s\n", markdown(r.Summary()), markdown(r.Old), markdown(r.New))
	for _, line := range r.remarks() {
		fmt.Fprintln(w, "-", markdown(line))
	}
	for _, g := range r.grids() {
		fmt.Fprintln(w)
		for i, row := range append([][]string{g.Header}, g.Rows...) {
			for _, cell := range row {
				fmt.Fprint(w, "| ", markdown(cell), " ")
			}
			fmt.Fprintln(w, "|")
			if i == 0 {
				fmt.Fprintln(w, "|---"+strings.Repeat("|--:", len(row)-2)+"|---|")
			}
		}
	}
}

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&#!~$@]|://")

func markdown(text string) string { return markup.ReplaceAllString(results.Printable(text), `\$0`) }

// brief says that there are so many units that only the time is listed in full.
func (r *Result) brief() bool {
	return len(results.GroupBy(r.Rows, func(row Row) string { return row.Unit })) > 4
}

func (r *Result) grids() []results.Grid {
	var grids []results.Grid
	brief := r.brief()
	for _, rows := range results.GroupBy(r.Rows, func(row Row) string { return row.Unit }) {
		title := rows[0].Unit
		if rows[0].direction != results.Neither {
			title += " (" + rows[0].Better + " is better)"
		}
		g := results.Grid{Header: []string{title, "old", "new", "change", "p", "corrected", "n", "verdict"}}
		for _, row := range rows {
			quiet := row.Verdict == Unchanged || row.Verdict == TooFew && (!row.Gates || row.harm() <= r.Threshold)
			if !brief || !quiet || row.Unit == results.Time {
				g.Rows = append(g.Rows, row.cells())
			}
		}
		if len(g.Rows) > 0 {
			grids = append(grids, g)
		}
	}
	return grids
}

func (row *Row) cells() []string {
	change := "from zero"
	if row.Change != nil {
		change = fmt.Sprintf("%+.2f%%", *row.Change*100)
	}
	if x := row.Ratio; x != nil {
		change += fmt.Sprintf(" (%+.1f to %+.1f)", (x.Lo-1)*100, (x.Hi-1)*100)
	}
	p, corrected := fmt.Sprintf("%.3f", row.P), fmt.Sprintf("%.3f", row.Corrected)
	if row.Exact {
		p, corrected = "exact", "-"
	}
	n := fmt.Sprint(row.Old.N)
	if row.New.N != row.Old.N {
		n += fmt.Sprint("+", row.New.N)
	}
	verdict := string(row.Verdict)
	switch row.Verdict {
	case Regression:
		verdict = "REGRESSION"
	case Unchanged:
		verdict = "~"
	}
	return []string{row.Benchmark, row.Old.Show(row.Unit), row.New.Show(row.Unit), change, p, corrected, n, verdict}
}

func (r *Result) remarks() []string {
	var lines []string
	if r.brief() {
		lines = append(lines, "Other units are listed only where they changed; --format json has them all.")
	}
	if slices.ContainsFunc(r.Rows, func(row Row) bool { return row.sparse && row.Gates }) {
		lines = append(lines, "Times other than the tick's mean and stages have one sample a pass, "+
			"so only a change that shows in every pass is caught.")
	}
	for i, names := range [][]string{r.OnlyOld, r.OnlyNew} {
		if len(names) > 0 {
			lines = append(lines, fmt.Sprintf("Only in %s: %s", []string{r.Old, r.New}[i], strings.Join(names, ", ")))
		}
	}
	for _, text := range r.Warnings {
		lines = append(lines, "Warning: "+text)
	}
	for _, text := range r.Lost {
		lines = append(lines, "Not compared: "+text+".")
	}
	for _, c := range r.Causes {
		lines = append(lines, c.sentences()...)
	}
	return lines
}

// Summary is the verdict in a sentence.
func (r *Result) Summary() string {
	gating, count := r.tally()
	tally := fmt.Sprintf("Of %d comparisons, %d worse and %d better by more than %s%%",
		gating, count[Regression], count[Better], results.Number(r.Threshold*100))
	if count[Inconclusive] > 0 {
		tally += fmt.Sprintf("; %d too noisy to judge", count[Inconclusive])
	}
	if count[TooFew] > 0 {
		tally += fmt.Sprintf("; %d with too few samples to judge", count[TooFew])
	}
	switch r.Verdict {
	case Regression:
		return "Regression. " + tally + "."
	case Incomplete:
		return "Incomplete. " + tally + ", but some results were not compared. " + r.ToDecide
	case TooFew:
		return fmt.Sprintf("Too few samples to judge %d of %d comparisons. %s", count[TooFew], gating, r.ToDecide)
	case Inconclusive:
		return "Inconclusive. " + tally + ". " + r.ToDecide
	}
	if slices.ContainsFunc(r.Rows, func(row Row) bool { return row.Verdict == Worse }) {
		tally += ". The rows marked worse only explain the whole time, which held"
	}
	return "No regression. " + tally + "."
}
