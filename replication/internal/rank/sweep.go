package rank

import (
	"math/bits"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/kernel"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/relations"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/priority"
)

// Ranker is one goroutine's means to prioritize. For each connection in turn the caller uses Sweep and then Choose.
type Ranker struct {
	// Waiters lists the slots of this tick's connections whose baselines must be renewed.
	Waiters []slots.Waiter
	// Sweeper has the kernels of the stage.
	Sweeper vec.Sweeper

	policy    *Policy
	world     *world.World
	relations *relations.Relations
	fetcher   *mem.Fetcher
	table     *slots.Table
	state     *State

	batch   priority.Batch
	columns vec.Columns
	// constants holds a column of priorities for each queue whose prioritizer reads nothing.
	constants []*column
	general   general
	chooser   chooser
}

// NewRanker returns a ranker for a policy that has all its classes.
// With sortAll it sorts every eligible slot when the budget binds, as the rival designs do.
func NewRanker(
	p *Policy, w *world.World, related *relations.Relations, f *mem.Fetcher, kernels kernel.Set, sortAll bool,
) *Ranker {
	r := &Ranker{policy: p, world: w, relations: related, fetcher: f, Sweeper: vec.Sweeper{Tier: kernels.Tier}}
	r.batch.Kernels = kernels.Tier
	r.batch.CustomKernels = kernels.Custom
	r.general.groups = make([]group, len(p.rules))
	r.chooser.cutoff = r.selectCutoff
	if sortAll {
		r.chooser.cutoff = r.sortCutoff
	}
	r.constants = make([]*column, len(p.byQueue))
	for i, index := range p.byQueue {
		if rule := &p.rules[index]; rule.reads == readsNothing {
			r.constants[i] = new(column)
			rule.Prioritize(&priority.Batch{Priority: r.constants[i][:]})
		}
	}
	return r
}

// Begin starts a tick.
func (r *Ranker) Begin() {
	// The backlog of joining may have left the list far longer than it needs to be.
	r.Waiters = mem.Shrunk(r.Waiters, mem.Busy(len(r.Waiters)+len(r.chooser.flags)))
	r.Waiters = r.Waiters[:0]
	r.chooser.flags = r.chooser.flags[:0]
	r.batch.Tick = uint32(r.world.Tick)
}

// Reserve sets memory aside for busier ticks.
func (r *Ranker) Reserve() {
	r.Waiters = mem.Room(r.Waiters, mem.Busy(len(r.chooser.flags)/8))
	r.chooser.reserve()
	r.general.reserve()
}

// Watch is Sweep for a connection that cannot be sent state yet. It finds the changes, and adds no priority.
func (r *Ranker) Watch(t *slots.Table) {
	r.table = t
	for i := range t.Queues {
		for chunks := t.Queues[i].Chunks; len(chunks) > 0; {
			strip := chunks[:min(len(chunks), vec.Strip)]
			r.gather(strip)
			chunks = chunks[len(strip):]
		}
	}
}

// Sweep finds a connection's changes and adds to its accumulators. It returns how many slots are eligible.
func (r *Ranker) Sweep(t *slots.Table, state *State, conn netid.ConnID, views []netid.View) (eligible int) {
	r.table = t
	r.state = state
	r.batch.Conn = conn
	r.batch.Views = views
	if r.policy.keepsSent && len(state.sentAt) < t.Len() {
		state.sentAt = r.policy.positions.Resize(state.sentAt, t.Len())
	}
	for i, index := range r.policy.byQueue {
		q := &t.Queues[1+i]
		t.Compact(q)
		eligible += r.sweepQueue(q.Chunks, &r.policy.rules[index], r.constants[i])
	}
	// This goes last, since a subobject takes the accumulator of its root.
	return eligible + r.sweepGeneral()
}

// column is a number for each entry of a strip.
type column = [vec.Strip * vec.ChunkLen]float32

func (r *Ranker) sweepQueue(chunks []vec.Chunk, rule *rule, constant *column) (eligible int) {
	b, c := &r.batch, &r.columns
	for len(chunks) > 0 {
		strip := chunks[:min(len(chunks), vec.Strip)]
		chunks = chunks[len(strip):]
		r.gather(strip)
		priorities := constant
		if constant == nil {
			n := len(strip) * vec.ChunkLen
			b.X = c.X[:n]
			b.Y = c.Y[:n]
			b.Z = c.Z[:n]
			b.Priority = c.Priority[:n]
			if rule.reads == readsSent {
				r.describeStrip(strip)
			}
			rule.Prioritize(b)
			priorities = &c.Priority
		}
		eligible += r.Sweeper.Accumulate(strip, priorities, &rule.gains)
	}
	return eligible
}

func (r *Ranker) gather(strip []vec.Chunk) {
	if !r.Sweeper.Gather(strip, r.world.Spots, r.world.Tick, &r.columns) {
		return
	}
	for k := range strip {
		chunk := &strip[k]
		for flags := r.columns.Flagged[k]; flags != 0; flags &= flags - 1 {
			i := bits.TrailingZeros16(flags)
			r.Waiters = append(r.Waiters, slots.Waiter{Table: r.table, Slot: chunk.Slot[i] & vec.Number})
		}
	}
}

// NoteSent is told what was chosen for a connection, once its packets are written. objectAt gives the object of each.
func (r *Ranker) NoteSent(t *slots.Table, state *State, chosen []core.Slot, objectAt func(i int) core.Object) {
	if !r.policy.keepsSent {
		return
	}
	for i, flagged := range chosen {
		n := flagged & vec.Number
		// One that was too large for a packet goes through the stream of fragmented states.
		if flagged&slots.Unsent == 0 || t.Slot(n).Is(slots.AwaitsStream|slots.InStream) {
			state.sentAt[n] = r.world.Spots[objectAt(i)].Position
		}
	}
}
