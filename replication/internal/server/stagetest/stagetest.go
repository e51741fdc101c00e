// Package stagetest joins one connection to a small world, for the tests of the stages that work on its slots.
package stagetest

import (
	"cmp"
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/delta"
	"github.com/replbench/replbench/replication/internal/relations"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/internal/world/worldtest"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/simd"
)

// Conn is the id of the connection, whose index is 0.
const Conn netid.ConnID = 1 << 32

// Scene is a world and the slots of one connection, which has only the general send queue.
type Scene struct {
	*worldtest.World
	Relations *relations.Relations
	Holders   *slots.Holders
	Table     *slots.Table
	Encoder   *delta.Encoder
}

// New returns an empty scene with one class, which is always relevant.
func New() *Scene { return Join(worldtest.New(world.ClassOptions{Filter: world.Always})) }

// Join returns a scene in a world.
func Join(w *worldtest.World) *Scene {
	s := &Scene{World: w, Table: new(slots.Table)}
	s.Relations = relations.New(s.World.World, func(netid.ConnID) bool { return true })
	s.Holders = slots.NewHolders(s.World.World, s.Fetcher)
	s.Table.Init(new(slots.Memory), 1)
	s.Table.Version = s.Set.At(0)
	s.Holders.Join(0, s.Table)
	s.Encoder = delta.NewEncoder(delta.NewCodec(w.World, s.Relations, delta.Options{Tier: simd.Best()}), w.Fetcher)
	return s
}

// Enter runs a tick as far as the connection's news, with some objects entering its scope, and returns their slots.
// Leave must follow.
func (s *Scene) Enter(objects ...core.Object) (numbers []core.Slot) {
	s.Begin()
	s.Locate()
	var opened []slots.Opened
	for _, object := range objects {
		n := s.Table.Open(object, &s.Objects[object], s.Tick)
		s.Table.SetRole(n, s.Relations.Role(object, Conn, false), slots.General, s.Tick)
		opened = append(opened, slots.Opened{Slot: n, Object: object})
		numbers = append(numbers, n)
	}
	s.Admit(opened)
	s.FindChanges()
	return numbers
}

// FindChanges marks as pending the slots whose objects have changed in this tick, as the pipeline and its sweep do.
func (s *Scene) FindChanges() {
	s.Holders.Announce(s.Announced)
	s.Holders.Sort()
	s.Table.Notify(s.Holders.Notices(0), s.Tick)
	for n := range core.Slot(s.Table.Len()) {
		slot := s.Table.Slot(n)
		if e, queued := s.Table.Entry(slot); queued && *e.Since() == 0 && s.Spots[e.Object()].Changed&slot.Mask != 0 {
			*e.Since() = s.Tick
		}
	}
}

// Admit polls and quantizes the world once some slots have opened, and gives them their spawns.
func (s *Scene) Admit(opened []slots.Opened) {
	s.Holders.FetchFor(opened)
	s.Holders.Add(0, opened)
	s.Poll()
	s.Quantize()
	for _, o := range opened {
		s.Table.Admit(o, s.World.World)
	}
}

// Drop closes a slot, and frees it as if the client knew at once.
func (s *Scene) Drop(n core.Slot) {
	s.Holders.RemoveAll([]slots.Holder{{Slot: n}})
	s.Table.Close(n)
	s.Table.Finish(n)
}

// Leave ends a tick, and returns the first invariant that does not hold.
func (s *Scene) Leave() error {
	s.Relations.Finish()
	s.Finish()
	return cmp.Or(s.Check(), s.Table.Check(s.World.World), s.Holders.Check(s.Table.InScope))
}

// Choose chooses every slot that has something to send and is not held, and returns them.
// The priority of each is the number of ticks that it has waited.
func (s *Scene) Choose() (choices []core.Choice) {
	q := &s.Table.Queues[slots.General]
	q.Chosen = make([]uint16, len(q.Chunks))
	for place := range uint32(len(q.Chunks)) * vec.ChunkLen {
		e := q.At(place)
		if *e.Since() == 0 || s.Table.Slot(e.Slot()).Is(slots.Held) {
			continue
		}
		*e.Priority() = float32(s.Tick - *e.Since() + 1)
		q.Chosen[place/vec.ChunkLen] |= 1 << e.Index
		choices = append(choices, core.Choice{Slot: e.Slot(), Since: *e.Since(), Priority: *e.Priority()})
	}
	return choices
}

// Encode returns the updates of the slots that have been chosen.
func (s *Scene) Encode() *delta.Batch {
	s.Encoder.Begin()
	s.Encoder.List(s.Table, vec.Sweeper{Tier: simd.Scalar})
	s.Encoder.EndLists()
	return s.Encoder.Batch(0)
}

// Packet is all that one tick sent.
type Packet struct {
	Tick          core.Tick
	Fulls, Deltas []core.Update
	Removals      []core.Slot
}

// Send records that every update that waits has gone out, and returns them.
func (s *Scene) Send() Packet {
	s.Choose()
	batch := s.Encode()
	s.Table.Sent(batch.Fulls, batch.Deltas)
	return Packet{Tick: s.Tick, Fulls: slices.Clone(batch.Fulls), Deltas: slices.Clone(batch.Deltas)}
}

// Resolve tells the table whether the oldest packet in flight arrived.
func (s *Scene) Resolve(p Packet, arrived bool) {
	load := slots.Load{Fulls: uint16(len(p.Fulls)), Deltas: uint16(len(p.Deltas)), Removals: uint16(len(p.Removals))}
	s.Table.Resolved(p.Tick - 1)
	if arrived {
		s.Table.Delivered(p.Tick, load, true, s.Tick)
	} else {
		s.Table.Lost(p.Tick, load, s.Tick)
	}
	s.Table.Resolved(p.Tick)
}

// Deliver is Send for a packet that is acknowledged at once. No other may be in flight.
func (s *Scene) Deliver() { s.Resolve(s.Send(), true) }

// Acks returns what the client has been sent of a slot, and what of that has arrived.
func (s *Scene) Acks(n core.Slot) vec.Acks { return s.Table.Acks(s.Table.Slot(n)) }
