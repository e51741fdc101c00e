package delta

import (
	"encoding/binary"
	"slices"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/internal/world"
)

// Encode encodes the deltas that the group has listed.
func (e *Encoder) Encode() {
	e.fetcher.Flush()
	for i := range e.members {
		e.listIrregular(&e.members[i])
	}
	e.codes = mem.Extended(e.codes, len(e.codes)+len(e.wanted))
	e.makeJobs()
	for id, jobs := range e.jobs {
		if len(jobs) > 0 {
			e.encodeJobs(&e.classes[id], jobs)
			e.jobs[id] = jobs[:0]
		}
	}
}

// makeJobs finds the rows of the wanted deltas, and sorts them by class.
func (e *Encoder) makeJobs() {
	copies := e.copies
	for _, want := range e.wanted {
		o := &e.world.Objects[want.object]
		var job vec.Job
		if len(copies) > 0 && copies[0].code == want.code {
			job = vec.Job{Row: o.Row, Base: copies[0].base, Older: copies[0].base, Mask: want.mask}
			copies = copies[1:]
		} else {
			job = e.job(o, want.key)
		}
		job.Index = want.code
		e.jobs[o.Class] = append(e.jobs[o.Class], job)
	}
	e.wanted = e.wanted[:0]
	e.copies = e.copies[:0]
}

// job returns the rows of a delta whose baseline is not a copy.
func (c *Codec) job(o *world.Object, k key) vec.Job {
	w, b := c.world, k.baseline
	job := vec.Job{Row: o.Row, Base: w.RowAt(o, w.Tick-b.FreshAge()), Mask: k.mask}
	job.Slope = wire.Slope(b.Age(), b.Gap()&uint32(c.gapMask))
	job.Older = job.Base
	if job.Slope != 0 {
		job.Older = w.RowAt(o, w.Tick-core.Tick(b.Age()+b.Gap()))
	}
	return job
}

// encodeJobs encodes a run of jobs at a time, while it fetches the rows of the next.
func (e *Encoder) encodeJobs(class *class, jobs []vec.Job) {
	words := e.world.Rows.Words()
	e.fetchRows(class, jobs)
	for len(jobs) > 0 {
		run := jobs[:min(len(jobs), vec.RunLen)]
		jobs = jobs[len(run):]
		e.fetcher.Flush()
		e.fetchRows(class, jobs)
		for i := range run {
			job := &run[i]
			e.fetcher.Advance(6)
			u := &e.codes[job.Index]
			if job.Mask&class.planned == 0 {
				e.scratch.Reset()
				e.writeDelta(&e.scratch, class.layout, job)
				e.keepScratch(u)
				continue
			}
			room := e.room(class.delta.MaxBytes())
			e.keep(u, class.delta.Encode(room, words[job.Row:], words[job.Base:], words[job.Older:], job.Slope, job.Mask))
		}
	}
}

func (e *Encoder) fetchRows(class *class, jobs []vec.Job) {
	rows, words := e.world.Rows, class.layout.Words
	for i := range jobs[:min(len(jobs), vec.RunLen)] {
		rows.Fetch(e.fetcher, jobs[i].Row, words)
		rows.Fetch(e.fetcher, jobs[i].Base, words)
		rows.Fetch(e.fetcher, jobs[i].Older, words)
	}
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
