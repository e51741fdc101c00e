package trace

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Format is what a file may not say about itself.
type Format struct {
	// Columns names all the columns by position, in place of a header, or chooses
	// some from the header by name, as in "id=player".
	Columns   []string
	FrameRate float64 // frames a second
	TickRate  float64 // that of a column of ticks, if there is no FrameRate (30)
	Unit      string  // of the positions: one of Units, or empty for the header's
	DateOrder string  // one of DateOrders, or empty
}

type reader struct {
	Trace
	Format
	layout
	delimiter  rune
	byPosition bool
	headerLine int
	xHeading   string // shows the header again where two files were joined
	fromDump   bool   // the frames are ticks
	swapped    bool   // the header has the latitude where --columns puts x
	// positionUnit is that of x and y, or empty if nothing says.
	positionUnit string

	clock   clock
	ids     map[string]uint32
	classOf map[string]uint16
	rows    rowBlocks
	marks   decimalMarks
	// skipped counts the positions that are empty, and unnamed the rows with an empty id.
	skipped, unnamed tally
	// maybeID has, in a file with no id, the first value of each column that could be one.
	maybeID []cellValue
}

type cellValue struct {
	cell  int
	value string
}

// tally counts lines, and remembers the first.
type tally struct{ count, first int }

func (t *tally) add(line int) {
	t.count++
	t.first = cmp.Or(t.first, line)
}

// Read reads a whole trace. An error gives the file, the line and the cause.
func Read(file string, text io.Reader, f Format) (*Trace, error) {
	r := &reader{Trace: Trace{file: file}, Format: f, ids: map[string]uint32{}, classOf: map[string]uint16{}}
	decoded := transform.NewReader(text, unicode.BOMOverride(transform.Nop))
	rows, err := r.start(bufio.NewReaderSize(&lines{Reader: decoded}, 64<<10))
	if err != nil {
		return nil, err
	}
	readRows := func() error { return r.readRows(rows) }
	for _, step := range []func() error{r.chooseClock, r.settleUnits, readRows, r.checkWhole, r.finish} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	t := r.Trace // A copy lets the reader's blocks go.
	return &t, nil
}

// fail returns an error at a line, or with line 0 about the whole file.
func (r *reader) fail(line int, format string, args ...any) error {
	if line == 0 {
		return fmt.Errorf("%s: %w", r.file, fmt.Errorf(format, args...))
	}
	return fmt.Errorf("%s:%d: %w", r.file, line, fmt.Errorf(format, args...))
}

// chooseClock keeps the frame column if there is a frame rate, and else the time column.
func (r *reader) chooseClock() error {
	r.fromDump = r.countsTicks()
	if r.fromDump && r.FrameRate == 0 {
		r.FrameRate = cmp.Or(r.TickRate, defaultTickRate)
		r.notef("the trace's ticks were taken at %g Hz: if they had another rate, give it as --frame-rate", r.FrameRate)
	}
	switch {
	case r.has(colFrame) && r.FrameRate > 0:
		r.cell[colTime], r.cell[colDate] = -1, -1
	case !r.has(colTime):
		return r.fail(0, "the trace counts frames: give their rate, as in --frame-rate 25")
	case r.FrameRate > 0:
		r.notef("--frame-rate is ignored: the trace has no frame column")
	default:
		r.cell[colFrame] = -1
	}
	return nil
}

func (r *reader) readRows(rows *splitter) error {
	r.clock = clock{scale: r.scale[colTime], order: r.DateOrder}
	objects := r.objects()
	r.xHeading = cmp.Or(r.xHeading, r.headings[objects[0].cell[colX]].text)
	if !r.has(colID) && !r.noID && len(r.wide) == 0 {
		for _, i := range r.unused() {
			if likeAnID.MatchString(r.headings[i].base) {
				r.maybeID = append(r.maybeID, cellValue{cell: i})
			}
		}
	}
	width := len(r.headings)
	for {
		cells, line, err := rows.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return r.fail(line, "%w", err)
		}
		if r.isRemark(cells, &objects[0]) {
			continue
		}
		if r.byPosition && r.rows.n == 0 && len(cells) > width {
			r.notef("ignored the last %d of the trace's columns, which --columns does not name", len(cells)-width)
			width = math.MaxInt
		}
		if len(cells) > width {
			return r.fail(line, "%d cells, where %d columns are named: quote any cell that holds %q, "+
				"such as a number with a decimal comma", len(cells), width, r.delimiter)
		}
		if err := r.addLine(cells, objects, line); err != nil {
			return r.fail(line, "%w", err)
		}
	}
}

// isRemark reports whether a row is a comment, or the header again where two files were joined.
func (r *reader) isRemark(cells []string, first *group) bool {
	if x := first.text(cells, colX); strings.EqualFold(x, "x") || x != "" && strings.EqualFold(x, r.xHeading) {
		return r.numbers(cells) == 0
	}
	// A row too may start with #: in an id, or in a spreadsheet's error such as #N/A.
	rest, hash := strings.CutPrefix(cells[0], "#")
	mayBeRow := r.cell[colID] == 0 || rest != "" && rest[0] >= 'A' && rest[0] <= 'Z' || strings.HasPrefix(rest, "##")
	return hash && (!mayBeRow || r.numbers(cells) < 2)
}

// checkWhole refuses what is wrong only in the light of all the rows.
func (r *reader) checkWhole() error {
	switch m := r.marks; {
	case r.rows.n == 0:
		return r.fail(0, "there are no rows with a position under the header")
	case m.comma.line > 0 && m.point.line > 0:
		return r.fail(max(m.comma.line, m.point.line),
			"%q on line %d has a comma and %q on line %d a point: use one decimal mark, and no thousands separator",
			m.comma.text, m.comma.line, m.point.text, m.point.line)
	case m.comma.line > 0 && r.delimiter == ',' && !m.commaIsDecimal:
		return r.fail(m.comma.line,
			"%q could have a decimal comma or a thousands separator: use a decimal point, and no separator",
			m.comma.text)
	}
	if err := r.clock.finish(&r.rows); err != nil {
		return r.fail(0, "%w", err)
	}
	return nil
}

// finish turns the rows into the trace, and says how they were read.
func (r *reader) finish() error {
	r.noteLayout()
	r.noteColumns()
	r.doubtLookAlikes()
	if r.unit[colTime] == "" && r.has(colTime) && r.clock.kind == plainNumber && r.rows.blocks[0][0].time > 1e11 {
		r.warnf("time is too large to be seconds since 1970: if it is milliseconds, give --columns time_ms=%s",
			r.headings[r.cell[colTime]].base)
	}
	r.oneObject = !r.has(colID) && len(r.wide) == 0
	if err := r.arrange(&r.rows); err != nil {
		return err
	}
	if isDegrees(r.positionUnit) {
		r.project()
	} else if r.positionUnit != "" && lengths[r.positionUnit] != asItIs {
		r.notef("positions were converted from %s to metres", r.positionUnit)
	}
	r.measure()
	if r.positionUnit == "" {
		r.doubtMetres()
	}
	return nil
}

func (r *reader) noteLayout() {
	if r.clock.kind == plainNumber {
		r.cell[colDate] = -1
	}
	if ignored := r.unusedNames(); len(ignored) > 0 {
		r.notef("ignored %d of the trace's columns: %.40q", len(ignored), ignored[:min(len(ignored), 20)])
	}
	switch {
	case len(r.wide) > 0:
		r.notef("each pair of columns, such as %.40q, is one object: there are %d", r.xHeading, len(r.wide))
	case !r.has(colID) && len(r.tracks) > 1:
		r.notef("the trace has no id column, so each class is one object")
	case !r.has(colID):
		r.notef("the trace has no id column, so it is one object")
	}
	if r.skipped.count > 0 {
		r.notef("skipped %d of the trace's rows or pairs, which have a time and no position; the first is on line %d",
			r.skipped.count, r.skipped.first)
	}
	if r.unnamed.count > 0 {
		r.notef("%d of the trace's rows have an empty id, and are an object of their own; the first is on line %d",
			r.unnamed.count, r.unnamed.first)
	}
}

// noteColumns finds which optional columns the trace has.
func (r *reader) noteColumns() {
	has := func(c column) bool {
		lacking := 0
		for _, k := range r.tracks {
			if k.given&(1<<c) == 0 {
				lacking++
			}
		}
		if lacking > 0 && lacking < len(r.tracks) {
			r.notef("%d of the trace's ids have no %s, which is 0 for them", lacking, columnNames[c])
		}
		return lacking < len(r.tracks)
	}
	r.hasZ = has(colZ)
	r.hasYaw = has(colYaw)
	r.hasHealth = has(colHealth)
	r.hasViewer = slices.ContainsFunc(r.objects(), func(g group) bool { return g.has(colViewer) })
}
