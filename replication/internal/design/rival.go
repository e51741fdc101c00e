package design

import (
	"math"
	"math/bits"
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
)

// rival is what the three rival designs have in common.
type rival struct {
	Host
	// edited lists, some of them twice, the objects that are new, dirty or gone, and those with edited relations.
	edited []core.Object
	// changed holds the objects whose quantized state changed in this tick.
	changed mem.Set[core.Object]
	threeD  mem.Set[core.Object] // It holds the objects whose distance counts height.
	scratch []scratch            // These are by worker.
	lists   mem.Arena[core.Object]
	words   mem.Arena[uint32]
	masks   mem.Arena[uint64]
}

// scratch is one worker's memory.
type scratch struct {
	found []core.Object
	slots []core.Slot
	cells []uint32
	mask  []uint64
}

func (r *rival) init(h Host) {
	r.Host = h
	r.scratch = make([]scratch, len(h.Fetchers))
}

func (r *rival) reserve() {
	r.lists.Reserve()
	r.words.Reserve()
	r.masks.Reserve()
	r.edited = mem.Spare(r.edited)
	r.changed = mem.Room(r.changed, len(r.changed))
}

// listEdited starts a tick.
func (r *rival) listEdited() []core.Object {
	w := r.World
	r.edited = append(r.edited[:0], w.Freed...)
	r.edited = append(r.edited, w.Dirty...)
	r.edited = append(r.edited, w.Refiled...)
	for _, recheck := range r.Relations.Rechecks {
		r.edited = append(r.edited, recheck.Object)
	}
	return r.edited
}

func (r *rival) listChanged() {
	r.changed = mem.Sized(r.changed, len(r.World.Objects)/64+1)
	clear(r.changed)
	for _, object := range r.World.Changed {
		r.changed.Add(object)
	}
}

// subject is what a design needs to index an object.
type subject struct {
	at       netid.Vec3
	distance float32
	class    uint16
	// filtered says that it is there, is a root, and has a dynamic filter or is always relevant.
	filtered        bool
	filter          world.Filter
	dormant, polled bool
}

// subject describes an edited object, and notes whether it needs a test of height.
func (r *rival) subject(object core.Object) subject {
	w := r.World
	o := &w.Objects[object]
	if ball := o.Filter == world.Ball; ball != r.threeD.Has(object) {
		r.threeD = r.threeD.With(object, ball)
	}
	return subject{
		at:       w.Spots[object].Position,
		distance: w.CullDistance(o),
		class:    o.Class,
		filtered: o.Life != world.Dead && o.Filter <= world.Always && !o.Is(world.Subobject),
		filter:   o.Filter,
		dormant:  o.Is(world.Dormant),
		polled:   w.Polled(object),
	}
}

// spot is an object as the test of distance on the ground needs it.
type spot struct {
	x, y, radiusSq float32
	object         core.Object
}

func spotOf(object core.Object, sub *subject) spot {
	return spot{sub.at.X, sub.at.Y, sub.distance * sub.distance, object}
}

// near rounds as the cull kernel does, so that all designs agree on the boundary.
func (s *spot) near(x, y float32) bool {
	dx, dy := s.x-x, s.y-y
	return float32(dx*dx)+float32(dy*dy) <= s.radiusSq
}

// confirmed finishes the test of an object that is near on the ground.
func (r *rival) confirmed(l *Link, object core.Object) bool {
	return !r.threeD.Has(object) || l.Evaluator.Test(object)
}

// appendNear tests spots one at a time. It appends an object once for each view that it is near.
func (r *rival) appendNear(dst []core.Object, l *Link, spots []spot) []core.Object {
	for _, view := range l.Viewer.Views {
		x, y := view.Position.X, view.Position.Y
		for j := nextNear(spots, 0, x, y); j < len(spots); j = nextNear(spots, j+1, x, y) {
			if object := spots[j].object; r.confirmed(l, object) {
				dst = append(dst, object)
			}
		}
	}
	return dst
}

// nextNear returns the index of the first spot from j on that is near, or len(spots).
// With no call in it, the loop keeps everything in registers.
func nextNear(spots []spot, j int, x, y float32) int {
	for uint(j) < uint(len(spots)) && !spots[j].near(x, y) {
		j++
	}
	return j
}

// appendPassing tests objects that have no place: those always relevant, and those of custom filters.
func appendPassing(dst []core.Object, l *Link, objects []core.Object) []core.Object {
	for _, object := range objects {
		if l.Evaluator.Test(object) {
			dst = append(dst, object)
		}
	}
	return dst
}

// firstEye returns where the first view is. With none, it is a place that nothing is near.
func firstEye(views []netid.View) (x, y float32) {
	if len(views) == 0 {
		return float32(math.NaN()), 0
	}
	return views[0].Position.X, views[0].Position.Y
}

// evaluate makes some objects candidates.
func (l *Link) evaluate(objects ...core.Object) {
	l.Evaluator.Candidates = append(l.Evaluator.Candidates, objects...)
}

// replace makes the objects that a worker found a connection's new list, and has those that are in only one of the
// two lists evaluated. The two are in much the same order, so it merges them. An object that is merely out of order
// is evaluated too, which changes nothing.
func (r *rival) replace(l *Link, list, found []core.Object) []core.Object {
	r.scratch[l.Worker].found = found[:0]
	old, now := list, found
	for {
		n := sharedPrefix(old, now)
		old, now = old[n:], now[n:]
		if len(old)+len(now) == 0 {
			break
		}
		left, entered := realign(old, now)
		l.evaluate(old[:left]...)
		l.evaluate(now[:entered]...)
		old, now = old[left:], now[entered:]
	}
	return r.lists.Copy(list, found)
}

func sharedPrefix(a, b []core.Object) (n int) {
	a = a[:min(len(a), len(b))]
	b = b[:len(a)]
	// Go compares an array this short with no call.
	type block = [4]core.Object
	for n+len(block{}) <= len(a) && block(a[n:]) == block(b[n:]) {
		n += len(block{})
	}
	for n < len(a) && a[n] == b[n] {
		n++
	}
	return n
}

// realign returns how many to skip of two lists that start differently, to reach an object that both have.
func realign(a, b []core.Object) (int, int) {
	const most = 32
	if len(a) == 0 || len(b) == 0 {
		return len(a), len(b)
	}
	for k := 1; k < min(most, max(len(a), len(b))); k++ {
		for j := range k + 1 {
			if k < len(a) && j < len(b) && a[k] == b[j] {
				return k, j
			}
			if k < len(b) && j < len(a) && a[j] == b[k] {
				return j, k
			}
		}
	}
	return min(len(a), most), min(len(b), most)
}

// appendIn appends those of some objects that are in a set, with no branch to mispredict.
func appendIn(dst []core.Object, set mem.Set[core.Object], objects []core.Object) []core.Object {
	n := len(dst)
	dst = slices.Grow(dst, len(objects))[:n+len(objects)]
	for _, object := range objects {
		dst[n] = object
		n += int(set[object/64] >> (object % 64) & 1)
	}
	return dst[:n]
}

// find keeps those of some objects that have an open slot, and returns them and their slots, which last until the
// next find. Its cache misses overlap.
func (r *rival) find(l *Link, objects []core.Object) ([]core.Object, []core.Slot) {
	s := &r.scratch[l.Worker]
	s.slots = mem.Sized(s.slots, len(objects))
	return l.Table.FindAll(r.Fetchers[l.Worker], objects, s.slots)
}

// send marks a slot as pending if its object has changed in a way that the connection may see, and reports whether so.
func (r *rival) send(l *Link, n core.Slot, object core.Object) bool {
	s := l.Table.Slot(n)
	if r.World.Spots[object].Changed&s.Mask == 0 {
		return false
	}
	repeat := s.Is(slots.Repeat)
	entry := l.Table.MarkPending(n, r.World.Tick)
	if repeat {
		*entry.Since() = r.World.Tick
	}
	return true
}

// holding is the object in each of a connection's slots.
type holding struct{ objects []core.Object }

// appendForced appends those of a set of objects that are in scope for another reason than their dynamic filter:
// they are owned, included, dependents, subobjects or on their way out. It must run in every Compare.
func (r *rival) appendForced(dst []core.Object, l *Link, h *holding, set mem.Set[core.Object]) []core.Object {
	h.objects = r.lists.Resize(h.objects, l.Table.Len())
	for _, opened := range l.Opened {
		h.objects[opened.Slot] = opened.Object
	}
	for page, word := range l.Table.Forced {
		for ; word != 0; word &= word - 1 {
			if object := h.objects[64*page+bits.TrailingZeros64(word)]; set.Has(object) {
				dst = append(dst, object)
			}
		}
	}
	return dst
}

// swapOut removes an element by moving the last one into its place.
func swapOut[T any](s []T, at int) []T {
	last := len(s) - 1
	s[at] = s[last]
	return s[:last]
}
