// Package delta encodes the updates that have been chosen for the connections.
//
// An update is a delta against the slot's baseline if it has one, and otherwise a full state. The bits of a delta
// depend only on the object, the ticks of its baselines and the condition mask, so connections often need the same one.
// In a tick an Encoder takes these steps:
//
//  1. List, for each connection, takes the chosen entries from its send queues. Each shares the last delta that was
//     listed for its object if that is the same, and otherwise lists a new one. This ends the prioritize stage.
//  2. Batch, for each connection, encodes its deltas and puts them in order of slot. It encodes ahead, for many
//     connections at once and class by class, so that their cache misses overlap and vectors are full.
package delta

import (
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/wire"
)

// Encoder is one goroutine's means to encode.
type Encoder struct {
	*Codec
	fetcher *mem.Fetcher

	// These are the lists of a tick.
	members []member
	chosen  slots.Chosen
	codeOf  []uint32 // This is the place in wanted of the delta of each of chosen.
	fulls   []core.Slot
	// fullObjects has the object of each of fulls, until those are sorted.
	fullObjects []core.Object
	wanted      []wanted
	copies      []copied
	last        []listed // These are by object.
	// codes has the delta of each of wanted that has been encoded, with no slot.
	codes  []core.Update
	bodies []byte

	// The rest is scratch.
	strip     strip
	irregular []irregularEntry
	jobs      []jobList // These are by class.
	wide      vec.Codes
	batch     Batch
	order     order
	generic   wire.Encoder
	scratch   bitstream.Writer
	fields    []byte
}

// NewEncoder returns an encoder.
func NewEncoder(c *Codec, f *mem.Fetcher) *Encoder {
	return &Encoder{
		Codec:   c,
		fetcher: f,
		jobs:    make([]jobList, len(c.classes)),
		generic: wire.Encoder{Blocks: &c.world.Rows.Blocks},
	}
}

// Begin starts a tick, once the world has been quantized.
func (e *Encoder) Begin() {
	e.members = e.members[:0]
	e.chosen = e.chosen.Slice(0, 0)
	e.codeOf = e.codeOf[:0]
	e.fulls = e.fulls[:0]
	e.fullObjects = e.fullObjects[:0]
	e.wanted = e.wanted[:0]
	e.copies = e.copies[:0]
	e.codes = e.codes[:0]
	e.bodies = e.bodies[:0]
	e.last = mem.Extended(e.last, len(e.world.Objects))
	mem.FetchAt(e.last, e.world.Changed[:min(len(e.world.Changed), 4096)])
}

// Reserve sets memory aside for busier ticks.
func (e *Encoder) Reserve() {
	const updates = 1024
	e.members = mem.Spare(e.members)
	e.chosen.Reserve()
	e.codeOf = mem.Fit(e.codeOf, mem.Busy(len(e.codeOf)))
	e.fulls = mem.Spare(e.fulls)
	e.fullObjects = mem.Spare(e.fullObjects)
	e.wanted = mem.Fit(e.wanted, mem.Busy(len(e.wanted)))
	e.copies = mem.Room(e.copies, updates)
	e.last = mem.Room(e.last, len(e.last))
	e.codes = mem.Fit(e.codes, mem.Busy(len(e.codes)))
	e.bodies = mem.Fit(e.bodies, len(e.bodies)*3/2+16<<10)
	e.irregular = mem.Room(e.irregular, updates)
	for class := range e.jobs {
		if len(e.world.Classes[class].Members) > 0 {
			e.jobs[class].prepare()
		}
	}
	e.batch.Fulls = mem.Room(e.batch.Fulls, updates)
	e.batch.places = mem.Room(e.batch.places, len(e.order.codes))
	e.order.reserve()
	e.scratch.Grow(wire.DefaultPacket)
}
