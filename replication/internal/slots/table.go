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
	slots     mem.Arena[Slot]
	slotPages mem.Arena[*[pageLen]Slot]
	words     mem.Arena[uint64]
	directory mem.Arena[uint32]
	queues    mem.Arena[Queue]
	chunks    mem.Arena[vec.Chunk]
	numbers   mem.Arena[core.Slot]
	removals  mem.Arena[removal]
	repeats   mem.Arena[repeat]
}

// Reserve sets memory aside for growth.
func (m *Memory) Reserve() {
	m.slots.Reserve()
	m.slotPages.Reserve()
	m.words.Reserve()
	m.directory.Reserve()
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

	// Version is the schema as the client has it. While it is nil, no slot opens.
	Version *layout.Version
	// InScope counts the open slots, and Closing those that are neither open nor free.
	InScope, Closing int
	// Forced holds the open slots whose object does not pass its dynamic filter, and is in scope for another reason.
	Forced mem.Set[core.Slot]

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
	}
	m.queues.Free(t.Queues)
	m.slotPages.Free(t.slots)
	m.words.Free(t.Forced)
	m.words.Free(t.used)
	m.words.Free(t.dormant)
	t.byObject.Free(&m.directory)
	t.log.free(m)
	*t = Table{memory: m}
}

// Len bounds the numbers of the slots. It is a multiple of 64.
func (t *Table) Len() int { return pageLen * len(t.slots) }

// Slot returns the slot with a number.
func (t *Table) Slot(n core.Slot) *Slot {
	// This is &page[n%pageLen]. Go would check that for nil by reading the page's first byte, which is a cache miss.
	page := unsafe.Pointer(t.slots[n/pageLen])
	return (*Slot)(unsafe.Add(page, uintptr(n%pageLen)*unsafe.Sizeof(Slot{})))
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
	return open && !t.Slot(n).Is(Leaving)
}

// Expect makes room in an empty table for a scope of about n objects, which spares it growing step by step.
func (t *Table) Expect(n int) {
	if len(t.slots) == 0 && n > 0 {
		t.byObject.Expect(&t.memory.directory, n)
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
		t.byObject.Add(&t.memory.directory, uint32(object), uint32(n))
	case t.Slot(core.Slot(last)).Handle != o.Handle && t.Closing < maxDisplacing:
		// That slot is for an object that had this index before. A client can hold both, so this one need not wait.
		n = t.take(o.Is(world.Dormant))
		t.Slot(core.Slot(last)).Flags |= displaced
		t.byObject.Delete(uint32(object))
		t.byObject.Add(&t.memory.directory, uint32(object), uint32(n))
	case t.Slot(core.Slot(last)).Life == Despawned:
		// The client is done with that slot, so the object takes it again, with its place in the line.
		n = core.Slot(last)
		flags |= Blocked
		t.Closing--
	default:
		n = t.take(o.Is(world.Dormant))
		flags |= Blocked
		t.Slot(core.Slot(last)).link = uint32(n) + 1
		t.byObject.Delete(uint32(object))
		t.byObject.Add(&t.memory.directory, uint32(object), uint32(n))
	}
	*t.Slot(n) = Slot{Handle: o.Handle, Object: object, Entered: now, Class: o.Class, Flags: flags, Life: Entered}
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
	s := t.Slot(n)
	s.Initial = role.Initial
	flags := s.Flags &^ (Owned | Autonomous)
	if role.Owned {
		flags |= Owned
	}
	if role.Autonomous {
		flags |= Autonomous
	}
	changed := role.Mask != s.Mask || flags != s.Flags
	if !changed && queue == s.home {
		return
	}
	s.Mask = role.Mask
	t.requeue(n, flags, queue)
	if changed {
		s.Flags |= NeedsFull
	}
	if changed && s.Entered != now {
		s.MaskSince = now
		t.Force(n, now)
	}
}

// Admit gives a slot that opened in this tick its spawn to send, once its object has been quantized.
// A placed object needs none while it is, as far as this connection may know, as the level has it.
func (t *Table) Admit(opened Opened, w *world.World) {
	n := opened.Slot
	s := t.Slot(n)
	o := &w.Objects[opened.Object]
	if !w.Level.HasPlaced() || o.Level == 0 || s.Is(Owned|Subobject) || o.Touched&(s.Mask|s.Initial) != 0 {
		t.Force(n, w.Tick)
		return
	}
	s.Flags |= Loaded
	if o.Is(world.Dynamic) {
		t.enqueue(n)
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
	t.Slot(n).Expires = 0
	s.Life = Despawning
	s.Flags &^= whileOpen
	s.link = 0
	t.InScope--
	t.Closing++
}

// Finish notes that the client knows of a slot's close. It frees the slot unless that is Blocked,
// and unblocks the object's next one.
func (t *Table) Finish(n core.Slot) {
	s := t.Slot(n)
	s.Life = Despawned
	for s.Life == Despawned && !s.Is(Blocked) {
		if !s.Superseded() && !s.Is(displaced) {
			t.byObject.Delete(uint32(s.Object))
		}
		t.release(n)
		if !s.Superseded() {
			return
		}
		n = s.successor()
		s = t.Slot(n)
		t.requeue(n, s.Flags&^Blocked, s.home)
	}
}

// release frees a slot. It keeps its object, since Holders may have yet to forget it.
func (t *Table) release(n core.Slot) {
	s := t.Slot(n)
	s.Life = Free
	s.Flags = 0
	s.acks = vec.Acks{}
	t.used.Remove(n)
	t.Closing--
	for i := range t.roomFrom {
		t.roomFrom[i] = min(t.roomFrom[i], int32(n/pageLen))
	}
}
