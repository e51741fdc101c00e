package report

import (
	"bytes"
	"image/color"
	"io"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/replbench/replbench/internal/results"
)

// figure is one picture: a title, a remark, a legend and a chart. It stands on
// its own, since it is also a file that people paste elsewhere.
type figure struct {
	kind   string // what it shows, by which the page picks the one that leads; it may be empty
	name   string // of the file, before it is made safe and unique
	title  string
	remark string // how to read it, and what qualifies it
	legend []key
	chart  chart
}

// The kinds of figure that can lead a page.
const (
	stagesFigure       = "stages"
	ratiosFigure       = "speed-up"
	gainsFigure        = "gains"
	errorByClassFigure = results.Error + " by class"
	errorByRangeFigure = results.ErrorP95 + " by class and distance"
	timeCurveFigure    = "curve of " + results.Time
	errorCurveFigure   = "curve of " + results.Error
	breakingFigure     = "the limit that breaks"
	failedFigure       = "a requirement that fails"
	peersFigure        = "peers"
)

type chart interface {
	height() vg.Length
	draw(c draw.Canvas)
}

// key is one entry of a legend.
type key struct {
	label        string
	style        style
	line, marker bool // with neither, a swatch
}

const (
	innerWidth = figureWidth - 2*margin
	keyWidth   = 22
)

// head lays out all but the chart from the top down, draws it if c is not nil,
// and returns its height.
func (f *figure) head(c *draw.Canvas) vg.Length {
	y := margin
	paragraph := func(s string, sty text.Style) {
		for _, line := range wrap(s, sty, innerWidth) {
			if c != nil {
				c.FillText(sty, vg.Point{X: margin, Y: c.Max.Y - y - sty.Font.Size/2}, line)
			}
			y += sty.Font.Size + 3
		}
	}
	paragraph(f.title, heading)
	paragraph(f.remark, small)
	x := figureWidth
	y += 4
	for _, k := range f.legend {
		label := elide(k.label, body, innerWidth-keyWidth)
		width := keyWidth + body.Width(label)
		if x+width > figureWidth-margin {
			x, y = margin, y+lineHeight+1
		}
		if c != nil {
			at := vg.Point{X: x, Y: c.Max.Y - y + lineHeight/2}
			k.draw(c, at)
			c.FillText(body, vg.Point{X: x + keyWidth, Y: at.Y}, label)
		}
		x += width + 12
	}
	return y + 6
}

func (k key) draw(c *draw.Canvas, at vg.Point) {
	if k.line {
		c.StrokeLine2(k.style.line(), at.X, at.Y, at.X+keyWidth-4, at.Y)
	}
	if k.marker {
		c.DrawGlyphNoClip(k.style.glyph(), vg.Point{X: at.X + keyWidth/2 - 2, Y: at.Y})
	}
	if !k.line && !k.marker {
		fillRect(c, k.style.fill(), at.X+6, at.Y-5, at.X+keyWidth-4, at.Y+5)
	}
}

func fillRect(c *draw.Canvas, fill color.Color, x0, y0, x1, y1 vg.Length) {
	c.FillPolygon(fill, []vg.Point{{X: x0, Y: y0}, {X: x1, Y: y0}, {X: x1, Y: y1}, {X: x0, Y: y1}})
}

func (f *figure) height() vg.Length { return f.head(nil) + f.chart.height() + margin }

func (f *figure) draw(target vg.CanvasSizer) {
	c := draw.New(target)
	fillRect(&c, color.White, c.Min.X, c.Min.Y, c.Max.X, c.Max.Y)
	f.chart.draw(draw.Crop(c, margin, -margin, margin, -f.head(&c)))
}

func (f *figure) svg() []byte {
	c := vgsvg.New(figureWidth, f.height())
	f.draw(c)
	var out bytes.Buffer
	_, _ = c.WriteTo(&out) // a Buffer does not fail
	// Arial and Helvetica have the widths of Liberation Sans, which laid the text
	// out, so the file need not carry half a megabyte of font.
	return bytes.ReplaceAll(out.Bytes(), []byte(`style="font-family:Liberation Sans;`),
		[]byte(`style="font-family:Liberation Sans,Arial,Helvetica,sans-serif;`))
}

func (f *figure) png(w io.Writer) error {
	c := vgimg.NewWith(vgimg.UseWH(figureWidth, f.height()), vgimg.UseDPI(160))
	f.draw(c)
	_, err := vgimg.PngCanvas{Canvas: c}.WriteTo(w)
	return err
}
