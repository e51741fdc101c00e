package report

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/replbench/replbench/internal/results"
)

// table is a grid as page.html lays it out.
type table struct {
	Header []cell
	Rows   [][]cell
	// Class tells the style sheet below which width each row must become a card, so that no column is cut off.
	Class string
}

type cell struct {
	Text string
	// Label is the heading of the cell's column, which a card repeats.
	Label string
	// Class tells the style sheet where the text may be broken.
	Class string
	// Whole says that the text or the label has a word so long that a card must give it a whole line.
	Whole bool
	// width is the fewest characters that the cell needs on a line.
	width int
}

// These lengths are in characters. page.css gives a cell with a long word the width longWordWidth.
const (
	longestFigure = 10
	longestWord   = 16
	longWordWidth = 13
	// longestCardWord fits half of a card on a phone.
	longestCardWord = 22
)

// newCell keeps a figure on one line, and lets other text wrap between words. Only a long word may be broken.
func newCell(text, label string) cell {
	c := cell{Text: text, Label: label, width: widestWord(text)}
	c.Whole = max(c.width, widestWord(label)) > longestCardWord
	length := utf8.RuneCountInString(text)
	switch {
	case text == "FAILED":
		c.Class = "failed"
	case length <= longestFigure && strings.ContainsAny(text, "0123456789"):
		c.Class = "figure"
		c.width = length
	case c.width > longestWord:
		c.Class = "long"
		c.width = longWordWidth
	}
	return c
}

// widestWord returns the characters of the longest word in a text.
func widestWord(text string) (width int) {
	for word := range strings.FieldsSeq(text) {
		width = max(width, utf8.RuneCountInString(word))
	}
	return width
}

// layOut leaves out the columns that have no value in any row.
func layOut(g results.Grid) table {
	t := table{Rows: make([][]cell, len(g.Rows))}
	characters := 0
	for column, label := range g.Header {
		has := func(row []string) bool { return column < len(row) && row[column] != "" && row[column] != "-" }
		if !slices.ContainsFunc(g.Rows, has) {
			continue
		}
		heading := newCell(label, "")
		t.Header = append(t.Header, heading)
		width := heading.width
		for i, row := range g.Rows {
			c := newCell("", label)
			if column < len(row) {
				c = newCell(row[column], label)
			}
			t.Rows[i] = append(t.Rows[i], c)
			width = max(width, c.width)
		}
		characters += width
	}
	t.Class = widthClass(characters, len(t.Header))
	return t
}

// widthClass estimates a table's least width in a wide font, and returns the narrowest class of window that holds it.
// The pixels of each class are those of its media query in page.html, less the page's margins.
func widthClass(characters, columns int) string {
	const characterPixels, paddingPixels = 8.2, 12
	pixels := float64(characters)*characterPixels + float64(columns)*paddingPixels
	switch {
	case pixels <= 330:
		return "narrow"
	case pixels <= 660:
		return "medium"
	case pixels <= 960:
		return "wide"
	case pixels <= 1240:
		return "widest"
	}
	return "cards"
}

// unnamed blanks the first column of a run's grid if the run has one variant, which the page has named already.
func unnamed(r *results.Run, g results.Grid) results.Grid {
	if len(r.Variants) == 1 && len(r.Failures) == 0 {
		for _, row := range g.Rows {
			row[0] = ""
		}
	}
	return g
}
