package trace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/replbench/replbench/workloads/internal/spell"
)

// layout is how a file lays out its rows.
type layout struct {
	delimiter rune
	cell      [numColumns]int // the index of each column, or -1
	width     int             // cells of the header, or named by Format.Columns
	ignored   []string
}

func (l *layout) has(c column) bool { return l.cell[c] >= 0 }

// units are what a header may put in brackets after each column's name. Any other would be misread.
var units = [numColumns][]string{
	colTime: {"s", "sec", "seconds"}, colYaw: {"deg", "degrees", "°"},
	colX: metres, colY: metres, colZ: metres,
}

var metres = []string{"m", "metres", "meters"}

// name fills in a layout from the names of its cells.
func (l *layout) name(names []string) error {
	var err error
	l.width, l.ignored = len(names), nil
	for c := range l.cell {
		l.cell[c] = -1
	}
	for i, given := range names {
		name, unit := strings.ToLower(strings.TrimSpace(given)), ""
		if at := strings.IndexAny(name, "([/"); at > 0 {
			name, unit = strings.TrimSpace(name[:at]), strings.Trim(name[at:], "()[]/ ")
		}
		c := slices.Index(columnNames, name)
		switch {
		case c < 0:
			if name != "" && name != "-" && name != "_" {
				l.ignored = append(l.ignored, given)
			}
			continue
		case l.cell[c] >= 0:
			err = fmt.Errorf("two columns are named %s: rename or remove one", name)
		case unit != "" && units[c] != nil && !slices.Contains(units[c], unit):
			err = fmt.Errorf("column %.60q is not in %s: convert it", given, units[c][1])
		}
		l.cell[c] = i
	}
	return err
}

// missing lists the columns that every trace needs and l lacks.
func (l *layout) missing() (names []string) {
	if !l.has(colTime) && !l.has(colFrame) {
		names = append(names, "time")
	}
	for _, c := range []column{colID, colX, colY} {
		if !l.has(c) {
			names = append(names, columnNames[c])
		}
	}
	return names
}

func (l *layout) lacks(missing []string) string {
	s := "there is no column " + strings.Join(missing, " or ")
	if near := spell.Nearest(missing[0], l.ignored); near != "" && len(missing[0]) > 2 {
		s += fmt.Sprintf(" (is it %.60q?)", near)
	}
	return s
}

// numbers counts the cells of time and position that hold a number.
func (l *layout) numbers(cells []string) (n int) {
	for _, c := range []column{colTime, colFrame, colX, colY} {
		if l.has(c) && l.cell[c] < len(cells) {
			if _, ok := parseNumber(cells[l.cell[c]]); ok {
				n++
			}
		}
	}
	return n
}

// start finds where the rows begin and how they are laid out, and returns a splitter for them.
func (r *reader) start(text *bufio.Reader, columns []string) (*splitter, error) {
	if len(columns) > 0 {
		if err := r.name(columns); err != nil {
			return nil, fmt.Errorf("--columns: %w", err)
		}
		if missing := r.missing(); len(missing) > 0 {
			return nil, fmt.Errorf("--columns: %s: name time (or frame), id, x and y, and give - for a column to skip", r.lacks(missing))
		}
	}
	var near nearMiss
	for n, titles := 1, 0; titles < maxTitle; n++ {
		line, err := text.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, r.fail(n, "%w", err)
		}
		if strings.ContainsRune(line, 0) {
			return nil, r.fail(n, "this is not text: export the table as CSV in UTF-8")
		}
		if len(columns) > 0 && r.firstRow(line) {
			return newSplitter(io.MultiReader(strings.NewReader(line), text), r.delimiter, n-1), nil
		}
		if len(columns) == 0 {
			if found, err := r.header(line, n, &near); found {
				return newSplitter(text, r.delimiter, n), err
			}
		}
		if strings.TrimSpace(line) != "" {
			titles++
		}
		if err != nil {
			break
		}
	}
	if len(columns) > 0 {
		return nil, r.fail(0, "none of the first %d lines has numbers where --columns puts time, x and y: check their order", maxTitle)
	}
	const fix = "name the columns time (or frame), id, x and y in a header, or by position as in --columns time,id,x,y"
	if near.line > 0 {
		return nil, r.fail(near.line, "%s: %s", near.cause, fix)
	}
	return nil, r.fail(0, "there is no header in the first %d lines: %s", maxTitle, fix)
}

// nearMiss is the line that came closest to being a header.
type nearMiss struct {
	line, named int
	cause       string
}

// header reports whether a line is the header, and if so takes the layout from it.
func (r *reader) header(line string, n int, near *nearMiss) (bool, error) {
	line = strings.TrimPrefix(line, "#")
	for _, r.delimiter = range delimiters {
		err := r.name(splitLine(line, r.delimiter))
		missing := r.missing()
		if named := 4 - len(missing); named > near.named && named < 4 {
			*near = nearMiss{n, named, r.lacks(missing)}
		}
		if len(missing) > 0 {
			continue
		}
		if err != nil {
			return true, r.fail(n, "%w", err)
		}
		return true, nil
	}
	return false, nil
}

// firstRow reports whether a line is a row of the named columns, and if so takes
// the delimiter from it. Two numbers are enough, so that a first row with a bad
// cell is reported and not taken for a title.
func (r *reader) firstRow(line string) bool {
	best := 1
	for _, d := range delimiters {
		cells := splitLine(line, d)
		if n := r.numbers(cells); n > best && !r.isRemark(cells) {
			best, r.delimiter = n, d
		}
	}
	return best > 1
}
