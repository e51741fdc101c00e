package scope_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/internal/server/stagetest"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/world"
	. "github.com/replbench/replbench/replication/internal/world/worldtest"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// The classes. The first two pass within the cull distance of the origin, along the X axis.
const (
	byGrid = iota
	byCustom
	ownerOnly

	cullDistance = 100
	conn         = stagetest.Conn
)

type nearOrigin struct{}

func (nearOrigin) Filter(b *filter.Batch) {
	for i, x := range b.X {
		b.Relevant[i] = x <= cullDistance
	}
}

type testsAll struct{}

func (testsAll) Tests(core.Object) bool { return true }

// stage is the filter stage of one connection, with a view at the origin.
type stage struct {
	*stagetest.Scene
	t         *testing.T
	rules     scope.Rules
	viewer    scope.Viewer
	evaluator *scope.Evaluator
}

func newStage(t *testing.T, hysteresis core.Tick) *stage {
	s := &stage{t: t, Scene: stagetest.Join(New(
		world.ClassOptions{Filter: world.Disc, CullDistance: cullDistance},
		world.ClassOptions{Filter: world.Custom},
		world.ClassOptions{Filter: world.OwnerOnly},
	))}
	s.rules = scope.Rules{World: s.World.World, Relations: s.Relations, Hysteresis: hysteresis}
	s.rules.Queues = make([]uint8, 3)
	s.rules.AddCustomFilter(byCustom, nearOrigin{})
	s.viewer.ID = conn
	s.viewer.SetViews([]netid.View{{}}, 1)
	s.evaluator = scope.NewEvaluator(&s.rules, Kernels())
	return s
}

// tick evaluates what was edited, the objects of the grid that moved, and any others. It returns the slots that left.
func (s *stage) tick(others ...core.Object) (left []slots.Slot) {
	s.Begin()
	s.Locate()
	s.rules.BatchCustomFilters(func(netid.ConnID) bool { return true })
	e := s.evaluator
	e.Begin()
	e.Start(&s.viewer, s.Table)
	e.Candidates = append(e.Candidates, others...)
	for _, object := range slices.Concat(s.Refiled, s.Moved) {
		if s.Objects[object].Class == byGrid {
			e.Candidates = append(e.Candidates, object)
		}
	}
	for _, recheck := range s.Relations.Rechecks {
		e.Candidates = append(e.Candidates, recheck.Object)
	}
	s.Relations.Checked()
	changes := e.Evaluate(&s.viewer, s.Table, testsAll{}, e.Take())
	s.Admit(changes.Opened)
	for _, n := range changes.Leaving {
		if s.Table.Slot(n).Life.Open() && s.Table.Slot(n).Is(slots.Leaving) {
			left = append(left, *s.Table.Slot(n))
			s.Drop(n)
		}
	}
	OK(s.t, s.Leave())
	return left
}

// model works out a scope from nothing in each tick. A root or a parent always has a lower index than its child.
type model struct {
	*stage
	in, passed []bool
	expires    []core.Tick
}

func (m *model) evaluate(object core.Object) {
	o, related := &m.Objects[object], m.Relations
	_, excluded := related.Excludes(object, conn)
	passes := !excluded && o.Class != ownerOnly && m.Thing(object).At.X <= cullDistance
	switch {
	case excluded || passes:
		m.expires[object] = 0
	case m.passed[object]:
		m.expires[object] = m.Tick + m.rules.Hysteresis
	}
	m.passed[object] = passes
	parents := related.AppendParents(nil, object)
	follows := slices.ContainsFunc(parents, func(parent core.Object) bool { return m.in[parent] })
	in := passes || follows || related.Owner(object) == conn || related.Includes(object, conn) || m.expires[object] > m.Tick
	if root := related.Root(object); root != 0 {
		in = m.in[root]
	}
	m.in[object] = in && !excluded
}

func TestScopeMatchesAModelWhateverElseIsEvaluated(t *testing.T) {
	const objects = 40
	Seeds(t, 30, func(t *testing.T, r *rand.Rand) {
		m := model{stage: newStage(t, Pick[core.Tick](r, 0, 1, 6))}
		m.in = make([]bool, objects+1)
		m.passed = make([]bool, objects+1)
		m.expires = make([]core.Tick, objects+1)
		for i := range objects {
			if object := m.Spawn(Pick(r, byGrid, byGrid, byCustom, ownerOnly)); i%5 == 4 {
				m.Relations.Attach(object, object-1)
			}
		}
		team := m.Relations.NewGroup(observe.Inclusion)
		team.Allow(conn, true)
		some := func() core.Object { return core.Object(1 + r.IntN(objects)) }
		for range 200 {
			for range 4 {
				m.Write(some()).At.X = Pick[float32](r, cullDistance, cullDistance+1, 900)
			}
			a, b := some(), some()
			// The edits that are refused leave all as it was.
			switch seldom := r.IntN(4) == 0; r.IntN(4) {
			case 0:
				m.Relations.SetHidden(a, conn, seldom)
			case 1:
				team.SetMember(a, seldom)
			case 2:
				_ = m.Relations.SetOwner(a, 0, Pick(r, conn, 0, conn+1))
			case 3:
				_, _ = m.Relations.SetDependent(min(a, b), max(a, b), !seldom)
			}
			m.tick(some(), some(), some())
			for object := core.Object(1); object <= objects; object++ {
				m.evaluate(object)
				verdict := m.rules.Explain(&m.viewer, m.Table, object)
				n, open := m.Table.Find(object)
				if open != m.in[object] || open != (verdict >= observe.Always) {
					t.Fatalf("tick %d: object %d is in scope: %v, as %q, want %v",
						m.Tick, object, open, verdict, m.in[object])
				}
				if open {
					Equal(t, "the condition mask", m.Table.Slot(n).Mask, m.Relations.Role(object, conn, false).Mask)
				}
			}
		}
	})
}

func TestCandidatesAreTakenOnceAndInOrder(t *testing.T) {
	s := newStage(t, 0)
	const objects = 5000
	for range objects {
		s.Spawn(ownerOnly)
	}
	r := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{1, 2, 100, 3, 3 * objects, 50} {
		s.evaluator.Start(&s.viewer, s.Table)
		var want []core.Object
		for range n {
			object := core.Object(1 + r.IntN(objects))
			s.evaluator.Candidates = append(s.evaluator.Candidates, object, object)
			want = append(want, object)
		}
		slices.Sort(want)
		Equal(t, "the candidates", s.evaluator.Take(), slices.Compact(want))
	}
}

func TestSlotThatLeavesLearnsNothingAsItGoes(t *testing.T) {
	s := newStage(t, 0)
	sub, root := s.Spawn(byGrid), s.Spawn(byGrid)
	s.Relations.Attach(sub, root)
	s.tick()
	// The subobject is evaluated first, and is found to stay until its root is.
	OK(t, s.Relations.SetOwner(root, 0, conn))
	s.Relations.SetHidden(root, conn, true)
	left := s.tick()
	Equal(t, "slots that left", len(left), 2)
	for _, slot := range left {
		Equal(t, "the owner's fields in its mask", slot.Mask&s.Mask("Secret"), 0)
	}
}

func TestObjectDestroyedInItsFirstTickGetsNoSlot(t *testing.T) {
	s := newStage(t, 0)
	s.Relations.End(s.Spawn(byGrid), world.Destroyed)
	s.tick()
	Equal(t, "slots", s.Table.Len(), 0)
}
