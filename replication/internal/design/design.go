// Package design holds the three designs that the pipeline is measured against,
// one to a file. docs/comparisons.md says what each has and why.
package design

import (
	"math"
	"slices"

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
	masks   mem.Arena[uint64]
}

func newCommon(w server.World) common {
	return common{world: w, scratch: make([]scratch, w.Options().Workers)}
}

func (c *common) reserve() {
	c.words.Reserve()
	c.masks.Reserve()
}

// scratch is one worker's memory.
type scratch struct {
	found []uint32 // objects
	mask  []uint64

	_ [64]byte // keeps the next worker off this one's cache lines
}

// subject describes an edited object, and notes whether it needs a test of height.
func (c *common) subject(i uint32) server.Subject {
	sub := c.world.Subject(i)
	if ball := sub.Shape == scope.Ball; ball != c.threeD.Has(i) {
		c.threeD = c.threeD.With(i, ball)
	}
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

// replace makes the objects that a worker found a connection's new list, and has
// those that are in only one of the two lists reconsidered. The two are in much
// the same order, so it merges them. An object that is merely out of order is
// reconsidered too, which changes nothing.
func (c *common) replace(l *server.Link, list, found []uint32) []uint32 {
	c.scratch[l.Worker()].found = found[:0]
	old, now := list, found
	for {
		n := sharedPrefix(old, now)
		if old, now = old[n:], now[n:]; len(old)+len(now) == 0 {
			break
		}
		left, entered := realign(old, now)
		l.Reconsider(old[:left]...)
		l.Reconsider(now[:entered]...)
		old, now = old[left:], now[entered:]
	}
	return c.copyOver(list, found)
}

func sharedPrefix(a, b []uint32) (n int) {
	for n+8 <= min(len(a), len(b)) && [8]uint32(a[n:]) == [8]uint32(b[n:]) {
		n += 8
	}
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// realign returns how many to skip of two lists that start differently, to reach an object that both have.
func realign(a, b []uint32) (int, int) {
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

// copyOver copies words into a slice from the arena.
func (c *common) copyOver(dst, src []uint32) []uint32 {
	if cap(dst) < len(src) {
		dst = c.words.Resize(dst[:0], len(src))
	}
	return append(dst[:0], src...)
}

// appendIn appends those of some objects that are in a set, with no branch to mispredict.
func appendIn(dst []uint32, set mem.Bits, objects []uint32) []uint32 {
	n := len(dst)
	dst = slices.Grow(dst, len(objects))[:n+len(objects)]
	for _, i := range objects {
		dst[n] = i
		n += int(set[i/64] >> (i % 64) & 1)
	}
	return dst[:n]
}

// sendChanged passes on the changed objects that a worker found, if they are in scope, and those that are tied to the connection.
func (c *common) sendChanged(l *server.Link, found []uint32) {
	c.scratch[l.Worker()].found = found[:0]
	_, slots := l.Find(found)
	l.Send(slots...)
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
