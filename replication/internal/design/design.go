// Package design holds the three designs that the pipeline is measured against,
// one to a file. docs/comparisons.md says what each has and why.
package design

import (
	"math"

	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/internal/server"
	"github.com/replbench/replbench/replication/netid"
)

// common is what every design has.
type common struct {
	world   server.World
	threeD  mem.Bits  // the objects whose distance counts height
	scratch []scratch // by worker
	words   mem.Arena[uint32]
}

func newCommon(w server.World) common {
	return common{world: w, scratch: make([]scratch, w.Options().Workers)}
}

// scratch is one worker's memory.
type scratch struct {
	found  []uint32 // objects
	mask   []uint64
	stamps []uint32 // by object
	visit  uint32

	_ [64]byte // keeps the next worker off this one's cache lines
}

// subject describes an edited object, and notes whether it needs a test of height.
func (c *common) subject(i uint32) server.Subject {
	sub := c.world.Subject(i)
	c.threeD = c.threeD.With(i, sub.Shape == scope.Ball)
	return sub
}

// spot is an object as the test of distance on the ground needs it.
type spot struct {
	x, y, radiusSq float32
	object         uint32
}

func spotOf(i uint32, sub *server.Subject) spot {
	return spot{sub.At.X, sub.At.Y, sub.Distance * sub.Distance, i}
}

// near rounds as the cull kernel does, so that all designs agree on the boundary.
func (s *spot) near(x, y float32) bool {
	dx, dy := s.x-x, s.y-y
	return float32(dx*dx)+float32(dy*dy) <= s.radiusSq
}

// confirmed finishes the test of an object that is near on the ground.
func (c *common) confirmed(l *server.Link, object uint32) bool {
	return !c.threeD.Has(object) || l.Passes(object)
}

// appendNear tests spots one at a time. It appends an object once for each view that it is near.
func (c *common) appendNear(dst []uint32, l *server.Link, spots []spot) []uint32 {
	for _, view := range l.Views() {
		x, y := view.Position.X, view.Position.Y
		for j := nextNear(spots, 0, x, y); j < len(spots); j = nextNear(spots, j+1, x, y) {
			if i := spots[j].object; c.confirmed(l, i) {
				dst = append(dst, i)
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
func appendPassing(dst []uint32, l *server.Link, objects []uint32) []uint32 {
	for _, i := range objects {
		if l.Passes(i) {
			dst = append(dst, i)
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

// replace makes the objects that a worker found a connection's new list, without
// repeats, and has those that are in only one of the two lists reconsidered.
func (c *common) replace(l *server.Link, old, found []uint32) []uint32 {
	s := &c.scratch[l.Worker()]
	if s.visit += 2; s.visit == 0 || len(s.stamps) < c.world.Len() {
		s.stamps, s.visit = make([]uint32, 2*c.world.Len()), 2
	}
	stamps, before, now := s.stamps, s.visit, s.visit+1
	for _, i := range old {
		stamps[i] = before
	}
	n, stayed := 0, 0
	for _, i := range found {
		switch stamps[i] {
		case now:
			continue
		case before:
			stayed++
		default:
			l.Reconsider(i)
		}
		stamps[i], found[n] = now, i
		n++
	}
	for j := 0; stayed < len(old); j++ {
		if i := old[j]; stamps[i] == before {
			l.Reconsider(i)
			stayed++
			stamps[i] = 0
		}
	}
	s.found = found[:0]
	return append(c.words.Resize(old, n)[:0], found[:n]...)
}

// sendChanged passes on those of some objects that changed in this tick and are in scope.
func (c *common) sendChanged(l *server.Link, objects []uint32) {
	changed := c.world.Changed()
	for _, i := range objects {
		if changed.Has(i) {
			if n, ok := l.Slot(i); ok {
				l.Send(n)
			}
		}
	}
}

// sendTied is sendChanged for what is in scope for another reason than its dynamic filter.
func (c *common) sendTied(l *server.Link) {
	changed := c.world.Changed()
	for n, i := range l.Tied() {
		if changed.Has(i) {
			l.Send(n)
		}
	}
}

// grown returns s with at least n elements.
func grown[T any](s []T, n int) []T {
	if n > cap(s) {
		s = append(make([]T, 0, 2*n), s...)
	}
	return s[:max(n, len(s))]
}

// swapOut removes an element by moving the last one into its place.
func swapOut[T any](s []T, at int) []T {
	last := len(s) - 1
	s[at] = s[last]
	return s[:last]
}
