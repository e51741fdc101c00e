package store

import (
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/vec"
)

// Rows holds the current row of every object, and each older one for a fixed number of ticks after it was replaced.
// Connections name rows as baselines with no reference count: they know by the tick whether a row is still there.
type Rows struct {
	Blocks Blocks
	// Keep is the number of ticks for which a retired row stays readable.
	Keep core.Tick

	words   []uint32 // A core.Row is the index of its first word.
	classes []rowClass
	arena   mem.Arena[retired]
}

// Two words before each row link an object's versions, newest first.
const (
	tickWord     = 2 // It holds the tick in which the row became current.
	previousWord = 1 // It holds the row that this one replaced.
	headerWords  = 2
)

type rowClass struct {
	layout *layout.Layout
	// spare holds rows that are free, and have not been published. They are used from the end.
	spare []core.Row
	// retired is oldest first. Reusing rows in that order walks memory in the order
	// in which it was handed out, which the hardware prefetches.
	retired mem.Queue[retired]
}

type retired struct {
	row  core.Row
	tick core.Tick
}

// NewRows returns a store for the given classes.
func NewRows(classes []*layout.Layout, keep core.Tick) *Rows {
	r := &Rows{Keep: keep, words: make([]uint32, 0, 1<<10), classes: make([]rowClass, len(classes))}
	for i, l := range classes {
		r.classes[i].layout = l
	}
	return r
}

// Get returns the n words of a row. The slice lasts until the next Drafts.
func (r *Rows) Get(row core.Row, n int) []uint32 { return r.words[row : int(row)+n] }

// Words returns all the rows, with the spare capacity that package vec needs. The slice lasts until the next Drafts.
func (r *Rows) Words() []uint32 { return r.words }

// At returns the version that was current in a tick, given a later one. The tick must be at most Keep ticks ago.
func (r *Rows) At(row core.Row, tick core.Tick) core.Row {
	for core.Tick(r.words[row-tickWord]) > tick {
		row = core.Row(r.words[row-previousWord])
	}
	return row
}

// MostDrafts is how many drafts a class can have at once with no allocation.
const MostDrafts = 256

// Drafts returns n free rows of a class, whose words have no particular value.
// The caller must pass to Return those that it does not Publish.
func (r *Rows) Drafts(class, n int, now core.Tick) []core.Row {
	c := &r.classes[class]
	if len(c.spare) < n {
		r.recycle(c, n, now)
	}
	if len(c.spare) < n {
		r.add(c, n)
	}
	drafts := c.spare[len(c.spare)-n:]
	c.spare = c.spare[:len(c.spare)-n]
	return drafts
}

// recycle makes spare rows of those that have been retired long enough, until there are n.
func (r *Rows) recycle(c *rowClass, n int, now core.Tick) {
	from := len(c.spare)
	for len(c.spare) < n && c.retired.Len() > 0 && now-c.retired.At(0).tick > r.Keep {
		c.spare = append(c.spare, c.retired.Pop().row)
	}
	if len(c.layout.Blocks) > 0 {
		for _, row := range c.spare[from:] {
			r.Blocks.ReleaseRow(c.layout, r.words[row:])
		}
	}
}

// add makes new spare rows, until there are n.
func (r *Rows) add(c *rowClass, n int) {
	size := headerWords + c.layout.Words
	if need := len(r.words) + (n-len(c.spare))*size + vec.Slack; need > cap(r.words) {
		r.words = append(make([]uint32, 0, need+need/2), r.words...)
	}
	for len(c.spare) < n {
		c.spare = append(c.spare, core.Row(len(r.words)+headerWords))
		r.words = r.words[:len(r.words)+size]
	}
}

// Return takes back drafts that were not needed.
func (r *Rows) Return(class int, drafts []core.Row) {
	c := &r.classes[class]
	c.spare = append(c.spare, drafts...)
}

// Publish makes each of some drafts the version after one of previous, which it retires unless that is zero.
// The new rows take over the references to their blocks.
func (r *Rows) Publish(class int, drafts, previous []core.Row, now core.Tick) {
	c, words := &r.classes[class], r.words
	for i, row := range drafts {
		words[row-tickWord] = uint32(now)
		words[row-previousWord] = uint32(previous[i])
	}
	c.retired.Reserve(&r.arena, len(previous))
	for _, row := range previous {
		if row != 0 {
			c.retired.PushReserved(retired{row, now})
		}
	}
}

// Add publishes a row that has no earlier version, and returns it for the caller to fill.
func (r *Rows) Add(class int, now core.Tick) core.Row {
	row := r.Drafts(class, 1, now)[0]
	r.Publish(class, []core.Row{row}, []core.Row{0}, now)
	return row
}

// Retire says that a row stopped being current in this tick.
func (r *Rows) Retire(class int, row core.Row, now core.Tick) {
	r.classes[class].retired.Push(&r.arena, retired{row, now})
}

// Renew returns a copy of a row that stays readable as if it had been retired in this tick.
func (r *Rows) Renew(class int, old core.Row, now core.Tick) core.Row {
	row, l := r.Add(class, now), r.classes[class].layout
	copy(r.Get(row, l.Words), r.Get(old, l.Words))
	r.Blocks.RetainRow(l, r.Get(row, l.Words))
	r.Retire(class, row, now)
	return row
}

// FetchAll asks at once for the first and last of the n words of some rows.
func (r *Rows) FetchAll(rows []core.Row, n int) {
	mem.FetchAt(r.words, rows)
	mem.FetchAt(r.words[min(max(n-1, 0), len(r.words)):], rows)
}

// Fetch asks for the first and last of the n words of a row. The row may be zero.
func (r *Rows) Fetch(f *mem.Fetcher, row core.Row, n int) {
	if row != 0 && n > 0 {
		mem.Fetch(f, &r.words[row])
		mem.Fetch(f, &r.words[int(row)+n-1])
	}
}

// Reserve sets memory aside for growth, and for as many rows as the rate of change so far will keep at once.
func (r *Rows) Reserve(now core.Tick) {
	const sampleTicks = 8
	more := 0
	for i := range r.classes {
		c := &r.classes[i]
		c.spare = slices.Grow(c.spare, MostDrafts-min(len(c.spare), MostDrafts))
		n := c.retired.Len()
		if n == 0 {
			continue
		}
		extra := n/8 + 16
		if age := int(now-c.retired.At(0).tick) + 1; age >= sampleTicks {
			extra += max(0, n*(int(r.Keep)+2)/age-n)
		}
		c.retired.Reserve(&r.arena, extra)
		more += extra * (headerWords + c.layout.Words)
	}
	r.words = mem.Room(r.words, len(r.words)+more)
	r.Blocks.blocks = mem.Room(r.Blocks.blocks, len(r.Blocks.blocks))
	r.Blocks.arena.Reserve()
	r.arena.Reserve()
}
