// Package trace reads tables of recorded movement and plays them as a Source.
// docs/traces.md is the reference.
package trace

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

// Limits on a trace, after tiling.
const (
	MaxRows    = 1 << 26 // before tiling, which copies none
	MaxIDs     = 1 << 22
	MaxAlive   = 1 << 21
	MaxViewers = 1 << 14
	MaxTicks   = 1 << 26
	MaxLine    = 1 << 20 // bytes
	maxTitle   = 50      // lines above the header
)

// column is a column that means something here.
type column uint8

const (
	colTime column = iota
	colFrame
	colID
	colX
	colY
	colZ
	colYaw
	colHealth
	colViewer
	numColumns
)

var columnNames = []string{"time", "frame", "id", "x", "y", "z", "yaw", "health", "viewer"}

// Trace is the rows of a file, by object and then by time.
type Trace struct {
	file   string
	tracks []track // in order of first appearance in time
	// hasZ, hasYaw, hasHealth and hasViewer say which optional columns the file has.
	hasZ, hasYaw, hasHealth, hasViewer bool

	lo, hi   [3]float64 // bounds of the positions
	duration float64    // seconds
	hash     string
	notes    []string
}

// track is the life of one object.
type track struct {
	id     string
	rows   []row
	viewer bool
}

// row is a sample. Once the file is read, time counts from its earliest row.
type row struct {
	time   float64
	at     [3]float64
	yaw    float32
	line   uint32
	track  uint32
	health uint8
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

// arrange deals the rows to their tracks, and puts both in an order that does not depend on the file's.
func (t *Trace) arrange(b *rowBlocks) error {
	counts, start := make([]int, len(t.tracks)), math.Inf(1)
	for _, block := range b.blocks {
		for i := range block {
			counts[block[i].track]++
			start = min(start, block[i].time)
		}
	}
	all := make([]row, b.n)
	for i, n := range counts {
		t.tracks[i].rows, all = all[:0:n], all[n:]
	}
	t.lo, t.hi = b.blocks[0][0].at, b.blocks[0][0].at
	for _, block := range b.blocks {
		for _, r := range block {
			// Whole microseconds shed the rounding of a clock that counts from 1970.
			r.time = math.Round((r.time-start)*1e6) / 1e6
			t.tracks[r.track].rows = append(t.tracks[r.track].rows, r)
			t.duration = max(t.duration, r.time)
			for axis, v := range r.at {
				t.lo[axis], t.hi[axis] = min(t.lo[axis], v), max(t.hi[axis], v)
			}
		}
	}
	for i := range t.tracks {
		if err := t.sortRows(&t.tracks[i]); err != nil {
			return err
		}
	}
	// Shorter ids first puts whole numbers in their own order.
	slices.SortFunc(t.tracks, func(a, b track) int {
		return cmp.Or(cmp.Compare(a.rows[0].time, b.rows[0].time), cmp.Compare(len(a.id), len(b.id)), cmp.Compare(a.id, b.id))
	})
	t.hash = t.digest()
	return nil
}

// sortRows orders a track by time. A repeated row is dropped, and a contradicted one is an error.
func (t *Trace) sortRows(k *track) error {
	slices.SortFunc(k.rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.line, b.line)) })
	for i := 1; i < len(k.rows); i++ {
		if a, b := &k.rows[i-1], &k.rows[i]; a.time == b.time && (a.at != b.at || a.yaw != b.yaw || a.health != b.health) {
			return fmt.Errorf("%s:%d: id %.60q has other values at the same time on line %d: remove one row, or give the times more digits",
				t.file, b.line, k.id, a.line)
		}
	}
	k.rows = slices.CompactFunc(k.rows, func(a, b row) bool { return a.time == b.time })
	return nil
}

func (t *Trace) digest() string {
	h := sha256.New()
	b := fmt.Append(nil, t.hasZ, t.hasYaw, t.hasHealth, t.hasViewer)
	for _, k := range t.tracks {
		b = fmt.Appendf(b, "%q %t %d", k.id, k.viewer, len(k.rows))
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
