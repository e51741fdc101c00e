// Package delta encodes the updates that have been chosen for a connection.
//
// An update is a delta against the slot's baseline if it has one, and otherwise a full state. The bits of a delta depend
// only on the object, its two baselines and the condition mask. So the last delta encoded for each object that changed
// in this tick is kept, and the connections that need the same one share it.
//
// For each connection the encoder first lists the deltas that it lacks and asks for their rows. Only then does it encode
// them, by when the rows are on their way to the cache.
package delta

import (
	"encoding/binary"
	"slices"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/relations"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/simd"
)

// Codec is the classes of a server, compiled for encoding. It is read-only.
type Codec struct {
	world     *world.World
	relations *relations.Relations
	classes   []class
	gapMask   uint8 // It is zero for plain deltas, which makes every slope zero.
	shares    bool
}

// class has no plans if one of its fields has a variable length.
type class struct {
	layout      *layout.Layout
	delta, full *vec.Plan
	// planned holds the condition groups of which a mask needs one for the delta plan to apply.
	planned  core.Mask
	defaults []uint32 // These have the spare capacity that a plan needs.
}

// Options configures a Codec.
type Options struct {
	Tier simd.Tier
	// Plain turns off the prediction of values from the last two baselines.
	Plain bool
	// Unshared encodes every delta for each connection anew, as some of the rival designs do.
	Unshared bool
}

// NewCodec compiles the classes of a world.
func NewCodec(w *world.World, ties *relations.Relations, o Options) *Codec {
	c := &Codec{world: w, relations: ties, shares: !o.Unshared}
	if !o.Plain {
		c.gapMask = 0xFF
	}
	for i := range w.Classes {
		c.classes = append(c.classes, newClass(w.Classes[i].Layout, o.Tier))
	}
	return c
}

func newClass(l *layout.Layout, tier simd.Tier) class {
	c := class{
		layout:   l,
		delta:    vec.NewDeltaPlan(l, tier),
		full:     vec.NewFullPlan(l, tier),
		defaults: slices.Grow(slices.Clone(l.Defaults), vec.Slack),
	}
	// A client of an older version may know only one of the fields, and then its deltas have no flags.
	for i := range l.Sections {
		if c.delta != nil && (len(l.Fields) == 1 || l.Flagged(1<<i)) {
			c.planned |= 1 << i
		}
	}
	return c
}

// key is all that the bits of a delta depend on, besides its object and the tick.
type key struct {
	base, older core.Row
	mask        core.Mask
	slope       int32
}

func (c *Codec) key(s *slots.Slot) key {
	k := key{s.Base, s.Older, s.Mask, wire.Slope(uint32(c.world.Tick-s.BaseTick), uint32(s.Gap&c.gapMask))}
	if k.slope == 0 {
		k.older = k.base
	}
	return k
}

// shared is the delta last encoded for an object. Its code and bits are as in core.Update.
type shared struct {
	key
	code uint64
	bits uint32
	tick core.Tick
}

// job is a delta that must be encoded.
type job struct {
	key
	update  uint32 // This is its place in the batch.
	ordinal uint32 // This is where it is kept for others.
	class   uint16
}

// Batch is the encoded updates of one connection. Each list is in order of slot.
type Batch struct {
	Fulls, Deltas []core.Update
	// Bits is the size of them all, and Largest that of the largest.
	Bits, Largest int
	// Bodies holds the updates that are longer than core.InlineBits, and then at least 8 spare bytes.
	Bodies []byte
}

// Encoder is one goroutine's means to encode.
type Encoder struct {
	*Codec
	batch Batch
	jobs  []job
	// cache is by the ordinal of a changed object. Its last element takes the deltas that are not shared.
	cache []shared
	// shareTick is the tick in which an object must have changed for its delta to be shared.
	shareTick core.Tick
	rows      []core.Row
	generic   wire.Encoder
	scratch   bitstream.Writer
	fields    []byte
}

// NewEncoder returns an encoder.
func NewEncoder(c *Codec) *Encoder {
	return &Encoder{Codec: c, generic: wire.Encoder{Blocks: &c.world.Rows.Blocks}}
}

// Begin starts the serialize stage of a tick.
func (e *Encoder) Begin() {
	e.batch.Bodies = e.batch.Bodies[:0]
	e.cache = mem.Sized(e.cache, len(e.world.Changed)+1)
	e.shareTick = e.world.Tick
	if !e.shares {
		e.shareTick++
	}
}

// Reserve sets memory aside for busier ticks.
func (e *Encoder) Reserve() {
	const updates = 1024
	e.batch.Bodies = mem.Room(e.batch.Bodies, len(e.batch.Bodies)*3/2+16<<10)
	e.batch.Fulls = mem.Room(e.batch.Fulls, updates)
	e.cache = mem.Spare(e.cache)
	e.scratch.Grow(wire.DefaultPacket)
}

// PrefetchObjects asks for what Encode will read of the objects of some choices.
func (e *Encoder) PrefetchObjects(h *mem.Hints, choices []core.Choice) {
	for i := range choices {
		mem.Hint(h, &e.world.Objects[choices[i].Object])
	}
	h.Flush()
}

// Encode returns the updates for what was chosen from a table. The batch lasts until the next Encode.
func (e *Encoder) Encode(t *slots.Table, choices []core.Choice) *Batch {
	b := &e.batch
	b.Bits = 0
	b.Largest = 0
	e.list(t, choices)
	e.world.Rows.Prefetch(e.rows, 8)
	for i := range b.Fulls {
		e.encodeFull(t, &b.Fulls[i])
	}
	for i := range e.jobs {
		e.encodeDelta(&e.jobs[i])
	}
	return b
}

// list fills the batch with the updates, takes the deltas that are shared, and leaves jobs for the others.
func (e *Encoder) list(t *slots.Table, choices []core.Choice) {
	w, b := e.world, &e.batch
	b.Fulls = b.Fulls[:0]
	deltas := mem.Sized(b.Deltas, len(choices))
	jobs := mem.Sized(e.jobs, len(choices))
	rows := mem.Sized(e.rows, 3*len(choices))
	var deltaCount, jobCount, bits, largest uint32
	for i := range choices {
		choice := &choices[i]
		s, o := t.Slot(choice.Slot), &w.Objects[choice.Object]
		u := &deltas[deltaCount]
		u.Slot = choice.Slot
		u.Row = o.Row
		u.Priority = choice.Priority
		u.Dynamic = o.Is(world.Dynamic)
		u.Full = !s.HasBaseline(w, o, choice.Since)
		if u.Full {
			b.Fulls = append(b.Fulls, *u)
			continue
		}
		deltaCount++
		k := e.key(s)
		ordinal := uint32(len(e.cache) - 1)
		if o.Changed == e.shareTick {
			ordinal = o.Ordinal
			if cached := &e.cache[ordinal]; cached.tick == w.Tick && cached.key == k {
				u.Code = cached.code
				u.Bits = cached.bits
				bits += cached.bits
				largest = max(largest, cached.bits)
				continue
			}
		}
		jobs[jobCount] = job{k, deltaCount - 1, ordinal, o.Class}
		rows[3*jobCount] = o.Row
		rows[3*jobCount+1] = k.base
		rows[3*jobCount+2] = k.older
		jobCount++
	}
	b.Deltas = deltas[:deltaCount]
	b.Bits = int(bits)
	b.Largest = int(largest)
	e.jobs = jobs[:jobCount]
	e.rows = rows[:3*jobCount]
}

func (e *Encoder) encodeDelta(j *job) {
	u := &e.batch.Deltas[j.update]
	if class := &e.classes[j.class]; j.mask&class.planned != 0 {
		plan, words := class.delta, e.world.Rows.Words()
		e.keep(u, plan.Encode(e.room(plan.MaxBytes()), words[u.Row:], words[j.base:], words[j.older:], j.slope, j.mask))
	} else {
		e.scratch.Reset()
		e.writeDelta(&e.scratch, class.layout, u.Row, j.key)
		e.keepScratch(u)
	}
	e.cache[j.ordinal] = shared{j.key, u.Code, u.Bits, e.world.Tick}
}

func (e *Encoder) writeDelta(out *bitstream.Writer, l *layout.Layout, row core.Row, k key) {
	rows := e.world.Rows
	e.generic.Delta(out, l, rows.Get(row, l.Words), rows.Get(k.base, l.Words), rows.Get(k.older, l.Words), k.slope, uint32(k.mask))
}

// room returns n bytes after the end of the bodies, and leaves 8 more to spare.
func (e *Encoder) room(n int) []byte {
	b := &e.batch
	if cap(b.Bodies)-len(b.Bodies) < n+8 {
		b.Bodies = slices.Grow(b.Bodies, max(n+8, len(b.Bodies)))
	}
	return b.Bodies[len(b.Bodies):][:n]
}

// keep gives an update the bits that have been written after the end of the bodies, and padded with zeros.
// Of one that no packet could hold it keeps only the size.
func (e *Encoder) keep(u *core.Update, bits int) {
	b := &e.batch
	end := len(b.Bodies)
	switch {
	case bits <= core.InlineBits:
		u.Code = binary.LittleEndian.Uint64(b.Bodies[end : end+8])
	case bits <= 8*wire.MaxPacket:
		u.Code = uint64(end)
		b.Bodies = b.Bodies[:end+(bits+7)/8]
	default:
		bits = 8*wire.MaxPacket + 1
	}
	u.Bits = uint32(bits)
	b.Bits += bits
	b.Largest = max(b.Largest, bits)
}

// keepScratch is keep for what is in the scratch writer.
func (e *Encoder) keepScratch(u *core.Update) {
	data := e.scratch.Bytes()
	data = data[:min(len(data), wire.MaxPacket)]
	room := e.room(len(data) + 8)
	clear(room[copy(room, data):])
	e.keep(u, e.scratch.Len())
}
