package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/replbench/replbench/workloads/internal/spell"
)

// layout is how a file lays out its rows.
type layout struct {
	headings []heading
	// group is the one object of a row. In the wide layout it holds only the time.
	group
	wide []group
	// noID says that --columns disowns any id.
	noID bool
	// absent lists the names that --columns gives and the header lacks.
	absent []string
}

// group is the cells of a row that describe one object.
type group struct {
	id    string          // of an object of the wide layout
	cell  [numColumns]int // the index of each column, or -1
	unit  [numColumns]string
	scale [numColumns]ratio
}

func newGroup(id string) group {
	g := group{id: id}
	for c := range g.cell {
		g.cell[c] = -1
	}
	return g
}

func (g *group) has(c column) bool { return g.cell[c] >= 0 }

func (g *group) text(cells []string, c column) string {
	if i := g.cell[c]; i >= 0 && i < len(cells) {
		return cells[i]
	}
	return ""
}

// take gives a column the cell i, whose name there is name.
func (g *group) take(c column, i int, name, unit string) {
	if _, degrees := geographic(name); degrees && unit == "" {
		unit = "deg"
	}
	g.cell[c], g.unit[c] = i, unit
}

// objects returns the groups that hold a position.
func (l *layout) objects() []group {
	if len(l.wide) > 0 {
		return l.wide
	}
	return []group{l.group}
}

// choice is one item of --columns that chooses by name, as in "time (ms)=stamp".
type choice struct {
	column     column
	unit, name string
}

// parseChoices returns the items of --columns if they choose by name, and nil if they go by position.
func parseChoices(items []string) (choices []choice, err error) {
	for _, item := range items {
		left, name, byName := strings.Cut(item, "=")
		if !byName {
			continue
		}
		h := parseHeading(left)
		c, _, known := meaning(h.base)
		if _, degrees := geographic(h.base); degrees {
			h.unit = cmp.Or(h.unit, "deg")
		}
		switch name = strings.TrimSpace(name); {
		case !known || name == "":
			return nil, fmt.Errorf("%.60q is not a choice such as id=player: before the = put one of %s",
				item, strings.Join(columnNames, ", "))
		case slices.ContainsFunc(choices, func(o choice) bool { return o.column == c }):
			return nil, fmt.Errorf("%s is chosen twice", columnNames[c])
		}
		choices = append(choices, choice{c, h.unit, name})
	}
	if len(choices) > 0 && len(choices) < len(items) {
		return nil, errors.New("give all the columns by position, as in time,id,x,y, or all by name, " +
			"as in id=player,x=lon")
	}
	return choices, nil
}

// newLayout finds the columns among names. The error matters only if none is missing.
func newLayout(names []string, choices []choice) (layout, error) {
	l := layout{group: newGroup("")}
	for _, name := range names {
		l.headings = append(l.headings, parseHeading(name))
	}
	err := cmp.Or(l.choose(choices), l.recognize(choices))
	if l.has(colTime) && l.countsTicks() {
		l.cell[colFrame] = -1
	}
	if !l.has(colTime) && !l.has(colFrame) {
		l.cell[colTime], l.cell[colDate] = l.cell[colDate], -1
	}
	if !l.has(colX) && !l.has(colY) {
		err = cmp.Or(err, l.findPairs())
	}
	return l, err
}

// countsTicks reports whether the frames are ticks, as in a dump.
func (l *layout) countsTicks() bool {
	return l.has(colFrame) && l.headings[l.cell[colFrame]].is("tick")
}

// choose takes the columns that --columns names.
func (l *layout) choose(choices []choice) (err error) {
	for _, c := range choices {
		if c.name == "-" {
			l.noID = l.noID || c.column == colID
			continue
		}
		i := slices.IndexFunc(l.headings, func(h heading) bool { return strings.EqualFold(h.text, c.name) })
		if i < 0 {
			i = slices.IndexFunc(l.headings, func(h heading) bool { return h.is(c.name) })
		}
		if i < 0 {
			l.absent = append(l.absent, c.name)
			continue
		}
		h := l.headings[i]
		if axis, ok := geographic(h.base); ok && axis != c.column {
			err = fmt.Errorf("%.60q cannot be %s: in --columns, x is the longitude and y the latitude",
				h.text, columnNames[c.column])
		}
		l.take(c.column, i, h.base, cmp.Or(c.unit, h.unit))
	}
	return err
}

// recognize takes the other columns by their names: first the proper ones, and then those with a suffix or an alias.
func (l *layout) recognize(choices []choice) (err error) {
	for _, proper := range []bool{true, false} {
		before := l.group
		for i, h := range l.headings {
			c, alias, known := meaning(h.base)
			chosen := slices.ContainsFunc(choices, func(o choice) bool { return o.column == c })
			if !known || chosen || before.has(c) || proper == (alias || h.suffixed) ||
				slices.Contains(before.cell[:], i) {
				continue
			}
			if l.has(c) && (proper || c != colTime || !before.has(colFrame)) {
				err = fmt.Errorf("two columns are named %s or mean it: choose one, as in --columns %s=NAME, "+
					"or rename the other",
					columnNames[c], columnNames[c])
			}
			l.take(c, i, h.base, h.unit)
		}
	}
	return err
}

// findPairs looks for positions in names such as p1_x and p1_y. One pair is the
// position of each row, and several are the objects of the wide layout.
func (l *layout) findPairs() (err error) {
	var pairs []group
	for _, form := range wideNames {
		var groups []group
		index := map[string]int{}
		for i, h := range l.headings {
			parts := form.FindStringSubmatch(h.base)
			if parts == nil || slices.Contains(l.cell[:], i) {
				continue
			}
			object, name := parts[form.SubexpIndex("object")], parts[form.SubexpIndex("column")]
			if _, seen := index[object]; !seen {
				index[object] = len(groups)
				groups = append(groups, newGroup(object))
			}
			g := &groups[index[object]]
			c, _, _ := meaning(name)
			if g.has(c) && (c == colX || c == colY) {
				err = fmt.Errorf("two columns are named %.60q: rename or remove one", h.text)
			}
			g.take(c, i, name, h.unit)
		}
		pairs = append(pairs, slices.DeleteFunc(groups, func(g group) bool {
			return !g.has(colX) || !g.has(colY) || notAPlace.MatchString(g.id)
		})...)
	}
	if len(pairs) > 1 && !l.has(colID) {
		l.wide = pairs
		for c := colID; c < numColumns; c++ {
			l.cell[c] = -1 // It would not say which object it is about.
		}
	} else if len(pairs) == 1 {
		for c, i := range pairs[0].cell {
			if !l.has(column(c)) {
				l.cell[c], l.unit[c] = i, pairs[0].unit[c]
			}
		}
	}
	return err
}

// unused returns the indexes of the columns that have a name and no meaning.
func (l *layout) unused() (cells []int) {
	used := map[int]bool{}
	for _, g := range append([]group{l.group}, l.wide...) {
		for _, i := range g.cell {
			used[i] = true
		}
	}
	for i, h := range l.headings {
		if !used[i] && h.base != "" && h.base != "-" && h.base != "_" {
			cells = append(cells, i)
		}
	}
	return cells
}

func (l *layout) unusedNames() (names []string) {
	for _, i := range l.unused() {
		names = append(names, l.headings[i].text)
	}
	return names
}

// missing lists the columns that the trace needs and l lacks.
func (l *layout) missing() []string {
	if len(l.absent) > 0 {
		return l.absent
	}
	var names []string
	if !l.has(colTime) && !l.has(colFrame) {
		names = append(names, "time")
	}
	for _, c := range []column{colX, colY} {
		if !l.has(c) && len(l.wide) == 0 {
			names = append(names, columnNames[c])
		}
	}
	return names
}

// lacks says what is missing.
func (l *layout) lacks() string {
	missing := l.missing()
	s := "there is no column " + strings.Join(missing, " or ")
	if near := spell.Nearest(missing[0], l.unusedNames()); near != "" && len(missing[0]) > 2 {
		s += fmt.Sprintf(" (is it %.60q?)", near)
	}
	return s
}

// found counts the columns that l has.
func (l *layout) found() int {
	return len(l.wide) + len(slices.DeleteFunc(slices.Clone(l.cell[:]), func(i int) bool { return i < 0 }))
}
