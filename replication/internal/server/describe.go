package server

import (
	"math"

	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/netid"
)

var nowhere = netid.Vec3{X: float32(math.NaN()), Y: float32(math.NaN()), Z: float32(math.NaN())}

// describe fills in the part of a batch that only some prioritizers read.
func (w *worker) describe(c *conn, slots []uint32, all bool) {
	s, b, count := w.s, &w.batch, len(slots)
	b.Handles, b.Owned, b.Waited = sized(b.Handles, count), sized(b.Owned, count), sized(b.Waited, count)
	b.LastSent, b.LastAcked, b.Sent, b.Acked = sized(b.LastSent, count), sized(b.LastAcked, count), sized(b.Sent, count), sized(b.Acked, count)
	b.Moved = sized(b.Moved, count)
	mem.PrefetchAt(c.sentAt, slots, 1)
	for j, n := range slots {
		sl := &c.slots[n]
		b.Owned[j], b.Waited[j], b.LastSent[j], b.LastAcked[j] = sl.flags&owned != 0, s.tick-sl.since, sl.sentTick, sl.baseTick
		at := netid.Vec3{X: b.X[j], Y: b.Y[j], Z: b.Z[j]}
		b.Moved[j] = at != c.sentAt[n] || sl.sentTick == 0 && sl.since == s.tick
		switch {
		case sl.flags&subobject != 0:
			// It stands in for its root, which is up to date.
			b.Handles[j], b.Sent[j], b.Acked[j], b.Moved[j] = s.objects[s.objects[sl.object].root()].handle, at, at, false
			continue
		case sl.flags&(spawned|inFlight) == 0:
			b.Sent[j], c.sentAt[n] = nowhere, at
		default:
			b.Sent[j] = c.sentAt[n]
		}
		if all {
			b.Handles[j], b.Acked[j] = c.details[n].handle, s.ackedPosition(sl)
		}
	}
}

// ackedPosition returns the position in a slot's baseline, if the store still has it.
func (s *Server) ackedPosition(sl *slot) (at netid.Vec3) {
	if sl.base == 0 || s.tick-sl.fresh > s.rows.Keep {
		return nowhere
	}
	class := s.set.Classes[sl.class]
	if f := class.Position; f != nil {
		words := s.rows.Get(sl.base, class.Words)[f.Word:]
		if at.X, at.Y = float32(f.Number(words[0])), float32(f.Number(words[1])); len(f.Lanes) == 3 {
			at.Z = float32(f.Number(words[2]))
		}
	}
	return at
}
