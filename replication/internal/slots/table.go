package slots

import (
	"math/bits"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/relations"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/world"
)

// pageLen is the number of slots in a page. A page is for either dormant or awake objects,
// so that those which change lie close together, in memory and on the wire.
const pageLen = 64

// Memory is what the tables of one server grow from.
type Memory struct {
	slots       mem.Arena[Slot]
	details     mem.Arena[Detail]
	slotPages   mem.Arena[*[pageLen]Slot]
	detailPages mem.Arena[*[pageLen]Detail]
	words       mem.Arena[uint64]
	queues      mem.Arena[Queue]
	chunks      mem.Arena[vec.Chunk]
	numbers     mem.Arena[core.Slot]
	removals    mem.Arena[removal]
	repeats     mem.Arena[repeat]
}

// Reserve sets memory aside for growth.
func (m *Memory) Reserve() {
	m.slots.Reserve()
	m.details.Reserve()
	m.slotPages.Reserve()
	m.detailPages.Reserve()
	m.words.Reserve()
	m.chunks.Reserve()
	m.numbers.Reserve()
	m.removals.Reserve()
	m.repeats.Reserve()
}

// Table is one connection's slots.
type Table struct {
	// Queues holds the send queues. The first is General.
	Queues []Queue
	slots  []*[pageLen]Slot
	log    log
	memory *Memory
	known  core.Tick // This is what Known returns.
	// roleChanged is the newest Detail.MaskSince, which spares most acknowledgements a look at their own.
	roleChanged core.Tick

	// Version is the schema as the client has it. While it is nil, no slot opens.
	Version *layout.Version
	// InScope counts the open slots, and Closing those that are neither open nor free.
	InScope, Closing int
	// Forced holds the open slots whose object does not pass its dynamic filter, and is in scope for another reason.
	Forced mem.Set[core.Slot]

	details  []*[pageLen]Detail
	used     mem.Set[core.Slot]
	dormant  mem.Set[uint32] // It holds pages.
	roomFrom [2]int32        // No earlier page of awake or of dormant objects has a free slot.
	byObject mem.Table       // It leads to an object's newest slot.
}

// Init prepares an empty table with a number of send queues.
func (t *Table) Init(m *Memory, queues int) {
	*t = Table{memory: m, Queues: m.queues.Resize(nil, queues)}
}

// Free returns the table's memory, and leaves it empty. Holders must have forgotten its slots.
func (t *Table) Free() {
	m := t.memory
	for i := range t.Queues {
		t.moveChunks(&t.Queues[i], nil, false)
	}
	for page := range t.slots {
		m.slots.Free(t.slots[page][:])
		m.details.Free(t.details[page][:])
	}
	m.queues.Free(t.Queues)
	m.slotPages.Free(t.slots)
	m.detailPages.Free(t.details)
	m.words.Free(t.Forced)
	m.words.Free(t.used)
	m.words.Free(t.dormant)
	t.byObject.Free(&m.words)
	t.log.free(m)
	*t = Table{memory: m}
}

// Len bounds the numbers of the slots. It is a multiple of 64.
func (t *Table) Len() int { return pageLen * len(t.slots) }

// Slot returns the busy part of a slot.
func (t *Table) Slot(n core.Slot) *Slot { return inPage(t.slots[n/pageLen], n) }

// Detail returns the rest of a slot.
func (t *Table) Detail(n core.Slot) *Detail { return inPage(t.details[n/pageLen], n) }

// inPage is &page[n%pageLen]. Go would check that for nil by reading the page's first byte, which is a cache miss.
func inPage[T Slot | Detail](page *[pageLen]T, n core.Slot) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(page), uintptr(n%pageLen)*unsafe.Sizeof(page[0])))
}

// Find returns an object's slot, if it has one that is open.
func (t *Table) Find(object core.Object) (core.Slot, bool) {
	n, ok := t.byObject.Get(uint32(object))
	return core.Slot(n), ok && t.Slot(core.Slot(n)).Life.Open()
}

// FindAll keeps those of some objects that have an open slot, and returns them and their slots.
// The slice found must be as long as objects. The cache misses overlap.
func (t *Table) FindAll(f *mem.Fetcher, objects []core.Object, found []core.Slot) ([]core.Object, []core.Slot) {
	for _, object := range objects {
		t.byObject.Fetch(f, uint32(object))
	}
	f.Flush()
	known := 0
	for _, object := range objects {
		if n, ok := t.byObject.Get(uint32(object)); ok {
			objects[known] = object
			found[known] = core.Slot(n)
			mem.Fetch(f, t.Slot(core.Slot(n)))
			known++
		}
	}
	f.Flush()
	open := 0
	for i, n := range found[:known] {
		if t.Slot(n).Life.Open() {
			objects[open] = objects[i]
			found[open] = n
			open++
		}
	}
	return objects[:open], found[:open]
}

// Holds reports whether an object is in scope and is not about to leave.
func (t *Table) Holds(object core.Object) bool {
	n, open := t.Find(object)
	return open && !t.Detail(n).Is(Leaving)
}

// Expect makes room in an empty table for a scope of about n objects, which spares it growing step by step.
func (t *Table) Expect(n int) {
	if len(t.slots) == 0 && n > 0 {
		t.byObject.Expect(&t.memory.words, n)
	}
}

// maxDisplacing is the number of closing slots from which a new object waits for the last one that had its index.
// That bounds the slots of a client that acknowledges nothing.
const maxDisplacing = 4096

// Open gives an object that has no open slot a new one. SetRole must follow.
func (t *Table) Open(object core.Object, o *world.Object, now core.Tick) core.Slot {
	flags := NeedsFull
	if o.Is(world.Subobject) {
		flags |= Subobject
	}
	var n core.Slot
	last, known := t.byObject.Get(uint32(object))
	switch {
	case !known:
		n = t.take(o.Is(world.Dormant))
		t.byObject.Add(&t.memory.words, uint32(object), uint32(n))
	case t.Detail(core.Slot(last)).Handle != o.Handle && t.Closing < maxDisplacing:
		// That slot is for an object that had this index before. A client can hold both, so this one need not wait.
		n = t.take(o.Is(world.Dormant))
		t.Detail(core.Slot(last)).Marks |= displaced
		t.byObject.Delete(uint32(object))
		t.byObject.Add(&t.memory.words, uint32(object), uint32(n))
	case t.Slot(core.Slot(last)).Life == Despawned:
		// The client is done with that slot, so the object takes it again, with its place in the line.
		n = core.Slot(last)
		flags |= Blocked
		t.Closing--
	default:
		n = t.take(o.Is(world.Dormant))
		flags |= Blocked
		t.Detail(core.Slot(last)).successor = uint32(n) + 1
		t.byObject.Delete(uint32(object))
		t.byObject.Add(&t.memory.words, uint32(object), uint32(n))
	}
	*t.Slot(n) = Slot{Life: Entered, Flags: flags}
	*t.Detail(n) = Detail{Handle: o.Handle, Object: object, Entered: now, Class: o.Class}
	t.InScope++
	return n
}

// take returns the lowest free slot in a page of dormant or of awake objects.
func (t *Table) take(dormant bool) core.Slot {
	from := &t.roomFrom[0]
	if dormant {
		from = &t.roomFrom[1]
	}
	page := int(*from)
	for page < len(t.used) && (t.used[page] == 1<<pageLen-1 || t.dormant.Has(uint32(page)) != dormant) {
		page++
	}
	*from = int32(page)
	if page == len(t.used) {
		t.addPage(dormant)
	}
	n := core.Slot(pageLen*page + bits.TrailingZeros64(^t.used[page]))
	t.used.Add(n)
	return n
}

func (t *Table) addPage(dormant bool) {
	m, page := t.memory, len(t.used)
	t.slots = m.slotPages.Append(t.slots, (*[pageLen]Slot)(m.slots.Resize(nil, pageLen)))
	t.details = m.detailPages.Append(t.details, (*[pageLen]Detail)(m.details.Resize(nil, pageLen)))
	t.used = m.words.Append(t.used, 0)
	t.Forced = m.words.Append(t.Forced, 0)
	t.dormant = m.words.Resize(t.dormant, page/64+1)
	if dormant {
		t.dormant.Add(uint32(page))
	}
}

// SetRole brings an open slot's role and send queue up to date.
// After a change of role, full states go out until one is acknowledged.
func (t *Table) SetRole(n core.Slot, role relations.Role, queue uint8, now core.Tick) {
	s, d := t.Slot(n), t.Detail(n)
	d.Initial = role.Initial
	if role.Mask == s.Mask && role.Owned == s.Is(Owned) && role.Autonomous == d.Is(Autonomous) && queue == d.home {
		return
	}
	if role.Mask != s.Mask || role.Owned != s.Is(Owned) || role.Autonomous != d.Is(Autonomous) {
		if d.Entered != now {
			d.MaskSince = now
			t.roleChanged = now
			t.Force(n, now)
		}
		s.Flags |= NeedsFull
	}
	s.Mask = role.Mask
	s.Flags &^= Owned
	if role.Owned {
		s.Flags |= Owned
	}
	d.Marks &^= Autonomous
	if role.Autonomous {
		d.Marks |= Autonomous
	}
	d.home = queue
	t.requeue(n)
}

// Admit gives a slot that opened in this tick its spawn to send, once its object has been quantized.
// A placed object needs none while it is, as far as this connection may know, as the level has it.
func (t *Table) Admit(opened Opened, w *world.World) {
	n := opened.Slot
	s, d := t.Slot(n), t.Detail(n)
	o := &w.Objects[opened.Object]
	if !w.Level.HasPlaced() || o.Level == 0 || s.Is(Owned|Subobject) || o.Touched&(s.Mask|d.Initial) != 0 {
		t.force(n, opened.Object, w.Tick)
		return
	}
	d.Marks |= Loaded
	if o.Is(world.Dynamic) {
		t.enqueue(n, d.Object)
	}
}

// Mention notes that the client is being sent something that names a slot.
func (s *Slot) Mention() {
	if s.Life == Entered {
		s.Life = Spawning
	}
}

// Close ends an open slot, whose client must then be told with Remove or through the control stream.
// If it need not be, the caller uses Finish at once.
func (t *Table) Close(n core.Slot) {
	s := t.Slot(n)
	t.dequeue(s)
	t.Forced.Remove(n)
	t.Detail(n).Expires = 0
	s.Life = Despawning
	s.Flags &= Blocked
	t.InScope--
	t.Closing++
}

// Finish notes that the client knows of a slot's close. It frees the slot unless that is Blocked,
// and unblocks the object's next one.
func (t *Table) Finish(n core.Slot) {
	s := t.Slot(n)
	s.Life = Despawned
	for s.Life == Despawned && !s.Is(Blocked) {
		d := t.Detail(n)
		*s = Slot{}
		t.used.Remove(n)
		t.Closing--
		for i := range t.roomFrom {
			t.roomFrom[i] = min(t.roomFrom[i], int32(n/pageLen))
		}
		if d.successor == 0 {
			if !d.Is(displaced) {
				t.byObject.Delete(uint32(d.Object))
			}
			return
		}
		n = core.Slot(d.successor - 1)
		s = t.Slot(n)
		s.Flags &^= Blocked
		t.requeue(n)
	}
}

// Superseded reports whether a slot's object has entered again under another.
func (d *Detail) Superseded() bool { return d.successor != 0 }
