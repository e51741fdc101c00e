package replay

import (
	"fmt"
	"slices"

	"github.com/replbench/replbench/replication/observe"
)

// keyframe writes a settled world: the count of travels, the world's name, each object as the
// entry that would spawn it, and then the entries that relate objects, connections and groups.
//
// An object whose class has conditions adds that of each section but the first, and what a replay
// holds, as changes from its state. If it is placed, its state in the level follows likewise.
func (b *encoder) keyframe(w *world) {
	b.Word(w.travels)
	b.Text(w.name)
	objects := w.inOrder()
	for _, o := range objects {
		b.event(&observe.Event{Op: observe.OpSpawn, Handle: o.handle, Class: o.classID(), Other: o.rootHandle})
		b.changes(o.class, o.state, o.class.Defaults)
		if len(o.class.Sections) == 1 {
			continue
		}
		for _, c := range o.sections()[1:] {
			b.Count(int(c))
		}
		b.changes(o.class, o.held, o.state)
		if o.level != nil {
			b.changes(o.class, o.level, o.state)
		}
	}
	w.describeRelations(objects, b.event)
}

// keyframe fills an empty world with what encoder.keyframe wrote. It is valid only if p has no error after.
func (p *decoder) keyframe(w *world) {
	w.travels, w.name = p.Word(), p.Text()
	var e observe.Event
	for len(p.Data) > 0 {
		o := p.entry(w, &e)
		switch {
		case p.Err != nil:
		case len(w.ended) > 0 || e.Op == observe.OpTravel:
			p.Fail(fmt.Errorf("a keyframe holds the operation %d, which ends objects", e.Op))
		case e.Op == observe.OpSpawn && len(o.class.Sections) > 1:
			p.hiddenState(o)
		}
	}
}

// hiddenState reads what follows the spawn of an object whose class has conditions.
func (p *decoder) hiddenState(o *object) {
	o.conditions = slices.Clone(o.class.Sections)
	for i := range o.conditions[1:] {
		o.conditions[1+i] = p.condition()
	}
	p.changes(o.class, o.state)
	o.held = slices.Clone(p.state)
	if o.level != nil && p.version > 1 {
		p.changes(o.class, o.state)
		o.level = slices.Clone(p.state)
	}
}
