package rank

import (
	"math"

	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/slots"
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
	for j, m := range members {
		s, since := r.table.Slot(m.slot), *r.entry(m.place).Since()
		acks := r.table.Acks(s)
		at, sentAt := r.world.Spots[m.leader].Position, &r.state.sentAt[m.slot]
		b.Owned[j] = s.Is(slots.Owned)
		b.Waited[j] = uint32(now - since)
		b.LastSent[j] = uint32(acks.Sent)
		b.LastAcked[j] = uint32(acks.Base)
		b.Moved[j] = at != *sentAt || acks.Sent == 0 && since == now
		b.Sent[j] = *sentAt
		if all {
			b.Handles[j] = r.world.Objects[m.leader].Handle
			b.Acked[j] = r.ackedPosition(m)
		}
		switch {
		case s.Is(slots.Subobject):
			// It stands in for its root, which is up to date.
			b.Sent[j] = at
			b.Acked[j] = at
			b.Moved[j] = false
		case s.Life != slots.Live && !r.table.InFlight(s):
			b.Sent[j] = nowhere
			*sentAt = at
		}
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
