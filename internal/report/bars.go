package report

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/replbench/replbench/internal/results"
)

// bars is a chart of rows. On a logarithmic axis, where the length of a bar
// would mean nothing, it draws dots.
type bars struct {
	axis  axis
	rows  []bar
	rule  float64 // if not zero, a line across the rows at this value
	limit bool    // the rule is a limit, which is drawn over the bars
	dots  bool    // draws dots on a linear axis too, which then need not reach zero
}

type bar struct {
	label string // empty for a further bar under the label before
	style style
	value results.Interval
	text  string    // after the bar; the value if empty
	parts []float64 // shares of the value, in the order of results.Stages
}

const (
	barPitch   vg.Length = 17
	axisHeight vg.Length = 38
	// Labels wider than this go above their bars.
	widestLabel vg.Length = 150
)

var (
	gridLine = draw.LineStyle{Color: faint, Width: 0.6}
	ruleLine = draw.LineStyle{Color: muted, Width: 0.9, Dashes: []vg.Length{3, 3}}
)

// gutter returns the width of the column of labels, or 0 if they go above.
func (b *bars) gutter() (width vg.Length) {
	for _, r := range b.rows {
		width = max(width, body.Width(elide(r.label, body, innerWidth)))
	}
	if width > widestLabel {
		return 0
	}
	return width + 6
}

// offsets returns the distance from the top to the middle of each row.
func (b *bars) offsets() []vg.Length {
	grouped := slices.ContainsFunc(b.rows, func(r bar) bool { return r.label == "" })
	above := b.gutter() == 0
	offsets := make([]vg.Length, len(b.rows))
	y := -barPitch / 2
	for i, r := range b.rows {
		y += barPitch
		if r.label != "" && above {
			y += lineHeight + 4
		} else if r.label != "" && grouped && i > 0 {
			y += 7
		}
		offsets[i] = y
	}
	return offsets
}

func (b *bars) height() vg.Length { return slices.Max(append(b.offsets(), 0)) + barPitch + axisHeight }

func (b *bars) text(r bar) string {
	if r.text != "" {
		return r.text
	}
	return results.Show(r.value.Center, b.axis.unit)
}

func (b *bars) draw(c draw.Canvas) {
	var values []float64
	var textWidth vg.Length
	for _, r := range b.rows {
		values, textWidth = append(values, r.value.Lo, r.value.Hi), max(textWidth, small.Width(b.text(r)))
	}
	if b.rule != 0 {
		values = append(values, b.rule)
	}
	s := b.axis.fit(values)
	gutter := b.gutter()
	// Long names and values leave the axis short. The library also keeps room for its outer labels.
	s.ticks = s.spaced(s.ticks, innerWidth-gutter-textWidth-30)
	p := plot.New()
	p.BackgroundColor = nil
	s.apply(&p.X)
	p.HideY()
	p.Y.Min, p.Y.Max, p.Y.Padding = 0, 1, 0
	c = draw.Crop(c, gutter, -textWidth, 0, 0)
	p.Draw(c)
	area := p.DataCanvas(c)
	x := func(v float64) vg.Length { return area.X(s.at(v)) }
	for _, t := range s.ticks {
		area.StrokeLine2(gridLine, x(t.Value), area.Min.Y, x(t.Value), c.Max.Y)
	}
	if b.rule != 0 {
		area.StrokeLine2(ruleLine, x(b.rule), area.Min.Y, x(b.rule), c.Max.Y)
	}
	right := body
	right.XAlign = draw.XRight
	for i, offset := range b.offsets() {
		r, y := b.rows[i], c.Max.Y-offset
		if label := elide(r.label, body, innerWidth-8); gutter == 0 {
			fillRect(&area, color.White, area.Min.X-1, y+8, area.Min.X+body.Width(label), y+lineHeight+8)
			area.FillText(body, vg.Point{X: area.Min.X, Y: y + lineHeight + 1}, label)
		} else {
			area.FillText(right, vg.Point{X: area.Min.X - 6, Y: y}, label)
		}
		r.draw(&area, x, y, s.log || b.dots)
		end := vg.Point{X: x(math.Max(r.value.Hi, 0)) + 6, Y: y}
		if b.limit {
			// No bar and no text may hide a limit.
			area.StrokeLine2(ruleLine, x(b.rule), y-barPitch/2, x(b.rule), y+barPitch/2)
			if end.X-2 < x(b.rule) && x(b.rule) < end.X+small.Width(b.text(r))+2 {
				end.X = x(b.rule) + 4
			}
		}
		// The text is cleared of the lines behind it.
		fillRect(&area, color.White, end.X-1, y-6, end.X+small.Width(b.text(r))+1, y+6)
		area.FillText(small, end, b.text(r))
	}
}

func (r bar) draw(c *draw.Canvas, x func(float64) vg.Length, y vg.Length, dot bool) {
	const half = 6
	switch {
	case dot:
		c.DrawGlyphNoClip(r.style.glyph(), vg.Point{X: x(r.value.Center), Y: y})
	case r.parts != nil:
		from := 0.0
		for i, share := range r.parts {
			to := from + share*r.value.Center
			fillRect(c, stageColors[i], x(from), y-half, x(to), y+half)
			from = to
		}
	default:
		fillRect(c, r.style.fill(), x(0), y-half, x(r.value.Center), y+half)
	}
	line := draw.LineStyle{Color: black, Width: 0.8}
	whisker(c, line, vg.Point{X: x(r.value.Lo), Y: y}, vg.Point{X: x(r.value.Hi), Y: y})
}

// whisker draws a level or upright interval with a cap at each end.
func whisker(c *draw.Canvas, sty draw.LineStyle, from, to vg.Point) {
	if from == to {
		return
	}
	half := vg.Point{Y: 2.5}
	if from.X == to.X {
		half = vg.Point{X: 2.5}
	}
	c.StrokeLines(sty, []vg.Point{from, to}, []vg.Point{from.Sub(half), from.Add(half)},
		[]vg.Point{to.Sub(half), to.Add(half)})
}
