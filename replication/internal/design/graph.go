package design

import (
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/world"
)

// graphCell is the width of a cell, in cull distances.
const graphCell = 0.7

// Graph lists each object in every cell from which it can be seen, so that a
// connection's candidates are the lists of the cells that its views are in.
// Changes are found once a tick, and their bits are shared.
func Graph() Design {
	start := func(h Host) (Engine, error) {
		d := &graph{squares: newSquares[cell](graphCell), classes: make([]habit, len(h.World.Classes))}
		d.init(h)
		return d, nil
	}
	return Design{name: "graph", traits: Traits{AllStatic: true, SortsAll: true}, start: start}
}

type graph struct {
	rival
	squares[cell]
	nodes     []node // by object
	where     []spot // by object
	classes   []habit
	placeless []core.Object // always relevant, or with a custom filter
	touched   []uint32      // the cells that have news in this tick

	spots    mem.Arena[spot]
	sleepers mem.Arena[sleeper]
	watches  mem.Arena[watch]
}

// route is the kind of list that an object is in.
type route uint8

const (
	unrouted route = iota
	placeless
	static  // awake and polled, and it has never moved
	dynamic // awake, and it moves
	dormant // asleep; or it is pushed and has never moved, so that a write is as good as a flush
)

type node struct {
	rect
	z     float32
	at    uint32 // its index in placeless
	epoch uint32 // counts the times that it has left the dormant lists
	route route
	layer uint8
	// moved says that it has, and mover that it is expected to.
	moved, mover bool
}

type cell struct {
	static  []spot
	dynamic []core.Object
	// dormant is long, so an object that leaves it is only counted as stale.
	dormant []sleeper
	stale   int

	// The news of this tick: the last added of dormant are new, and these others have left it or changed.
	added            int
	evicted, flushed []core.Object
	touched          bool
}

type sleeper struct {
	object core.Object
	epoch  uint32
}

func (d *graph) isStale(s sleeper) bool { return d.nodes[s.object].epoch != s.epoch }

// Track moves the edited objects between lists.
func (d *graph) Track() {
	edited := d.listEdited()
	d.nodes, d.where = mem.Extended(d.nodes, len(d.World.Objects)), mem.Extended(d.where, len(d.World.Objects))
	for _, id := range d.touched {
		c := &d.cells[id]
		c.added = 0
		c.evicted = c.evicted[:0]
		c.flushed = c.flushed[:0]
		c.touched = false
		if 4*c.stale > len(c.dormant) {
			c.dormant, c.stale = slices.DeleteFunc(c.dormant, d.isStale), 0
		}
	}
	d.touched = d.touched[:0]
	mem.FetchAt(d.nodes, edited)
	mem.FetchAt(d.where, edited)
	d.Fetchers[0].Flush()
	for _, i := range edited {
		d.update(i)
	}
}

func (d *graph) update(i core.Object) {
	sub, n := d.subject(i), &d.nodes[i]
	s := spotOf(i, &sub)
	to, was := d.routeOf(n, &sub, s), d.where[i]
	level := sub.at.Z == n.z || sub.filter != world.Ball
	n.z = sub.at.Z
	switch {
	case to == n.route && (s == was && level || to <= placeless):
	case to == n.route && to == dynamic && s.radiusSq == was.radiusSq:
		d.where[i] = s
		if old, now := n.rect, d.layers[n.layer].around(s.x, s.y, sub.distance); now != old {
			d.unlist(i, now)
			n.rect = now
			d.list(i, old)
		}
	default:
		d.remove(i, !sub.filtered)
		d.where[i], n.route = s, to
		d.insert(i, &sub)
	}
}

func (d *graph) routeOf(n *node, sub *subject, s spot) route {
	if !sub.filtered {
		return unrouted
	}
	if !sub.filter.ByDistance() {
		return placeless
	}
	switch class, was := &d.classes[sub.class], &d.where[s.object]; {
	case n.route == unrouted:
		n.moved, n.mover = false, class.moves()
		class.spawned++
	case !n.moved && (s.x != was.x || s.y != was.y):
		n.moved, n.mover = true, true
		class.moved++
	}
	switch {
	case sub.dormant, !n.mover && !sub.polled:
		return dormant
	case n.mover:
		return dynamic
	}
	return static
}

// nowhere has no squares.
var nowhere = rect{x1: -1}

func (d *graph) insert(i core.Object, sub *subject) {
	switch n := &d.nodes[i]; n.route {
	case unrouted:
	case placeless:
		n.at, d.placeless = uint32(len(d.placeless)), append(d.placeless, i)
	default:
		n.layer = d.layerOf(sub)
		n.rect = d.layers[n.layer].around(sub.at.X, sub.at.Y, sub.distance)
		d.list(i, nowhere)
	}
}

func (d *graph) remove(i core.Object, gone bool) {
	switch n := &d.nodes[i]; n.route {
	case unrouted:
	case placeless:
		d.nodes[d.placeless[len(d.placeless)-1]].at = n.at
		d.placeless = swapOut(d.placeless, int(n.at))
	case dormant:
		n.epoch++
		d.eachCell(n, nowhere, func(id uint32) {
			c := d.touch(id)
			c.stale++
			if !gone {
				c.evicted = d.lists.Append(c.evicted, i)
			}
		})
	default:
		d.unlist(i, nowhere)
	}
}

// eachCell visits the cells that a node covers, but for those of another rect.
func (d *graph) eachCell(n *node, except rect, visit func(id uint32)) {
	l := &d.layers[n.layer]
	for y := n.y0; y <= n.y1; y++ {
		for x := n.x0; x <= n.x1; x++ {
			if !except.has(x, y) {
				visit(d.cellOf(l.square(x, y)))
			}
		}
	}
}

func (d *graph) touch(id uint32) *cell {
	c := &d.cells[id]
	if !c.touched {
		c.touched, d.touched = true, d.words.Append(d.touched, id)
	}
	return c
}

func (d *graph) list(i core.Object, except rect) {
	n := &d.nodes[i]
	d.eachCell(n, except, func(id uint32) {
		switch c := &d.cells[id]; n.route {
		case static:
			c.static = d.spots.Append(c.static, d.where[i])
		case dynamic:
			c.dynamic = d.lists.Append(c.dynamic, i)
		default:
			c.dormant = d.sleepers.Append(c.dormant, sleeper{i, n.epoch})
			d.touch(id).added++
		}
	})
}

// unlist takes an awake object out of its cells.
func (d *graph) unlist(i core.Object, except rect) {
	n := &d.nodes[i]
	d.eachCell(n, except, func(id uint32) {
		if c := &d.cells[id]; n.route == static {
			c.static = swapOut(c.static, slices.IndexFunc(c.static, func(s spot) bool { return s.object == i }))
		} else {
			c.dynamic = swapOut(c.dynamic, slices.Index(c.dynamic, i))
		}
	})
}

// Publish tells each cell of its dormant objects that have been flushed with a change.
func (d *graph) Publish() {
	d.listChanged()
	for _, i := range d.World.Changed {
		if n := &d.nodes[i]; n.route == dormant {
			d.eachCell(n, nowhere, func(id uint32) {
				c := d.touch(id)
				c.flushed = d.lists.Append(c.flushed, i)
			})
		}
	}
}

func (d *graph) Reserve() {
	d.reserve()
	d.spots.Reserve()
	d.sleepers.Reserve()
	d.watches.Reserve()
}

func (d *graph) Join() Peer { return &graphPeer{d: d} }
