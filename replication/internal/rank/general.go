package rank

import (
	"math/bits"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
)

// general is the memory for ranking the general queue.
type general struct {
	pending   mem.Set[core.Slot] // It is empty between connections.
	places    []uint32           // This is the place in the queue of each pending slot.
	groups    []group            // These are by rule.
	active    []int              // These are the rules whose group is not empty.
	followers []follower
	columns   []float32
}

// group is the pending slots that one rule ranks.
type group struct{ members []member }

type member struct {
	slot  core.Slot
	place uint32
	// leader is the object by which it is ranked. That is its own, or the root of a subobject.
	leader core.Object
}

// follower is a pending subobject whose root is pending too, so that the two go together.
type follower struct{ own, root slots.Entry }

func (g *general) reserve() {
	g.followers = mem.Spare(g.followers)
	g.active = mem.Room(g.active, len(g.groups))
	g.columns = mem.Room(g.columns, 1024)
	for i := range g.groups {
		if members := &g.groups[i].members; cap(*members) > 0 || len(g.groups) <= maxQueues {
			*members = mem.Spare(*members)
		}
	}
}

func (r *Ranker) entry(place uint32) slots.Entry { return r.table.Queues[slots.General].At(place) }

// sweepGeneral is sweepQueue for the general queue.
func (r *Ranker) sweepGeneral() (eligible int) {
	t, g := r.table, &r.general
	q := &t.Queues[slots.General]
	t.Compact(q)
	if q.Len == 0 {
		return 0
	}
	r.groupPending(q.Chunks)
	for _, index := range g.active {
		eligible += r.rankGroup(&r.policy.rules[index], g.groups[index].members)
		g.groups[index].members = g.groups[index].members[:0]
	}
	for _, f := range g.followers {
		*f.own.Priority() = max(*f.own.Priority(), *f.root.Priority())
		eligible += count(*f.own.Priority() >= vec.Eligible)
	}
	g.active = g.active[:0]
	g.followers = g.followers[:0]
	return eligible
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// groupPending sorts the pending slots by rule. Each group is in order of slot, because the order of a queue
// depends on changes that the connection may not see, and a prioritizer may break ties by order.
func (r *Ranker) groupPending(chunks []vec.Chunk) {
	t, g := r.table, &r.general
	g.pending = mem.Extended(g.pending, t.Len()/64)
	g.places = mem.Sized(g.places, t.Len())
	for from := 0; from < len(chunks); from += vec.Strip {
		r.gather(chunks[from:min(from+vec.Strip, len(chunks))])
	}
	for k := range chunks {
		for i, since := range &chunks[k].Since {
			if since != 0 {
				n := chunks[k].Slot[i] & vec.Number
				g.pending.Add(n)
				g.places[n] = uint32(k*vec.ChunkLen + i)
				if r.policy.keepsSent {
					mem.Fetch(r.fetcher, &r.state.sentAt[n])
				}
				if chunks[k].Slot[i]&vec.Irregular != 0 {
					mem.Fetch(r.fetcher, t.Slot(n))
				}
			}
		}
		mem.FetchAt(r.world.Objects, chunks[k].Object[:])
		r.fetcher.Flush()
	}
	for page, word := range g.pending[:t.Len()/64] {
		g.pending[page] = 0
		for ; word != 0; word &= word - 1 {
			r.addToGroup(core.Slot(64*page + bits.TrailingZeros64(word)))
		}
	}
}

func (r *Ranker) addToGroup(n core.Slot) {
	t, g := r.table, &r.general
	own := r.entry(g.places[n])
	if own.Irregular() && t.Slot(n).Is(slots.Held) {
		return
	}
	leader := own.Object()
	if own.Irregular() && t.Slot(n).Is(slots.Subobject) {
		leader = r.relations.Root(leader)
		if at, open := t.Find(leader); open && t.Pending(t.Slot(at)) && !t.Slot(at).Is(slots.Held) {
			root, _ := t.Entry(t.Slot(at))
			g.followers = append(g.followers, follower{own, root})
			return
		}
	}
	index := r.policy.ruleOf[r.world.Objects[leader].Class]
	members := &g.groups[index].members
	if len(*members) == 0 {
		g.active = append(g.active, index)
	}
	*members = append(*members, member{n, g.places[n], leader})
}

func (r *Ranker) rankGroup(rule *rule, members []member) (eligible int) {
	b, g, n := &r.batch, &r.general, len(members)
	g.columns = mem.Sized(g.columns, 4*n)
	b.Class = rule.class
	b.X = g.columns[:n:n]
	b.Y = g.columns[n:][:n:n]
	b.Z = g.columns[2*n:][:n:n]
	b.Priority = g.columns[3*n:][:n:n]
	priorities := b.Priority
	for j, m := range members {
		at := r.world.Spots[m.leader].Position
		b.X[j] = at.X
		b.Y[j] = at.Y
		b.Z[j] = at.Z
	}
	if rule.reads > readsPositions {
		clear(priorities)
		r.describe(members, rule.reads == readsAll)
	}
	rule.Prioritize(b)
	for j, m := range members {
		e := r.entry(m.place)
		gain := rule.gains.Clamp(float32(priorities[j] * r.world.Objects[m.leader].PriorityScale))
		if e.Owned() {
			class := r.world.Objects[e.Object()].Class
			gain += r.policy.rules[r.policy.ruleOf[class]].gains.OwnerBoost
		}
		*e.Priority() += gain
		eligible += count(*e.Priority() >= vec.Eligible)
	}
	return eligible
}
