package predict

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// InterpolatorOptions configures an Interpolator.
type InterpolatorOptions[T any] struct {
	// MaxSpeed is in units a second, 100 by default. A position that changes faster has been teleported.
	MaxSpeed float64
	// Teleported marks other jumps, such as a short one that comes with a change of a counter.
	Teleported func(prev, cur *T) bool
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

	continuous []int // fields
	position   int   // or -1

	tracks  map[replication.Handle]*track[T]
	ended   []replication.Handle // removed from the client, and not yet from the picture
	scratch []uint32
}

// NewInterpolator follows a class on a clock's client.
func NewInterpolator[T any](clock *Clock, r *replication.Registry, class *replication.Class[T], o InterpolatorOptions[T]) (*Interpolator[T], error) {
	s, err := newShape(r, class)
	if err != nil {
		return nil, err
	}
	if o.MaxSpeed = cmp.Or(o.MaxSpeed, 100); !(o.MaxSpeed > 0) {
		return nil, fmt.Errorf("the top speed of %s is %v: give a positive one, or zero for the default", s.name, o.MaxSpeed)
	}
	ip := &Interpolator[T]{clock: clock, shape: s, options: o, tracks: map[replication.Handle]*track[T]{}}
	ip.position = slices.IndexFunc(s.fields, func(f schema.Field) bool { return f.Position })
	for i, f := range s.fields {
		if continuous(f) {
			ip.continuous = append(ip.continuous, i)
		}
	}
	c := clock.client
	if err := cmp.Or(class.OnSpawn(c, ip.spawn), class.OnChange(c, ip.change), class.OnRemove(c, ip.remove)); err != nil {
		return nil, err
	}
	return ip, nil
}

// Get returns an object as it is to be drawn, or nil if it does not exist at that
// moment: spawns and removals are delayed like movement. The value lasts until
// the next Apply or Update. Do not change it.
func (ip *Interpolator[T]) Get(h replication.Handle) *T {
	if t := ip.tracks[h]; t != nil && !ip.over(t) {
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
		ip.sweep()
		for _, h := range ip.ended {
			if c.Role(h) != netid.RoleNone {
				continue
			}
			if v := ip.show(ip.tracks[h]); v != nil && !yield(h, v) {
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
	t := &track[T]{interval: 1, gap: 1, at: ip.clock.render}
	ip.tracks[h] = t
	ip.keep(t.push(tick, true), v)
	return t
}

func (ip *Interpolator[T]) change(h replication.Handle, prev, cur *T) {
	t, tick := ip.tracks[h], float64(ip.clock.client.StateTick(h))
	if t == nil {
		t = ip.start(h, prev, min(ip.clock.render, tick-1))
	}
	last := t.last()
	if tick <= last.tick {
		// It is the change that follows a spawn, or one whose reference has resolved.
		ip.keep(&last.value, cur)
		return
	}
	cut := ip.teleported(t, tick, cur)
	ip.bridge(t, tick)
	ip.keep(t.push(tick, cut), cur)
}

func (ip *Interpolator[T]) remove(h replication.Handle, _ *T, why replication.Reason) {
	ip.sweep()
	if t := ip.tracks[h]; t != nil && why != netid.Travelled {
		t.end = float64(ip.clock.client.Tick())
		ip.ended = append(ip.ended, h)
	} else {
		delete(ip.tracks, h)
	}
}

func (ip *Interpolator[T]) over(t *track[T]) bool { return t.end != 0 && ip.clock.render >= t.end }

// sweep frees the tracks that the picture has passed. They are in order of their ends.
func (ip *Interpolator[T]) sweep() {
	n := 0
	for ; n < len(ip.ended) && ip.over(ip.tracks[ip.ended[n]]); n++ {
		delete(ip.tracks, ip.ended[n])
	}
	ip.ended = slices.Delete(ip.ended, 0, n)
}

// keep copies a value so that later changes to src do not reach it.
func (ip *Interpolator[T]) keep(dst, src *T) {
	if ip.shape.shared == nil {
		*dst = *src
	} else {
		ip.shape.assign(dst, src, ip.shape.all, &ip.scratch)
	}
}
