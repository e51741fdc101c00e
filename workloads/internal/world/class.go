package world

import (
	"math"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
	"github.com/replbench/replbench/workloads/internal/scenario"
)

// class is the objects of one class.
type class struct {
	*scenario.Class
	id         int
	dormant    bool
	marking    uint32 // the Arg of its writes
	mover      mover
	subobjects []*class
	fields     []field
	calls      []call

	places []place
	bodies []body // one a place, or none for a subobject
	deck   deck

	replacing, jumping, teleporting pace

	// This tick's changes, as a list for each place in touched.
	changes []change
	touched []int32
}

type place struct {
	object  source.Object // 0 while its seat is empty
	born    int32         // tick
	ends    int32         // tick, or 0
	origin  int32         // the place in class From that it started at
	changes int32         // 1 + the index of its first change, or 0
}

// change is a field to write, or a teleport.
type change struct{ field, next int32 }

const teleported = -1

type call struct {
	*scenario.Call
	id   int
	pace pace
}

func (w *world) addClass(id int) {
	c, s := &w.classes[id], &w.Classes[id]
	*c = class{
		Class:   s,
		id:      id,
		dormant: w.Info.Classes[id].Dormant,
		places:  make([]place, s.Count),
		deck:    newDeck(s.Count),
	}
	if w.Info.Classes[id].PollRate > 0 {
		c.marking = source.Unmarked
	}
	c.mover = mover{Motion: s.Motion, terrain: &w.terrain, dice: &w.dice, dt: 1 / w.Info.TickRate}
	if int(s.Motion.Kind) < len(gaits) {
		c.mover.gait = gaits[s.Motion.Kind]
	}
	c.replacing = newPace(s.Replace, s.Count, &w.dice)
	c.jumping = newPace(s.Motion.Jump, s.Count, &w.dice)
	c.teleporting = newPace(s.Motion.Teleport, s.Count, &w.dice)
	for i := range s.Fields {
		c.fields = append(c.fields, newField(&s.Fields[i], s.Count, &w.dice))
	}
	if w.hasView = w.hasView || s.View; s.Root == scenario.None {
		c.bodies = make([]body, s.Count)
	} else {
		w.classes[s.Root].subobjects = append(w.classes[s.Root].subobjects, c)
	}
}

// settled reports whether a place holds an object that was there before this tick.
func (w *world) settled(c *class, i int) bool {
	return c.places[i].object != 0 && int(c.places[i].born) != w.tick
}

// update plays one tick of a class: ends and replacements, then one write for each object that changes, then calls.
func (w *world) update(c *class) {
	for i := range c.replacing.due(c.deck, &w.dice) {
		w.replace(c, i)
	}
	if c.Lifetime.Hi > 0 {
		for i := range c.places {
			if int(c.places[i].ends) == w.tick {
				w.replace(c, i)
			}
		}
	}
	w.plan(c)
	if c.Motion.Kind == scenario.Still {
		for _, i := range c.touched {
			w.write(c, int(i), false)
		}
	} else {
		for i := range c.places {
			if w.settled(c, i) {
				w.move(c, i)
			}
		}
	}
	for k := range c.calls {
		for i := range c.calls[k].pace.due(c.deck, &w.dice) {
			if w.settled(c, i) {
				w.call(c, i, &c.calls[k])
			}
		}
	}
}

// plan chooses this tick's changes.
func (w *world) plan(c *class) {
	c.changes, c.touched = c.changes[:0], c.touched[:0]
	for i := range c.jumping.due(c.deck, &w.dice) {
		c.mover.jump(&c.bodies[i])
	}
	for i := range c.teleporting.due(c.deck, &w.dice) {
		w.touch(c, i, teleported)
	}
	for f := range c.fields {
		for i := range c.fields[f].pace.due(c.deck, &w.dice) {
			w.touch(c, i, f)
		}
	}
}

func (w *world) touch(c *class, i, field int) {
	if !w.settled(c, i) {
		return
	}
	p := &c.places[i]
	if p.changes == 0 {
		c.touched = append(c.touched, int32(i))
	}
	c.changes = append(c.changes, change{int32(field), p.changes})
	p.changes = int32(len(c.changes))
}

// move steps a body. An object of a dormant class is awake just while it moves.
func (w *world) move(c *class, i int) {
	b, object := &c.bodies[i], c.places[i].object
	was := b.moving
	moved := c.mover.step(b)
	if c.dormant && b.moving && !was {
		w.out.Add(source.Op{Code: observe.OpDormant, Object: object})
	}
	if moved || c.places[i].changes != 0 {
		w.write(c, i, moved)
	}
	if c.dormant && was && !b.moving {
		w.out.Add(source.Op{Code: observe.OpDormant, Object: object, On: true})
	}
}

// write sets the fields of an object that changed, in one operation.
func (w *world) write(c *class, i int, moved bool) {
	p, root := &c.places[i], c
	if c.Root != scenario.None {
		root = &w.classes[c.Root]
	}
	w.out.Add(source.Op{
		Code:   observe.OpWrite,
		Object: p.object,
		Arg:    c.marking,
		On:     root.dormant && !root.bodies[i].moving,
	})
	for at := p.changes; at != 0; at = c.changes[at-1].next {
		if f := int(c.changes[at-1].field); f != teleported {
			w.change(c, i, f)
			continue
		}
		b := &c.bodies[i]
		b.home = w.home(c, i)
		b.x, b.y = w.terrain.point(b.home, &w.dice)
		b.z, b.legLeft, b.aloft, moved = w.terrain.ground(b.x, b.y)+c.Motion.Height, 0, false, true
	}
	if p.changes = 0; !moved {
		return
	}
	for f := range c.Fields {
		if c.Fields[f].Follows != scenario.Nothing {
			w.follow(f, &c.Fields[f], &c.bodies[i])
		}
	}
	w.out.DropEmpty()
	w.look(c, i)
}

// look moves the view of the player whose object carries it.
func (w *world) look(c *class, i int) {
	if c.View {
		w.out.SetViews(w.seats[i], c.bodies[i].view())
	}
}

func (w *world) call(c *class, i int, k *call) {
	if object := c.places[i].object; w.Info.Calls[k.id].Direction == schema.Server {
		w.out.Send(w.seats[i/c.PerPlayer], netid.CallID(k.id), object)
	} else {
		w.out.Add(source.Op{Code: observe.OpCall, Index: uint16(k.id), Object: object})
	}
	for f := range k.Args {
		w.fill(c, i, f, &field{Field: &k.Args[f]})
	}
}

func (w *world) replace(c *class, i int) {
	if w.settled(c, i) {
		w.end(c, i, c.End)
		w.spawn(c, i, false)
	}
}

// end ends a root and its subobjects, after their last calls.
func (w *world) end(c *class, i int, how observe.Op) {
	object := c.places[i].object
	for _, sub := range c.subobjects {
		w.vacate(sub, i)
	}
	w.vacate(c, i)
	w.out.Add(source.Op{Code: how, Object: object})
}

func (w *world) vacate(c *class, i int) {
	for k := range c.calls {
		if c.calls[k].AtEnd {
			w.call(c, i, &c.calls[k])
		}
	}
	w.numbers.Release(c.places[i].object)
	c.places[i] = place{}
}

// home returns the region that the object of a place keeps to.
func (w *world) home(c *class, i int) region {
	switch u := spread(i); {
	case u < c.InZone:
		return w.terrain.zone
	case u < c.InZone+c.InTowns:
		return w.terrain.towns[w.below(len(w.terrain.towns))]
	}
	return region{}
}

// spawn fills a place with a root and its subobjects. The first object of a
// place is born part-way through its life, so that ends do not come in waves.
func (w *world) spawn(c *class, i int, first bool) {
	p, b, home := &c.places[i], &c.bodies[i], w.home(c, i)
	x, y := w.terrain.point(home, &w.dice)
	if c.From != scenario.None {
		from := &w.classes[c.From]
		if p.origin = int32(w.counterpart(c, i, from)); from.Count > 0 && from.places[p.origin].object != 0 {
			x, y = w.terrain.confine(home, from.bodies[p.origin].x, from.bodies[p.origin].y)
		}
	}
	c.mover.place(b, home, x, y)
	if c.Lifetime.Hi > 0 {
		life := w.within(c.Lifetime)
		if first {
			life = mul(life, w.unit())
		}
		p.ends = int32(w.tick + max(int(math.Round(life)), 1))
	}
	w.create(c, i, 0)
	if c.Owned {
		w.out.Add(source.Op{Code: observe.OpOwner, Object: p.object, Player: w.seats[i/c.PerPlayer]})
	}
	if c.Squad {
		w.out.Add(source.Op{Code: observe.OpMember, Object: p.object, Arg: w.squadOf(i / c.PerPlayer), On: true})
	}
	if c.InMatch {
		w.out.Add(source.Op{Code: observe.OpMember, Object: p.object, Arg: w.matchOf(i / c.PerPlayer), On: true})
	}
	for _, sub := range c.subobjects {
		w.create(sub, i, p.object)
	}
	if c.dormant && b.moving {
		w.out.Add(source.Op{Code: observe.OpDormant, Object: p.object})
	}
	w.look(c, i)
}

func (w *world) create(c *class, i int, root source.Object) {
	p := &c.places[i]
	w.serial++
	p.object, p.born = w.numbers.Take(), int32(w.tick)
	w.out.Add(source.Op{Code: observe.OpSpawn, Index: uint16(c.id), Object: p.object, Other: root, Arg: w.serial})
	for f := range c.fields {
		w.fill(c, i, f, &c.fields[f])
	}
}

// counterpart returns a place of another class for the object of a place to
// start at or refer to: one of the same player if there is one, or else any.
func (w *world) counterpart(c *class, i int, other *class) int {
	if c.PerPlayer > 0 && other.PerPlayer > 0 {
		return i/c.PerPlayer*other.PerPlayer + w.below(other.PerPlayer)
	}
	return w.below(other.Count)
}
