package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/replicationtest/internal/oracle"
)

// placement is one id of a level.
type placement struct {
	id    uint32
	class *class
	seed  uint64 // of its state
	// objects holds each object that has had the id, oldest first.
	objects []*object
}

// namedPlaced is how many objects of a level take a slot of the script. The rest join the herd.
const namedPlaced = 4

// referredID is the level id that the references in a level's own state name.
const referredID = 1

// levelState returns the function that writes the level's state, which is the same in every version of the class.
func (r *run) levelState(p *placement, view *classView) func(replication.Record) {
	return func(record replication.Record) {
		random := new(rand.PCG)
		w := writer{
			Rand:    rand.New(random),
			extent:  r.extent,
			handles: []replication.Handle{0, netid.Placed(referredID)},
		}
		for i := range view.fields {
			random.Seed(p.seed, uint64(view.source[i]))
			w.field(record, i, &view.fields[i])
		}
	}
}

func (r *run) firstLevel(_ step, d dice) { r.placeLevel(d) }

// placeLevel places the objects of the current world's level, under the same few ids in every world.
func (r *run) placeLevel(d dice) {
	for len(r.levels) <= r.world.Travels {
		r.levels = append(r.levels, nil)
	}
	level := &r.levels[r.world.Travels]
	if len(r.classes) == 0 || len(*level) > 0 {
		return
	}
	for id := range uint32(pick(d, 0, 0, 1, 2, 4) + r.shape.placed) {
		p := &placement{id: id, class: pick(d, r.classes...), seed: d.Uint64()}
		*level = append(*level, p)
		r.place(p)
	}
}

func (r *run) place(p *placement) *object {
	k := p.class
	h, err := r.server.Place(k.id, p.id, r.levelState(p, r.current.class(k)), replication.SpawnOptions{})
	must(err)
	if found := r.server.Placed(p.id); found != h {
		oracle.Fail(ruleAPI, "level id %d names %v on the server, and not %v", p.id, found, h)
	}
	record, err := r.server.Get(h)
	must(err)
	o := r.adopt(h, k, record)
	o.Reloaded = len(p.objects) > 0
	p.objects = append(p.objects, o)
	r.logf("place %v as %.24x", o, r.state)
	if p.id >= namedPlaced {
		r.herd.members = append(r.herd.members, &member{object: o})
	} else if r.live(int(p.id)) == nil {
		r.objects[p.id] = o
	}
	return o
}

// reload unloads a part of the level, or loads again what has ended, or both.
func (r *run) reload(_ step, d dice) {
	if len(r.levels) <= r.world.Travels {
		return
	}
	unloads, loads := d.chance(2), !d.chance(4)
	for _, p := range r.levels[r.world.Travels] {
		last := p.objects[len(p.objects)-1]
		if d.chance(3) {
			continue
		}
		if unloads && last.Ending == oracle.Alive {
			r.finish(last, d)
		}
		if !loads || last.Ending == oracle.Alive {
			continue
		}
		o := r.place(p)
		for c := range r.present {
			// A game loads it again once it has seen the last one go, or leaves that to the engine.
			if c.world == r.world.Travels && !c.loading && c.SawEnd(last.Object) && !d.chance(3) {
				r.loadObject(c, p, o)
				c.runEvents()
			}
		}
	}
}

// loadLevel loads the level that a client is in, as it was at first.
func (r *run) loadLevel(c *client) {
	c.later(func() { c.Loaded() })
	if c.world >= len(r.levels) {
		return
	}
	for _, p := range r.levels[c.world] {
		r.loadObject(c, p, p.objects[0])
	}
}

func (r *run) loadObject(c *client, p *placement, o *object) {
	view := c.build.class(p.class)
	if view == nil {
		return
	}
	h, err := c.engine.Load(view.id, p.id, r.levelState(p, view))
	must(err)
	if found := c.engine.Placed(p.id); h != o.Handle || found != h {
		oracle.Fail(ruleAPI, "%v loaded %v as %v, and finds it as %v", c, o, h, found)
	}
	var loaded oracle.State
	if o.Reloaded && r.missedAnEnd(c, referredID) {
		// Its references name the older object until the server's state arrives.
		record, err := c.engine.Get(h)
		must(err)
		loaded = r.keep(r.readCopy(c, h, record))
	}
	c.later(func() { c.Load(h, loaded) })
}

// missedAnEnd reports whether an object under a level id has ended, and the client has not seen it go.
func (r *run) missedAnEnd(c *client, id int) bool {
	level := r.levels[c.world]
	return id < len(level) && slices.ContainsFunc(level[id].objects, func(o *object) bool {
		return o.Ending != oracle.Alive && !c.SawEnd(o.Object)
	})
}

func worldName(n int) string { return fmt.Sprint("world ", n) }

func (r *run) travel(_ step, d dice) {
	var handles []replication.Handle
	var keep []*oracle.Object
	candidates := slices.Clone(r.objects[:])
	for _, m := range r.herd.members {
		candidates = append(candidates, m.object)
	}
	for _, o := range candidates {
		if d.chance(3) && o != nil && o.Ending == oracle.Alive && o.Root == nil && !o.Placed() {
			handles = append(handles, o.Handle)
			keep = append(keep, o.Object)
		}
	}
	r.logf("travel to %s, keeping %v", worldName(r.world.Travels+1), handles)
	must(r.server.Travel(worldName(r.world.Travels+1), handles...))
	r.world.Travel(keep)
	r.restock(d)
	r.placeLevel(d)
}
