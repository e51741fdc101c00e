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
	chunks, spots, sentAt := r.table.Queues[slots.General].Chunks, r.world.Spots, r.state.sentAt
	for j, m := range members {
		chunk, i := &chunks[m.place/vec.ChunkLen], m.place%vec.ChunkLen
		at, sent := spots[m.leader].Position, sentAt[m.slot]
		b.Owned[j] = chunk.Slot[i]&vec.Owned != 0
		b.Waited[j] = uint32(now - chunk.Since[i])
		b.LastSent[j] = uint32(chunk.Sent[i])
		b.Moved[j] = at != sent || chunk.Sent[i] == 0 && chunk.Since[i] == now
		b.Sent[j] = sent
		if all {
			b.Handles[j] = r.world.Objects[m.leader].Handle
			b.LastAcked[j] = uint32(r.table.Acks(r.table.Slot(m.slot)).Base)
			b.Acked[j] = r.ackedPosition(m)
		}
		if chunk.Slot[i]&vec.Irregular != 0 {
			r.describeIrregular(j, m, at)
		}
	}
}

func (r *Ranker) describeIrregular(j int, m member, at netid.Vec3) {
	b := &r.batch
	switch s := r.table.Slot(m.slot); {
	case s.Is(slots.Subobject):
		// It stands in for its root, which is up to date.
		b.Sent[j] = at
		b.Acked[j] = at
		b.Moved[j] = false
	case s.Life != slots.Live && !r.table.InFlight(s):
		b.Sent[j] = nowhere
		r.state.sentAt[m.slot] = at
	}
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
