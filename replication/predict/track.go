package predict

const (
	// maxSamples bounds a track when the clock is not being updated.
	maxSamples = 256
	// rest is the gap between updates, in seconds, that shows that an object stood
	// still. The default priority sends the farthest moving objects more often than that.
	rest = 0.5
	// lagSlew is how fast an object's own delay changes, in ticks a tick.
	lagSlew = 0.25
)

// track is the jitter buffer of one object. Its times are in server ticks.
type track[T any] struct {
	samples []*sample[T] // oldest first, and never none; spare ones follow, up to the capacity
	// interval is the time between updates: the shorter of the last two gaps, so that a loss does not count.
	interval, gap float64
	// The object is drawn lag behind the clock, which read at when lag was last moved.
	lag, at float64
	// born and end are when it was spawned and removed, or zero.
	born, end float64
	shown     T
}

type sample[T any] struct {
	tick  float64
	cut   bool // nothing leads up to it: a spawn or a teleport
	value T
}

func (t *track[T]) last() *sample[T] { return t.samples[len(t.samples)-1] }

// push adds a sample for the caller to fill. It reuses one that the picture has passed.
func (t *track[T]) push(tick float64, cut bool) *T {
	for len(t.samples) > 2 && (t.samples[1].tick <= t.at-t.lag || len(t.samples) == maxSamples) {
		old := t.samples[0]
		n := copy(t.samples, t.samples[1:])
		t.samples[n], t.samples = old, t.samples[:n]
	}
	var s *sample[T]
	if n := len(t.samples); n < cap(t.samples) {
		s = t.samples[:n+1][n]
	}
	if s == nil {
		s = new(sample[T])
	}
	s.tick, s.cut, t.samples = tick, cut, append(t.samples, s)
	return &s.value
}

// moment returns the time at which a track is drawn.
func (ip *Interpolator[T]) moment(t *track[T]) float64 {
	most := (ip.clock.render - t.at) * lagSlew
	t.lag += min(max(t.interval-1-t.lag, -most), most)
	t.at = ip.clock.render
	return t.at - t.lag
}

// overdue reports whether packets have come that should have held the object's next
// update. An object that stops is not sent, so that is the only sign of it.
func (ip *Interpolator[T]) overdue(t *track[T]) bool {
	return float64(ip.clock.newest) >= t.last().tick+t.interval
}

// teleported reports whether an update at a tick is a jump from the last one.
func (ip *Interpolator[T]) teleported(t *track[T], tick float64, cur *T) bool {
	last := t.last()
	if ip.options.Teleported != nil && ip.options.Teleported(&last.value, cur) {
		return true
	}
	ticks := tick - last.tick
	if ip.overdue(t) { // It may have stood still for most of them.
		ticks = min(ticks, 2*t.interval)
	}
	class := ip.shape.class
	return ip.position >= 0 && distance(class.Record(&last.value).Vec(ip.position), class.Record(cur).Vec(ip.position)) >
		ip.options.MaxSpeed*ticks/ip.clock.options.TickRate
}

// bridge prepares for an update at the tick to. If the picture has passed the last
// sample, it adds what is being drawn as a sample, so that the object goes on from
// there without a jump.
func (ip *Interpolator[T]) bridge(t *track[T], to float64) {
	last := t.last()
	from := last.tick
	if ip.overdue(t) && to-from > rest*ip.clock.options.TickRate {
		from = to - t.interval
	}
	if start := max(from, ip.moment(t)); start > last.tick && start < to {
		v := ip.valueAt(t, start)
		ip.keep(t.push(start, false), v)
	}
	t.interval, t.gap = min(to-from, t.gap, rest*ip.clock.options.TickRate), to-from
}

func (ip *Interpolator[T]) show(t *track[T]) *T {
	if ip.clock.render < t.born {
		return nil
	}
	return ip.valueAt(t, ip.moment(t))
}

func (ip *Interpolator[T]) valueAt(t *track[T], at float64) *T {
	i := len(t.samples) - 1
	for i > 0 && t.samples[i].tick > at {
		i--
	}
	held := t.samples[i]
	var a, b *sample[T]
	switch {
	case at <= held.tick:
	case i+1 < len(t.samples):
		a, b = held, t.samples[i+1]
	case i > 0 && !ip.overdue(t):
		a, b = t.samples[i-1], held
		at = min(at, b.tick+ip.clock.options.Extrapolate)
	}
	if b == nil || b.cut {
		return &held.value
	}
	t.shown = held.value
	ip.blend(&t.shown, &a.value, &b.value, (at-a.tick)/(b.tick-a.tick))
	return &t.shown
}
