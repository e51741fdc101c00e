package predict

import (
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
)

// Trusted lets owners report the member M of a class T, such as its position and velocity.
type Trusted[T any, M comparable] struct {
	shape    *shape[T]
	movement func(*T) *M
	call     *replication.Call[claim[M]]
	args     int // the count of the call's fields
}

// claim is where a client says that it is.
type claim[M any] struct {
	// Corrections is the stamp that the client has seen. A claim made before it
	// knew of the last correction is void, which spares a second one for each packet in flight.
	Corrections uint32
	Tick        uint32 // the client's own count since then
	Movement    M
}

// Validate passes the engine's check on to the movement.
func (c *claim[M]) Validate() error { return validate(&c.Movement) }

// RegisterTrusted adds the call that carries a class's movement, which is the tagged
// struct that the function points to. The owner must be able to see its fields. A
// class is either trusted or predicted, since both use its Stamp.
func RegisterTrusted[T any, M comparable, P Stamped[T]](
	r *replication.Registry, class *replication.Class[T], movement func(*T) *M,
) (*Trusted[T, M], error) {
	s, err := newStamped[T, P](r, class)
	if err != nil {
		return nil, err
	}
	call, err := replication.RegisterCall[claim[M]](r, inputCall(s.name))
	if err != nil {
		return nil, err
	}
	return &Trusted[T, M]{s, movement, call, len(r.Calls()[call.ID()].Args)}, nil
}

// hasNaN reports whether a movement differs from itself.
func hasNaN[M comparable](m M) bool {
	same := m
	return m != same
}

// equal is ==, except that two movements with a NaN are equal if they would be sent alike.
func (t *Trusted[T, M]) equal(a, b M) bool {
	if !hasNaN(a) || !hasNaN(b) {
		return a == b
	}
	words := func(m M) (words []uint32) {
		r := t.call.Record(&claim[M]{Movement: m})
		for i := range t.args {
			words = r.AppendQuantized(words, i)
		}
		return words
	}
	return slices.Equal(words(a), words(b))
}

// CheckFunc says whether an object can have got from one movement to another in so
// many ticks. They are at least 1, and in all never more than the server has run.
// Leave a margin for rounding. Neither movement holds a NaN: if the server's does, from is the same as to.
type CheckFunc[M any] func(h replication.Handle, from, to M, ticks int) bool

// Checker applies the movement that owners report, or corrects them.
type Checker[T any, M comparable] struct {
	trusted *Trusted[T, M]
	check   CheckFunc[M]
	roster  roster[claimed[M]]
}

type claimed[M any] struct {
	newest   claim[M]
	pending  bool
	accepted M      // what the object had after the last Step
	tick     uint32 // of the last claim that was accepted
	known    bool   // accepted is set
}

// NewChecker handles trusted movement on a server, for the objects that have an owner and are autonomous.
func NewChecker[T any, M comparable](
	s *replication.Server, t *Trusted[T, M], check CheckFunc[M], o ServerOptions,
) (*Checker[T, M], error) {
	// The end of control counts as a correction, so that a client that gets it back starts from the server's state.
	roster, err := newRoster[claimed[M]](s, t.shape.id(), o, func(h replication.Handle) { t.shape.skip(s, h, 1) })
	if err != nil {
		return nil, err
	}
	c := &Checker[T, M]{t, check, roster}
	return c, t.call.Handle(s, func(info replication.CallInfo, newest *claim[M]) {
		if e := c.roster.entries[info.Object]; e != nil && e.conn == info.From {
			e.state.newest, e.state.pending = *newest, true
		}
	})
}

// Step checks each object's newest report. Call it once a tick, between the
// server's Receive and Tick. A report that fails leaves the object where it was,
// and puts the client back there. So does any change that the game makes to the
// movement, such as a respawn.
func (c *Checker[T, M]) Step() {
	c.roster.earn()
	for _, h := range c.roster.order {
		if v, err := c.trusted.shape.class.Get(c.roster.server, h); err == nil {
			c.judge(h, v, c.roster.entries[h])
		}
	}
}

func (c *Checker[T, M]) judge(h replication.Handle, v *T, e *entry[claimed[M]]) {
	s := &e.state
	movement, stamp := c.trusted.movement(v), c.trusted.shape.stamp(v)
	moved := s.known && !c.trusted.equal(*movement, s.accepted) // by the game
	reported := s.pending && s.newest.Corrections == stamp.predictNumber
	s.accepted = *movement
	s.known, s.pending = true, false
	if !moved && !reported {
		return
	}
	from, to := *movement, s.newest.Movement
	if hasNaN(from) {
		from = to // No check could measure the way from there, so every report would fail.
	}
	ticks := min(max(after(s.newest.Tick, s.tick), 1), e.steps)
	// A NaN would pass a check written as "not too far".
	accept := !moved && !hasNaN(to) && c.check(h, from, to, ticks)
	switch {
	case c.roster.server.MarkDirty(h) != nil: // The check has ended it.
	case accept:
		*movement, s.accepted = to, to
		s.tick = s.newest.Tick
		e.steps -= ticks
	default:
		stamp.predictNumber++
		s.tick = 0
	}
}

// Mover moves a client's own objects, and reports where they are.
type Mover[T any, M comparable] struct {
	client  *replication.Client
	trusted *Trusted[T, M]
	claims  map[replication.Handle]*claim[M]
}

// NewMover reports trusted movement from a client.
func NewMover[T any, M comparable](c *replication.Client, t *Trusted[T, M]) (*Mover[T, M], error) {
	m := &Mover[T, M]{c, t, map[replication.Handle]*claim[M]{}}
	forget := func(h replication.Handle, _ *T, _ replication.Reason) { delete(m.claims, h) }
	return m, t.shape.class.OnRemove(c, forget)
}

// Step lets move change the client's copy of an object's movement, and sends the
// result. If corrected is set, the server has just replaced that copy. Call it once
// a tick for each autonomous object, between the client's Apply and Packet.
func (m *Mover[T, M]) Step(h replication.Handle, move func(movement *M, corrected bool)) error {
	truth, err := m.trusted.shape.class.Get(m.client, h)
	if err != nil || m.client.Role(h) != netid.RoleAutonomous {
		delete(m.claims, h)
		return ErrNotAutonomous
	}
	c, corrections := m.claims[h], m.trusted.shape.stamp(truth).predictNumber
	corrected := c != nil && c.Corrections != corrections
	if c == nil || corrected {
		c = &claim[M]{corrections, 0, *m.trusted.movement(truth)}
		m.claims[h] = c
	}
	c.Tick++
	move(&c.Movement, corrected)
	return m.trusted.call.Send(m.client, h, *c)
}
