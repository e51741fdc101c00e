package store

import (
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/vec"
)

// Row names one immutable version of an object's quantized state. Zero names none.
type Row uint32

// Rows holds the current row of every object, and each older one for a fixed
// number of ticks after it was replaced. Connections name them as baselines
// with no reference count: they know by the tick whether a row is still there.
type Rows struct {
	Blocks Blocks
	// Keep is the number of ticks for which a retired row stays readable.
	Keep uint32

	words   []uint32
	classes []rowClass
	arena   mem.Arena[retired]
}

type rowClass struct {
	layout *layout.Layout
	// retired is oldest first. Reusing rows in that order walks memory in the order
	// in which it was handed out, which the hardware prefetches.
	retired mem.Queue[retired]
}

type retired struct {
	row  Row
	tick uint32
}

// NewRows returns a store for the given classes.
func NewRows(classes []*layout.Layout, keep uint32) *Rows {
	r := &Rows{Keep: keep, words: make([]uint32, 1, 1<<10), classes: make([]rowClass, len(classes))}
	for i, l := range classes {
		r.classes[i].layout = l
	}
	return r
}

// Get returns the n words of a row, with the spare capacity that package vec needs. The slice lasts until the next New.
func (r *Rows) Get(row Row, n int) []uint32 { return r.words[row : int(row)+n] }

// Prefetch asks for the memory of rows, or for the start of long ones.
func (r *Rows) Prefetch(rows []uint32, words int) {
	mem.PrefetchAt(r.words, rows, min(max(words, 1), 16))
}

// AppendNext appends the rows that the next n calls of New for a class will probably return.
func (r *Rows) AppendNext(dst []uint32, class, n int) []uint32 {
	q := &r.classes[class].retired
	mem.Prefetch(q.Run(q.Len(), n))
	for _, next := range q.Run(0, min(n, q.Len())) {
		dst = append(dst, uint32(next.row))
	}
	return dst
}

// New returns a row for the caller to fill. It takes over the references to its blocks.
func (r *Rows) New(class int, now uint32) (Row, []uint32) {
	c := &r.classes[class]
	n := c.layout.Words
	if c.retired.Len() > 0 && now-c.retired.At(0).tick > r.Keep {
		row := c.retired.Pop().row
		words := r.Get(row, n)
		r.Blocks.ReleaseRow(c.layout, words)
		return row, words
	}
	row, end := len(r.words), len(r.words)+max(n, 1)
	if end+vec.Slack > cap(r.words) {
		r.words = append(make([]uint32, 0, end+end/2), r.words...)
	}
	r.words = r.words[:end]
	return Row(row), r.Get(Row(row), n)
}

// Renew returns a copy of a row that stays readable as if it had been retired in this tick.
func (r *Rows) Renew(class int, old Row, now uint32) Row {
	row, words := r.New(class, now)
	copy(words, r.Get(old, len(words)))
	r.Blocks.RetainRow(r.classes[class].layout, words)
	r.Retire(class, row, now)
	return row
}

// Reserve sets memory aside for growth, and for as many rows as the rate of change so far will keep at once.
func (r *Rows) Reserve(now uint32) {
	const sample = 8 // ticks
	more := 0
	for i := range r.classes {
		c := &r.classes[i]
		n := c.retired.Len()
		if n == 0 {
			continue
		}
		extra := n/8 + 16
		if age := int(now-c.retired.At(0).tick) + 1; age >= sample {
			extra += max(0, n*(int(r.Keep)+2)/age-n)
		}
		c.retired.Reserve(&r.arena, extra)
		more += extra * c.layout.Words
	}
	r.words = mem.Room(r.words, len(r.words)+more)
	r.Blocks.blocks = mem.Room(r.Blocks.blocks, len(r.Blocks.blocks))
	r.Blocks.arena.Reserve()
	r.arena.Reserve()
}

// Retire says that a row stopped being current in this tick.
func (r *Rows) Retire(class int, row Row, now uint32) {
	r.classes[class].retired.Push(&r.arena, retired{row, now})
}
