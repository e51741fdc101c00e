// Package delta encodes the updates that have been chosen for the connections.
//
// An update is a delta against the slot's baseline if it has one, and otherwise a full state. The bits of a delta
// depend only on the object, the ticks of its baselines and the condition mask, so connections often need the same one.
// An Encoder works on a group of connections at a time:
//
//  1. List, for each connection, takes the chosen entries from its send queues. Each shares the last delta that was
//     listed for its object if that is the same, and otherwise lists a new one.
//  2. Encode finds the rows of all the new deltas, and encodes them class by class. Their cache misses overlap.
//  3. Batch, for each connection, puts its updates in order of slot.
//  4. Commit, once its packets are written, marks its entries as sent.
package delta

import (
	"slices"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/wire"
)

// Encoder is one goroutine's means to encode.
type Encoder struct {
	*Codec
	fetcher *mem.Fetcher

	// These last for a tick.
	last   []listed      // These are by object.
	codes  []core.Update // These are the deltas that have been listed, with no slot.
	bodies []byte
	chosen Chosen

	// These last for a group.
	members   []member
	items     []item
	irregular []irregular
	fulls     []core.Slot
	wanted    []wanted
	copies    []copied
	found     []vec.Job // This has the job of each of wanted.
	jobs      []jobList // These are by class.

	taken   vec.Taken
	batch   Batch
	order   order
	wide    vec.Codes
	generic wire.Encoder
	scratch bitstream.Writer
	fields  []byte
}

// groupUpdates is about how many updates a group has. With more, its send queues would leave the cache before Commit.
const groupUpdates = 1024

// NewEncoder returns an encoder.
func NewEncoder(c *Codec, f *mem.Fetcher) *Encoder {
	return &Encoder{
		Codec:   c,
		fetcher: f,
		jobs:    make([]jobList, len(c.classes)),
		generic: wire.Encoder{Blocks: &c.world.Rows.Blocks},
	}
}

// Begin starts the serialize stage of a tick.
func (e *Encoder) Begin() {
	e.last = mem.Extended(e.last, len(e.world.Objects))
	e.codes = e.codes[:0]
	e.bodies = e.bodies[:0]
	e.chosen = Chosen{e.chosen.Slots[:0], e.chosen.Since[:0], e.chosen.Priority[:0]}
	e.BeginGroup()
	mem.FetchAt(e.fetcher, e.last, e.world.Changed[:min(len(e.world.Changed), 4096)])
}

// BeginGroup forgets the last group.
func (e *Encoder) BeginGroup() {
	e.members = e.members[:0]
	e.items = e.items[:0]
	e.irregular = e.irregular[:0]
	e.fulls = e.fulls[:0]
}

// GroupIsFull reports whether it is time to Encode.
func (e *Encoder) GroupIsFull() bool { return len(e.items)+len(e.members) >= groupUpdates }

// Reserve sets memory aside for busier ticks.
func (e *Encoder) Reserve() {
	updates := mem.Busy(len(e.chosen.Slots))
	group := 2*groupUpdates + cap(e.batch.Deltas)
	e.last = mem.Room(e.last, len(e.last))
	e.codes = mem.Room(e.codes, mem.Busy(len(e.codes)))
	e.bodies = mem.Room(e.bodies, len(e.bodies)*3/2+16<<10)
	e.chosen.Slots = mem.Room(e.chosen.Slots, updates)
	e.chosen.Since = mem.Room(e.chosen.Since, updates)
	e.chosen.Priority = mem.Room(e.chosen.Priority, updates)
	e.members = mem.Spare(e.members)
	e.items = mem.Room(e.items, group)
	e.irregular = mem.Room(e.irregular, group)
	e.fulls = mem.Room(e.fulls, group)
	e.wanted = mem.Room(e.wanted, group)
	e.copies = mem.Room(e.copies, groupUpdates)
	e.found = mem.Room(e.found, group)
	for class := range e.jobs {
		if jobs := &e.jobs[class]; len(e.world.Classes[class].Members) > 0 {
			jobs.runs = slices.Grow(jobs.runs, max(0, min(group/vec.RunLen, 4*len(jobs.runs)+16)-len(jobs.runs)))
		}
	}
	e.batch.Fulls = mem.Room(e.batch.Fulls, groupUpdates)
	e.batch.priorities = mem.Room(e.batch.priorities, 64*len(e.order.words))
	e.order.reserve()
	e.scratch.Grow(wire.DefaultPacket)
}
