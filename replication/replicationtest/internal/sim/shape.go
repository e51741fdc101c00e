package sim

import "time"

// shape is the kind of world that a seed plays.
type shape struct {
	// plain chooses classes with small fields and the usual filters and priorities, in place of random ones.
	plain bool
	// The herd is the objects that the script does not name one by one. Dynamic ones move in most ticks.
	// Static ones rest until something wakes them, and placed ones are static objects of the level.
	dynamic, static, placed int
	// far allows round trips of up to 100 ticks.
	far bool
	// patched marks parts of the registry as newer, and has clients of older versions join.
	patched bool
}

const (
	// One seed in crowdEvery has a crowd, and one in herdEvery a smaller herd. They are
	// prime, so that those seeds meet each of the choices that follow from a seed's remainder.
	crowdEvery = 199
	herdEvery  = 11

	// crowdSize is the fewest dynamic objects in a crowd, and crowdTicks the longest that its script runs.
	crowdSize  = 500
	crowdTicks = 300
)

// shapeOf returns the shape of a seed that makes up its own classes.
func shapeOf(seed uint64) shape {
	s := sizeOf(seed)
	s.patched = newDice(seed, 10).chance(4)
	return s
}

func sizeOf(seed uint64) shape {
	d := newDice(seed, 7)
	switch {
	case seed%crowdEvery == 5:
		return crowdShape(seed)
	case seed%herdEvery == 3:
		return shape{
			plain:   !d.chance(4),
			dynamic: pick(d, 3, 8, 17, 20, 35, 70),
			static:  pick(d, 0, 10, 20, 60),
			placed:  pick(d, 0, 0, 20),
			far:     true,
		}
	}
	return shape{plain: d.chance(4), far: d.chance(5)}
}

func crowdShape(seed uint64) shape {
	d := newDice(seed, 8)
	return shape{
		plain:   !d.chance(5),
		dynamic: crowdSize + pick(d, 0, 25, 100, 550),
		static:  pick(d, 100, 500, 1000),
		placed:  pick(d, 0, 100, 500),
		far:     true,
	}
}

func (s shape) herdSize() int { return s.dynamic + s.static + s.placed }
func (s shape) crowded() bool { return s.dynamic >= crowdSize }

// delay returns the ticks that a packet takes one way.
func (s shape) delay(d dice) time.Duration {
	if s.far && d.chance(2) {
		return time.Duration(d.IntN(51))
	}
	return pick[time.Duration](d, 0, 0, 1, 2, 4, 12)
}

// budget returns the bytes that a connection may be sent in a tick, or zero for any number.
// With a herd most budgets bind, and none is so small that the herd takes thousands of ticks to arrive.
func (s shape) budget(d dice) int {
	switch {
	case s.crowded():
		return pick(d, 0, 0, 300, 500, 1000, 2500)
	case s.herdSize() > 0:
		return pick(d, 0, 0, 60, 100, 150, 300)
	}
	return pick(d, 0, 0, 0, 0, 50, 100, 300, 2000)
}
