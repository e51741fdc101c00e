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

// page is what page.html shows. The template escapes all of its text.
type page struct {
	Title           string
	Findings        []finding
	Notes           []results.Note
	Machine, Method []fact
	Sections        []section
}

type section struct {
	Title, Text string
	figures     []figure
	Images      []image
	Tables      []results.Grid
	Details     []results.Grid // folded away
}

type image struct {
	Alt    string
	Source template.URL
}

// mostFigures bounds a page, and the time to draw it.
const mostFigures = 200

// add appends the sections that have something to show.
func (p *page) add(sections ...section) {
	empty := func(g results.Grid) bool { return len(g.Rows) == 0 }
	for _, s := range sections {
		s.Tables, s.Details = slices.DeleteFunc(s.Tables, empty), slices.DeleteFunc(s.Details, empty)
		if len(s.figures)+len(s.Tables)+len(s.Details) > 0 {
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
	taken, total := map[string]bool{}, 0
	for i := range p.Sections {
		s := &p.Sections[i]
		for _, f := range s.figures {
			if total++; total > mostFigures {
				continue
			}
			svg := f.svg()
			stem := filepath.Join(plotDir, fileStem(f.name, taken))
			if err := results.WriteFile(stem+".svg", func(w io.Writer) error { _, err := w.Write(svg); return err }); err != nil {
				return 0, err
			}
			if err := results.WriteFile(stem+".png", f.png); err != nil {
				return 0, err
			}
			s.Images = append(s.Images, image{f.title, template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg))})
		}
	}
	if total > mostFigures {
		p.Notes = append(p.Notes, results.Note{Kind: results.Warning,
			Text: fmt.Sprintf("Only the first %d of %d plots are drawn; `replbench plot --unit` draws fewer. The tables are whole.", mostFigures, total)})
	}
	return len(taken), results.WriteFile(path, func(w io.Writer) error {
		return template.Must(template.New("page").Parse(pageSource)).Execute(w, p)
	})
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
