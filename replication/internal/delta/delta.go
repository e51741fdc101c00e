// Package delta encodes the updates that have been chosen for a connection.
//
// An update is a delta against the slot's baseline if it has one, and otherwise a full state. The bits of a delta depend
// only on the object, its two baselines and the condition mask. So the last delta encoded for each object that changed
// in this tick is kept, and the connections that need the same one share it.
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

// equal compares in registers, where == would call the runtime.
func (k key) equal(other key) bool {
	return uint32(k.base^other.base)|uint32(k.older^other.older)|uint32(k.mask^other.mask)|uint32(k.slope^other.slope) == 0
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
	// cache is by the ordinal of a changed object.
	cache []shared
	// shareTick is the tick in which an object must have changed for its delta to be shared.
	shareTick core.Tick
	// mostlyShared says that the last connection found most of its deltas in the cache. It affects only speed.
	mostlyShared bool
	fetcher      *mem.Fetcher
	generic      wire.Encoder
	scratch      bitstream.Writer
	fields       []byte
}

// NewEncoder returns an encoder.
func NewEncoder(c *Codec, f *mem.Fetcher) *Encoder {
	return &Encoder{Codec: c, fetcher: f, generic: wire.Encoder{Blocks: &c.world.Rows.Blocks}}
}

// Begin starts the serialize stage of a tick.
func (e *Encoder) Begin() {
	e.batch.Bodies = e.batch.Bodies[:0]
	e.cache = mem.Sized(e.cache, len(e.world.Changed))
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

// Encode returns the updates for what was chosen from a table. The batch lasts until the next Encode.
func (e *Encoder) Encode(t *slots.Table, choices []core.Choice) *Batch {
	w, b := e.world, &e.batch
	b.Fulls = b.Fulls[:0]
	b.Bits = 0
	b.Largest = 0
	deltas := mem.Sized(b.Deltas, len(choices))
	count, encoded := 0, 0
	for i := 0; i < len(choices); i++ {
		taken := e.takeShared(t, choices[i:], deltas[count:])
		count += taken
		i += taken
		if i == len(choices) {
			break
		}
		e.fetcher.Advance(8)
		choice := &choices[i]
		s, o := t.Slot(choice.Slot), &w.Objects[choice.Object]
		u := &deltas[count]
		*u = core.Update{Slot: choice.Slot, Row: o.Row, Priority: choice.Priority, Dynamic: o.Is(world.Dynamic)}
		if s.HasBaseline(w, o, choice.Since) {
			encoded += e.findDelta(u, o, e.key(s))
			count++
		} else {
			u.Full = true
			e.encodeFull(t, u)
			b.Fulls = append(b.Fulls, *u)
		}
	}
	b.Deltas = deltas[:count]
	e.mostlyShared = 4*encoded < count
	return b
}

// takeShared is Encode for the choices at the start of a list whose deltas are in the cache, and returns their number.
// It calls nothing, so it stays in registers.
func (e *Encoder) takeShared(t *slots.Table, choices []core.Choice, deltas []core.Update) (count int) {
	if !e.mostlyShared {
		return 0
	}
	objects, now := e.world.Objects, e.world.Tick
	deltas = deltas[:len(choices)]
	var bits, largest uint32
	for ; count < len(choices); count++ {
		choice := &choices[count]
		s, o := t.Slot(choice.Slot), &objects[choice.Object]
		if o.Changed != e.shareTick || !s.BaselineIsPlain(choice.Since, now) {
			break
		}
		cached := &e.cache[o.Ordinal]
		if cached.tick != now || !cached.key.equal(e.key(s)) {
			break
		}
		u := &deltas[count]
		u.Code = cached.code
		u.Bits = cached.bits
		u.Slot = choice.Slot
		u.Row = o.Row
		u.Priority = choice.Priority
		u.Full = false
		u.Dynamic = o.Is(world.Dynamic)
		bits += cached.bits
		largest = max(largest, cached.bits)
	}
	e.batch.Bits += int(bits)
	e.batch.Largest = max(e.batch.Largest, int(largest))
	return count
}

// findDelta gives an update its delta, and returns 1 if it had to encode that.
func (e *Encoder) findDelta(u *core.Update, o *world.Object, k key) (encoded int) {
	if o.Changed != e.shareTick {
		e.encodeDelta(u, &e.classes[o.Class], k)
		return 1
	}
	cached := &e.cache[o.Ordinal]
	if cached.tick == e.world.Tick && cached.key.equal(k) {
		u.Code = cached.code
		e.count(u, int(cached.bits))
		return 0
	}
	e.encodeDelta(u, &e.classes[o.Class], k)
	cached.key = k
	cached.code = u.Code
	cached.bits = u.Bits
	cached.tick = e.world.Tick
	return 1
}

func (e *Encoder) encodeDelta(u *core.Update, class *class, k key) {
	if k.mask&class.planned == 0 {
		e.scratch.Reset()
		e.writeDelta(&e.scratch, class.layout, u.Row, k)
		e.keepScratch(u)
		return
	}
	plan, words := class.delta, e.world.Rows.Words()
	e.keep(u, plan.Encode(e.room(plan.MaxBytes()), words[u.Row:], words[k.base:], words[k.older:], k.slope, k.mask))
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
	e.count(u, bits)
}

func (e *Encoder) count(u *core.Update, bits int) {
	u.Bits = uint32(bits)
	e.batch.Bits += bits
	e.batch.Largest = max(e.batch.Largest, bits)
}

// keepScratch is keep for what is in the scratch writer.
func (e *Encoder) keepScratch(u *core.Update) {
	data := e.scratch.Bytes()
	data = data[:min(len(data), wire.MaxPacket)]
	room := e.room(len(data) + 8)
	clear(room[copy(room, data):])
	e.keep(u, e.scratch.Len())
}
