package store

import (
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
	draft  core.Row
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

// Get returns the n words of a row. The slice lasts until the next Draft.
func (r *Rows) Get(row core.Row, n int) []uint32 { return r.words[row : int(row)+n] }

// Words returns all the rows, with the spare capacity that package vec needs. The slice lasts until the next Draft.
func (r *Rows) Words() []uint32 { return r.words }

// At returns the version that was current in a tick, given a later one. The tick must be at most Keep ticks ago.
func (r *Rows) At(row core.Row, tick core.Tick) core.Row {
	for core.Tick(r.words[row-tickWord]) > tick {
		row = core.Row(r.words[row-previousWord])
	}
	return row
}

// Draft returns the words of the row that the next Publish for a class will return. They have no particular value.
func (r *Rows) Draft(class int, now core.Tick) []uint32 {
	c := &r.classes[class]
	if c.draft == 0 {
		c.draft = r.take(c, now)
	}
	return r.Get(c.draft, c.layout.Words)
}

func (r *Rows) take(c *rowClass, now core.Tick) core.Row {
	if c.retired.Len() > 0 && now-c.retired.At(0).tick > r.Keep {
		row := c.retired.Pop().row
		r.Blocks.ReleaseRow(c.layout, r.words[row:])
		return row
	}
	row := len(r.words) + headerWords
	end := row + c.layout.Words
	if end+vec.Slack > cap(r.words) {
		r.words = append(make([]uint32, 0, end+end/2), r.words...)
	}
	r.words = r.words[:end]
	return core.Row(row)
}

// Publish makes a class's draft the version after previous, which it retires unless that is zero.
// The new row takes over the references to its blocks.
func (r *Rows) Publish(class int, previous core.Row, now core.Tick) core.Row {
	c := &r.classes[class]
	row := c.draft
	c.draft = 0
	r.words[row-tickWord] = uint32(now)
	r.words[row-previousWord] = uint32(previous)
	if previous != 0 {
		c.retired.Push(&r.arena, retired{previous, now})
	}
	return row
}

// Retire says that a row stopped being current in this tick.
func (r *Rows) Retire(class int, row core.Row, now core.Tick) {
	r.classes[class].retired.Push(&r.arena, retired{row, now})
}

// Renew returns a copy of a row that stays readable as if it had been retired in this tick.
func (r *Rows) Renew(class int, old core.Row, now core.Tick) core.Row {
	words := r.Draft(class, now)
	copy(words, r.Get(old, len(words)))
	r.Blocks.RetainRow(r.classes[class].layout, words)
	row := r.Publish(class, 0, now)
	r.Retire(class, row, now)
	return row
}

// FetchDrafts asks for the rows that n drafts of a class will probably be, after the next so many.
func (r *Rows) FetchDrafts(f *mem.Fetcher, class, ahead, n int) {
	c := &r.classes[class]
	mem.FetchSlice(f, c.retired.Run(c.retired.Len()+ahead, n))
	mem.FetchSlice(f, c.retired.Run(ahead+n, n))
	for _, next := range c.retired.Run(ahead, max(0, min(n, c.retired.Len()-ahead))) {
		mem.Fetch(f, &r.words[next.row-headerWords])
		mem.Fetch(f, &r.words[int(next.row)+c.layout.Words-1])
	}
}

// Fetch asks for the first and last of the n words of a row. The row may be zero.
func (r *Rows) Fetch(f *mem.Fetcher, row core.Row, n int) {
	if row != 0 && n > 0 {
		mem.Fetch(f, &r.words[row])
		mem.Fetch(f, &r.words[int(row)+n-1])
	}
}

// Expect makes room for n more rows of a class at once.
func (r *Rows) Expect(class, n int) {
	c := &r.classes[class]
	n -= c.retired.Len()
	if need := len(r.words) + n*(headerWords+c.layout.Words) + vec.Slack; need > cap(r.words) {
		r.words = append(make([]uint32, 0, need+need/2), r.words...)
	}
}

// Reserve sets memory aside for growth, and for as many rows as the rate of change so far will keep at once.
func (r *Rows) Reserve(now core.Tick) {
	const sampleTicks = 8
	more := 0
	for i := range r.classes {
		c := &r.classes[i]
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
