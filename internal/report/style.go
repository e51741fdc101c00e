package report

import (
	"image/color"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/replbench/replbench/internal/results"
)

func rgb(hex uint32) color.NRGBA {
	return color.NRGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 255}
}

// Okabe and Ito's palette for colour-blind readers, with three of Paul Tol's
// colours in place of its yellow, which is too faint for a line.
var (
	blue, orange, green, vermilion = rgb(0x0072b2), rgb(0xe69f00), rgb(0x009e73), rgb(0xd55e00)
	sky, pink, grey, black         = rgb(0x56b4e9), rgb(0xcc79a7), rgb(0x8a8a8a), rgb(0x222222)
	wine, indigo, olive            = rgb(0x882255), rgb(0x332288), rgb(0x999933)
	faint, muted                   = rgb(0xe4e4e4), rgb(0x555555)

	palette = []color.NRGBA{blue, orange, green, vermilion, sky, pink, grey, black, wine, indigo, olive}
	// stageColors follows results.Stages.
	stageColors = []color.NRGBA{blue, sky, green, orange, vermilion, pink, grey}
	shapes      = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.RingGlyph{}, draw.SquareGlyph{}, draw.TriangleGlyph{}, draw.CrossGlyph{}}
	dashes      = [][]vg.Length{nil, {5, 3}, {1.5, 2.5}, {7, 2, 1.5, 2}}
)

// fixed gives a variant the same colour in every plot of every report.
var fixed = map[string]map[string]color.NRGBA{
	"engine":   {"legacy": vermilion, "graph": orange, "snapshot": pink, "colyseus": wine, "colyseus-nogrid": olive},
	"priority": {"flat": grey, "sphere": blue, "view": orange, "error": green},
	"kernels":  {"scalar": grey, "avx2": sky, "avx512": blue, "neon": green, "clang": black},
}

// style tells a series from the others by more than its colour.
type style struct {
	color color.NRGBA
	// repeat counts the earlier series of the plot with this colour.
	repeat int
}

func (s style) line() draw.LineStyle {
	return draw.LineStyle{Color: s.color, Width: 1.6, Dashes: dashes[s.repeat%len(dashes)]}
}

func (s style) glyph() draw.GlyphStyle {
	i := max(slices.Index(palette, s.color), 0)%3 + 3*s.repeat
	return draw.GlyphStyle{Color: s.color, Radius: 3.2, Shape: shapes[i%len(shapes)]}
}

// fill is paler for each repeat.
func (s style) fill() color.Color {
	c := s.color
	c.A = []uint8{255, 150, 90, 200}[s.repeat%4]
	return c
}

// styles returns a style for each set of labels. Where the series differ in
// engine, priority or kernels, that sets the colour. Otherwise the file or the
// first label that varies does, and further labels change dashes and markers.
func styles(sets []results.Labels) []style {
	varying := results.Varying(sets)
	byFile := slices.Contains(varying, fileKey)
	byName := len(varying) == 0 || slices.ContainsFunc(varying, func(key string) bool { return fixed[key] != nil })
	out := make([]style, len(sets))
	used := map[color.NRGBA]int{}
	free := slices.Clone(palette) // never empty: fixed leaves indigo
	for _, l := range sets {
		if c, ok := fixedColor(l, varying); ok && byName {
			free = slices.DeleteFunc(free, func(p color.NRGBA) bool { return p == c })
		}
	}
	var others []string
	for i, l := range sets {
		c, ok := fixedColor(l, varying)
		if !ok || !byName {
			key := l.Only("engine", "priority", "kernels").String()
			if byFile && !byName {
				key = l.Get(fileKey)
			} else if !byName {
				key = l.Get(varying[0])
			}
			if !slices.Contains(others, key) {
				others = append(others, key)
			}
			c = free[slices.Index(others, key)%len(free)]
		}
		out[i] = style{c, used[c]}
		used[c]++
	}
	return out
}

func fixedColor(l results.Labels, varying []string) (color.NRGBA, bool) {
	if c, ok := fixed["engine"][l.Get("engine")]; ok {
		return c, true
	}
	key := "kernels"
	if slices.Contains(varying, "priority") {
		key = "priority"
	}
	c, ok := fixed[key][l.Get(key)]
	return c, ok
}

// Sizes are in points. A figure is narrow, so that its text can still be read
// when a phone scales it down.
const (
	figureWidth vg.Length = 430
	margin      vg.Length = 10
	textSize    vg.Length = 11
	lineHeight  vg.Length = 14
)

func textStyle(size vg.Length, c color.Color) text.Style {
	return text.Style{Color: c, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler, YAlign: draw.YCenter}
}

var body, small, heading = textStyle(textSize, black), textStyle(10, muted), textStyle(13, black)

// elide shortens s to the width by cutting out its middle, since names tend to
// differ at their ends.
func elide(s string, sty text.Style, width vg.Length) string {
	r := []rune(results.Printable(s))
	if len(r) <= 200 && sty.Width(string(r)) <= width {
		return string(r)
	}
	for n := min(len(r)/2, 100); ; n-- {
		if short := string(r[:n]) + "…" + string(r[len(r)-n:]); n == 0 || sty.Width(short) <= width {
			return short
		}
	}
}

// wrap breaks s into lines of the width.
func wrap(s string, sty text.Style, width vg.Length) []string {
	var lines []string
	for _, word := range strings.Fields(results.Printable(s)) {
		if last := len(lines) - 1; last >= 0 && sty.Width(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, elide(word, sty, width))
		}
	}
	return lines
}
