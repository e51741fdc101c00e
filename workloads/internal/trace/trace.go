// Package trace reads tables of recorded movement and plays them as a Source.
// docs/traces.md is the reference.
package trace

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
)

// Limits on a trace, after tiling.
const (
	MaxRows    = 1 << 26 // before tiling, which copies none
	MaxIDs     = 1 << 22
	MaxAlive   = 1 << 21
	MaxViewers = 1 << 14
	MaxClasses = 256
	MaxTicks   = 1 << 26
	MaxLine    = 1 << 20 // bytes
	maxTitle   = 50      // lines above the header
)

// column is a column that means something here.
type column uint8

const (
	colTime column = iota
	colFrame
	colDate
	colID
	colX
	colY
	colZ
	colYaw
	colHealth
	colViewer
	colClass
	numColumns
)

var columnNames = []string{"time", "frame", "date", "id", "x", "y", "z", "yaw", "health", "viewer", "class"}

// columnSet has the bit 1<<c for each column c.
type columnSet uint16

const (
	defaultClass    = "Object"
	defaultTickRate = 30
)

// Trace is the rows of a file, by object and then by time.
type Trace struct {
	file   string
	tracks []track // in order of first appearance in time
	// hasZ, hasYaw, hasHealth and hasViewer say which optional columns the file has.
	hasZ, hasYaw, hasHealth, hasViewer bool

	oneObject bool     // the file has no ids
	classes   []string // in order of name

	leastHealth, mostHealth int32      // at least 0 to 255
	lo, hi                  [3]float64 // bounds of the positions
	duration                float64    // seconds
	hash                    string
	notes, warnings         []string
}

func (t *Trace) notef(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func (t *Trace) warnf(format string, args ...any) {
	t.warnings = append(t.warnings, fmt.Sprintf(format, args...))
}

// track is the life of one object.
type track struct {
	id     string
	rows   []row
	viewer bool
	class  uint16    // an index of Trace.classes
	given  columnSet // the numbers that its rows have
}

// row is a sample. Once the file is read, time counts from its earliest row.
type row struct {
	time   float64
	at     [3]float64
	yaw    float32
	line   uint32
	track  uint32
	health int32
	swap   int16 // see stamp
}

// rowBlocks collects rows without ever copying them, so that memory follows the size of the file.
type rowBlocks struct {
	blocks [][]row
	n      int
}

func (b *rowBlocks) add(r row) {
	const size = 1024
	if b.n%size == 0 {
		b.blocks = append(b.blocks, make([]row, 0, size))
	}
	last := &b.blocks[len(b.blocks)-1]
	*last, b.n = append(*last, r), b.n+1
}

func (b *rowBlocks) all(yield func(*row) bool) {
	for _, block := range b.blocks {
		for i := range block {
			if !yield(&block[i]) {
				return
			}
		}
	}
}

// arrange deals the rows to their tracks, and puts both in an order that does not depend on the file's.
func (t *Trace) arrange(b *rowBlocks) error {
	counts, start := make([]int, len(t.tracks)), math.Inf(1)
	for r := range b.all {
		counts[r.track]++
		start = min(start, r.time)
	}
	all := make([]row, b.n)
	for i, n := range counts {
		t.tracks[i].rows, all = all[:0:n], all[n:]
	}
	for r := range b.all {
		// Whole microseconds shed the rounding of a clock that counts from 1970.
		r.time = math.Round((r.time-start)*1e6) / 1e6
		t.tracks[r.track].rows = append(t.tracks[r.track].rows, *r)
	}
	for i := range t.tracks {
		if err := t.sortRows(&t.tracks[i]); err != nil {
			return err
		}
	}
	// Shorter ids first puts whole numbers in their own order.
	slices.SortFunc(t.tracks, func(a, b track) int {
		return cmp.Or(cmp.Compare(a.rows[0].time, b.rows[0].time), cmp.Compare(len(a.id), len(b.id)),
			cmp.Compare(a.id, b.id))
	})
	t.sortClasses()
	return nil
}

// sortClasses keeps the classes that some track has, in order of name.
func (t *Trace) sortClasses() {
	used := map[string]bool{}
	for _, k := range t.tracks {
		used[t.classes[k.class]] = true
	}
	sorted := slices.Sorted(maps.Keys(used))
	for i := range t.tracks {
		at, _ := slices.BinarySearch(sorted, t.classes[t.tracks[i].class])
		t.tracks[i].class = uint16(at)
	}
	t.classes = sorted
}

// measure finds the bounds and the hash of the finished tracks.
func (t *Trace) measure() {
	t.lo, t.hi = t.tracks[0].rows[0].at, t.tracks[0].rows[0].at
	t.mostHealth = 255
	for _, k := range t.tracks {
		for _, r := range k.rows {
			t.duration = max(t.duration, r.time)
			t.leastHealth, t.mostHealth = min(t.leastHealth, r.health), max(t.mostHealth, r.health)
			for axis, v := range r.at {
				t.lo[axis], t.hi[axis] = min(t.lo[axis], v), max(t.hi[axis], v)
			}
		}
	}
	t.hash = t.digest()
}

// sortRows orders a track by time. A repeated row is dropped, and a contradicted one is an error.
func (t *Trace) sortRows(k *track) error {
	slices.SortFunc(k.rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.line, b.line))
	})
	for i := 1; i < len(k.rows); i++ {
		a, b := &k.rows[i-1], &k.rows[i]
		if a.time != b.time || a.at == b.at && a.yaw == b.yaw && a.health == b.health {
			continue
		}
		if t.oneObject {
			return fmt.Errorf("%s:%d: there is no column id, and line %d has other values at the same time: "+
				"choose the column that tells objects apart, as in --columns id=NAME", t.file, b.line, a.line)
		}
		return fmt.Errorf("%s:%d: id %.60q has other values at the same time on line %d: "+
			"remove one row, or give the times more digits", t.file, b.line, k.id, a.line)
	}
	k.rows = slices.CompactFunc(k.rows, func(a, b row) bool { return a.time == b.time })
	return nil
}

func (t *Trace) digest() string {
	h := sha256.New()
	b := fmt.Append(nil, t.hasZ, t.hasYaw, t.hasHealth, t.hasViewer)
	for _, k := range t.tracks {
		b = fmt.Appendf(b, "%q %t %d", k.id, k.viewer, len(k.rows))
		// A trace with no classes keeps the hash that results hold.
		if class := t.classes[k.class]; class != defaultClass {
			b = fmt.Appendf(b, " %q", class)
		}
		for _, r := range k.rows {
			for _, v := range [...]float64{r.time, r.at[0], r.at[1], r.at[2], float64(r.yaw), float64(r.health)} {
				b = binary.LittleEndian.AppendUint64(b, math.Float64bits(v))
			}
			h.Write(b)
			b = b[:0]
		}
	}
	return fmt.Sprintf("%.8x", h.Sum(nil))
}
