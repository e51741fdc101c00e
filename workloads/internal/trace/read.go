package trace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Format is what a file may not say about itself.
type Format struct {
	Columns   []string // by position, in place of a header
	FrameRate float64  // frames a second
}

type reader struct {
	Trace
	layout
	frameRate float64
	clock     column // colTime or colFrame
	ids       map[string]uint32
	rows      rowBlocks
	marks     decimalMarks
}

// Read reads a whole trace. An error gives the file, the line and the cause.
func Read(file string, r io.Reader, f Format) (*Trace, error) {
	rd := &reader{Trace: Trace{file: file}, frameRate: f.FrameRate, ids: map[string]uint32{}}
	text := bufio.NewReaderSize(&lines{Reader: transform.NewReader(r, unicode.BOMOverride(transform.Nop))}, 64<<10)
	rows, err := rd.start(text, f.Columns)
	if err == nil {
		err = rd.chooseClock()
	}
	if err == nil {
		err = rd.readRows(rows, len(f.Columns) > 0)
	}
	if err != nil {
		return nil, err
	}
	t := rd.Trace // a copy, which lets the reader's blocks go
	t.hasZ, t.hasYaw, t.hasHealth, t.hasViewer = rd.has(colZ), rd.has(colYaw), rd.has(colHealth), rd.has(colViewer)
	if n := len(rd.ignored); n > 0 {
		t.notes = append(t.notes, fmt.Sprintf("ignored %d of the trace's columns: %.40q", n, rd.ignored[:min(n, 20)]))
	}
	if err := t.arrange(&rd.rows); err != nil {
		return nil, err
	}
	return &t, nil
}

// fail returns an error at a line, or with line 0 about the whole file.
func (r *reader) fail(line int, format string, args ...any) error {
	if line == 0 {
		return fmt.Errorf("%s: %w", r.file, fmt.Errorf(format, args...))
	}
	return fmt.Errorf("%s:%d: %w", r.file, line, fmt.Errorf(format, args...))
}

// chooseClock takes the frame column if there is a frame rate, and else the time column.
func (r *reader) chooseClock() error {
	switch {
	case r.has(colFrame) && r.frameRate > 0:
		if r.clock = colFrame; r.has(colTime) {
			r.ignored = append(r.ignored, "time")
		}
	case !r.has(colTime):
		return r.fail(0, "the trace counts frames: give their rate, as in --frame-rate 25")
	case r.has(colFrame):
		r.ignored = append(r.ignored, "frame")
	case r.frameRate > 0:
		r.notes = append(r.notes, "--frame-rate is ignored: the trace has no frame column")
	}
	return nil
}

func (r *reader) readRows(rows *splitter, byPosition bool) error {
	width := r.width
	for {
		cells, line, err := rows.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return r.fail(line, "%w", err)
		}
		if r.isRemark(cells) {
			continue
		}
		if byPosition && r.rows.n == 0 && len(cells) > width {
			r.notes = append(r.notes, fmt.Sprintf("ignored the last %d of the trace's columns, which --columns does not name", len(cells)-width))
			width = math.MaxInt
		}
		if len(cells) > width {
			return r.fail(line, "%d cells, where %d columns are named: quote any cell that holds %q, such as a number with a decimal comma", len(cells), width, r.delimiter)
		}
		if err := r.addRow(cells, line); err != nil {
			return r.fail(line, "%w", err)
		}
	}
	if r.rows.n == 0 {
		return r.fail(0, "there are no rows under the header")
	}
	if m := r.marks; m.comma.line > 0 && m.point.line > 0 {
		return r.fail(max(m.comma.line, m.point.line), "%q on line %d has a comma and %q on line %d a point: use one decimal mark, and no thousands separator",
			m.comma.text, m.comma.line, m.point.text, m.point.line)
	} else if m.comma.line > 0 && r.delimiter == ',' && !m.commaIsDecimal {
		return r.fail(m.comma.line, "%q could have a decimal comma or a thousands separator: use a decimal point, and no separator", m.comma.text)
	}
	return nil
}

// isRemark reports whether a row is a comment, or the header again where two files were joined.
func (r *reader) isRemark(cells []string) bool {
	if at := r.cell[colX]; at < len(cells) && strings.EqualFold(cells[at], "x") {
		return r.numbers(cells) == 0
	}
	// A row too may start with #: in an id, or in a spreadsheet's error such as #N/A.
	rest, hash := strings.CutPrefix(cells[0], "#")
	mayBeRow := r.cell[colID] == 0 || rest != "" && rest[0] >= 'A' && rest[0] <= 'Z' || strings.HasPrefix(rest, "##")
	return hash && (!mayBeRow || r.numbers(cells) < 2)
}

func (r *reader) addRow(cells []string, line int) error {
	if r.rows.n == MaxRows {
		return fmt.Errorf("the trace is past the limit of %d rows: cut it in time", MaxRows)
	}
	var v [numColumns]float64
	for _, c := range [...]column{r.clock, colX, colY, colZ, colYaw, colHealth} {
		if !r.has(c) {
			continue
		}
		text, ok := r.text(cells, c), false
		if v[c], ok = parseNumber(text); !ok {
			return notANumber(c, text)
		}
		r.marks.see(text, line)
	}
	if r.clock == colFrame {
		v[colTime] = v[colFrame] / r.frameRate
	}
	if h := v[colHealth]; h < 0 || h > 255 || h != math.Trunc(h) {
		return fmt.Errorf("health is %v: give a whole number from 0 to 255", h)
	}
	k, err := r.track(r.text(cells, colID))
	if err != nil {
		return err
	}
	if r.has(colViewer) {
		switch text := wholeNumber(r.text(cells, colViewer)); strings.ToLower(text) {
		case "1", "true", "yes":
			r.tracks[k].viewer = true
		case "0", "false", "no", "":
		default:
			return fmt.Errorf("viewer is %.60q: give 1 or 0", text)
		}
	}
	r.rows.add(row{time: v[colTime], at: [3]float64{v[colX], v[colY], v[colZ]}, yaw: float32(math.Mod(v[colYaw], 360)),
		health: uint8(v[colHealth]), track: k, line: uint32(line)})
	return nil
}

func (r *reader) text(cells []string, c column) string {
	if i := r.cell[c]; i < len(cells) {
		return cells[i]
	}
	return ""
}

func notANumber(c column, text string) error {
	if text == "" {
		return fmt.Errorf("%s is empty: fill it in or remove the row", columnNames[c])
	}
	return fmt.Errorf("%s is %.60q: give a plain number between -1e15 and 1e15, with no unit or thousands separator", columnNames[c], text)
}

// track returns the index of the track with an id, which it adds if it is new.
func (r *reader) track(id string) (uint32, error) {
	id = wholeNumber(id)
	k, ok := r.ids[id]
	switch {
	case ok:
		return k, nil
	case id == "":
		return 0, errors.New("id is empty: fill it in or remove the row")
	case len(r.tracks) == MaxIDs:
		return 0, fmt.Errorf("the trace is past the limit of %d ids: cut it in time", MaxIDs)
	}
	id, k = strings.Clone(id), uint32(len(r.tracks))
	if len(r.tracks) == cap(r.tracks) { // append would grow a long slice by a quarter, and copy it five times over
		r.tracks = slices.Grow(r.tracks, len(r.tracks))
	}
	r.ids[id], r.tracks = k, append(r.tracks, track{id: id})
	return k, nil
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

// parseNumber reads a decimal number, with a point or a comma, and a hyphen or a true minus sign.
func parseNumber(s string) (float64, bool) {
	if rest, ok := strings.CutPrefix(s, "\u2212"); ok {
		s = "-" + rest
	}
	v, err := strconv.ParseFloat(strings.Replace(s, ",", ".", 1), 64)
	return v + 0, err == nil && math.Abs(v) <= 1e15 // adding zero turns -0 into 0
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
