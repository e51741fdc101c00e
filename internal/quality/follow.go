package quality

import (
	"slices"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netid"
)

// What a client draws, and how long it waits for a spawn, depend on its past. So a Meter
// follows up to MaxLooks clients through every tick. Each has a seat until it leaves.

type follower struct {
	player source.Player
	seat   int
	seen   int32 // the last tick in which it was connected
	// waiting holds the objects that are in its scope and have not arrived.
	waiting []wait
}

type wait struct {
	object *object
	since  int32
	ring   int // in which the object entered the scope
}

type seats struct {
	taken    [MaxLooks]bool
	byPlayer map[source.Player]*follower
}

// follow returns a player's follower, or nil if it has none and every seat is taken.
func (s *seats) follow(p source.Player, tick int32) *follower {
	f := s.byPlayer[p]
	if f == nil {
		if len(s.byPlayer) == MaxLooks {
			return nil
		}
		if s.byPlayer == nil {
			s.byPlayer = map[source.Player]*follower{}
		}
		f = &follower{player: p, seat: slices.Index(s.taken[:], false)}
		s.taken[f.seat], s.byPlayer[p] = true, f
	}
	f.seen = tick
	return f
}

// release frees the seats of those who have left. Each has then been empty for a tick,
// which is what makes objects forget what they keep for it.
func (s *seats) release(tick int32) {
	for p, f := range s.byPlayer {
		if f.seen != tick {
			s.taken[f.seat] = false
			delete(s.byPlayer, p)
		}
	}
}

// followed is what an object keeps for the seats.
type followed struct {
	// inScope has the seats that had the object in scope in tick, and before those of the tick before.
	inScope, before seatSet
	tick            int32
	tracks          []*track // by seat
}

type seatSet [MaxLooks / 64]uint64

func (s *seatSet) add(seat int)      { s[seat/64] |= 1 << (seat % 64) }
func (s *seatSet) has(seat int) bool { return s[seat/64]>>(seat%64)&1 != 0 }

// following returns what an object keeps for the seats, as of a tick.
func (o *object) following(tick int32) *followed {
	if o.followed == nil {
		o.followed = new(followed)
	}
	f := o.followed
	if f.tick != tick {
		f.before = seatSet{}
		if f.tick == tick-1 {
			f.before = f.inScope
		}
		f.inScope, f.tick = seatSet{}, tick
	}
	return f
}

// noteInScope starts the wait for an object that has just entered a follower's scope.
func (m *Meter) noteInScope(l *look, o *object) {
	f := o.following(m.tick)
	f.inScope.add(l.follower.seat)
	if f.before.has(l.follower.seat) {
		return
	}
	// A client loads the objects of the level itself.
	_, placed := o.handle.LevelID()
	if !placed {
		l.follower.waiting = append(l.follower.waiting, wait{o, m.tick, m.ringOf(o, l.views)})
	}
}

// noteArrivals ends the waits for the objects that a follower now holds, or no longer has in scope.
func (m *Meter) noteArrivals(l *look) {
	l.follower.waiting = slices.DeleteFunc(l.follower.waiting, func(w wait) bool {
		switch {
		case w.object.heldIn == m.looks:
			l.tally.cell(w.object.class, w.ring).spawns.add(int(m.tick - w.since))
		case !w.object.following(m.tick).inScope.has(l.follower.seat):
			m.countOverdue(l.tally, w)
		default:
			return false
		}
		return true
	})
}

// countOverdue counts a wait that is cut short, if it is already longer than the link
// explains. Otherwise a server could shorten the delay by never sending the spawn.
func (m *Meter) countOverdue(t *tally, w wait) {
	if waited := m.tick - w.since; waited > m.lag {
		t.cell(w.object.class, w.ring).spawns.add(int(waited))
	}
}

// state is a position that a client was sent, with the tick of which it is true.
type state struct {
	tick int32
	at   netid.Vec3
}

// track is the states of one object that one client still needs for drawing, oldest first.
type track struct {
	states []state
	seen   int32 // the last tick in which it was drawn
}

// draw adds a client's newest state of an object to its track, and counts the error of what it draws.
func (m *Meter) draw(l *look, o *object, newest state) {
	entry := grow(&o.following(m.tick).tracks, l.follower.seat)
	if *entry == nil {
		*entry = new(track)
	}
	t := *entry
	if t.seen != m.tick-1 {
		t.states = t.states[:0]
	}
	t.seen = m.tick
	if len(t.states) == 0 || newest.tick > t.states[len(t.states)-1].tick {
		t.states = append(t.states, newest)
	}
	at, visible := t.position(m.tick - m.lag - m.delay)
	if visible && o.hasShown {
		m.addError(l, o, drawn, at, o.shown)
	}
}

// position interpolates linearly between the states on either side of a tick, and holds the
// last if none follows. Before its first state the object is not drawn. Ticks must not go back.
func (t *track) position(tick int32) (at netid.Vec3, visible bool) {
	for len(t.states) > 1 && t.states[1].tick <= tick {
		t.states = slices.Delete(t.states, 0, 1)
	}
	from := t.states[0]
	if from.tick > tick || len(t.states) == 1 {
		return from.at, from.tick <= tick
	}
	to := t.states[1]
	share := float32(tick-from.tick) / float32(to.tick-from.tick)
	// The conversion keeps the product from being fused, so every architecture gets the same figure.
	blend := func(a, b float32) float32 { return a + float32((b-a)*share) }
	return netid.Vec3{X: blend(from.at.X, to.at.X), Y: blend(from.at.Y, to.at.Y), Z: blend(from.at.Z, to.at.Z)}, true
}
