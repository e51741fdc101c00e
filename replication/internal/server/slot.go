package server

import (
	"math/bits"

	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/netid"
)

// slot is one stay of an object in a connection's scope. Its index is the
// object's name on the wire, and is reused only once the client has acknowledged
// that the stay is over.
type slot struct {
	object uint32
	// base and older are the newest two states acknowledged.
	base, older store.Row
	baseTick    uint32 // in which base was sent
	fresh       uint32 // a tick in which base was still current, which tells whether the store has it
	sentTick    uint32
	since       uint32 // the tick of the oldest change not sent
	sum         float32
	audience    uint32
	flags       slotFlags
	class       uint16
	gap         uint8 // ticks from older to base, or 0 if older is of no use
	streak      uint8 // deltas sent in consecutive ticks, up to sentTick
}

// detail is the part of a slot that an ordinary update does not touch.
type detail struct {
	handle    netid.Handle
	entered   uint32 // tick
	fullSince uint32 // the first tick whose full update has the present audience
	earlier   uint32 // the audience before that tick
	expires   uint32 // the tick in which hysteresis ends
	pin       uint32 // its index in pinned, plus one
	heir      uint32 // the slot of the object's next stay, plus one
}

type slotFlags uint16

const (
	open     slotFlags = 1 << iota
	leaving            // it closes later in this tick
	finished           // the client knows that it has closed
	told               // something about it has been sent
	spawned            // the client has acknowledged the object
	inFlight           // the newest update awaits its fate
	needFull           // the client may have another audience
	resend             // the newest update was lost
	blocked            // until the object's previous stay is over
	inBulk             // until its state has crossed the bulk stream
	called             // it has had a reliable call, so it must close through the control stream
	passed             // its dynamic filter passes it, and the grid reports its changes
	owned
	predicted // it is autonomous here
	subobject
	loaded // the level gave the client its initial state
)

// slotTable is a connection's slots. They come in pages of 64, each for either
// dormant or awake objects, so that those which change lie close together, in
// memory and on the wire.
type slotTable struct {
	slots    []slot
	details  []detail
	sentAt   []netid.Vec3 // the position last sent, if any prioritizer reads that
	used     mem.Bits
	pending  mem.Bits // the slots with something to send
	asleep   mem.Bits // by page
	roomFrom [2]int   // no earlier page of that kind has a free slot
	byObject mem.Table
	pinned   []pair // slot and object, where the grid does not report changes
	inScope  int
	closing  int
}

// take returns the lowest free slot of a kind.
func (t *slotTable) take(m *memory, asleep bool) uint32 {
	from := &t.roomFrom[0]
	if asleep {
		from = &t.roomFrom[1]
	}
	page := *from
	for page < len(t.used) && (t.used[page] == 1<<64-1 || t.asleep.Has(uint32(page)) != asleep) {
		page++
	}
	if *from = page; page == len(t.used) {
		t.used, t.pending = m.masks.Append(t.used, 0), m.masks.Append(t.pending, 0)
		t.slots, t.details = m.slots.Resize(t.slots, 64*page+64), m.details.Resize(t.details, 64*page+64)
		if t.asleep = m.masks.Resize(t.asleep, page/64+1); asleep {
			t.asleep.Set(uint32(page))
		}
	}
	n := uint32(64*page + bits.TrailingZeros64(^t.used[page]))
	t.used.Set(n)
	return n
}

// finish notes that the client knows of a slot's close, and frees it unless an earlier stay is not yet over.
func (t *slotTable) finish(n uint32) {
	t.slots[n].flags |= finished
	for t.slots[n].flags&(finished|blocked) == finished {
		heir := t.details[n].heir
		if heir == 0 {
			t.byObject.Delete(t.slots[n].object)
		}
		t.slots[n].flags = 0
		t.used.Clear(n)
		t.closing--
		t.roomFrom = [2]int{min(t.roomFrom[0], int(n/64)), min(t.roomFrom[1], int(n/64))}
		if heir == 0 {
			return
		}
		n = heir - 1
		t.slots[n].flags &^= blocked
	}
}

// holds reports whether an object is in scope.
func (t *slotTable) holds(object uint32) bool {
	n, ok := t.byObject.Get(object)
	return ok && t.slots[n].flags&(open|leaving) == open
}

func (t *slotTable) pin(m *memory, n uint32) {
	if d := &t.details[n]; d.pin == 0 {
		t.pinned = m.pairs.Append(t.pinned, pair{n, t.slots[n].object})
		d.pin = uint32(len(t.pinned))
	}
}

func (t *slotTable) unpin(n uint32) {
	if at := t.details[n].pin; at != 0 {
		last := t.pinned[len(t.pinned)-1]
		t.pinned[at-1], t.details[last.a].pin = last, at
		t.pinned, t.details[n].pin = t.pinned[:len(t.pinned)-1], 0
	}
}

// urge gives a slot something to send, and makes it eligible at once.
func (t *slotTable) urge(n, now uint32) {
	sl := &t.slots[n]
	if !t.pending.Has(n) {
		t.pending.Set(n)
		sl.since = now
	}
	sl.sum = max(sl.sum, 1)
}

func (t *slotTable) freeSlots(m *memory) {
	m.slots.Free(t.slots)
	m.details.Free(t.details)
	m.places.Free(t.sentAt)
	m.masks.Free(t.used)
	m.masks.Free(t.pending)
	m.masks.Free(t.asleep)
	m.pairs.Free(t.pinned)
	t.byObject.Free(&m.masks)
	*t = slotTable{}
}
