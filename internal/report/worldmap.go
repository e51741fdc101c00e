package report

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/replbench/replbench/internal/results"
)

// atlas is a square of the world from above.
type atlas struct {
	world  results.WorldMap
	center results.Point
	radius float64 // metres from the center to an edge
	dot    vg.Length
}

// mapFigures draws the whole world and, if the scope is a small part of it, the scope close up.
func mapFigures(m results.WorldMap) []figure {
	// The commonest class goes underneath.
	m.Classes = slices.Clone(m.Classes)
	slices.SortStableFunc(m.Classes, func(a, b results.MapClass) int { return len(b.Inside) - len(a.Inside) })
	lo, hi := m.Viewer, m.Viewer
	var distances []float64
	var legend []key
	for i, c := range m.Classes {
		for _, p := range slices.Concat(c.Inside, c.Outside) {
			lo = results.Point{min(lo[0], p[0]), min(lo[1], p[1])}
			hi = results.Point{max(hi[0], p[0]), max(hi[1], p[1])}
		}
		for _, p := range c.Inside {
			distances = append(distances, math.Hypot(float64(p[0]-m.Viewer[0]), float64(p[1]-m.Viewer[1])))
		}
		if len(c.Inside) > 0 {
			legend = append(legend, key{label: fmt.Sprintf("%s %d", c.Name, len(c.Inside)), style: classStyle(i)})
		}
	}
	whole := &atlas{
		m, results.Point{(lo[0] + hi[0]) / 2, (lo[1] + hi[1]) / 2},
		max(float64(max(hi[0]-lo[0], hi[1]-lo[1]))/2, 1), 0.8,
	}
	if len(distances) < 200 {
		whole.dot = 2
	}
	remark := fmt.Sprintf("Tick %d. The cross is the client's view, and colour marks the %d objects in its scope. "+
		"Pale dots are a sample of the rest.", m.Tick, len(distances))
	titled := func(name, title string, a *atlas) figure {
		return figure{
			name:   name + "-" + m.Workload,
			title:  m.Workload + ": " + title,
			remark: remark,
			legend: legend,
			chart:  a,
		}
	}
	figures := []figure{titled("map", "the world and one client's scope", whole)}
	if slices.Sort(distances); len(distances) > 0 {
		if near := distances[len(distances)*99/100] * 1.25; near > 0 && near < whole.radius/2 {
			figures = append(figures, titled("scope", "the scope, close up", &atlas{m, m.Viewer, near, 1.4}))
		}
	}
	return figures
}

func classStyle(i int) style {
	colors := []color.NRGBA{sky, orange, green, vermilion, indigo, pink, wine, olive, blue, black}
	return style{color: colors[i%len(colors)]}
}

func (a *atlas) height() vg.Length { return innerWidth - 12 }

func (a *atlas) draw(c draw.Canvas) {
	fit := func(i int, label string) scale {
		mid := float64(a.center[i])
		return axis{label: label, unit: "m", tight: true}.fit([]float64{mid - a.radius, mid + a.radius})
	}
	area, at := frame(c, fit(0, "x"), fit(1, "y"))
	// One path a colour keeps the SVG small.
	dots := func(points []results.Point, fill color.Color, r vg.Length) {
		var path vg.Path
		for _, p := range points {
			if q := at(float64(p[0]), float64(p[1])); area.Contains(q) {
				corner := vg.Point{X: r, Y: r}
				path = append(path, vg.Rectangle{Min: q.Sub(corner), Max: q.Add(corner)}.Path()...)
			}
		}
		if len(path) > 0 {
			area.SetColor(fill)
			area.Fill(path)
		}
	}
	for _, class := range a.world.Classes {
		dots(class.Outside, rgb(0xc4c4c4), a.dot*0.8)
	}
	for i, class := range a.world.Classes {
		dots(class.Inside, classStyle(i).color, a.dot)
	}
	v := at(float64(a.world.Viewer[0]), float64(a.world.Viewer[1]))
	area.StrokeLines(draw.LineStyle{Color: black, Width: 1.4},
		[]vg.Point{{X: v.X - 6, Y: v.Y}, {X: v.X + 6, Y: v.Y}}, []vg.Point{{X: v.X, Y: v.Y - 6}, {X: v.X, Y: v.Y + 6}})
}
