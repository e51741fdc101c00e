package delta

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/wire"
)

// encodeAhead is how many deltas are encoded at once. Their rows and their codes fit in the L2 cache.
const encodeAhead = 512

// encodeUpTo encodes at least the first so many of the deltas that have been listed.
func (e *Encoder) encodeUpTo(count int) {
	for len(e.codes) < count {
		from := len(e.codes)
		e.codes = mem.Extended(e.codes, min(from+encodeAhead, len(e.wanted)))
		e.makeJobs(from, len(e.codes))
		for id := range e.jobs {
			if jobs := &e.jobs[id]; jobs.count > 0 {
				e.encodeJobs(&e.classes[id], jobs)
				jobs.count = 0
			}
		}
	}
}

// jobList is the jobs of one class.
type jobList struct {
	runs  *[encodeAhead / vec.RunLen]vec.Run
	count int
}

func (l *jobList) prepare() {
	if l.runs == nil {
		l.runs = new([encodeAhead / vec.RunLen]vec.Run)
	}
}

// ticks returns those of a delta's two baselines, and its slope.
func (c *Codec) ticks(b vec.Baseline) (base, older core.Tick, slope int32) {
	slope = wire.Slope(b.Age(), b.Gap()&uint32(c.gapMask))
	base = c.world.Tick - b.FreshAge()
	older = c.world.Tick - core.Tick(b.Age()+b.Gap())
	predicts := core.Tick(-slope >> 31)
	return base, base ^ (base^older)&predicts, slope
}

// makeJobs finds the rows of a span of the wanted deltas, and sorts them by class.
func (e *Encoder) makeJobs(from, to int) {
	objects, history := e.world.Objects, e.world.History()
	for _, want := range e.wanted[from:to] {
		mem.Fetch(e.fetcher, &objects[want.object])
	}
	e.fetcher.Flush()
	// No branch here depends on the rows that it loads, so its cache misses overlap.
	for code := from; code < to; code++ {
		want := &e.wanted[code]
		o := &objects[want.object]
		jobs := &e.jobs[o.Class]
		jobs.prepare()
		run, i := &jobs.runs[uint(jobs.count)%encodeAhead/vec.RunLen], uint(jobs.count)%vec.RunLen
		jobs.count++
		base, older, slope := e.ticks(want.key.baseline())
		run.Row[i] = o.Row
		run.Slope[i] = slope
		run.Mask[i] = want.key.mask()
		run.Index[i] = uint32(code)
		run.Base[i] = history.Row(o, base)
		run.Older[i] = history.Row(o, older)
	}
}

// completeRun finds the baselines that the history lacks, for the first so many jobs of a run.
func (e *Encoder) completeRun(run *vec.Run, count int) {
	w := e.world
	for i := range min(count, vec.RunLen) {
		if run.Base[i] != 0 && run.Older[i] != 0 {
			continue
		}
		want := e.wanted[run.Index[i]]
		if want.key.baseline().Gap() == vec.Copied {
			byCode := func(c copied, code uint32) int { return cmp.Compare(c.code, code) }
			at, _ := slices.BinarySearchFunc(e.copies, run.Index[i], byCode)
			run.Base[i] = e.copies[at].base
			run.Older[i] = e.copies[at].base
			continue
		}
		base, older, _ := e.ticks(want.key.baseline())
		run.Base[i] = w.RowAt(&w.Objects[want.object], base)
		run.Older[i] = w.RowAt(&w.Objects[want.object], older)
	}
}

// encodeJobs encodes a run of jobs at a time, while it fetches the rows of the next.
func (e *Encoder) encodeJobs(class *class, jobs *jobList) {
	runs := jobs.runs[:(jobs.count+vec.RunLen-1)/vec.RunLen]
	for i := range runs {
		e.completeRun(&runs[i], jobs.count-i*vec.RunLen)
	}
	e.fetchRows(class, &runs[0], jobs.count)
	for i := range runs {
		run, next := &runs[i], &runs[min(i+1, len(runs)-1)]
		left := jobs.count - i*vec.RunLen
		if class.delta != nil && class.delta.EncodesRuns() && left >= fewJobs {
			class.delta.EncodeRun(&e.wide, e.world.Rows.Words(), run, next)
			e.keepRun(class, run, min(left, vec.RunLen))
			continue
		}
		e.fetchRows(class, next, left-vec.RunLen)
		for j := range min(left, vec.RunLen) {
			e.encodeJob(class, run.Job(j))
		}
	}
}

// fewJobs is the least number of jobs for which a whole run is worth encoding.
const fewJobs = 3

func (e *Encoder) fetchRows(class *class, run *vec.Run, count int) {
	count = min(max(count, 0), vec.RunLen)
	for _, rows := range [...][]core.Row{run.Row[:count], run.Base[:count], run.Older[:count]} {
		e.world.Rows.FetchAll(rows, class.layout.Words)
	}
}

// keepRun is keep for the first so many jobs of the run that has just been encoded.
func (e *Encoder) keepRun(class *class, run *vec.Run, count int) {
	const bytes = vec.RunBits / 8
	room, start := e.room(vec.RunLen*bytes), len(e.bodies)
	used, unfit := 0, uint16(0)
	codes := e.codes
	for i := range min(count, vec.RunLen) {
		low, high := e.wide.Words(i)
		size := e.wide.Bits[i]
		body := (*[bytes]byte)(room[used:])
		binary.LittleEndian.PutUint64(body[:], low)
		binary.LittleEndian.PutUint64(body[8:], high)
		isLong := (core.InlineBits - int64(size)) >> 63
		low ^= (low ^ uint64(start+used)) & uint64(isLong)
		used += bytes & int(isLong)
		u := &codes[run.Index[i]]
		u.Code = low
		u.Bits = size
		if size > vec.RunBits || run.Mask[i]&class.planned == 0 {
			unfit |= 1 << i
		}
	}
	e.bodies = e.bodies[:start+used]
	for ; unfit != 0; unfit &= unfit - 1 {
		e.encodeJob(class, run.Job(bits.TrailingZeros16(unfit)))
	}
}

func (e *Encoder) encodeJob(class *class, job vec.Job) {
	u := &e.codes[job.Index]
	if job.Mask&class.planned == 0 {
		e.scratch.Reset()
		e.writeDelta(&e.scratch, class.layout, &job)
		e.keepScratch(u)
		return
	}
	room, words := e.room(class.delta.MaxBytes()), e.world.Rows.Words()
	e.keep(u, class.delta.Encode(room, words[job.Row:], words[job.Base:], words[job.Older:], job.Slope, job.Mask))
}

func (e *Encoder) writeDelta(out *bitstream.Writer, l *layout.Layout, job *vec.Job) {
	rows, n := e.world.Rows, l.Words
	row := rows.Get(job.Row, n)
	base := rows.Get(job.Base, n)
	older := rows.Get(job.Older, n)
	e.generic.Delta(out, l, row, base, older, job.Slope, uint32(job.Mask))
}

// room returns n bytes after the end of the bodies, and leaves 8 more to spare.
func (e *Encoder) room(n int) []byte {
	if cap(e.bodies)-len(e.bodies) < n+8 {
		e.bodies = slices.Grow(e.bodies, max(n+8, len(e.bodies)))
	}
	return e.bodies[len(e.bodies):][:n]
}

// keep gives an update the bits that have been written after the end of the bodies, and padded with zeros.
// Of one that no packet could hold it keeps only the size.
func (e *Encoder) keep(u *core.Update, bits int) {
	end := len(e.bodies)
	switch {
	case bits <= core.InlineBits:
		u.Code = binary.LittleEndian.Uint64(e.bodies[end : end+8])
	case bits <= 8*wire.MaxPacket:
		u.Code = uint64(end)
		e.bodies = e.bodies[:end+(bits+7)/8]
	default:
		bits = 8*wire.MaxPacket + 1
	}
	u.Bits = uint32(bits)
}

// keepScratch is keep for what is in the scratch writer.
func (e *Encoder) keepScratch(u *core.Update) {
	data := e.scratch.Bytes()
	data = data[:min(len(data), wire.MaxPacket)]
	room := e.room(len(data) + 8)
	clear(room[copy(room, data):])
	e.keep(u, e.scratch.Len())
}
