package report

import (
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/replbench/replbench/internal/results"
)

// lines is a chart of series over two axes.
type lines struct {
	x, y   axis
	series []series
	// Each is a line across the chart. The legend names it, since a series could run over a label beside it.
	level, upright *rule
}

type series struct {
	key
	points []point
	end    string // written beside the last point
}

type point struct{ x, y results.Interval }

type rule struct {
	at    float64
	label string
}

var (
	levelStyle   = style{color: muted, repeat: 1}
	uprightStyle = style{color: muted, repeat: 2}
)

func exactly(v float64) results.Interval { return results.Interval{Center: v, Lo: v, Hi: v, N: 1} }

func (l *lines) legend() []key {
	var keys []key
	for _, s := range l.series {
		if s.label != "" {
			keys = append(keys, s.key)
		}
	}
	if l.level != nil {
		keys = append(keys, key{label: l.level.label, style: levelStyle, line: true})
	}
	if l.upright != nil {
		keys = append(keys, key{label: l.upright.label, style: uprightStyle, line: true})
	}
	return keys
}

func (l *lines) height() vg.Length { return 240 }

func (l *lines) draw(c draw.Canvas) {
	var xs, ys []float64
	for _, s := range l.series {
		for _, p := range s.points {
			xs, ys = append(xs, p.x.Lo, p.x.Hi), append(ys, p.y.Lo, p.y.Hi)
		}
	}
	if l.level != nil {
		ys = append(ys, l.level.at)
	}
	if l.upright != nil {
		xs = append(xs, l.upright.at)
	}
	area, at := frame(c, l.x.fit(xs), l.y.fit(ys))
	if l.level != nil {
		y := at(xs[0], l.level.at).Y
		area.StrokeLine2(levelStyle.line(), area.Min.X, y, area.Max.X, y)
	}
	if l.upright != nil {
		x := at(l.upright.at, ys[0]).X
		area.StrokeLine2(uprightStyle.line(), x, area.Min.Y, x, area.Max.Y)
	}
	for _, s := range l.series {
		s.plot(&area, at)
	}
}

// frame draws the axes and the grid, and returns the area within them and the
// place of a pair of values.
func frame(c draw.Canvas, x, y scale) (draw.Canvas, func(x, y float64) vg.Point) {
	p := plot.New()
	p.BackgroundColor = nil
	p.Add(&plotter.Grid{Vertical: gridLine, Horizontal: gridLine})
	// The library would shorten the plot by the length of this label.
	upright := body
	upright.Rotation, upright.XAlign = math.Pi/2, draw.XCenter
	c.FillText(upright, vg.Point{X: c.Min.X + 4, Y: c.Center().Y + 10}, elide(y.label, body, c.Size().Y-10))
	c, y.label = draw.Crop(c, lineHeight+2, 0, 0, 0), ""
	x.apply(&p.X)
	y.apply(&p.Y)
	p.Draw(c)
	area := p.DataCanvas(c)
	return area, func(u, v float64) vg.Point { return vg.Point{X: area.X(x.at(u)), Y: area.Y(y.at(v))} }
}

func (s series) plot(c *draw.Canvas, at func(x, y float64) vg.Point) {
	path := make([]vg.Point, len(s.points))
	thin := draw.LineStyle{Color: s.style.color, Width: 0.8}
	for i, p := range s.points {
		path[i] = at(p.x.Center, p.y.Center)
		whisker(c, thin, at(p.x.Lo, p.y.Center), at(p.x.Hi, p.y.Center))
		whisker(c, thin, at(p.x.Center, p.y.Lo), at(p.x.Center, p.y.Hi))
	}
	if s.line {
		c.StrokeLines(s.style.line(), path)
	}
	if s.end != "" {
		at, sty := path[len(path)-1].Add(vg.Point{X: 5, Y: 9}), small
		if at.X > c.Center().X {
			at.X, sty.XAlign = at.X-10, draw.XRight
		}
		c.FillText(sty, at, elide(s.end, small, 70))
	}
	if s.marker || len(path) == 1 {
		for _, p := range path {
			c.DrawGlyphNoClip(s.style.glyph(), p)
		}
	}
}
