package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

// Drawn is what [Plot] made.
type Drawn struct {
	Page  string // the path of plots.html
	Plots int
	Notes []results.Note
}

// Plot draws any Go benchmark files, in the given units or, with none, in all that
// they have. It puts each plot in dir as SVG and PNG, with plots.html to show them
// all. An empty dir stands for a new folder under results/.
func Plot(dir string, files []*results.File, units []string) (Drawn, error) {
	p, err := filesPage(files, units)
	if err == nil && dir == "" {
		dir, err = results.NewDir("results")
	}
	if err != nil {
		return Drawn{}, err
	}
	path := filepath.Join(dir, "plots.html")
	plots, err := p.write(path, dir)
	return Drawn{path, plots, p.Notes}, err
}

func filesPage(files []*results.File, units []string) (*page, error) {
	entries := fileEntries(files)
	have := unitsOf(entries)
	chosen := slices.Clone(units)
	for i, unit := range chosen {
		if chosen[i] = results.TidyUnit(unit); !slices.Contains(have, chosen[i]) {
			return nil, fmt.Errorf("no benchmark has the unit %q; there are %s",
				unit, results.Printable(strings.Join(have, ", ")))
		}
	}
	var kernels []entry
	others := entries
	if len(chosen) == 0 {
		kernels, others = partition(entries, isKernel)
		chosen = have
	}
	subject := strings.Join(results.ShortNames(fileNames(files)), ", ")
	p := &page{Title: subject}
	p.add(kernelSection(kernels), section{
		Title:   "Plots",
		figures: generalFigures(subject, others, chosen),
		Text:    "A unit that is zero everywhere has no plot.",
	},
		section{Title: "Values", Tables: []results.Grid{valueTable("", entries, chosen)}})
	for _, f := range files {
		config := f.Benchmarks[0].Config
		p.Machine = append(p.Machine,
			known(fact{
				f.Name, sentence(" ", config.Get("cpu"), sentence("/", config.Get("goos"), config.Get("goarch"))),
			})...)
	}
	if slices.ContainsFunc(files, (*results.File).Synthetic) {
		p.Notes = append(p.Notes, results.Note{
			Kind: results.Synthetic,
			Text: "Synthetic data, not a recording of a real game.",
		})
		p.Subtitle = "synthetic data"
		for _, s := range p.Sections {
			for i := range s.figures {
				s.figures[i].remark += " Synthetic workload."
			}
		}
	}
	for _, text := range results.Cautions(files...) {
		p.Notes = append(p.Notes, results.Note{Kind: results.Warning, Text: text})
	}
	if slices.ContainsFunc(entries, func(e entry) bool {
		_, rival := fixed["engine"][e.labels.Get("engine")]
		return rival
	}) {
		p.Notes = append(p.Notes, results.Note{Kind: results.Designs, Text: results.DesignsNote})
	}
	return p, nil
}

func fileNames(files []*results.File) []string {
	names := make([]string, len(files))
	for i, f := range files {
		names[i] = f.Name
	}
	return names
}

// fileEntries labels entries with their file if any name is in more than one.
func fileEntries(files []*results.File) []entry {
	var entries []entry
	for i, name := range results.ShortNames(fileNames(files)) {
		for _, e := range entriesOf(files[i].Benchmarks) {
			e.labels = append(e.labels, results.Label{Key: fileKey, Value: name})
			entries = append(entries, e)
		}
	}
	if len(results.GroupBy(entries, entry.name)) == len(entries) {
		for i, e := range entries {
			entries[i].labels = e.labels.Without(fileKey)
		}
	}
	return entries
}
