package trace

import (
	"math"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/workloads/internal/exact"
)

// player is one run of a trace.
type player struct {
	*score
	tick    int
	begun   int // tracks whose first tick has come
	live    []actor
	numbers source.Numbers
	players source.Player
}

// actor is a live track, in one tile.
type actor struct {
	rows   []row // from the last one at or before now
	shift  *[3]float64
	last   int // tick
	still  int // the first tick in which it may change
	object source.Object
	player source.Player // whose view it carries, or 0
	shown  sample        // what was last written
	facing netid.Vec3
}

type sample struct {
	at     netid.Vec3
	yaw    float32
	health int32
}

// Next implements source.Stream.
func (p *player) Next(t *source.Tick) error {
	if p.tick == p.length {
		return nil
	}
	p.numbers.NextTick()
	if p.tick == 0 {
		p.stand(t)
	}
	kept := 0
	for i := range p.live {
		a := &p.live[i]
		if p.tick > a.last {
			p.end(t, a)
			continue
		}
		if p.tick >= a.still {
			t.Add(source.Op{Code: observe.OpWrite, Object: a.object})
			p.write(t, a, false)
		}
		if kept != i {
			p.live[kept] = *a
		}
		kept++
	}
	p.live = p.live[:kept]
	for ; p.begun < len(p.lives) && p.lives[p.begun].first <= p.tick; p.begun++ {
		for tile := 0; tile < p.Tile && p.lives[p.begun].last >= p.tick; tile++ {
			p.spawn(t, p.begun, tile)
		}
	}
	p.tick++
	return nil
}

// stand connects the viewers of a trace that has none of its own. They are spread over the tiles.
func (p *player) stand(t *source.Tick) {
	for i := range p.standing {
		var centre [3]float64
		for axis := range centre {
			centre[axis] = exact.Mul(p.lo[axis]+p.hi[axis], 0.5)
		}
		at := shifted(centre, &p.shifts[i*p.Tile/p.standing])
		t.SetViews(p.connect(t), netid.View{Position: at, Forward: netid.Vec3{X: 1}})
	}
}

func (p *player) connect(t *source.Tick) source.Player {
	p.players++
	t.Add(source.Op{Code: observe.OpConnect, Player: p.players})
	return p.players
}

func (p *player) spawn(t *source.Tick, k, tile int) {
	a := actor{
		rows:   p.tracks[k].rows,
		shift:  &p.shifts[tile],
		last:   p.lives[k].last,
		object: p.numbers.Take(),
		facing: netid.Vec3{X: 1},
	}
	if p.tracks[k].viewer && int(p.players) < p.carried {
		a.player = p.connect(t)
	}
	t.Add(source.Op{Code: observe.OpSpawn, Object: a.object,
		Index: p.tracks[k].class, Arg: uint32(tile*len(p.tracks) + k)})
	p.write(t, &a, true)
	p.live = append(p.live, a)
}

func (p *player) end(t *source.Tick, a *actor) {
	t.Add(source.Op{Code: observe.OpDestroy, Object: a.object})
	p.numbers.Release(a.object)
	if a.player != 0 {
		t.Add(source.Op{Code: observe.OpDisconnect, Player: a.player})
	}
}

// write adds the values that changed, or all of them, to the operation that is open.
func (p *player) write(t *source.Tick, a *actor, all bool) {
	was, now := a.shown, p.sample(a)
	a.shown = now
	moved, turned := all || now.at != was.at, p.hasYaw && (all || now.yaw != was.yaw)
	if moved {
		if t.Moved(now.at); p.hasZ {
			t.SetVec3(0, now.at)
		} else {
			t.SetVec2(0, netid.Vec2{X: now.at.X, Y: now.at.Y})
		}
	}
	health := 1
	if p.hasYaw {
		health++
	}
	if turned {
		t.SetFloat(1, now.yaw)
	}
	if p.hasHealth && (all || now.health != was.health) {
		t.SetInt(health, int64(now.health))
	}
	t.DropEmpty()
	if a.player == 0 || !moved && !turned {
		return
	}
	// A viewer looks along its yaw or, with none, the way that it last moved.
	dx, dy := float64(now.at.X-was.at.X), float64(now.at.Y-was.at.Y)
	if p.hasYaw {
		dx, dy = exact.Cos(float64(now.yaw)/360), exact.Sin(float64(now.yaw)/360)
	}
	if n := exact.Length(dx, dy); n > 0 && (p.hasYaw || !all) {
		a.facing = netid.Vec3{X: float32(dx / n), Y: float32(dy / n)}
	}
	t.SetViews(a.player, netid.View{Position: now.at, Forward: a.facing})
}

// sample returns an actor's values in this tick.
func (p *player) sample(a *actor) sample {
	now := float64(p.tick) / p.TickRate
	for len(a.rows) > 1 && a.rows[1].time <= now {
		a.rows = a.rows[1:]
	}
	from := &a.rows[0]
	at, yaw, health := from.at, float64(from.yaw), from.health
	if len(a.rows) > 1 {
		to := &a.rows[1]
		if to.time <= now+slack {
			health = to.health
		}
		if to.at == from.at && to.yaw == from.yaw {
			a.still = int(exact.Mul(to.time-slack, p.TickRate))
		} else if now > from.time {
			share := (now - from.time) / (to.time - from.time)
			for axis := range at {
				at[axis] += exact.Mul(share, to.at[axis]-at[axis])
			}
			yaw += exact.Mul(share, math.Remainder(float64(to.yaw)-yaw, 360))
		}
	}
	return sample{shifted(at, a.shift), float32(yaw), health}
}

func shifted(at [3]float64, by *[3]float64) netid.Vec3 {
	return netid.Vec3{X: float32(at[0] + by[0]), Y: float32(at[1] + by[1]), Z: float32(at[2] + by[2])}
}
