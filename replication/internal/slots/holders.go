package slots

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/world"
)

// Holder is one open slot, in the table of the connection with an index.
type Holder struct {
	Conn uint32
	Slot core.Slot
}

// Notice tells a slot about its object.
type Notice struct {
	Slot   core.Slot
	Object core.Object
	// Changed holds the condition groups in which the object changed in this tick.
	Changed core.Mask
	Dynamic bool
	// Urgent says that the object has calls or is ending.
	Urgent bool
}

// Holders lists the open slots of each object. Its methods run between the parallel parts of a tick.
type Holders struct {
	world   *world.World
	fetcher *mem.Fetcher
	objects []core.Object
	tables  []*Table   // These are by the index of the connection.
	lists   [][]Holder // These are by object.
	notices mem.Buckets[Notice]
	memory  mem.Arena[Holder]
}

// NewHolders returns the holders of a world that nobody sees yet.
func NewHolders(w *world.World, f *mem.Fetcher) *Holders { return &Holders{world: w, fetcher: f} }

// Join registers the table of a connection.
func (h *Holders) Join(conn uint32, t *Table) {
	h.tables = mem.Extended(h.tables, int(conn)+1)
	h.tables[conn] = t
}

// Leave forgets the table of a connection, and every slot that is open in it.
func (h *Holders) Leave(conn uint32) {
	t := h.tables[conn]
	for n := range core.Slot(t.Len()) {
		if t.Slot(n).Life.Open() {
			h.remove(Holder{conn, n})
		}
	}
	h.tables[conn] = nil
}

// Of returns the holders of an object, in no particular order.
func (h *Holders) Of(object core.Object) []Holder {
	if int(object) >= len(h.lists) {
		return nil
	}
	return h.lists[object]
}

// FetchFor asks for what Add will use for some slots that have opened.
func (h *Holders) FetchFor(opened []Opened) {
	h.lists = mem.Extended(h.lists, len(h.world.Objects))
	if len(opened) > len(h.lists)/4+mostListed {
		h.expect(opened)
		return
	}
	h.objects = h.objects[:0]
	for _, o := range opened[:min(len(opened), mostListed)] {
		h.objects = append(h.objects, o.Object)
	}
	h.fetchLists(h.objects)
}

// mostListed bounds how many lists are fetched at once.
const mostListed = 4096

// expect makes room for a great many slots, which spares the lists growing step by step.
func (h *Holders) expect(opened []Opened) {
	counts := make([]uint32, len(h.lists))
	for _, o := range opened {
		counts[o.Object]++
	}
	for object, count := range counts {
		if list := h.lists[object]; count > 0 {
			h.lists[object] = h.memory.Resize(list, len(list)+int(count))[:len(list)]
		}
	}
}

// Add lists the slots that one connection opened in this tick. FetchFor must have run in this tick.
func (h *Holders) Add(conn uint32, opened []Opened) {
	t := h.tables[conn]
	for _, o := range opened {
		list := &h.lists[o.Object]
		place := len(*list)
		t.Slot(o.Slot).holder = uint16(place)
		if place == cap(*list) {
			*list = h.memory.Resize(*list, place+1)
		}
		*list = (*list)[:place+1]
		(*list)[place] = Holder{conn, o.Slot}
		if place == 0 {
			h.world.See(o.Object)
		}
	}
}

// Opened is a slot that has just opened.
type Opened struct {
	Slot   core.Slot
	Object core.Object
}

// RemoveAll forgets slots that closed in this tick.
func (h *Holders) RemoveAll(closed []Holder) {
	h.objects = h.objects[:0]
	for _, holder := range closed[:min(len(closed), mostListed)] {
		h.objects = append(h.objects, h.tables[holder.Conn].Slot(holder.Slot).Object)
	}
	h.fetchLists(h.objects)
	for _, holder := range closed {
		h.remove(holder)
	}
}

func (h *Holders) remove(holder Holder) {
	s := h.tables[holder.Conn].Slot(holder.Slot)
	list := h.lists[s.Object]
	last := list[len(list)-1]
	list[s.holder] = last
	h.tables[last.Conn].Slot(last.Slot).holder = s.holder
	h.lists[s.Object] = h.lists[s.Object][:len(list)-1]
	if len(list) == 1 {
		h.world.Objects[s.Object].Set(world.Seen, false)
	}
}

// Announce tells the holders of some objects how those have changed, and whether they are dynamic.
func (h *Holders) Announce(objects []core.Object) { h.post(objects, false) }

// Alert is Announce for objects that have calls or are ending.
func (h *Holders) Alert(objects []core.Object) { h.post(objects, true) }

func (h *Holders) post(objects []core.Object, urgent bool) {
	h.lists = mem.Extended(h.lists, len(h.world.Objects))
	h.fetchLists(objects)
	for _, object := range objects {
		notice := Notice{
			Object:  object,
			Changed: h.world.Spots[object].Changed,
			Dynamic: h.world.Objects[object].Is(world.Dynamic),
			Urgent:  urgent,
		}
		for _, holder := range h.lists[object] {
			notice.Slot = holder.Slot
			h.notices.Add(holder.Conn, notice)
		}
	}
}

// fetchLists brings the lists of some objects into the cache.
func (h *Holders) fetchLists(objects []core.Object) {
	mem.FetchAt(h.lists, objects)
	h.fetcher.Flush()
	for _, object := range objects[:min(len(objects), 512)] {
		mem.FetchSlice(h.lists[object])
	}
	h.fetcher.Flush()
}

// Sort makes ready for Notices what has been announced since the last Sort.
func (h *Holders) Sort() { h.notices.Sort(len(h.tables)) }

// Notices returns this tick's news for one connection. It is safe for concurrent use.
func (h *Holders) Notices(conn uint32) []Notice { return h.notices.Of(conn) }

// Reserve sets memory aside for growth.
func (h *Holders) Reserve() {
	h.lists = mem.Room(h.lists, len(h.lists))
	h.objects = mem.Room(h.objects, mostListed)
	h.notices.Reserve(len(h.tables))
	// A list keeps its largest size, so the lists grow until each object has passed through a crowd.
	h.memory.ReserveMore(1 << 17)
}
