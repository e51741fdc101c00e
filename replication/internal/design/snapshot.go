package design

import (
	"math/bits"
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/world"
)

// chunkWidth is that of a chunk, in cull distances.
const chunkWidth = 1

// Snapshot builds each connection's visible set anew in every tick, and sends
// whatever in it differs from what the client has acknowledged, again and again
// until it does. The ring of world states is the server's store of past rows.
func Snapshot() Design {
	start := func(h Host) (Engine, error) {
		d := &snapshot{squares: newSquares[chunk](chunkWidth)}
		d.init(h)
		return d, nil
	}
	return Design{name: "snapshot", traits: Traits{AllStatic: true, SortsAll: true, Unshared: true}, start: start}
}

type snapshot struct {
	rival
	squares[chunk]           // Chunk 0 has the objects with no place.
	homes          []home    // These are by object.
	lastEdit       core.Tick // This is the last tick in which an object with a place was edited.

	floats mem.Arena[float32]
}

// chunk holds the objects of one square, as columns for the cull kernel.
type chunk struct {
	x, y, z, radiusSq []float32
	objects           []core.Object
}

type home struct {
	chunk, at uint32
	distance  float32
	layer     uint8
	listed    bool
}

// Track copies the edited objects into their chunks.
func (d *snapshot) Track() {
	edited := d.listEdited()
	d.homes = mem.Extended(d.homes, len(d.World.Objects))
	mem.FetchAt(d.homes, edited)
	mem.FetchAt(d.World.Objects, edited)
	d.Fetchers[0].Flush()
	for _, i := range edited {
		d.update(i)
	}
}

func (d *snapshot) update(i core.Object) {
	sub, h := d.subject(i), &d.homes[i]
	var id uint32
	resized := h.distance != sub.distance
	if sub.filtered && sub.filter.ByDistance() {
		// An object that had no place has no layer either.
		if !h.listed || h.chunk == 0 || resized {
			h.layer = d.layerOf(&sub)
		}
		id = d.cellOf(d.layers[h.layer].under(sub.at.X, sub.at.Y))
	}
	if id != 0 || h.listed && h.chunk != 0 {
		d.lastEdit = d.World.Tick
	}
	if h.listed && (h.chunk != id || resized || !sub.filtered) {
		d.remove(h)
	}
	if !sub.filtered {
		return
	}
	c := &d.cells[id]
	if !h.listed {
		*h = home{chunk: id, at: uint32(len(c.objects)), distance: sub.distance, layer: h.layer, listed: true}
		d.resize(c, len(c.objects)+1)
		c.radiusSq[h.at], c.objects[h.at] = sub.distance*sub.distance, i
	}
	c.x[h.at], c.y[h.at] = sub.at.X, sub.at.Y
	if sub.filter == world.Ball {
		c.z[h.at] = sub.at.Z
	}
}

func (d *snapshot) resize(c *chunk, n int) {
	f := &d.floats
	*c = chunk{f.Resize(c.x, n), f.Resize(c.y, n), f.Resize(c.z, n), f.Resize(c.radiusSq, n), d.lists.Resize(c.objects, n)}
}

func (d *snapshot) remove(h *home) {
	c, at := &d.cells[h.chunk], int(h.at)
	d.homes[c.objects[len(c.objects)-1]].at, h.listed = h.at, false
	*c = chunk{swapOut(c.x, at), swapOut(c.y, at), swapOut(c.z, at), swapOut(c.radiusSq, at), swapOut(c.objects, at)}
}

// Publish lists the changed objects. That set is the version that lets Compare skip the rest.
func (d *snapshot) Publish() { d.listChanged() }

func (d *snapshot) Reserve() {
	d.reserve()
	d.floats.Reserve()
}

func (d *snapshot) Join() Peer { return &snapshotPeer{d: d} }

type snapshotPeer struct {
	d *snapshot
	// The objects of its last snapshot, by whether they have a place.
	visible, placeless []core.Object
	holding            holding
	// unacked is the slots whose newest change has not been acknowledged.
	// For each, first holds the tick of the first snapshot with that change, or zero until there is one.
	unacked mem.Set[core.Slot]
	first   []uint32
}

func (*snapshotPeer) Tests(core.Object) bool     { return true }
func (*snapshotPeer) Settled(*scope.Viewer) bool { return true }

func (p *snapshotPeer) Fetch(late bool) {
	if late {
		mem.FetchSlice(p.visible)
	}
}

func (p *snapshotPeer) Gather(l *Link) {
	d := p.d
	s := &d.scratch[l.Worker]
	p.placeless = d.replace(l, p.placeless, appendPassing(s.found, l, d.cells[0].objects))
	if max(d.lastEdit, l.Viewer.Moved) != d.World.Tick {
		return
	}
	for _, view := range l.Viewer.Views {
		eye := [3]float32{view.Position.X, view.Position.Y, view.Position.Z}
		for j := range d.layers {
			layer := &d.layers[j]
			r := layer.around(eye[0], eye[1], layer.reach)
			for y := r.y0; y <= r.y1; y++ {
				for x := r.x0; x <= r.x1; x++ {
					if id := *layer.square(x, y); id != 0 {
						d.cull(s, &d.cells[id], &eye, layer.threeD)
					}
				}
			}
		}
	}
	p.visible = d.replace(l, p.visible, s.found)
}

// cull adds to s.found the objects of a chunk that an eye can see.
func (d *snapshot) cull(s *scratch, c *chunk, eye *[3]float32, threeD bool) {
	var z []float32
	if threeD {
		z = c.z
	}
	words := (len(c.objects) + 63) / 64
	s.mask = mem.Extended(s.mask, words)
	d.Kernels.Cull(s.mask[:words], c.x, c.y, z, c.radiusSq, *eye)
	n := len(s.found)
	found := slices.Grow(s.found, len(c.objects))[:n+len(c.objects)]
	for word, mask := range s.mask[:words] {
		count := bits.OnesCount64(mask)
		pick(found[n:n+count], c.objects[64*word:], mask)
		n += count
	}
	s.found = found[:n]
}

// pick fills dst with the objects whose bits are set in a mask. Inlined, its loop would be short of registers.
//
//go:noinline
func pick(dst, objects []core.Object, mask uint64) {
	for i := range dst {
		dst[i] = objects[bits.TrailingZeros64(mask)]
		mask &= mask - 1
	}
}

func (p *snapshotPeer) Compare(l *Link) {
	d, t := p.d, l.Table
	s := &d.scratch[l.Worker]
	p.first = d.words.Resize(p.first, t.Len())
	p.unacked = d.masks.Resize(p.unacked, t.Len()/64)
	p.fetchForCompare(l)
	for _, opened := range l.Opened {
		p.noteChange(opened.Slot)
	}
	found := appendIn(s.found, d.changed, p.visible)
	found = appendIn(found, d.changed, p.placeless)
	found = d.appendForced(found, l, &p.holding, d.changed)
	s.found = found[:0]
	objects, changed := d.find(l, found)
	for j, n := range changed {
		if d.send(l, n, objects[j]) {
			p.noteChange(n)
		}
	}

	s.slots = p.unacked.Append(s.slots[:0])
	for _, n := range s.slots {
		p.repeat(t, n)
	}
}

// fetchForCompare asks for what Compare reads, as far as that is known before it starts.
func (p *snapshotPeer) fetchForCompare(l *Link) {
	s, f := &p.d.scratch[l.Worker], p.d.Fetchers[l.Worker]
	mem.FetchSlice(p.visible)
	mem.FetchSlice(p.first)
	s.slots = p.unacked.Append(s.slots[:0])
	for _, n := range s.slots {
		mem.Fetch(f, l.Table.Slot(n))
	}
	f.Flush()
}

func (p *snapshotPeer) noteChange(n core.Slot) {
	p.unacked.Add(n)
	p.first[n] = 0
}

// repeat offers a slot's state again, until the client has acknowledged a snapshot with its newest change.
func (p *snapshotPeer) repeat(t *slots.Table, n core.Slot) {
	s := t.Slot(n)
	switch {
	case !s.Life.Open():
		p.unacked.Remove(n)
		return
	case t.Pending(s) && !s.Is(slots.Repeat):
		p.first[n] = 0
		return
	case p.first[n] == 0:
		p.first[n] = uint32(t.Acks(s).Sent)
	}
	// No baseline is newer than the tick after the known one, which spares most slots a look at theirs.
	if first := core.Tick(p.first[n]); first <= t.Known()+1 && t.Acks(s).Base >= first {
		t.Withdraw(n)
		p.unacked.Remove(n)
	} else if !s.Is(slots.Held) {
		t.Offer(n, p.d.World.Tick)
	}
}

func (p *snapshotPeer) Leave() {
	p.d.lists.Free(p.visible)
	p.d.lists.Free(p.placeless)
	p.d.lists.Free(p.holding.objects)
	p.d.words.Free(p.first)
	p.d.masks.Free(p.unacked)
}
