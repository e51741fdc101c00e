package rank

import (
	"math"

	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/netid"
)

var nowhere = netid.Vec3{X: float32(math.NaN()), Y: float32(math.NaN()), Z: float32(math.NaN())}

// describe fills in the part of a batch that only some prioritizers read.
func (r *Ranker) describe(members []member, all bool) {
	b, n, now := &r.batch, len(members), r.world.Tick
	b.Handles = mem.Sized(b.Handles, n)
	b.Owned = mem.Sized(b.Owned, n)
	b.Waited = mem.Sized(b.Waited, n)
	b.Moved = mem.Sized(b.Moved, n)
	b.LastSent = mem.Sized(b.LastSent, n)
	b.LastAcked = mem.Sized(b.LastAcked, n)
	b.Sent = mem.Sized(b.Sent, n)
	b.Acked = mem.Sized(b.Acked, n)
	chunks, spots := r.table.Queues[slots.General].Chunks, r.world.Spots
	for j, m := range members {
		chunk, i := &chunks[m.place/vec.ChunkLen], m.place%vec.ChunkLen
		at := spots[m.leader].Position
		b.Owned[j] = chunk.Slot[i]&vec.Owned != 0
		b.Waited[j] = uint32(now - chunk.Since[i])
		b.LastSent[j] = uint32(chunk.Sent[i])
		if all {
			b.Handles[j] = r.world.Objects[m.leader].Handle
			b.LastAcked[j] = uint32(r.table.Acks(r.table.Slot(m.slot)).Base)
			b.Acked[j] = r.ackedPosition(m)
		}
		if m.leader == chunk.Object[i] {
			b.Sent[j], b.Moved[j] = r.lastSent(chunk, i, at)
			continue
		}
		// A subobject stands in for its root, which is up to date.
		b.Sent[j] = at
		b.Acked[j] = at
		b.Moved[j] = false
	}
}

// describeStrip fills in Batch.Sent and Batch.Moved for the pending entries of a strip.
// Their positions must be in the batch.
func (r *Ranker) describeStrip(strip []vec.Chunk) {
	b := &r.batch
	b.Sent = mem.Sized(b.Sent, len(b.X))
	b.Moved = mem.Sized(b.Moved, len(b.X))
	for k := range strip {
		for _, n := range &strip[k].Slot {
			// The number in a free entry may be past the end.
			mem.Fetch(r.fetcher, &r.state.sentAt[min(int(n&vec.Number), len(r.state.sentAt)-1)])
		}
	}
	r.fetcher.Flush()
	for k := range strip {
		chunk := &strip[k]
		for i := range uint32(vec.ChunkLen) {
			if chunk.Since[i] != 0 {
				j := k*vec.ChunkLen + int(i)
				b.Sent[j], b.Moved[j] = r.lastSent(chunk, i, netid.Vec3{X: b.X[j], Y: b.Y[j], Z: b.Z[j]})
			}
		}
	}
}

// lastSent returns Batch.Sent and Batch.Moved for a pending entry whose object is at a position.
// While the client lacks the object, sentAt follows it from tick to tick, which tells whether it is moving.
func (r *Ranker) lastSent(chunk *vec.Chunk, i uint32, at netid.Vec3) (sent netid.Vec3, moved bool) {
	n := chunk.Slot[i] & vec.Number
	sent = r.state.sentAt[n]
	moved = at != sent
	switch {
	case chunk.Sent[i] == 0:
		moved = moved || chunk.Since[i] == r.world.Tick
	case chunk.Slot[i]&vec.Irregular == 0 || chunk.Base[i] != 0:
		// Only a live slot has a baseline, and asking the slot itself would be a cache miss.
		return sent, moved
	case r.table.Slot(n).Life == slots.Live || r.table.InFlight(r.table.Slot(n)):
		return sent, moved
	}
	r.state.sentAt[n] = at
	return nowhere, moved
}

// ackedPosition returns the position in a slot's baseline, if the store still has it.
func (r *Ranker) ackedPosition(m member) (at netid.Vec3) {
	w, e := r.world, r.entry(m.place)
	o := &w.Objects[e.Object()]
	base := r.table.Baseline(m.slot, w)
	if base == 0 {
		return nowhere
	}
	class := &w.Classes[o.Class]
	f := class.Position
	if f == nil {
		return at
	}
	words := w.Rows.Get(base, class.Words)[f.Word:]
	at.X = float32(f.Number(words[0]))
	at.Y = float32(f.Number(words[1]))
	if len(f.Lanes) == 3 {
		at.Z = float32(f.Number(words[2]))
	}
	return at
}
