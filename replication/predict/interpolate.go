package predict

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
)

// InterpolatorOptions configures an Interpolator.
type InterpolatorOptions[T any] struct {
	// MaxSpeed is in units a second, 100 by default. A position that changes faster has been teleported.
	// So has one that is sent rarely and would have had to speed up by more than MaxSpeed in a second.
	MaxSpeed float64
	// Teleported marks other jumps, such as a short one that comes with a change of a counter.
	Teleported func(prev, cur *T) bool
}

func maxSpeed(given float64, class string) (float64, error) {
	if !(given >= 0) {
		return 0, fmt.Errorf("the top speed of %s is %v: give a positive one, or zero for the default", class, given)
	}
	return cmp.Or(given, 100), nil
}

// Interpolator gives the objects of a class as they were at a Clock's moment to
// draw. It blends floats, vectors, angles and quaternions. Other fields, and all
// of them in a teleport, change at their tick.
//
// An object that is sent only every few ticks is drawn that much later, so that it too moves smoothly.
type Interpolator[T any] struct {
	clock   *Clock
	shape   *shape[T]
	options InterpolatorOptions[T]
	stop    func()

	tracks  map[replication.Handle]*track[T]
	ended   []replication.Handle // removed from the client, and not yet from the picture
	scratch []uint32
}

// NewInterpolator follows a class on a clock's client, until Close.
func NewInterpolator[T any](
	clock *Clock, r *replication.Registry, class *replication.Class[T], o InterpolatorOptions[T],
) (*Interpolator[T], error) {
	s, err := newShape(r, class)
	if err != nil {
		return nil, err
	}
	if o.MaxSpeed, err = maxSpeed(o.MaxSpeed, s.name); err != nil {
		return nil, err
	}
	ip := &Interpolator[T]{clock: clock, shape: s, options: o, tracks: map[replication.Handle]*track[T]{}}
	if ip.stop, err = class.Watch(clock.client, ip.spawn, ip.change, ip.remove); err != nil {
		return nil, err
	}
	clock.layers = append(clock.layers, ip)
	return ip, nil
}

// Close stops following the client, which otherwise keeps the interpolator up to date for as long as it lasts.
// After it, Get and All give the client's own objects.
func (ip *Interpolator[T]) Close() {
	ip.stop()
	ip.reset()
	ip.clock.layers = slices.DeleteFunc(ip.clock.layers, func(l layer) bool { return l == ip })
}

// Get returns an object as it is to be drawn, or nil if it does not exist at that
// moment: spawns and removals are delayed like movement. The value lasts until
// the next Apply or Update. Do not change it.
func (ip *Interpolator[T]) Get(h replication.Handle) *T {
	if t := ip.tracks[h]; t != nil {
		return ip.show(t)
	}
	// An object of the level that has never changed, or one that is torn off.
	v, _ := ip.shape.class.Get(ip.clock.client, h)
	return v
}

// All visits what Get gives for each object, but for the client's own autonomous ones.
func (ip *Interpolator[T]) All() iter.Seq2[replication.Handle, *T] {
	return func(yield func(replication.Handle, *T) bool) {
		c := ip.clock.client
		for h := range ip.shape.class.All(c) {
			if c.Role(h) == netid.RoleAutonomous {
				continue
			}
			if v := ip.Get(h); v != nil && !yield(h, v) {
				return
			}
		}
		for _, h := range ip.ended {
			if c.Role(h) != netid.RoleNone {
				continue
			}
			if v := ip.Get(h); v != nil && !yield(h, v) {
				return
			}
		}
	}
}

func (ip *Interpolator[T]) spawn(h replication.Handle, v *T) {
	if ip.tracks[h] != nil {
		ip.ended = slices.DeleteFunc(ip.ended, func(other replication.Handle) bool { return other == h })
	}
	tick := float64(ip.clock.client.StateTick(h))
	ip.start(h, v, tick).born = tick
}

func (ip *Interpolator[T]) start(h replication.Handle, v *T, tick float64) *track[T] {
	t := &track[T]{interval: 1, gap: 1, speed: ip.topSpeed(), at: ip.clock.render}
	ip.tracks[h] = t
	ip.shape.copy(t.push(tick, true), v, &ip.scratch)
	return t
}

func (ip *Interpolator[T]) change(h replication.Handle, prev, cur *T) {
	t, tick := ip.tracks[h], float64(ip.clock.client.StateTick(h))
	if t == nil {
		t = ip.start(h, prev, min(max(ip.clock.render, ip.clock.resetAt), tick-1))
	}
	last := t.last()
	if tick <= last.tick {
		// It is the change that follows a spawn, or one whose reference has resolved.
		ip.shape.copy(&last.value, cur, &ip.scratch)
		return
	}
	cut := ip.teleported(t, tick, cur)
	ip.bridge(t, tick)
	ip.shape.copy(t.push(tick, cut), cur, &ip.scratch)
}

func (ip *Interpolator[T]) remove(h replication.Handle, v *T, why replication.Reason) {
	if why == netid.Travelled {
		delete(ip.tracks, h)
		return
	}
	t := ip.tracks[h]
	if t == nil {
		t = ip.start(h, v, ip.clock.render)
	}
	t.end = float64(ip.clock.client.Tick())
	ip.ended = append(ip.ended, h)
}

// sweep frees the tracks that have been drawn to their end, each at its own moment.
func (ip *Interpolator[T]) sweep() {
	ip.ended = slices.DeleteFunc(ip.ended, func(h replication.Handle) bool {
		if t := ip.tracks[h]; t != nil && ip.moment(t) < t.end {
			return false
		}
		delete(ip.tracks, h)
		return true
	})
}

func (ip *Interpolator[T]) reset() {
	clear(ip.tracks)
	ip.ended = ip.ended[:0]
}

func (ip *Interpolator[T]) drawnAt(h replication.Handle) (moment float64, ok bool) {
	if t := ip.tracks[h]; t != nil {
		return ip.moment(t), true
	}
	return 0, false
}

func (ip *Interpolator[T]) appendClaims(dst []claimant, aim replication.View) []claimant {
	if ip.shape.position < 0 {
		return dst
	}
	for h, v := range ip.All() {
		t := ip.tracks[h]
		if t == nil {
			continue
		}
		drawn := ip.locate(t, ip.moment(t)).source()
		if !drawn.is(ip.clock.render) {
			dst = append(dst, claimant{h, drawn, missDistance(aim, ip.shape.class.Record(v).Vec(ip.shape.position))})
		}
	}
	return dst
}
