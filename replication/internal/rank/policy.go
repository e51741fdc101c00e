// Package rank is the prioritize stage. For one connection at a time it sweeps the send queues, and then chooses what
// to send.
//
// The sweep marks as pending the entries whose dynamic object has changed. Each pending entry then adds its priority
// to an accumulator, and is eligible once that reaches 1. If more are eligible than the budget is likely to carry,
// those with the largest accumulators are chosen.
//
// Classes whose priority depends only on where an object is, and where it was when last sent, share a queue for each
// prioritizer, which kernels sweep. All else is in the general queue, where plain Go does the same arithmetic.
// The queue that a slot is in changes no result.
package rank

import (
	"cmp"
	"slices"

	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/priority"
)

// MaxPriority bounds a priority and an owner's boost.
const MaxPriority = 1e6

// maxQueues bounds the send queues of a connection. Prioritizers past it use the general queue.
const maxQueues = 16

// Policy is how the objects of each class get their priority.
type Policy struct {
	// Queues holds the send queue of each class.
	Queues []uint8
	// GeneralOnly puts every class that is added in the general queue.
	GeneralOnly bool

	rules   []rule
	ruleOf  []int // This is by class.
	byQueue []int // This is the rule of each queue after the general one.
	// keepsSent says that some prioritizer reads the position that was last sent.
	keepsSent bool
	positions mem.Arena[netid.Vec3]
}

// rule is a prioritizer, for the classes that it ranks in one batch.
type rule struct {
	priority.Prioritizer
	gains vec.Gains
	class netid.ClassID // This is the first of those classes.
	reads reads
	queue uint8
}

// reads is how much of a batch a prioritizer reads.
type reads uint8

const (
	readsNothing reads = iota
	readsPositions
	// readsSent adds Batch.Sent and Batch.Moved. It is the most for which a queue is swept by kernels.
	readsSent
	// readsHistory leaves out Batch.Handles, Batch.LastAcked and Batch.Acked, which cost some cache misses an object.
	readsHistory
	readsAll
)

// AddClass adds the next class, with its prioritizer and what its owner adds to that.
func (p *Policy) AddClass(prioritizer priority.Prioritizer, ownerBoost float32) {
	r := rule{
		Prioritizer: prioritizer,
		gains:       vec.Gains{Floor: priority.Floor, Ceiling: MaxPriority, OwnerBoost: ownerBoost},
		class:       netid.ClassID(len(p.ruleOf)),
		reads:       readsAll,
	}
	switch builtIn := prioritizer.(type) {
	case priority.Flat:
		r.Prioritizer = priority.Flat{Priority: cmp.Or(builtIn.Priority, 1)}
		r.reads = readsNothing
	case priority.Sphere, priority.View:
		r.reads = readsPositions
	case priority.CountLimit:
		r.gains.Floor = 0 // Its turns bound each wait.
		r.reads = readsHistory
	case priority.Error:
		r.reads = readsSent
	}
	index := p.addRule(r)
	p.ruleOf = append(p.ruleOf, index)
	p.Queues = append(p.Queues, p.rules[index].queue)
}

// addRule returns the index of a rule. One that kernels can sweep is shared by all the classes that have it.
func (p *Policy) addRule(r rule) int {
	r.queue = slots.General
	if r.reads >= readsSent {
		p.keepsSent = true
	}
	if r.reads <= readsSent {
		same := func(other rule) bool {
			return other.reads == r.reads && other.gains == r.gains && other.Prioritizer == r.Prioritizer
		}
		if index := slices.IndexFunc(p.rules, same); index >= 0 {
			return index
		}
		if p.QueueCount() < maxQueues && !p.GeneralOnly {
			r.queue = uint8(p.QueueCount())
			p.byQueue = append(p.byQueue, len(p.rules))
		}
	}
	p.rules = append(p.rules, r)
	return len(p.rules) - 1
}

// QueueCount returns how many send queues each connection needs.
func (p *Policy) QueueCount() int { return 1 + len(p.byQueue) }

// State is what the stage remembers of one connection.
type State struct {
	// cutoff is the least accumulator that was chosen when the budget last bound.
	cutoff float32
	// sentAt holds by slot the position that was last sent, if any prioritizer reads that.
	sentAt []netid.Vec3
}

// Free returns the memory of a state.
func (p *Policy) Free(s *State) { s.sentAt = p.positions.Free(s.sentAt) }

// Reserve sets memory aside for growth.
func (p *Policy) Reserve() { p.positions.Reserve() }
