package predict

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/replbench/replbench/replication"
)

const (
	// defaultRewind covers an object that the default priority sends least often,
	// on a mobile link that loses an update.
	defaultRewind = 1500 * time.Millisecond
	// maxRewind bounds HistoryOptions.Limit, and so the memory of a History.
	maxRewind = 10 * time.Second
)

// HistoryOptions configures a History.
type HistoryOptions[T any] struct {
	// Limit is how far back a client may claim to have seen: up to 10 seconds, and 1.5 by default.
	// An honest client needs its round trip, plus its clock's buffer, plus twice the time between the
	// updates of its target. It is also how long after taking cover a player can still be hit,
	// so lower it for a class that is sent in every tick.
	Limit time.Duration
	// MaxSpeed and Teleported mark jumps, as they do in InterpolatorOptions. No object is seen along a jump.
	MaxSpeed   float64
	Teleported func(prev, cur *T) bool
}

// History is lag compensation. It keeps the recent states of a class on a server,
// so that a shot is judged against what its player saw. It changes no object.
type History[T any] struct {
	server  *replication.Server
	shape   *shape[T]
	options HistoryOptions[T]
	limit   int // in ticks

	newest  int // the last tick recorded
	trails  []*trail[T]
	alive   map[replication.Handle]*trail[T]
	spare   []*trail[T]
	scratch []uint32
}

// trail is the states of one object in the ticks from first to last.
type trail[T any] struct {
	object      replication.Handle
	first, last int
	states      []pastState[T] // a ring, by tick
}

type pastState[T any] struct {
	value T
	jumps uint32 // the count of teleports up to this tick
}

func (t *trail[T]) at(tick int) *pastState[T] { return &t.states[tick%len(t.states)] }

// NewHistory returns an empty history of a class. It holds a copy of each object for each tick of its limit.
func NewHistory[T any](
	s *replication.Server, r *replication.Registry, class *replication.Class[T], o HistoryOptions[T],
) (*History[T], error) {
	shape, err := newShape(r, class)
	if err != nil {
		return nil, err
	}
	if o.Limit < 0 || o.Limit > maxRewind {
		return nil, fmt.Errorf("the history's limit is %v: give up to %v, or zero for the default", o.Limit, maxRewind)
	}
	if o.MaxSpeed, err = maxSpeed(o.MaxSpeed, shape.name); err != nil {
		return nil, err
	}
	limit := int(math.Round(cmp.Or(o.Limit, defaultRewind).Seconds() * s.TickRate()))
	alive := map[replication.Handle]*trail[T]{}
	return &History[T]{server: s, shape: shape, options: o, limit: limit, alive: alive}, nil
}

// Record keeps the state that the server has just sent. Call it after each Tick, before the game changes anything.
func (h *History[T]) Record() {
	tick := int(h.server.Stats().Tick)
	if tick == h.newest {
		return
	}
	h.newest = tick
	for handle, v := range h.shape.class.All(h.server) {
		t := h.alive[handle]
		if t == nil {
			t = h.start(handle)
		}
		h.extend(t, v)
	}
	h.trails = slices.DeleteFunc(h.trails, func(t *trail[T]) bool {
		if t.last < tick {
			delete(h.alive, t.object)
		}
		if t.last >= tick-h.limit {
			return false
		}
		h.spare = append(h.spare, t)
		return true
	})
}

func (h *History[T]) start(handle replication.Handle) *trail[T] {
	var t *trail[T]
	if n := len(h.spare); n > 0 {
		t, h.spare = h.spare[n-1], h.spare[:n-1]
	} else {
		// One more than the limit needs lets a new state be compared with the last, even at a limit of no ticks.
		t = &trail[T]{states: make([]pastState[T], h.limit+2)}
	}
	t.object = handle
	t.first, t.last = h.newest, h.newest-1
	h.alive[handle] = t
	h.trails = append(h.trails, t)
	return t
}

// extend brings a trail up to the newest tick. Ticks in which Record was not called get the same state.
func (h *History[T]) extend(t *trail[T], v *T) {
	var jumps uint32
	if t.last >= t.first {
		prev := t.at(t.last)
		jumps = prev.jumps
		if h.teleported(&prev.value, v, h.newest-t.last) {
			jumps++
		}
	}
	for tick := max(t.last+1, h.newest-h.limit); tick <= h.newest; tick++ {
		h.shape.copy(&t.at(tick).value, v, &h.scratch)
		t.at(tick).jumps = jumps
	}
	t.last = h.newest
}

func (h *History[T]) teleported(prev, cur *T, ticks int) bool {
	tooFast := h.shape.distance(prev, cur) > h.options.MaxSpeed*float64(ticks)/h.server.TickRate()
	return tooFast || h.options.Teleported != nil && h.options.Teleported(prev, cur)
}

// Seen visits the objects as a player drew them when it made a Sight. They include the player's own, and any that
// have ended since. Each value lasts until the next is visited. Do not change it.
//
// A Sight is the client's word, so it is only used to choose among what really happened: a moment before the limit
// counts as the limit, and one in the future as the last tick. A malformed or zero Sight gives the last tick too.
func (h *History[T]) Seen(s Sight) iter.Seq2[replication.Handle, *T] {
	return func(yield func(replication.Handle, *T) bool) {
		p, ok := s.read()
		if !ok {
			p = picture{render: float64(h.newest)}
		}
		values := new([3]T)
		for _, t := range h.trails {
			if v := h.rebuild(t, p.drawn(t.object), values); v != nil && !yield(t.object, v) {
				return
			}
		}
	}
}

// rebuild returns an object as it was drawn, or nil if it did not exist then. It works in values.
func (h *History[T]) rebuild(t *trail[T], drawn span, values *[3]T) *T {
	oldest := h.newest - h.limit
	if drawn.from < float64(oldest) && h.stoodStill(t, oldest) {
		drawn.from = float64(oldest) // An object that rests is not sent, so a client may hold a much older state of it.
	}
	moment := min(max(drawn.moment(), float64(oldest)), float64(h.newest))
	if moment < float64(t.first) || moment >= float64(t.last+1) {
		return nil
	}
	// Ends that are out of reach move in along the path, and the moment between them stays.
	within := func(tick float64) float64 { return min(max(tick, float64(max(oldest, t.first))), float64(t.last)) }
	moment = within(moment)
	from, to := within(min(drawn.from, moment)), within(max(drawn.to, moment))
	if from == to || t.at(int(from)).jumps != t.at(int(math.Ceil(to))).jumps {
		return h.valueAt(t, moment, &values[0])
	}
	a, b := h.valueAt(t, from, &values[0]), h.valueAt(t, to, &values[1])
	values[2] = *a
	h.shape.blend(&values[2], a, b, (moment-from)/(to-from))
	return &values[2]
}

func (h *History[T]) stoodStill(t *trail[T], tick int) bool {
	return t.first <= tick && tick < t.last && h.shape.distance(&t.at(tick).value, &t.at(tick+1).value) == 0
}

// valueAt returns an object's true state at a moment that its trail covers. It may use dst for it.
func (h *History[T]) valueAt(t *trail[T], moment float64, dst *T) *T {
	tick, fraction := math.Modf(moment)
	a, b := t.at(int(tick)), t.at(int(math.Ceil(moment)))
	if a == b || a.jumps != b.jumps {
		return &a.value
	}
	*dst = a.value
	h.shape.blend(dst, &a.value, &b.value, fraction)
	return dst
}
