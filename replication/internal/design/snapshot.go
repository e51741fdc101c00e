package design

import (
	"math/bits"
	"slices"

	"github.com/replbench/replbench/replication/internal/kernel"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/internal/server"
)

// chunkWidth is that of a chunk, in cull distances.
const chunkWidth = 1

// Snapshot builds each connection's visible set anew in every tick, and sends
// whatever in it differs from what the client has acknowledged, again and again
// until it does. The ring of world states is the server's store of past rows.
func Snapshot() server.Design {
	return server.NewDesign("snapshot", false, func(w server.World) (server.Rival, error) {
		kernels := kernel.Set{Tier: w.Options().FilterKernels, Custom: w.Options().CustomKernels}
		return &snapshot{common: newCommon(w), grid: newGrid[chunk](chunkWidth), kernels: kernels}, nil
	})
}

type snapshot struct {
	common
	kernels     kernel.Set
	grid[chunk]        // Chunk 0 has the objects with no place.
	homes       []home // by object
	edited      uint32 // the last tick in which an object with a place was edited

	floats mem.Arena[float32]
}

// chunk holds the objects of one square, as columns for the cull kernel.
type chunk struct {
	x, y, z, radiusSq []float32
	objects           []uint32
}

type home struct {
	chunk, at uint32
	distance  float32
	layer     uint8
	listed    bool
}

// Track copies the edited objects into their chunks.
func (d *snapshot) Track(edited []uint32) {
	d.homes = grown(d.homes, d.world.Len())
	mem.PrefetchAt(d.homes, edited, 1)
	for _, i := range edited {
		d.update(i)
	}
}

func (d *snapshot) update(i uint32) {
	sub, h := d.world.Subject(i), &d.homes[i]
	var id uint32
	resized := h.distance != sub.Distance
	if sub.Filtered && sub.Shape <= scope.Ball {
		if !h.listed || resized {
			h.layer, h.distance = d.layerOf(&sub), sub.Distance
		}
		id = d.cellOf(d.layers[h.layer].under(sub.At.X, sub.At.Y))
	}
	if id != 0 || h.listed && h.chunk != 0 {
		d.edited = d.world.Tick()
	}
	if h.listed && (h.chunk != id || resized || !sub.Filtered) {
		d.remove(h)
	}
	if !sub.Filtered {
		return
	}
	c := &d.cells[id]
	if !h.listed {
		h.chunk, h.at, h.distance, h.listed = id, uint32(len(c.objects)), sub.Distance, true
		d.resize(c, len(c.objects)+1)
		c.radiusSq[h.at], c.objects[h.at] = sub.Distance*sub.Distance, i
	}
	if c.x[h.at], c.y[h.at] = sub.At.X, sub.At.Y; sub.Shape == scope.Ball {
		c.z[h.at] = sub.At.Z
	}
}

func (d *snapshot) resize(c *chunk, n int) {
	f := &d.floats
	*c = chunk{f.Resize(c.x, n), f.Resize(c.y, n), f.Resize(c.z, n), f.Resize(c.radiusSq, n), d.words.Resize(c.objects, n)}
}

func (d *snapshot) remove(h *home) {
	c, at := &d.cells[h.chunk], int(h.at)
	d.homes[c.objects[len(c.objects)-1]].at, h.listed = h.at, false
	*c = chunk{swapOut(c.x, at), swapOut(c.y, at), swapOut(c.z, at), swapOut(c.radiusSq, at), swapOut(c.objects, at)}
}

// Quantized has nothing to do: the set of changed objects is the version that lets Compare skip the rest.
func (*snapshot) Quantized([]uint32) {}

func (d *snapshot) Reserve() {
	d.reserve()
	d.floats.Reserve()
}

func (d *snapshot) Join() server.Peer { return &snapshotPeer{d: d} }

type snapshotPeer struct {
	d *snapshot
	// The objects of its last snapshot, by whether they have a place.
	visible, placeless []uint32
	// unacked is the slots whose newest change has been sent and not acknowledged,
	// and first holds for each the tick of the first snapshot with that change.
	unacked mem.Bits
	first   []uint32
}

func (*snapshotPeer) Tests(uint32) bool         { return true }
func (*snapshotPeer) Settled(*server.Link) bool { return true }

func (p *snapshotPeer) Gather(l *server.Link) {
	d := p.d
	s := &d.scratch[l.Worker()]
	p.placeless = d.replace(l, p.placeless, appendPassing(s.found, l, d.cells[0].objects))
	if max(d.edited, l.Moved()) != d.world.Tick() {
		return
	}
	mem.Prefetch(p.visible)
	for _, view := range l.Views() {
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
	s.mask = grown(s.mask, words)
	d.kernels.Cull(s.mask[:words], c.x, c.y, z, c.radiusSq, *eye)
	n := len(s.found)
	found := slices.Grow(s.found, len(c.objects))[:n+len(c.objects)]
	for word, mask := range s.mask[:words] {
		objects := c.objects[64*word:]
		for ; mask != 0; mask &= mask - 1 {
			found[n] = objects[bits.TrailingZeros64(mask)]
			n++
		}
	}
	s.found = found[:n]
}

func (p *snapshotPeer) Compare(l *server.Link) {
	d := p.d
	s := &d.scratch[l.Worker()]
	changed := d.world.Changed()
	d.sendChanged(l, appendIn(appendIn(s.found, changed, p.visible), changed, p.placeless))

	p.first, p.unacked = d.words.Resize(p.first, l.Slots()), d.masks.Resize(p.unacked, l.Slots()/64)
	sent := l.Sent()
	for page, word := range sent {
		p.unacked[page] |= word
	}
	slots := p.unacked.Append(s.found)
	l.Prefetch(slots)
	mem.PrefetchAt(p.first, slots, 1)
	for _, n := range slots {
		if sent.Has(n) {
			p.first[n] = d.world.Tick() - 1
		}
		if !l.Repeat(n, p.first[n]) {
			p.unacked.Clear(n)
		}
	}
	s.found = slots[:0]
}

func (p *snapshotPeer) Leave() {
	p.d.words.Free(p.visible)
	p.d.words.Free(p.placeless)
	p.d.words.Free(p.first)
	p.d.masks.Free(p.unacked)
}
