package trace

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

func notANumber(c column, text string) error {
	if text == "" {
		return fmt.Errorf("%s is empty: fill it in or remove the row", columnNames[c])
	}
	return fmt.Errorf("%s is %.60q: give a plain number between -1e15 and 1e15, with no unit or thousands separator",
		columnNames[c], text)
}

// wholeNumber undoes what spreadsheets and numpy do to a whole number: 1.0, 1,0
// and 1.00e+00 all become 1. It leaves other text alone, 007, 1e5 and 1.10 too.
func wholeNumber(s string) string {
	at := strings.IndexAny(s, ".,")
	if at <= 0 {
		return s
	}
	if strings.Trim(s[at+1:], "0") == "" && strings.Trim(s[:at], "-0123456789") == "" {
		if s[at] == ',' && len(s)-at == 4 {
			return s // 1,000 may be a thousand
		}
		return s[:at]
	}
	if v, ok := parseNumber(s); ok && v == math.Trunc(v) && strings.ContainsAny(s, "eE") {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return s
}

const maxNumber = 1e15

// parseNumber reads a decimal number up to maxNumber.
func parseNumber(s string) (float64, bool) {
	v, ok := parseFloat(s)
	return v, ok && math.Abs(v) <= maxNumber
}

// parseFloat reads a decimal number, with a point or a comma, and a hyphen or a true minus sign.
func parseFloat(s string) (float64, bool) {
	if rest, ok := strings.CutPrefix(s, "\u2212"); ok {
		s = "-" + rest
	}
	v, err := strconv.ParseFloat(strings.Replace(s, ",", ".", 1), 64)
	return v + 0, err == nil // adding zero turns -0 into 0
}

// decimalMarks remembers the first number with each mark, since a file with both is ambiguous.
type decimalMarks struct {
	comma, point struct {
		text string
		line int
	}
	commaIsDecimal bool // one has been seen where it cannot part thousands
}

func (m *decimalMarks) see(text string, line int) {
	if m.point.line == 0 && strings.Contains(text, ".") {
		m.point.text, m.point.line = text, line
	}
	if whole, fraction, ok := strings.Cut(text, ","); ok {
		m.commaIsDecimal = m.commaIsDecimal || len(fraction) != 3 || strings.Trim(whole, "-0") == ""
		if m.comma.line == 0 {
			m.comma.text, m.comma.line = text, line
		}
	}
}
