package design_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/design"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/internal/server/stagetest"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/world"
	. "github.com/replbench/replbench/replication/internal/world/worldtest"
	"github.com/replbench/replbench/replication/netid"
)

// The classes.
const (
	byGrid = iota
	always
)

// seams runs one design at its two seams, for one connection.
type seams struct {
	*stagetest.Scene
	engine design.Engine
	peer   design.Peer
	rules  scope.Rules
	link   design.Link
}

func newSeams(t *testing.T, d design.Design) *seams {
	s := &seams{Scene: stagetest.Join(NewWith(
		world.Options{AllStatic: design.TraitsOf(d).AllStatic},
		world.ClassOptions{Filter: world.Disc, CullDistance: 100},
		world.ClassOptions{Filter: world.Always},
	))}
	var err error
	s.engine, err = design.Start(d, design.Host{
		World:     s.World.World,
		Relations: s.Relations,
		Holders:   s.Holders,
		Kernels:   Kernels(),
		TickRate:  TickRate,
		Fetchers:  []*mem.Fetcher{s.Fetcher},
	})
	OK(t, err)
	s.peer = s.engine.Join()
	s.rules = scope.Rules{World: s.World.World, Relations: s.Relations, Queues: make([]uint8, 2)}
	s.link = design.Link{Viewer: &scope.Viewer{ID: stagetest.Conn}, Table: s.Table}
	s.link.Evaluator = scope.NewEvaluator(&s.rules, Kernels())
	return s
}

// find runs a tick until the design has found the scope and the changes.
func (s *seams) find() {
	l, e := &s.link, s.link.Evaluator
	s.Begin()
	s.Locate()
	s.engine.Track()
	e.Begin()
	e.Start(l.Viewer, s.Table)
	s.peer.Gather(l)
	for _, recheck := range s.Relations.Rechecks {
		e.Candidates = append(e.Candidates, recheck.Object)
	}
	s.Relations.Checked()
	// The server rechecks an object whose filter has changed, for those who hold it.
	for _, object := range s.Refiled {
		if s.Table.Holds(object) {
			e.Candidates = append(e.Candidates, object)
		}
	}
	changes := e.Evaluate(l.Viewer, s.Table, s.peer, e.Take())
	l.Opened = changes.Opened
	s.Admit(changes.Opened)
	s.engine.Publish()
	s.Holders.Sort()
	s.Table.Notify(s.Holders.Notices(0), s.Tick)
	s.peer.Compare(l)
	for n := range core.Slot(s.Table.Len()) {
		d := s.Table.Slot(n)
		if s.Table.Slot(n).Life.Open() && (d.Is(slots.Leaving) || s.Objects[d.Object].Life != world.Alive) {
			s.Drop(n)
		}
	}
}

// check compares the scope with brute force, and requires that each change is pending or left to the sweep.
func (s *seams) check(t *testing.T, objects []core.Object, eye netid.Vec3) {
	for _, object := range objects {
		o, at := &s.Objects[object], s.Thing(object).At
		dx, dy := at.X-eye.X, at.Y-eye.Y
		distance := s.CullDistance(o)
		n, open := s.Table.Find(object)
		if open != (o.Filter == world.Always || dx*dx+dy*dy <= distance*distance) {
			t.Fatalf("tick %d: object %d at %v is in scope: %v, from %v", s.Tick, object, at, open, eye)
		}
		if !open || o.Is(world.Dynamic) {
			continue
		}
		changed := o.Changed == s.Tick || s.Table.Slot(n).Entered == s.Tick
		if pending := s.Table.Pending(s.Table.Slot(n)); pending != changed {
			t.Fatalf("tick %d: object %d has changed: %v, and is pending: %v", s.Tick, object, changed, pending)
		}
	}
}

func TestEveryDesignFindsTheScopeAndTheChanges(t *testing.T) {
	for _, d := range []design.Design{{}, design.Graph(), design.Legacy(TickRate), design.Snapshot()} {
		t.Run(d.String(), func(t *testing.T) {
			Seeds(t, 4, func(t *testing.T, r *rand.Rand) { play(t, r, d) })
		})
	}
}

func play(t *testing.T, r *rand.Rand, d design.Design) {
	s := newSeams(t, d)
	// Whole numbers keep the brute force exact.
	shift := func(at netid.Vec3, reach int) netid.Vec3 {
		return netid.Vec3{X: at.X + float32(r.IntN(2*reach+1)-reach), Y: at.Y + float32(r.IntN(2*reach+1)-reach)}
	}
	var objects []core.Object
	var eye netid.Vec3
	for range 150 {
		for len(objects) < 200 {
			object := s.Spawn(Pick(r, byGrid, byGrid, byGrid, always))
			s.Thing(object).At = shift(netid.Vec3{}, 200)
			objects = append(objects, object)
		}
		for range 20 {
			thing := s.Write(Pick(r, objects...))
			thing.At = shift(thing.At, Pick(r, 0, 5, 5, 150))
		}
		switch i := r.IntN(len(objects)); r.IntN(3) {
		case 0:
			s.Relations.End(objects[i], world.Destroyed)
			objects = slices.Delete(objects, i, i+1)
		case 1:
			s.SetCullDistance(objects[i], Pick[float32](r, 0, 20, 300))
		case 2:
			OK(t, s.SetOverrides(objects[i], netid.Overrides{AlwaysRelevant: r.IntN(2) == 0}))
			s.Relations.RecheckAll(objects[i])
		}
		eye = shift(eye, Pick(r, 0, 4, 4, 4, 60))
		s.link.Viewer.SetViews([]netid.View{{Position: eye}}, s.Tick+1)
		s.find()
		s.check(t, objects, eye)
		s.Deliver()
		OK(t, s.Leave())
	}
}

func TestLegacyRefusesAnIdleRateThatCannotWork(t *testing.T) {
	_, err := design.Start(design.Legacy(-1), design.Host{TickRate: TickRate})
	Equal(t, "whether it is refused", err != nil, true)
}
