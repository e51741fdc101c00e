package trace

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// delimiters are those that may part cells, in the order in which they are tried.
// A comma comes after those that leave it free to be a decimal mark, and a space
// stands for any run of white space.
const delimiters = "\t;|, "

// splitter yields the cells of each row of a text.
type splitter struct {
	csv   *csv.Reader
	above int // lines before the text
}

func newSplitter(r io.Reader, delimiter rune, above int) *splitter {
	s := &splitter{above: above}
	if delimiter == ' ' {
		r = tabsToSpaces{r}
	}
	s.csv = csv.NewReader(r)
	s.csv.Comma, s.csv.FieldsPerRecord, s.csv.ReuseRecord = delimiter, -1, true
	s.csv.TrimLeadingSpace = delimiter != '\t' // it would swallow an empty cell
	return s
}

// next returns the trimmed cells of the next row that has any, less the empty ones at its end, and its line.
func (s *splitter) next() (cells []string, line int, err error) {
	for len(cells) == 0 {
		if cells, err = s.csv.Read(); err != nil {
			if bad, ok := errors.AsType[*csv.ParseError](err); ok {
				return nil, s.above + bad.StartLine, errors.New(`a quote is out of place or never closed: quote the whole cell, and double any " inside it`)
			}
			return nil, 0, err
		}
		for i, cell := range cells {
			cells[i] = strings.TrimFunc(cell, blank)
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
	}
	line, _ = s.csv.FieldPos(0)
	return cells, s.above + line, nil
}

// blank also covers the zero-width space, a stray byte order mark and the mark that ends a DOS file.
func blank(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' || r == '\x1a' }

// splitLine returns the cells of one line, or none if it is not a row with that delimiter.
func splitLine(line string, delimiter rune) []string {
	cells, _, _ := newSplitter(strings.NewReader(line), delimiter, 0).next()
	return cells
}

type tabsToSpaces struct{ io.Reader }

func (r tabsToSpaces) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, b := range p[:n] {
		if b == '\t' {
			p[i] = ' '
		}
	}
	return n, err
}

var errLongLine = fmt.Errorf("a line is past the limit of %d bytes: give a table of text with one row a line", MaxLine)

// lines ends every line in LF, whether the text has LF, CRLF or CR. It refuses
// a line past MaxLine, which the reader above it would hold whole.
type lines struct {
	io.Reader
	run     int // bytes since the last line ended
	afterCR bool
}

func (l *lines) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	out := p[:0]
	for _, b := range p[:n] {
		if b != '\r' && b != '\n' {
			if out, l.run = append(out, b), l.run+1; l.run > MaxLine {
				return 0, errLongLine
			}
		} else if b == '\r' || !l.afterCR {
			out, l.run = append(out, '\n'), 0
		}
		l.afterCR = b == '\r'
	}
	return len(out), err
}
