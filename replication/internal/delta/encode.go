package delta

import (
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

// Encode encodes the deltas that the group has listed.
func (e *Encoder) Encode() {
	e.fetcher.Flush()
	for i := range e.members {
		e.listIrregular(&e.members[i])
	}
	e.codes = mem.Extended(e.codes, len(e.codes)+len(e.wanted))
	e.makeJobs()
	for id := range e.jobs {
		if jobs := &e.jobs[id]; jobs.count > 0 {
			e.encodeJobs(&e.classes[id], jobs)
			jobs.count = 0
		}
	}
}

// jobList is the jobs of one class.
type jobList struct {
	runs  []vec.Run
	count int
}

func (l *jobList) add(job *vec.Job) {
	run := uint(l.count) / vec.RunLen
	if run == uint(len(l.runs)) {
		l.runs = append(l.runs, vec.Run{})
	}
	l.runs[run].SetJob(l.count, job)
	l.count++
}

// ticks returns those of a delta's two baselines, and its slope.
func (c *Codec) ticks(b vec.Baseline) (base, older core.Tick, slope int32) {
	slope = wire.Slope(b.Age(), b.Gap()&uint32(c.gapMask))
	base = c.world.Tick - b.FreshAge()
	older = c.world.Tick - core.Tick(b.Age()+b.Gap())
	if slope == 0 {
		older = base
	}
	return base, older, slope
}

// makeJobs finds the rows of the wanted deltas, and sorts them by class.
func (e *Encoder) makeJobs() {
	w := e.world
	e.found = mem.Sized(e.found, len(e.wanted))
	// This loop has no branch on what it loads, so its cache misses overlap.
	history := w.History()
	for i := range e.wanted {
		want, job := &e.wanted[i], &e.found[i]
		o := &w.Objects[want.object]
		base, older, slope := e.ticks(want.baseline)
		job.Row = o.Row
		job.Base = history.Row(o, base)
		job.Older = history.Row(o, older)
		job.Slope = slope
		job.Mask = want.mask
		job.Index = want.code
	}
	for _, c := range e.copies {
		job := &e.found[c.code-e.wanted[0].code]
		job.Base = c.base
		job.Older = c.base
	}
	for i := range e.wanted {
		want, job := &e.wanted[i], &e.found[i]
		o := &w.Objects[want.object]
		if job.Base == 0 || job.Older == 0 {
			base, older, _ := e.ticks(want.baseline)
			job.Base = w.RowAt(o, base)
			job.Older = w.RowAt(o, older)
		}
		e.jobs[o.Class].add(job)
	}
	e.wanted = e.wanted[:0]
	e.copies = e.copies[:0]
}

// encodeJobs encodes a run of jobs at a time, while it fetches the rows of the next.
func (e *Encoder) encodeJobs(class *class, jobs *jobList) {
	runs := jobs.runs[:(jobs.count+vec.RunLen-1)/vec.RunLen]
	e.fetchRows(class, &runs[0], jobs.count)
	for i := range runs {
		run, next := &runs[i], &runs[min(i+1, len(runs)-1)]
		left := jobs.count - i*vec.RunLen
		e.fetcher.Flush()
		if class.delta != nil && class.delta.EncodesRuns() && left >= fewJobs {
			class.delta.EncodeRun(&e.wide, e.world.Rows.Words(), run, next)
			e.keepRun(class, run, min(left, vec.RunLen))
			continue
		}
		e.fetchRows(class, next, left-vec.RunLen)
		for j := range min(left, vec.RunLen) {
			e.fetcher.Advance(6)
			e.encodeJob(class, run.Job(j))
		}
	}
}

// fewJobs is the least number of jobs for which a whole run is worth encoding.
const fewJobs = 3

func (e *Encoder) fetchRows(class *class, run *vec.Run, count int) {
	rows, words := e.world.Rows, class.layout.Words
	for i := range min(count, vec.RunLen) {
		rows.Fetch(e.fetcher, run.Row[i], words)
		rows.Fetch(e.fetcher, run.Base[i], words)
		rows.Fetch(e.fetcher, run.Older[i], words)
	}
}

// keepRun is keep for the first so many jobs of the run that has just been encoded.
func (e *Encoder) keepRun(class *class, run *vec.Run, count int) {
	const bytes = vec.RunBits / 8
	room, start := e.room(vec.RunLen*bytes), len(e.bodies)
	used, unfit := 0, uint16(0)
	for i := range count {
		low, high := e.wide.Words(i)
		size := e.wide.Bits[i]
		binary.LittleEndian.PutUint64(room[used:], low)
		binary.LittleEndian.PutUint64(room[used+8:], high)
		long := uint64(start + used)
		if size > core.InlineBits {
			low = long
		}
		used += bytes & int((core.InlineBits-int64(size))>>63)
		e.codes[run.Index[i]] = core.Update{Code: low, Bits: size}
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
	e.generic.Delta(out, l, rows.Get(job.Row, n), rows.Get(job.Base, n), rows.Get(job.Older, n), job.Slope, uint32(job.Mask))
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
