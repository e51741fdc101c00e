package server

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/priority"
)

const maxPriority = 1e6

// ranker is a prioritizer and the classes that it ranks in one batch.
type ranker struct {
	priority.Prioritizer
	class int
	floor float32
	// byPlace says that it reads only positions, so that classes with the same options can share it.
	byPlace bool
	// custom says that it may read all of a batch. The built-in ones are spared two cache misses an object.
	custom bool
}

// classRanking is how the objects of a class get their priority.
type classRanking struct {
	constant float32 // if it is the same for all, and else zero
	ranker   int32
}

// rankBy returns the ranking of a class with a prioritizer, and adds a ranker for it if need be.
func (s *Server) rankBy(class int, p priority.Prioritizer) classRanking {
	r := ranker{Prioritizer: p, class: class, floor: priority.Floor}
	switch p := p.(type) {
	case priority.Flat:
		return classRanking{constant: clampPriority(cmp.Or(p.Priority, 1), r.floor)}
	case priority.Sphere, priority.View:
		r.byPlace = true
	case priority.CountLimit:
		r.floor = 0
	case priority.Error:
	default:
		r.custom = true
	}
	s.keepsSent = s.keepsSent || !r.byPlace
	at := slices.IndexFunc(s.rankers, func(other ranker) bool { return r.byPlace && other.byPlace && other.Prioritizer == p })
	if at < 0 {
		at, s.rankers = len(s.rankers), append(s.rankers, r)
	}
	return classRanking{ranker: int32(at)}
}

// clampPriority also turns NaN into the floor.
func clampPriority(p, floor float32) float32 {
	if !(p >= floor) {
		return floor
	}
	if p > maxPriority {
		return maxPriority
	}
	return p
}

// ranking is a worker's memory for the prioritize stage.
type ranking struct {
	groups    []rankGroup // by ranker
	expiring  []*slot     // pending, with a baseline that the store is about to drop
	active    []int32     // the rankers whose group is not empty
	followers []pair      // subobjects and their roots, as slots, where both are pending
	batch     priority.Batch
	columns   []float32 // of its positions and priorities
}

// rankGroup is the pending slots of one ranker, and the objects by which they are ranked.
type rankGroup struct {
	n              int
	slots, objects []uint32
}

func (g *rankGroup) grow() {
	n := max(1024, 2*g.n)
	g.slots, g.objects = slices.Grow(g.slots, n)[:n], slices.Grow(g.objects, n)[:n]
}

// prioritize adds to the sum of every slot that has something to send, and finds those that are eligible.
func (s *Server) prioritize() {
	s.rival.prioritize()
	s.each((*worker).prioritize)
	s.renewBaselines()
}

// renewBaselines copies the baselines of slots that have waited long. Otherwise a
// starved connection would be sent whole states, just when it can least afford them.
func (s *Server) renewBaselines() {
	for _, w := range s.workers {
		for _, sl := range w.expiring {
			sl.base, sl.fresh = s.rows.Renew(int(sl.class), sl.base, s.tick), s.tick
		}
		w.expiring = w.expiring[:0]
	}
}

func (w *worker) prioritize(c *conn) {
	w.collect(c)
	c.link.offerRepeats()
	w.rank(c)
}

func (w *worker) rank(c *conn) {
	s := w.s
	if len(c.due) < len(c.pending) {
		c.due = s.memory.masks.Resize(c.due, len(c.pending))
	}
	if s.keepsSent && len(c.sentAt) < len(c.slots) {
		c.sentAt = s.memory.places.Resize(c.sentAt, len(c.slots))
	}
	clear(c.due)
	if c.dueCount = 0; !c.ready() {
		return
	}
	for _, n := range w.rankPlain(c) {
		sl := &c.slots[n]
		if s.tick-sl.fresh == s.rows.Keep && sl.flags&needFull == 0 {
			w.expiring = append(w.expiring, sl)
		}
		i, class := sl.object, s.rankings[sl.class]
		if sl.flags&(blocked|inBulk|subobject) != 0 {
			if i = w.leader(c, n); i == 0 {
				continue
			}
			class = s.rankings[s.objects[i].class]
		}
		if class.constant != 0 {
			s.accumulate(c, n, class.constant)
			continue
		}
		g := &w.groups[class.ranker]
		if g.n == 0 {
			w.active = append(w.active, class.ranker)
		}
		if g.n == len(g.slots) {
			g.grow()
		}
		g.slots[g.n], g.objects[g.n] = n, i
		g.n++
	}
	for _, r := range w.active {
		w.rankGroup(c, &s.rankers[r], &w.groups[r])
	}
	for _, f := range w.followers {
		sl := &c.slots[f.a]
		sl.sum = max(sl.sum, c.slots[f.b].sum)
		c.due[f.a/64] |= eligible(sl.sum) << (f.a % 64)
	}
	w.active, w.followers = w.active[:0], w.followers[:0]
	c.dueCount = c.stepping()
	for _, word := range c.due {
		c.dueCount += bits.OnesCount64(word)
	}
}

// rankPlain deals with the pending slots whose priority is just their class's constant, and returns the others.
func (w *worker) rankPlain(c *conn) []uint32 {
	w.list = sized(w.list, len(c.slots))
	others, count, rankings, expiring := w.list, 0, w.s.rankings, w.s.tick-w.s.rows.Keep
	for page, pending := range c.pending {
		if pending == 0 {
			continue
		}
		slots, due := (*[64]slot)(c.slots[64*page:]), uint64(0)
		for ; pending != 0; pending &= pending - 1 {
			bit := bits.TrailingZeros64(pending) & 63
			sl := &slots[bit]
			if p := rankings[sl.class].constant; p != 0 && sl.flags&(blocked|inBulk|subobject|owned) == 0 && sl.fresh != expiring {
				sl.sum += p
				due |= eligible(sl.sum) << bit
			} else {
				others[count] = uint32(64*page + bit)
				count++
			}
		}
		c.due[page] = due
	}
	return others[:count]
}

// leader returns the object by which a slot is ranked, or 0 if it is not ranked in this tick.
func (w *worker) leader(c *conn, n uint32) uint32 {
	sl := &c.slots[n]
	if sl.flags&(blocked|inBulk) != 0 {
		return 0
	}
	root := w.s.objects[sl.object].root()
	if at, ok := c.byObject.Get(root); ok && (c.pending.Has(at) || c.inStep.Has(at)) && c.slots[at].flags&(blocked|inBulk) == 0 {
		w.followers = append(w.followers, pair{n, at})
		return 0
	}
	return root
}

// eligible returns 1 for a sum that has reached 1, allowing for rounding in the additions, and else 0.
func eligible(sum float32) uint64 {
	const almostOne = 0x3F7FFF00
	return uint64((almostOne - math.Float32bits(sum)) >> 31)
}

func (s *Server) accumulate(c *conn, n uint32, p float32) {
	sl := &c.slots[n]
	if sl.flags&owned != 0 {
		p += s.classes[sl.class].boost
	}
	sl.sum += p
	c.due[n/64] |= eligible(sl.sum) << (n % 64)
}

func (w *worker) rankGroup(c *conn, r *ranker, g *rankGroup) {
	s, b, slots := w.s, &w.batch, g.slots[:g.n]
	b.Tick, b.Conn, b.Views, b.Class, b.Kernels = s.tick, c.id, c.viewer.Views, netid.ClassID(r.class), s.opt.PriorityKernels
	b.CustomKernels = s.opt.CustomKernels
	n := len(slots)
	w.columns = sized(w.columns, 4*n)
	x, y, z, priorities, states := w.columns[:n:n], w.columns[n:][:n:n], w.columns[2*n:][:n:n], w.columns[3*n:][:n:n], s.states
	for j, i := range g.objects[:n] {
		at := &states[i].at
		x[j], y[j], z[j] = at.X, at.Y, at.Z
	}
	b.X, b.Y, b.Z, b.Priority = x, y, z, priorities
	if !r.byPlace {
		clear(priorities)
		w.describe(c, slots, r.custom)
	}
	r.Prioritize(b)
	for j, n := range slots {
		s.accumulate(c, n, clampPriority(priorities[j], r.floor))
	}
	g.n = 0
}

func sized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, max(1024, 2*n))
	}
	return s[:n]
}
