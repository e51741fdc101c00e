package viewer

import (
	"bytes"
	"compress/gzip"
	"embed"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"html/template"
	"io"
	"io/fs"
	"runtime"
	"sync"
)

//go:embed page/*.js
var scripts embed.FS

var (
	//go:embed page/page.html
	pageSource string
	//go:embed page/page.css
	pageStyle string
	//go:embed third_party/uplot/uPlot.iife.min.js
	uplotScript string
	//go:embed third_party/uplot/uPlot.min.css
	uplotStyle string
	//go:embed third_party/uplot/LICENSE
	uplotLicence string
)

// index is what the page reads at once. page/data.js describes its members.
type index struct {
	From          uint32        `json:"from"`
	To            uint32        `json:"to"`
	TickRate      float64       `json:"tickRate"`
	Classes       []string      `json:"classes"`
	Objects       []string      `json:"objects"`
	ObjectClasses []int         `json:"objectClasses"`
	Shapes        []shape       `json:"shapes"`
	Connections   []*connection `json:"connections"`
	HasPositions  bool          `json:"hasPositions"`
	HasTruth      bool          `json:"hasTruth"`
}

// pageData is what page.html shows. The template escapes the title, the description and the index,
// which are all that hold a user's text outside the blocks.
type pageData struct {
	Title, Description string
	Truncated          bool
	Index              index
	// Blocks are in base64: one for the truth, and then one for each connection.
	Blocks    []template.HTML
	Style     template.CSS
	ImportMap template.HTML
	Licence   string
}

// Write writes the page as HTML.
func (pg *Page) Write(w io.Writer) error {
	imports, err := importMap()
	if err != nil {
		return err
	}
	return template.Must(template.New("page").Parse(pageSource)).Execute(w, pageData{
		Title:       pg.title,
		Description: pg.capture.Info().Description,
		Truncated:   pg.capture.Truncated(),
		Index:       pg.index(),
		Blocks:      pg.blocks(),
		Style:       template.CSS(uplotStyle + pageStyle),
		ImportMap:   template.HTML(imports),
		Licence:     uplotLicence,
	})
}

func (pg *Page) index() index {
	in := index{
		From:        pg.from,
		To:          pg.to,
		TickRate:    pg.capture.Info().TickRate,
		Shapes:      pg.catalog.shapes,
		Connections: pg.shown(),
		HasTruth:    pg.truth != nil,
	}
	for _, c := range pg.catalog.classes {
		in.Classes = append(in.Classes, c.name)
		in.HasPositions = in.HasPositions || c.position != nil
	}
	for _, o := range pg.catalog.objects {
		in.Objects = append(in.Objects, o.handle.String())
		in.ObjectClasses = append(in.ObjectClasses, o.class)
	}
	return in
}

// blocks packs the truth and the connections, on every core.
func (pg *Page) blocks() []template.HTML {
	makers := []func() [][]byte{pg.truthSections}
	for _, conn := range pg.shown() {
		makers = append(makers, conn.sections)
	}
	blocks := make([]template.HTML, len(makers))
	workers := runtime.GOMAXPROCS(0)
	var group sync.WaitGroup
	for first := range workers {
		group.Go(func() {
			for i := first; i < len(makers); i += workers {
				blocks[i] = template.HTML(base64.StdEncoding.EncodeToString(pack(makers[i]())))
			}
		})
	}
	group.Wait()
	return blocks
}

// pack compresses sections, each after its length as a varint. Writes to a bytes.Buffer do not fail.
func pack(sections [][]byte) []byte {
	var packed bytes.Buffer
	// The default level takes several times as long, for a page that is a tenth smaller.
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	for _, section := range sections {
		_, _ = w.Write(binary.AppendUvarint(nil, uint64(len(section))))
		_, _ = w.Write(section)
	}
	_ = w.Close()
	return packed.Bytes()
}

// importMap returns, as JSON, the address of each script by the name that the others import. The addresses
// hold the scripts themselves, so the page needs no server and the repository needs no bundler.
func importMap() ([]byte, error) {
	address := func(script []byte) string {
		return "data:text/javascript;base64," + base64.StdEncoding.EncodeToString(script)
	}
	imports := map[string]string{"uplot": address([]byte(uplotScript + "\nexport default uPlot;"))}
	files, err := fs.ReadDir(scripts, "page")
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		script, err := scripts.ReadFile("page/" + file.Name())
		if err != nil {
			return nil, err
		}
		imports["#viewer/"+file.Name()] = address(script)
	}
	return json.Marshal(map[string]map[string]string{"imports": imports})
}
