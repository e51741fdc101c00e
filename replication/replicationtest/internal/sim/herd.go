package sim

import (
	"math"
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest/internal/oracle"
	"github.com/replbench/replbench/replication/schema"
)

// herd is the objects that act by themselves in every tick, while the script's
// steps deal with a few at a time.
type herd struct {
	dice
	members []*member
}

// member is one object of the herd.
type member struct {
	*object
	dynamic  bool
	velocity [3]float64 // in metres a tick
	// It changes in every period-th tick, until the tick restsAt.
	period, restsAt uint32
	// woken says that the herd ended its dormancy, and puts it back to sleep when it rests.
	woken bool
}

// herdBatch is how many members one step spawns. A herd takes many steps, so that it shrinks with its script.
const herdBatch = 16

const never = math.MaxUint32

func (r *run) spawnDynamic(s step, d dice) { r.spawnMembers(d, s.count, true) }
func (r *run) spawnStatic(s step, d dice)  { r.spawnMembers(d, s.count, false) }

func (r *run) spawnMembers(d dice, n int, dynamic bool) {
	r.logf("%d objects join the herd (dynamic: %v)", n, dynamic)
	for range n {
		r.herd.members = append(r.herd.members, r.spawnMember(d, dynamic))
	}
}

func (r *run) spawnMember(d dice, dynamic bool) *member {
	k := pick(d, r.classes...)
	if dynamic && d.chance(2) {
		k = r.classes[0]
	}
	var options replication.SpawnOptions
	owner := r.clients[d.IntN(maxClients)]
	owned := d.chance(30) && owner != nil
	if owned {
		options.Conn = owner.ID
	}
	o, record := r.create(k, options)
	if owned {
		o.Conn = owner.Conn
	}
	w := writer{Rand: d.Rand, extent: r.extent}
	for i := range k.fields {
		if i == k.position || r.shape.plain && d.chance(2) {
			w.fields(record, k.fields, i, i+1)
		}
	}
	r.world.Write(o.Object, r.read(record, false), k.place(record), false)
	m := &member{object: o, dynamic: dynamic}
	if dynamic {
		r.rouse(d, m, never)
	}
	return m
}

// rouse sets a member moving until a tick.
func (r *run) rouse(d dice, m *member, until uint32) {
	m.restsAt = until
	m.period = pick[uint32](d, 1, 1, 1, 1, 1, 1, 2, 5)
	m.velocity = d.velocity()
	if m.Dormant() && !d.chance(3) {
		must(r.server.Wake(m.Handle))
		r.world.Wake(m.Object)
		m.woken = true
	}
}

func (d dice) velocity() [3]float64 {
	speed := pick(d, 0.02, 0.2, 0.2, 0.2, 1, 3)
	return [3]float64{speed * d.NormFloat64(), speed * d.NormFloat64(), speed * d.NormFloat64() / 8}
}

// moveHerd plays one tick of the herd. While the faults have stopped, nothing
// spawns, ends or changes its place, so that scopes settle.
func (r *run) moveHerd() {
	h := &r.herd
	h.members = slices.DeleteFunc(h.members, func(m *member) bool { return m.Ending != oracle.Alive })
	if len(h.members) == 0 {
		return
	}
	if !r.calm {
		// About one member in a hundred has something happen to it.
		for range (len(h.members) + h.IntN(100)) / 100 {
			r.disturb(h.IntN(len(h.members)))
		}
	}
	now := r.world.Tick
	for _, m := range h.members {
		switch {
		case now < m.restsAt && now%m.period == 0 && m.Ending == oracle.Alive:
			r.stepMember(m)
		case now >= m.restsAt && m.woken && m.Ending == oracle.Alive:
			must(r.server.Sleep(m.Handle))
			m.Sleep()
			m.woken = false
		}
	}
}

// disturb makes a member change its ways, or replaces it.
func (r *run) disturb(i int) {
	d := r.herd.dice
	m := r.herd.members[i]
	now := r.world.Tick
	switch choice := d.IntN(20); {
	case m.Ending != oracle.Alive:
	case choice < 2:
		r.finish(m.object, d)
		r.herd.members[i] = r.spawnMember(d, m.dynamic)
	case choice == 2:
		r.teleport(m)
	case !m.dynamic:
		r.rouse(d, m, now+pick[uint32](d, 1, 1, 1, 1, 2, 5, 20, 80))
	case choice < 5:
		m.restsAt = now
	default:
		r.rouse(d, m, never)
	}
}

func (r *run) teleport(m *member) {
	k := m.class
	if k.position < 0 {
		return
	}
	record, err := r.server.Edit(m.Handle)
	must(err)
	writer{Rand: r.herd.Rand, extent: r.extent}.fields(record, k.fields, k.position, k.position+1)
	r.world.Write(m.Object, r.read(record, false), k.place(record), true)
}

// stepMember moves a member along its course, and now and then changes another of its fields.
func (r *run) stepMember(m *member) {
	d := r.herd.dice
	k := m.class
	record, err := r.server.Edit(m.Handle)
	must(err)
	if k.position >= 0 && !r.calm {
		record.SetVec(k.position, m.advance(k.place(record), k.fields[k.position].Precision, r.extent))
		r.wroteUnit(m.object, record, k.Position)
	}
	if len(k.Units) > 0 && (r.calm || d.chance(3)) {
		unit := d.IntN(len(k.Units))
		i := k.Units[unit].From
		if f := &k.fields[i]; f.Kind <= schema.Angle && !f.Position {
			writer{Rand: d.Rand, nudge: true, extent: r.extent}.field(record, i, f)
			r.wroteUnit(m.object, record, unit)
		}
	}
	m.Mark()
	if m.Dormant() && d.chance(2) {
		must(r.server.Flush(m.Handle))
		m.Flush()
	}
}

// wroteUnit tells the oracle of a write to one unit.
func (r *run) wroteUnit(o *object, record replication.Record, unit int) {
	u := &o.class.Units[unit]
	r.reader.exact = false
	r.reader.out = r.reader.out[:0]
	r.reader.fields(record, o.class.fields, u.From, u.To)
	r.world.WriteUnit(o.Object, unit, r.reader.out, o.class.place(record))
}

// advance returns the next place on the member's course, on a step of the precision. It turns at the world's edge.
func (m *member) advance(from replication.Vec3, precision, extent float64) replication.Vec3 {
	at := [3]float64{float64(from.X), float64(from.Y), float64(from.Z)}
	for axis := range at {
		at[axis] += m.velocity[axis]
		if math.Abs(at[axis]) > extent {
			at[axis] = math.Copysign(extent, at[axis])
			m.velocity[axis] = -m.velocity[axis]
		}
		if precision > 0 {
			at[axis] = math.RoundToEven(at[axis]/precision) * precision
		}
	}
	return replication.Vec3{X: float32(at[0]), Y: float32(at[1]), Z: float32(at[2])}
}

// single puts a member of the herd in a slot, where the script's steps can reach it.
func (r *run) single(s step, d dice) {
	if len(r.herd.members) == 0 {
		return
	}
	m := pick(d, r.herd.members...)
	if m.Ending == oracle.Alive && !slices.Contains(r.objects[:], m.object) {
		r.objects[s.object] = m.object
	}
}

// stampede starts or stops a large part of the herd in one tick.
func (r *run) stampede(_ step, d dice) {
	until := r.world.Tick + pick[uint32](d, 0, 0, 1, 10, 70)
	share := pick(d, 1, 2, 8)
	r.logf("one in %d of the herd moves until tick %d", share, until+1)
	for _, m := range r.herd.members {
		switch {
		case m.Ending != oracle.Alive:
		case d.chance(share):
			r.rouse(d, m, until)
		case m.dynamic:
			r.rouse(d, m, never)
		}
	}
}

// restock replaces the members that a travel has ended.
func (r *run) restock(d dice) {
	for i, m := range r.herd.members {
		if m.Ending == oracle.Travelled && !m.Placed() {
			r.herd.members[i] = r.spawnMember(d, m.dynamic)
		}
	}
}

// walk moves the views of each client that has a pace.
func (r *run) walk() {
	for c := range r.present {
		if c.pace == (replication.Vec3{}) || len(c.Views) == 0 {
			continue
		}
		at := &c.Views[0].Position
		at.X += c.pace.X
		at.Y += c.pace.Y
		if max(math.Abs(float64(at.X)), math.Abs(float64(at.Y))) > r.extent {
			c.pace = replication.Vec3{X: -c.pace.X, Y: -c.pace.Y}
		}
		must(r.server.SetViews(c.ID, c.Views...))
	}
}
