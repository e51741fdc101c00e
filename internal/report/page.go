package report

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

//go:embed page.html
var pageSource string

//go:embed page.css
var pageStyle string

//go:embed cards.css
var cardStyle string

// page is what page.html shows. The template escapes all of its text.
type page struct {
	Title, Subtitle string

	// These make the first screen.
	Verdict  *verdict
	Findings []finding
	Gauges   []gauge
	Lead     section // It holds one figure at most.

	// FurtherFindings are those for which the first screen has no room.
	FurtherFindings []finding
	Sections        []section
	Notes           []results.Note
	Machine, Method []fact
}

type section struct {
	Title, Text string
	figures     []figure
	Images      []image
	Tables      []results.Grid
	Details     []results.Grid // folded away
}

// ID is the section's name in a link.
func (s section) ID() string { return notInFileName.ReplaceAllString(strings.ToLower(s.Title), "-") }

func (s section) empty() bool { return len(s.figures)+len(s.Tables)+len(s.Details) == 0 }

type image struct {
	Alt    string
	Source template.URL
}

// leadFindings is how many findings the first screen holds.
const leadFindings = 2

func (p *page) setFindings(all []finding) {
	p.Findings = all[:min(len(all), leadFindings)]
	p.FurtherFindings = all[len(p.Findings):]
}

// The kinds of note that come before the finding, and those that come right after the first screen.
var (
	alarmKinds   = []results.NoteKind{results.NothingSeen, results.FailedCell}
	warningKinds = []results.NoteKind{results.Warning, results.UnequalWork}
)

// Alarms returns the notes that say that figures are missing or mean nothing.
func (p *page) Alarms() []results.Note {
	return slices.DeleteFunc(slices.Clone(p.Notes), func(n results.Note) bool {
		return !slices.Contains(alarmKinds, n.Kind)
	})
}

// Warnings returns the notes that put a figure in doubt.
func (p *page) Warnings() []results.Note {
	return slices.DeleteFunc(slices.Clone(p.Notes), func(n results.Note) bool {
		return !slices.Contains(warningKinds, n.Kind)
	})
}

// Remarks returns the other notes, which come after the sections.
func (p *page) Remarks() []results.Note {
	return slices.DeleteFunc(slices.Clone(p.Notes), func(n results.Note) bool {
		return slices.Contains(alarmKinds, n.Kind) || slices.Contains(warningKinds, n.Kind)
	})
}

// pickLead moves to the first screen the first figure of the first of some kinds that the page has.
func (p *page) pickLead(kinds []string) {
	for _, kind := range kinds {
		for i := range p.Sections {
			s := &p.Sections[i]
			at := slices.IndexFunc(s.figures, func(f figure) bool { return f.kind == kind })
			if at < 0 {
				continue
			}
			p.Lead.figures = []figure{s.figures[at]}
			s.figures = slices.Delete(s.figures, at, at+1)
			p.Sections = slices.DeleteFunc(p.Sections, section.empty)
			return
		}
	}
}

// mostFigures bounds a page, and the time to draw it.
const mostFigures = 200

// add appends the sections that have something to show.
func (p *page) add(sections ...section) {
	empty := func(g results.Grid) bool { return len(g.Rows) == 0 }
	for _, s := range sections {
		s.Tables, s.Details = slices.DeleteFunc(s.Tables, empty), slices.DeleteFunc(s.Details, empty)
		if !s.empty() {
			p.Sections = append(p.Sections, s)
		}
	}
}

// write puts the figures in plotDir and then the page at path, and returns how
// many figures it drew.
func (p *page) write(path, plotDir string) (int, error) {
	if err := os.MkdirAll(plotDir, 0o777); err != nil {
		return 0, err
	}
	taken := map[string]bool{}
	total := 0
	sections := []*section{&p.Lead}
	for i := range p.Sections {
		sections = append(sections, &p.Sections[i])
	}
	for _, s := range sections {
		for _, f := range s.figures {
			total++
			if total > mostFigures {
				continue
			}
			saved, err := f.save(filepath.Join(plotDir, fileStem(f.name, taken)))
			if err != nil {
				return 0, err
			}
			s.Images = append(s.Images, saved)
		}
	}
	if total > mostFigures {
		text := fmt.Sprintf("Only the first %d of %d plots are drawn; `replbench plot --unit` draws fewer. "+
			"The tables are whole.", mostFigures, total)
		p.Notes = append(p.Notes, results.Note{Kind: results.Warning, Text: text})
	}
	return len(taken), results.WriteFile(path, p.html)
}

func (p *page) html(w io.Writer) error {
	functions := template.FuncMap{
		"layOut": layOut,
		"style":  func() template.CSS { return template.CSS(pageStyle) },
		"cards":  func() template.CSS { return template.CSS(cardStyle) },
	}
	return template.Must(template.New("page").Funcs(functions).Parse(pageSource)).Execute(w, p)
}

// save writes the figure as stem.svg and stem.png, and returns it as a page embeds it.
func (f *figure) save(stem string) (image, error) {
	svg := f.svg()
	err := results.WriteFile(stem+".svg", func(w io.Writer) error {
		_, err := w.Write(svg)
		return err
	})
	if err != nil {
		return image{}, err
	}
	source := template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg))
	return image{Alt: sentence(". ", f.title, f.remark), Source: source}, results.WriteFile(stem+".png", f.png)
}

var notInFileName = regexp.MustCompile(`[^a-z0-9]+`)

// fileStem makes a name that is safe on any file system and not yet taken.
func fileStem(name string, taken map[string]bool) string {
	name = notInFileName.ReplaceAllString(strings.ToLower(name), "-")
	name = strings.Trim(name[:min(len(name), 100)], "-")
	if name == "" {
		name = "plot"
	}
	stem := name
	for n := 2; taken[stem]; n++ {
		stem = fmt.Sprintf("%s-%d", name, n)
	}
	taken[stem] = true
	return stem
}
