package predict

const (
	// maxSamples bounds a track when the clock is not being updated.
	maxSamples = 256
	// rest is the gap between updates, in seconds, that shows that an object stood
	// still. The default priority sends the farthest moving objects more often than that.
	rest = 0.5
	// lagSlew is how fast an object's own delay changes, in ticks a tick.
	lagSlew = 0.25
	// speedUp is the least time, in seconds, in which an object is believed to go from rest to MaxSpeed.
	speedUp = 1
)

// track is the jitter buffer of one object. Its times are in server ticks.
type track[T any] struct {
	samples []*sample[T] // oldest first, and never none; spare ones follow, up to the capacity
	// interval is the time between updates: the shorter of the last two gaps, so that a loss does not count.
	interval, gap float64
	// speed is the mean between the last two updates, in units a tick, or the top speed if that is not known.
	speed float64
	// The object is drawn lag behind the clock, which read at when lag was last moved.
	lag, at float64
	// born and end are when it was spawned and removed, or zero.
	born, end float64
	shown     T
}

type sample[T any] struct {
	tick float64
	// source is the moment at which the server had this value. It differs from tick in a sample that bridge adds.
	source float64
	cut    bool // nothing leads up to it: a spawn or a teleport
	value  T
}

func (t *track[T]) last() *sample[T] { return t.samples[len(t.samples)-1] }

// push adds a sample for the caller to fill. It reuses one that the picture has passed.
func (t *track[T]) push(tick float64, cut bool) *T {
	for len(t.samples) > 2 && (t.samples[1].tick <= t.at-t.lag || len(t.samples) == maxSamples) {
		old := t.samples[0]
		n := copy(t.samples, t.samples[1:])
		t.samples[n] = old
		t.samples = t.samples[:n]
	}
	var s *sample[T]
	if n := len(t.samples); n < cap(t.samples) {
		s = t.samples[:n+1][n]
	}
	if s == nil {
		s = new(sample[T])
	}
	s.tick, s.source = tick, tick
	s.cut = cut
	t.samples = append(t.samples, s)
	return &s.value
}

// moment returns the time at which a track is drawn.
func (ip *Interpolator[T]) moment(t *track[T]) float64 {
	most := max(ip.clock.render-t.at, 0) * lagSlew
	t.lag += min(max(t.interval-1-t.lag, -most), most)
	t.at = ip.clock.render
	return t.at - t.lag
}

// overdue reports whether packets have come that should have held the object's next
// update. An object that stops is not sent, so that is the only sign of it.
func (ip *Interpolator[T]) overdue(t *track[T]) bool {
	return float64(ip.clock.newest) >= t.last().tick+t.interval
}

// teleported reports whether an update at a tick is a jump from the last one, and notes the object's speed.
//
// The mean speed alone would pass a long jump of an object that is rarely sent. So the object must also
// have been able to get there from the speed that it had.
func (ip *Interpolator[T]) teleported(t *track[T], tick float64, cur *T) bool {
	last := t.last()
	ticks := tick - last.tick
	if ip.overdue(t) { // It may have stood still for most of them.
		ticks = min(ticks, 2*t.interval)
	}
	top := ip.topSpeed()
	acceleration := top / (speedUp * ip.clock.rate())
	reach := min(top*ticks, top+t.speed*ticks+acceleration*ticks*ticks/2)

	moved := ip.shape.distance(&last.value, cur)
	if moved <= top*ticks {
		// This holds even after a cut, since only the next update can tell a sudden start from a jump.
		t.speed = moved / ticks
	}
	return moved > reach || ip.options.Teleported != nil && ip.options.Teleported(&last.value, cur)
}

// topSpeed is in units a tick.
func (ip *Interpolator[T]) topSpeed() float64 { return ip.options.MaxSpeed / ip.clock.rate() }

// bridge prepares for an update at the tick to. If the picture has passed the last
// sample, it adds what is being drawn as a sample, so that the object goes on from
// there without a jump.
func (ip *Interpolator[T]) bridge(t *track[T], to float64) {
	last, restTicks := t.last(), rest*ip.clock.rate()
	from := last.tick
	if ip.overdue(t) && to-from > restTicks {
		from = to - t.interval
	}
	if start := max(from, ip.moment(t)); start > last.tick && start < to {
		p := ip.locate(t, start)
		source := p.source().moment()
		v := ip.valueOf(t, p)
		ip.shape.copy(t.push(start, false), v, &ip.scratch)
		t.last().source = source
	}
	t.interval = min(to-from, t.gap, restTicks)
	t.gap = to - from
}

// point is a place on a track: a fraction of the way from one sample to another, or past it.
type point[T any] struct {
	// held is the last sample that the picture has reached. It gives the fields that are not blended.
	held, from, to *sample[T]
	fraction       float64
}

func (ip *Interpolator[T]) locate(t *track[T], at float64) point[T] {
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
		return point[T]{held: held, from: held, to: held}
	}
	return point[T]{held, a, b, (at - a.tick) / (b.tick - a.tick)}
}

// source says which of the server's states make up the value at a point.
func (p point[T]) source() span {
	s := span{p.from.source, p.to.source, p.fraction}
	if p.fraction > 1 {
		// Extrapolation is a guess at the server's state of a later moment.
		return span{from: s.moment(), to: s.moment()}
	}
	return s
}

func (ip *Interpolator[T]) valueOf(t *track[T], p point[T]) *T {
	if p.from == p.to {
		return &p.held.value
	}
	t.shown = p.held.value
	ip.shape.blend(&t.shown, &p.from.value, &p.to.value, p.fraction)
	return &t.shown
}

func (ip *Interpolator[T]) show(t *track[T]) *T {
	if ip.clock.render < t.born {
		return nil
	}
	return ip.valueOf(t, ip.locate(t, ip.moment(t)))
}
