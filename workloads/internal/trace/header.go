package trace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
)

// start finds where the rows begin and how they are laid out, and returns a splitter for them.
func (r *reader) start(text *bufio.Reader) (*splitter, error) {
	choices, err := parseChoices(r.Columns)
	r.byPosition = len(r.Columns) > 0 && choices == nil
	if err == nil && r.byPosition {
		r.layout, err = newLayout(r.Columns, nil)
		if len(r.missing()) > 0 {
			err = fmt.Errorf("%s: name time (or frame), id, x and y, and give - for a column to skip", r.lacks())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("--columns: %w", err)
	}
	head, err := r.readHead(text)
	if err != nil {
		return nil, err
	}
	var above int // the lines before the first row
	if r.byPosition {
		above, err = r.findFirstRow(head)
	} else {
		above, err = r.findHeader(head, choices)
	}
	if err != nil {
		return nil, err
	}
	return newSplitter(io.MultiReader(strings.NewReader(strings.Join(head[above:], "")), text), r.delimiter, above), nil
}

// readHead reads the lines among which the header or the first row must be.
func (r *reader) readHead(text *bufio.Reader) (head []string, err error) {
	for titles := 0; titles < maxTitle && err == nil; {
		var line string
		line, err = text.ReadString('\n')
		head = append(head, line)
		if strings.ContainsRune(line, 0) {
			return nil, r.fail(len(head), "this is not text: export the table as CSV in UTF-8")
		}
		if strings.Trim(line, delimiters+"\n") != "" && !r.isEmptyStep(line) {
			titles++
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, r.fail(0, "%w", err)
	}
	return head, nil
}

// isEmptyStep reports whether a line, under the columns given by position, holds a time and no object.
func (r *reader) isEmptyStep(line string) bool {
	return r.byPosition && strings.ContainsFunc(delimiters, func(d rune) bool {
		cells := splitLine(line, d)
		return r.numbers(cells) == 1 && r.text(cells, colID)+r.text(cells, colX)+r.text(cells, colY) == ""
	})
}

// findHeader takes the layout from the first line that names all the columns. One
// with no id may be only a title, so it must wait for a better one.
func (r *reader) findHeader(head []string, choices []choice) (line int, err error) {
	var near layout // of the line that came closest
	nearLine := 0
	for i, text := range head {
		if line > 0 && r.numbers(splitLine(text, r.delimiter)) > 1 {
			break
		}
		for _, d := range delimiters {
			l, problem := newLayout(splitLine(strings.TrimPrefix(text, "#"), d), choices)
			if len(l.missing()) > 0 {
				if l.found() > 0 && (nearLine == 0 || l.found() > near.found()) {
					near, nearLine = l, i+1
				}
			} else if line <= i {
				r.layout, r.delimiter = l, d
				line, err = i+1, problem
			}
		}
		if line > 0 && r.has(colID) {
			break
		}
	}
	const fix = "name the columns time (or frame), id, x and y in a header, " +
		"or choose them as in --columns time=stamp,id=player or, by position, --columns time,id,x,y"
	switch {
	case err != nil:
		return 0, r.fail(line, "%w", err)
	case line > 0:
		r.headerLine = line
		return line, nil
	case nearLine > 0:
		return 0, r.fail(nearLine, "%s: %s", near.lacks(), fix)
	}
	return 0, r.fail(0, "there is no header in the first %d lines: %s", maxTitle, fix)
}

// findFirstRow returns how many lines come before the first row of the columns
// that are given by position, and takes the delimiter from that row. Two numbers
// are enough, so that a first row with a bad cell is reported and not taken for a title.
func (r *reader) findFirstRow(head []string) (int, error) {
	for i, line := range head {
		best := 1
		for _, d := range delimiters {
			cells := splitLine(line, d)
			if n := r.numbers(cells); n > best && !r.isRemark(cells, &r.group) {
				best, r.delimiter = n, d
			}
		}
		if best > 1 {
			return i, nil
		}
		if r.isEmptyStep(line) {
			r.skipped.add(i + 1)
		} else {
			r.heedUnits(line, i+1)
		}
	}
	return 0, r.fail(0, "none of the first %d lines has numbers where --columns puts time, x and y: check their order",
		maxTitle)
}

// heedUnits takes units from a line above the rows, if it is a header with the columns in the given places.
func (r *reader) heedUnits(line string, n int) {
	for _, d := range delimiters {
		cells := splitLine(strings.TrimPrefix(line, "#"), d)
		x, y := parseHeading(r.text(cells, colX)), parseHeading(r.text(cells, colY))
		unitsFit := x.unit == y.unit || isUnit(x.unit) && isUnit(y.unit)
		if x.base == "" || y.base == "" || !unitsFit {
			continue
		}
		r.headerLine, r.xHeading = n, x.text
		for _, c := range measured {
			h := parseHeading(r.text(cells, c))
			if axis, degrees := geographic(h.base); degrees && axis != c {
				r.swapped = true
			}
			// The unit of a word that only happens to stand here, such as km/h, is not the column's.
			_, known := unitsOf(c)[h.unit]
			if r.has(c) && r.unit[c] == "" && (known || h.unit == "" || c == colX || c == colY) {
				r.take(c, r.cell[c], h.base, h.unit)
			}
		}
		return
	}
}

// numbers counts the cells of time and position that hold a number, or a date.
func (l *layout) numbers(cells []string) (n int) {
	first := l.objects()[0]
	for _, text := range []string{l.text(cells, colFrame), first.text(cells, colX), first.text(cells, colY)} {
		if _, ok := parseNumber(text); ok {
			n++
		}
	}
	if isTime(l.text(cells, colTime)) {
		n++
	}
	return n
}
