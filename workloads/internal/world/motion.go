package world

import (
	"math"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/workloads/internal/scenario"
)

const (
	gravity   = 9.81 // m/s²
	jumpSpeed = 4.5  // m/s, for a jump of a metre
	muzzle    = 1.5  // m above whatever a projectile starts from
)

// gait is what sets the kinds of steered motion apart.
type gait struct {
	ramp   float64 // seconds from rest to top speed
	spell  float64 // mean seconds of moving between two stops
	leg    float64 // seconds of travel to the next waypoint, at most
	wobble float64 // share of the turn rate that is unsteady
}

var gaits = [...]gait{
	scenario.Walk:  {ramp: 0.3, spell: 7, leg: 5, wobble: 0.25},
	scenario.Drive: {ramp: 3, spell: 20, leg: 15, wobble: 0.15},
	scenario.Fly:   {ramp: 3, spell: 60, leg: 1e6, wobble: 0.05},
}

// body is the motion of one object, in metres, seconds and turns.
type body struct {
	x, y, z    float64
	vx, vy, vz float64
	yaw, pitch float64
	roll       float64
	spin       [3]float32 // degrees a second of roll, pitch and yaw

	home          region
	toX, toY      float64 // the waypoint
	speed, cruise float64
	steer         float64 // turns a second
	legLeft       float64 // seconds until it gives up on the waypoint
	left          float64 // seconds until it stops, or starts again
	moving, aloft bool
}

// mover moves the bodies of one class.
type mover struct {
	scenario.Motion
	gait
	*terrain
	*dice
	dt float64
}

// place starts a body afresh at a point.
func (m *mover) place(b *body, home region, x, y float64) {
	*b = body{home: home, x: x, y: y, z: m.ground(x, y) + m.Height, yaw: m.unit()}
	switch {
	case m.Kind == scenario.Still:
		return
	case m.Kind == scenario.Ballistic:
		m.launch(b)
		return
	case m.Kind == scenario.Fly && home.radius == 0:
		m.enterFromEdge(b)
	}
	// Start part-way through a spell, so that the first tick is like any other.
	b.moving = m.unit() < m.Moving
	m.beginSpell(b)
	b.left = mul(b.left, m.unit())
	if b.moving {
		b.speed = b.cruise
		b.vx, b.vy = mul(b.speed, cos(b.yaw)), mul(b.speed, sin(b.yaw))
	}
}

// enterFromEdge puts a body on a side of the map, bound for the opposite one.
func (m *mover) enterFromEdge(b *body) {
	side := m.below(4)
	across := m.half
	if side >= 2 {
		across = -across
	}
	b.x, b.toX, b.toY = -across, across, m.between(-m.half, m.half)
	if side%2 == 1 {
		b.x, b.y, b.toX, b.toY = b.y, b.x, b.toY, b.toX
	}
	b.yaw, b.legLeft, b.z = mul(float64(side), 0.25), m.leg, m.ground(b.x, b.y)+m.Height
}

// launch throws a body from where it is, a little upwards.
func (m *mover) launch(b *body) {
	speed, elevation := m.within(m.Speed), m.between(0, 0.04)
	level := mul(speed, cos(elevation))
	b.vx, b.vy, b.vz = mul(level, cos(b.yaw)), mul(level, sin(b.yaw)), mul(speed, sin(elevation))
	b.z, b.pitch, b.moving = b.z+muzzle, elevation, true
}

func (m *mover) beginSpell(b *body) {
	b.left, b.cruise = mul(m.spell, m.between(0.4, 1.6)), m.within(m.Speed)
	if m.Moving == 0 || m.Moving == 1 {
		b.left = math.MaxFloat32
	} else if !b.moving {
		b.left = mul(b.left, (1-m.Moving)/m.Moving)
	}
}

func (m *mover) jump(b *body) {
	if b.moving && !b.aloft {
		b.aloft, b.vz = true, max(b.vz, 0)+jumpSpeed
	}
}

// step advances a body by one tick, and reports whether anything about it changed.
func (m *mover) step(b *body) bool {
	if m.Kind == scenario.Ballistic {
		m.fall(b)
		return true
	}
	if b.left -= m.dt; b.left <= 0 && !b.aloft {
		b.moving = !b.moving
		if m.beginSpell(b); !b.moving {
			b.speed, b.steer, b.vx, b.vy, b.vz, b.spin = 0, 0, 0, 0, 0, [3]float32{}
			return true
		}
	}
	if !b.moving {
		return false
	}
	yaw, pitch, roll := b.yaw, b.pitch, b.roll
	m.advance(b)
	perSecond := 360 / m.dt
	b.spin = [3]float32{float32(mul(b.roll-roll, perSecond)), float32(mul(b.pitch-pitch, perSecond)), float32(mul(wrap(b.yaw-yaw), perSecond))}
	return true
}

// advance steers a body towards its waypoint and carries it over the ground.
func (m *mover) advance(b *body) {
	hx, hy := m.turn(b)
	push := m.Speed.Hi / m.ramp
	want := min(b.cruise, mul(push, max(b.left, m.dt))) // brake in time for the stop
	b.speed += clamp(want-b.speed, mul(push, m.dt))
	stride := mul(b.speed, m.dt)
	x, y := m.confine(b.home, b.x+mul(hx, stride), b.y+mul(hy, stride))
	z := m.ground(x, y) + m.Height
	if b.aloft {
		b.vz -= mul(gravity, m.dt)
		arc := b.z + mul(b.vz, m.dt)
		z, b.aloft = max(z, arc), arc > z
	}
	b.vx, b.vy, b.vz = (x-b.x)/m.dt, (y-b.y)/m.dt, (z-b.z)/m.dt
	b.x, b.y, b.z = x, y, z

	ease := min(mul(m.dt, 5), 1)
	if m.Kind == scenario.Walk { // the aim drifts, and returns to level
		b.pitch += mul(m.between(-0.04, 0.04)-mul(b.pitch, 0.2), ease)
		return
	}
	// The hull settles on the slopes ahead and to the left.
	floor := z - m.Height
	b.pitch += mul(incline(m.ground(x+hx, y+hy)-floor, 1)-b.pitch, ease)
	b.roll += mul(incline(m.ground(x-hy, y+hx)-floor, 1)-b.roll, ease)
}

// turn steers a body for one tick and returns its heading.
func (m *mover) turn(b *body) (hx, hy float64) {
	dx, dy := b.toX-b.x, b.toY-b.y
	away := length(dx, dy)
	if b.legLeft -= m.dt; b.legLeft <= 0 || away < mul(b.cruise, 0.3) {
		m.chooseWaypoint(b)
		dx, dy = b.toX-b.x, b.toY-b.y
		away = length(dx, dy)
	}
	hx, hy = cos(b.yaw), sin(b.yaw)
	side := (mul(hx, dy) - mul(hy, dx)) / max(away, 1e-9)
	if mul(hx, dx)+mul(hy, dy) < 0 {
		side = math.Copysign(1, side)
	}
	want := mul(clamp(side+mul(m.wobble, m.between(-1, 1)), 1), m.Turn/360)
	b.steer += mul(want-b.steer, min(mul(m.dt, 12), 1))
	b.yaw = wrap(b.yaw + mul(b.steer, m.dt))
	return cos(b.yaw), sin(b.yaw)
}

// chooseWaypoint picks a place at home that is at most one leg away.
func (m *mover) chooseWaypoint(b *body) {
	x, y := m.point(b.home, m.dice)
	b.cruise, b.legLeft = m.within(m.Speed), mul(m.leg, m.between(0.3, 1))
	if b.home.radius == 0 && m.Kind != scenario.Fly {
		// Heading for random points of the map would gather everything in its middle.
		x, y = m.point(region{b.x, b.y, mul(b.cruise, m.leg)}, m.dice)
	}
	b.toX, b.toY = m.confine(b.home, x, y)
}

// fall moves a thrown body, which bounces off the ground and the edge of its home.
func (m *mover) fall(b *body) {
	b.vz -= mul(gravity, m.dt)
	x, y := b.x+mul(b.vx, m.dt), b.y+mul(b.vy, m.dt)
	if b.x, b.y = m.confine(b.home, x, y); b.x != x || b.y != y {
		b.vx, b.vy, b.yaw = -b.vx, -b.vy, wrap(b.yaw+0.5)
	}
	b.z += mul(b.vz, m.dt)
	if floor := m.ground(b.x, b.y); b.z < floor {
		b.z, b.vz = floor, mul(math.Abs(b.vz), 0.5)
	} else if top := floor + m.Height + scenario.Ceiling; b.z > top {
		b.z, b.vz = top, min(b.vz, 0)
	}
	b.pitch = incline(b.vz, length(b.vx, b.vy))
}

func vec3(x, y, z float64) netid.Vec3 { return netid.Vec3{X: float32(x), Y: float32(y), Z: float32(z)} }

func (b *body) view() netid.View {
	level := cos(b.pitch)
	return netid.View{Position: vec3(b.x, b.y, b.z), Forward: vec3(mul(level, cos(b.yaw)), mul(level, sin(b.yaw)), sin(b.pitch))}
}

// rotation applies roll about x, then pitch with the nose up, then yaw about z.
func (b *body) rotation() netid.Quat {
	r, p, y := mul(b.roll, 0.5), mul(b.pitch, -0.5), mul(b.yaw, 0.5)
	sr, cr, sp, cp, sy, cy := sin(r), cos(r), sin(p), cos(p), sin(y), cos(y)
	return netid.Quat{
		X: float32(mul(sr, mul(cp, cy)) - mul(cr, mul(sp, sy))),
		Y: float32(mul(cr, mul(sp, cy)) + mul(sr, mul(cp, sy))),
		Z: float32(mul(cr, mul(cp, sy)) - mul(sr, mul(sp, cy))),
		W: float32(mul(cr, mul(cp, cy)) + mul(sr, mul(sp, sy))),
	}
}
