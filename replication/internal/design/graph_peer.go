package design

import (
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/scope"
)

// graphPeer gathers the awake objects of its cells anew in each tick. Of their
// dormant objects it has its own list, which it drops each from once it is in scope.
type graphPeer struct {
	d       *graph
	cells   []uint32
	holding holding
	awake   []core.Object // those that passed in the last Gather
	// waiting is the dormant objects out of range, and resting those that were
	// dropped from it. These are looked at again only to see when they are left behind.
	waiting, resting []watch
	// The first deep of resting are not looked at while the first view is near anchor.
	deep   int
	anchor spot
}

// watch is a connection's copy of a dormant object, which may be stale.
type watch struct {
	spot
	epoch uint32
}

func (w *watch) sleeper() sleeper { return sleeper{w.object, w.epoch} }

func (*graphPeer) Tests(core.Object) bool     { return true }
func (*graphPeer) Settled(*scope.Viewer) bool { return true }

func (p *graphPeer) Fetch(late bool) {
	if late {
		mem.FetchSlice(p.awake)
	}
}

func (p *graphPeer) Gather(l *Link) {
	d := p.d
	moved, fresh := l.Viewer.Moved == d.World.Tick, len(p.waiting)
	if p.enter(l) {
		p.copyDormant(l)
		fresh = 0
	} else {
		p.readNews(l)
	}
	if moved {
		p.leaveBehind(l)
		fresh = 0
	}
	p.approach(l, fresh)

	found := appendPassing(d.scratch[l.Worker].found, l, d.placeless)
	for _, id := range p.cells {
		c := &d.cells[id]
		found = d.appendDynamic(d.appendNear(found, l, c.static), l, c.dynamic)
	}
	p.awake = d.replace(l, p.awake, found)
}

// enter finds the cells that the views are in, and reports whether the connection's
// dormant lists must be made anew: the cells are others, or the lists are mostly stale.
func (p *graphPeer) enter(l *Link) bool {
	d := p.d
	cells, listed := d.scratch[l.Worker].cells, 0
	for j := range d.layers {
		for _, view := range l.Viewer.Views {
			if id := *d.layers[j].under(view.Position.X, view.Position.Y); id != 0 && !slices.Contains(cells, id) {
				cells, listed = append(cells, id), listed+len(d.cells[id].dormant)
			}
		}
	}
	d.scratch[l.Worker].cells = cells[:0]
	if slices.Equal(cells, p.cells) {
		return len(p.waiting)+len(p.resting) > listed+listed/2+16
	}
	p.cells = d.words.Copy(p.cells, cells)
	return true
}

// copyDormant starts the lists again from the cells, once the objects that are no longer in range have been let go.
func (p *graphPeer) copyDormant(l *Link) {
	d := p.d
	x, y := firstEye(l.Viewer.Views)
	for j := range p.resting {
		if w := &p.resting[j]; !w.near(x, y) || d.isStale(w.sleeper()) {
			l.evaluate(w.object)
		}
	}
	p.waiting = p.waiting[:0]
	p.resting = p.resting[:0]
	p.deep = 0
	p.anchor = spot{radiusSq: -1}
	for _, id := range p.cells {
		p.await(l, d.cells[id].dormant)
	}
}

func (p *graphPeer) readNews(l *Link) {
	for _, id := range p.cells {
		c := &p.d.cells[id]
		l.evaluate(c.evicted...)
		p.await(l, c.dormant[len(c.dormant)-c.added:])
	}
}

func (p *graphPeer) await(l *Link, sleepers []sleeper) {
	d := p.d
	f := d.Fetchers[l.Worker]
	for _, s := range sleepers {
		mem.FetchValue(&d.nodes[s.object].epoch)
		mem.FetchValue(&d.where[s.object])
	}
	f.Flush()
	for _, s := range sleepers {
		if !d.isStale(s) {
			p.waiting = d.watches.Append(p.waiting, watch{d.where[s.object], s.epoch})
		}
	}
}

// nextWatch returns the index of the first watch from j on whose nearness is as wanted, or len(list).
func nextWatch(list []watch, j int, x, y float32, near bool) int {
	for uint(j) < uint(len(list)) && list[j].near(x, y) != near {
		j++
	}
	return j
}

// leaveBehind takes back into waiting the resting objects that are out of range.
func (p *graphPeer) leaveBehind(l *Link) {
	d := p.d
	x, y := firstEye(l.Viewer.Views)
	if !p.anchor.near(x, y) {
		p.dropAnchor(x, y)
	}
	for j := nextWatch(p.resting, p.deep, x, y, false); j < len(p.resting); j = nextWatch(p.resting, j, x, y, false) {
		switch s := p.resting[j].sleeper(); {
		case d.isStale(s):
		case l.Evaluator.Test(s.object):
			j++
			continue
		default:
			l.evaluate(s.object)
			p.waiting = d.watches.Append(p.waiting, watch{d.where[s.object], s.epoch})
		}
		p.resting = swapOut(p.resting, j)
	}
}

// dropAnchor puts first the resting objects that are within 0.9 of their cull
// distance. None of them can be out of range until the view has moved 0.1 of that.
func (p *graphPeer) dropAnchor(x, y float32) {
	p.deep, p.anchor = 0, spot{x: x, y: y, radiusSq: -1}
	for j, w := range p.resting {
		if inner := (spot{x: w.x, y: w.y, radiusSq: 0.8 * w.radiusSq}); inner.near(x, y) {
			if leeway := 0.01 * w.radiusSq; p.deep == 0 || leeway < p.anchor.radiusSq {
				p.anchor.radiusSq = leeway
			}
			p.resting[j], p.resting[p.deep] = p.resting[p.deep], w
			p.deep++
		}
	}
}

// approach brings into scope the waiting objects, from an index on, that are in range.
func (p *graphPeer) approach(l *Link, from int) {
	d := p.d
	for _, view := range l.Viewer.Views {
		x, y := view.Position.X, view.Position.Y
		for j := nextWatch(p.waiting, from, x, y, true); j < len(p.waiting); j = nextWatch(p.waiting, j, x, y, true) {
			switch w := p.waiting[j]; {
			case d.isStale(w.sleeper()):
			case !d.confirmed(l, w.object):
				j++
				continue
			default:
				if !l.Evaluator.Passed(w.object) {
					l.evaluate(w.object)
				}
				if d.threeD.Has(w.object) {
					w.radiusSq = -1 // Being near on the ground proves nothing, so leaveBehind must ask.
				}
				p.resting = d.watches.Append(p.resting, w)
			}
			p.waiting = swapOut(p.waiting, j)
		}
	}
}

// appendDynamic is appendNear for objects that keep their spots apart from the lists.
func (d *graph) appendDynamic(dst []core.Object, l *Link, objects []core.Object) []core.Object {
	for _, view := range l.Viewer.Views {
		x, y := view.Position.X, view.Position.Y
		for _, i := range objects {
			if d.where[i].near(x, y) && d.confirmed(l, i) {
				dst = append(dst, i)
			}
		}
	}
	return dst
}

func (p *graphPeer) Compare(l *Link) {
	d := p.d
	found := appendIn(d.scratch[l.Worker].found, d.changed, p.awake)
	for _, id := range p.cells {
		found = append(found, d.cells[id].flushed...)
	}
	found = d.appendForced(found, l, &p.holding, d.changed)
	d.scratch[l.Worker].found = found[:0]
	objects, slots := d.find(l, found)
	for j, n := range slots {
		d.send(l, n, objects[j])
	}
}

func (p *graphPeer) Leave() {
	d := p.d
	d.words.Free(p.cells)
	d.lists.Free(p.awake)
	d.lists.Free(p.holding.objects)
	d.watches.Free(p.waiting)
	d.watches.Free(p.resting)
}
