package design

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/grid"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/internal/world"
)

// pipeline finds its candidates with package grid. It announces the changes of static objects to the slots
// that hold them, and leaves those of dynamic objects to the sweep.
type pipeline struct {
	Host
	grid     *grid.Grid
	scanners []grid.Scanner // These are by worker.
	// always holds the objects that are always relevant, and arrivals those that became so in this tick.
	always   mem.Set[core.Object]
	arrivals []core.Object
	habits   []habit // These are by class.
}

// habit tells whether a new object of a class is likely to move.
type habit struct{ spawned, moved uint64 }

func (h *habit) moves() bool { return 2*h.moved > h.spawned }

func newPipeline(h Host) *pipeline {
	d := &pipeline{
		Host:     h,
		grid:     grid.New(),
		scanners: make([]grid.Scanner, len(h.Fetchers)),
		habits:   make([]habit, len(h.World.Classes)),
	}
	for i := range d.scanners {
		d.scanners[i].Kernels = h.Kernels
	}
	return d
}

// Track brings the grid up to date.
func (d *pipeline) Track() {
	w := d.World
	d.arrivals = d.arrivals[:0]
	d.always = mem.Extended(d.always, len(w.Objects)/64+1)
	d.grid.Fetch(d.Fetchers[0], w.Moved, w.Freed)
	for _, object := range w.Freed {
		d.unfile(object)
	}
	for _, object := range w.Refiled {
		d.unfile(object)
		d.file(object)
	}
	for _, object := range w.Moved {
		if d.grid.Move(object, w.Spots[object].Position) {
			d.habits[w.Objects[object].Class].moved++
		}
	}
	d.grid.Sort()
	for _, object := range d.grid.Jumped {
		d.Relations.RecheckHolders(object)
	}
}

func (d *pipeline) unfile(object core.Object) {
	d.always.Remove(object)
	d.grid.Remove(object)
}

func (d *pipeline) file(object core.Object) {
	w := d.World
	switch o := &w.Objects[object]; {
	case o.Is(world.Subobject):
	case o.Filter == world.Always:
		d.always.Add(object)
		d.arrivals = append(d.arrivals, object)
	case o.Filter.ByDistance():
		h := &d.habits[o.Class]
		moves := h.moves()
		d.grid.Insert(object, w.Spots[object].Position, w.CullDistance(o), o.Filter == world.Ball, moves)
		// One that starts as a mover is never seen to wake, so it tells nothing. A few must start at rest to keep count.
		if !moves || object%16 == 0 {
			h.spawned++
		}
	}
}

func (d *pipeline) Publish() {
	d.grid.Scanned()
	d.Holders.Announce(d.World.Announced)
}

func (d *pipeline) Reserve() {
	d.grid.Reserve()
	d.always = mem.Room(d.always, len(d.always))
	d.arrivals = mem.Spare(d.arrivals)
	for i := range d.scanners {
		d.scanners[i].Reserve()
	}
}

func (d *pipeline) Join() Peer { return &pipelinePeer{d: d} }

type pipelinePeer struct {
	d       *pipeline
	watcher grid.Watcher
	started bool
}

func (p *pipelinePeer) Fetch(late bool) {
	if late {
		p.watcher.FetchBands()
	} else {
		p.watcher.FetchIndex()
	}
}

func (p *pipelinePeer) Gather(l *Link) {
	d, e := p.d, l.Evaluator
	if p.started {
		e.Candidates = append(e.Candidates, d.arrivals...)
	} else {
		e.Candidates = d.always.Append(e.Candidates)
		p.started = true
	}
	e.Candidates = d.grid.Scan(e.Candidates, &p.watcher, l.Viewer.Views, &d.scanners[l.Worker])
}

func (*pipelinePeer) Tests(core.Object) bool     { return true }
func (*pipelinePeer) Compare(*Link)              {}
func (*pipelinePeer) Settled(*scope.Viewer) bool { return true }
func (p *pipelinePeer) Leave()                   { p.d.grid.Drop(&p.watcher) }
