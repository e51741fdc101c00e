package scope

import (
	"slices"

	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/kernel"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/observe"
)

// Evaluator is one goroutine's means to bring scopes up to date. For each connection in turn the caller uses Start,
// adds to Candidates, and uses Take. It then uses Evaluate for each. The two passes let memory be fetched in between.
type Evaluator struct {
	// Candidates lists the objects to evaluate, in any order and with any repeats.
	Candidates []core.Object

	rules   *Rules
	kernels kernel.Set
	viewer  *Viewer
	table   *slots.Table
	tester  Tester

	// These three hold the results of all this tick's connections.
	taken   []core.Object
	opened  []slots.Opened
	leaving []core.Slot

	staying  []core.Slot   // These have been found relevant for the present connection.
	children []core.Object // This is a stack of those still to be evaluated.
	parents  []core.Object
	set      mem.Set[core.Object] // It is empty between uses.
	batch    filter.Batch
	probe    probe
}

// Tester says whether this tick's search for candidates covered an object that a grid filters.
// If it did not, the object's last result stands.
type Tester interface {
	Tests(object core.Object) bool
}

// Changes is what an evaluation did to one scope. Its slices last until the evaluator's next tick.
type Changes struct {
	Opened []slots.Opened
	// Leaving lists the slots that were marked as leaving. Some may have lost that mark again.
	Leaving []core.Slot
}

// NewEvaluator returns an evaluator that tests distances with some kernels.
func NewEvaluator(r *Rules, kernels kernel.Set) *Evaluator {
	return &Evaluator{rules: r, kernels: kernels}
}

// Begin starts a tick.
func (e *Evaluator) Begin() {
	e.taken = e.taken[:0]
	e.opened = e.opened[:0]
	e.leaving = e.leaving[:0]
}

// Reserve sets memory aside for busier ticks.
func (e *Evaluator) Reserve() {
	e.taken = mem.Spare(e.taken)
	e.opened = mem.Spare(e.opened)
	e.leaving = mem.Spare(e.leaving)
	e.Candidates = mem.Room(e.Candidates, 1024)
	e.staying = mem.Room(e.staying, 1024)
	e.children = mem.Spare(e.children)
	e.set = mem.Extended(e.set, cap(e.rules.World.Objects)/64+1)
}

// Start turns to a connection, and lists the candidates that come from its custom filters and its hysteresis.
func (e *Evaluator) Start(v *Viewer, t *slots.Table) {
	e.viewer = v
	e.table = t
	e.Candidates = e.Candidates[:0]
	if len(e.rules.custom) > 0 {
		e.runCustomFilters()
	}
	for v.expiries.Len() > 0 && v.expiries.At(0).tick == e.rules.World.Tick {
		e.Candidates = append(e.Candidates, v.expiries.Pop().object)
	}
}

// Take returns the candidates, each once and in order of object. They last until the evaluator's next tick.
// The order in which they were found depends on objects that the connection may not see, and must not show in the
// numbers of its slots.
func (e *Evaluator) Take() []core.Object {
	if len(e.Candidates) > 1 {
		e.sortCandidates()
	}
	from := len(e.taken)
	e.taken = append(e.taken, e.Candidates...)
	return e.taken[from:]
}

// fetchedObjects is how many candidates are fetched at once.
const fetchedObjects = 64

// FetchObjects asks for what Evaluate reads of the first of some candidates.
func (e *Evaluator) FetchObjects(candidates []core.Object) {
	candidates = candidates[:min(len(candidates), fetchedObjects)]
	mem.FetchAt(e.rules.World.Objects, candidates)
	mem.FetchAt(e.rules.World.Spots, candidates)
}

// Evaluate makes a connection's slots for some candidates from Take agree with the filters.
func (e *Evaluator) Evaluate(v *Viewer, t *slots.Table, tester Tester, candidates []core.Object) Changes {
	e.viewer = v
	e.table = t
	e.tester = tester
	opened, leaving := len(e.opened), len(e.leaving)
	t.Expect(len(candidates))
	for i, object := range candidates {
		if i%fetchedObjects == fetchedObjects/2 {
			e.FetchObjects(candidates[min(i+fetchedObjects/2, len(candidates)):])
		}
		e.evaluate(object)
	}
	// Only now is it known which slots stay. One that leaves keeps its role, so it learns nothing new as it goes.
	for _, n := range e.staying {
		if !t.Slot(n).Is(slots.Leaving) {
			e.setRole(n)
		}
	}
	e.staying = e.staying[:0]
	return Changes{e.opened[opened:], e.leaving[leaving:]}
}

// Opened returns the slots that it has opened in this tick, for all its connections.
func (e *Evaluator) Opened() []slots.Opened { return e.opened }

// sortCandidates also drops the repeats.
func (e *Evaluator) sortCandidates() {
	words := len(e.rules.World.Objects)/64 + 1
	if 16*len(e.Candidates) < words {
		slices.Sort(e.Candidates)
		e.Candidates = slices.Compact(e.Candidates)
		return
	}
	e.set = mem.Extended(e.set, words)
	for _, object := range e.Candidates {
		e.set.Add(object)
	}
	e.Candidates = e.set[:words].Append(e.Candidates[:0])
	clear(e.set[:words])
}

func (e *Evaluator) evaluate(object core.Object) {
	o := &e.rules.World.Objects[object]
	if o.Life == world.Dead {
		return
	}
	t := e.table
	n, open := t.Find(object)
	verdict := e.verdict(object, e.passes(object, o))
	in := verdict >= observe.Always
	was := false
	switch {
	case open:
		was = !t.Slot(n).Is(slots.Leaving)
		in = e.hysteresis(n, verdict) || in
	case in && !o.Life.DropsChanges() && !o.Is(world.OldWorld):
		n = t.Open(object, o, e.rules.World.Tick)
		e.opened = append(e.opened, slots.Opened{Slot: n, Object: object})
	default:
		return
	}
	if passed(verdict) {
		t.Forced.Remove(n)
	} else {
		t.Forced.Add(n)
	}
	if in {
		t.Slot(n).Flags &^= slots.Leaving
		e.staying = append(e.staying, n)
	} else if was {
		t.Slot(n).Flags |= slots.Leaving
		e.leaving = append(e.leaving, n)
	}
	if in != was && o.Is(world.Related) {
		e.evaluateChildren(object)
	}
}

func passed(verdict observe.Verdict) bool {
	return verdict == observe.Passed || verdict == observe.Always
}

// evaluateChildren evaluates the subobjects and dependents of an object that has entered or left.
func (e *Evaluator) evaluateChildren(parent core.Object) {
	from := len(e.children)
	e.children = e.rules.Relations.AppendSubobjects(e.children, parent)
	e.children = e.rules.Relations.AppendDependents(e.children, parent)
	slices.Sort(e.children[from:])
	for i, to := from, len(e.children); i < to; i++ {
		e.evaluate(e.children[i])
	}
	e.children = e.children[:from]
}

func (e *Evaluator) setRole(n core.Slot) {
	object := e.table.Slot(n).Object
	o := &e.rules.World.Objects[object]
	queue := e.rules.Queues[o.Class]
	if o.Is(world.Subobject) || o.PriorityScale != 1 {
		queue = slots.General
	}
	role := e.rules.Relations.Role(object, e.viewer.ID, e.viewer.Replay)
	known := core.Mask(e.table.Version.Classes[o.Class].Sections)
	role.Mask &= known
	role.Initial &= known
	e.table.SetRole(n, role, queue, e.rules.World.Tick)
}

// hysteresis starts it for an open slot that its dynamic filter has just turned down, and reports whether it lasts.
func (e *Evaluator) hysteresis(n core.Slot, verdict observe.Verdict) bool {
	s, now := e.table.Slot(n), e.rules.World.Tick
	switch {
	case verdict < observe.Filtered || passed(verdict):
		s.Expires = 0
	case !e.table.Forced.Has(n) && e.rules.Hysteresis > 0:
		s.Expires = now + e.rules.Hysteresis
		e.viewer.expiries.Push(&e.rules.expiries, expiry{s.Object, s.Expires})
	}
	return s.Expires > now
}
